"""What a search for proxies asks for."""

import hashlib

from pydantic import Field

from fairspark.engines.table import Table
from fairspark.errors import ConfigError
from fairspark.model.plan import Input, ScanPlan
from fairspark.model.settings import Merges, MissingValues, Names, Settings
from fairspark.model.spec import GroupSpec
from fairspark.sources.columns import find_columns

MAX_FEATURES = 1_000
_USUAL_ROWS, _USUAL_VALUES = 100_000, 20_000_000


class Search(Settings):
    group: Names = Field(min_length=1)
    features: Names = Field(min_length=1, max_length=MAX_FEATURES)
    bands: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    missing_values: MissingValues = ()
    merge_groups: Merges = Field(default_factory=dict)
    sample_rows: int | None = Field(
        None, ge=1_000, le=5_000_000, description="How many rows to learn from (100,000)."
    )
    seed: int = Field(0, description="Of the sample and the held-out rows.")

    @classmethod
    def of(cls, spec: GroupSpec, group: Names, features: Names) -> "Search":
        """For one of a spec's attributes, whose groups keep their names."""
        return cls(
            group=group,
            features=features,
            bands={column: edges for column, edges in spec.bands.items() if column in group},
            missing_values={column: spec.missing_in(column) for column in group if spec.missing_in(column)},
            merge_groups={column: merges for column, merges in spec.merge_groups.items() if column in group},
        )

    @property
    def inputs(self) -> list[Input]:
        return [*ScanPlan(self.spec).inputs, *self.feature_inputs]

    @property
    def spec(self) -> GroupSpec:
        return GroupSpec(
            groups=[self.group], **self.model_dump(include={"bands", "missing_values", "merge_groups"})
        )

    @property
    def feature_inputs(self) -> list[Input]:
        """Asked for as numbers, a file's text is read as numbers only where it spells some."""
        return [Input(name, "feature", is_numeric=True) for name in self.features]

    @property
    def most_rows(self) -> int:
        return self.sample_rows or min(_USUAL_ROWS, _USUAL_VALUES // len(self.features))

    def seed_for(self, purpose: str) -> int:
        """Scrambled, as a table made or split with the plain seed would draw the very same numbers."""
        return int(hashlib.sha256(f"{purpose}:{self.seed}".encode()).hexdigest()[:8], 16)

    def validate_for(self, table: Table) -> None:
        available = table.engine.columns
        taken = set(find_columns(ScanPlan(self.spec).inputs, available).values())
        protected, paths = set(taken), find_columns(self.feature_inputs, available)
        for feature in self.feature_inputs:
            if paths[feature] in taken:
                fault = "is the group itself" if paths[feature] in protected else "is listed twice"
                raise ConfigError(f"feature {feature.name!r} {fault}. Take it out of `features`.")
            taken.add(paths[feature])
        table.engine.validate(table.marked(ScanPlan(self.spec)), self.feature_inputs)

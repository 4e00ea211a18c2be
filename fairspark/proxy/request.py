"""What a search for proxies asks for."""

import hashlib
from collections.abc import Sequence

from pydantic import Field

from fairspark.engines.columns import find_column, find_columns
from fairspark.errors import ConfigError, InputError
from fairspark.files import ColumnPath
from fairspark.settings import Merges, MissingValues, Names, Settings
from fairspark.spec import Spec

MAX_FEATURES = 1_000
_USUAL_ROWS, _USUAL_VALUES = 100_000, 20_000_000


class Request(Settings):
    group: Names = Field(min_length=1)
    features: Names = Field(min_length=1, max_length=MAX_FEATURES)
    bands: dict[str, tuple[float, ...]]
    missing_values: MissingValues = ()
    merge_groups: Merges = Field(default_factory=dict)
    sample_rows: int | None = Field(ge=1_000, le=5_000_000)
    seed: int

    @property
    def spec(self) -> Spec:
        """One that names the groups and nothing else. A user's own spec could not do without a decision."""
        missing = self.missing_values
        checked = Spec(
            groups=[self.group],
            decision=self.group[0],
            bands=self.bands,
            missing_values=missing if isinstance(missing, dict) else dict.fromkeys(self.group, missing),
            merge_groups=self.merge_groups,
        )
        return checked.model_copy(update={"decision": None})

    @property
    def most_rows(self) -> int:
        return self.sample_rows or min(_USUAL_ROWS, _USUAL_VALUES // len(self.features))

    def seed_for(self, purpose: str) -> int:
        """Scrambled, as a table made or split with the plain seed would draw the very same numbers."""
        return int(hashlib.sha256(f"{purpose}:{self.seed}".encode()).hexdigest()[:8], 16)

    def feature_paths(self, available: Sequence[ColumnPath]) -> list[ColumnPath]:
        protected = find_columns(self.spec, available).values()
        paths: list[ColumnPath] = []
        for name in self.features:
            path = find_column(name, available, "feature")
            if path in protected or path in paths:
                fault = "is the group itself" if path in protected else "is listed twice"
                raise ConfigError(f"feature {name!r} {fault}. Take it out of `features`.")
            paths.append(path)
        return paths


def nested_feature(name: str, type_name: str) -> InputError:
    return InputError(
        f"feature column {name!r} has type {type_name}, but must hold single values. "
        "Give each item of a vector, array or map a column of its own."
    )

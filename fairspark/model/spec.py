"""Which columns to count, and what their values mean."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from fairspark.errors import suggest
from fairspark.model.settings import Merges, MissingValues, Names, Settings, Values, as_tuple, one_or_many
from fairspark.model.values import YES, fold_answer, fold_name, parse_number

JOINER = " / "
ANSWER_ROLES = ("decision", "label")
_BY_COLUMN = ("bands", "merge_groups", "missing_values")


def _as_attributes(groups: Any) -> tuple[tuple[Any, ...], ...]:
    return tuple(dict.fromkeys(as_tuple(attribute) for attribute in as_tuple(groups)))


Attributes = Annotated[
    tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...],
    Field(min_length=1),
    BeforeValidator(_as_attributes),
    one_or_many({"type": ["string", "array"], "items": {"type": "string"}}),
]


class GroupSpec(Settings):
    """Which columns make the groups, and what their values mean."""

    groups: Attributes = Field(description="Protected attributes. A tuple or list is an intersection.")
    segments: Names = Field((), description="Columns whose values are judged separately.")
    bands: dict[str, tuple[float, ...]] = Field(
        default_factory=dict, description="Edges that cut a numeric group or segment column into bands."
    )
    missing_values: MissingValues = Field(
        (), description="Values that mean unknown: by column, or a list for the label, decision and score."
    )
    merge_groups: Merges = Field(
        default_factory=dict, description="By column, new names and the groups that each stands for."
    )

    @model_validator(mode="after")
    def _fields_agree(self) -> "GroupSpec":
        if mistakes := list(self._mistakes()):
            raise ValueError("; ".join(mistakes))
        return self

    def _mistakes(self) -> Iterator[str]:
        for column in self.missing_values if isinstance(self.missing_values, dict) else ():
            if column not in self.columns:
                hint = suggest(column, self.columns).rstrip(".")
                yield f"`missing_values` names {column!r}, which is no column in use. {hint}"
        for setting in ("bands", "merge_groups"):
            for column in getattr(self, setting).keys() - set(self.categories):
                hint = suggest(column, self.categories).rstrip(".")
                yield f"`{setting}` names {column!r}, which is no group or segment. {hint}"
        for column, merges in self.merge_groups.items():
            names = Counter(each for name in merges for each in set(map(fold_name, (name, *merges[name]))))
            yield from (
                f"`merge_groups` puts {name!r} of {column!r} in two groups"
                for name in names
                if names[name] > 1
            )
        for column, edges in self.bands.items():
            if not (edges and _rising(edges)):
                yield f"`bands` of {column!r} must be rising numbers"
        for column in self.segments:
            if any(column in attribute for attribute in self.groups):
                yield f"{column!r} cannot be both a group and a segment"

    @property
    def attributes(self) -> list[str]:
        """The attributes as results show them, such as `race / sex`."""
        return [JOINER.join(columns) for columns in self.groups]

    @property
    def categories(self) -> list[str]:
        """Every segment and group column, once."""
        return list(dict.fromkeys([*self.segments, *(column for each in self.groups for column in each)]))

    @property
    def columns(self) -> list[str]:
        """Every column that a scan reads, once."""
        return self.categories

    def missing_in(self, column: str) -> tuple[str, ...]:
        """The values that the user says mean unknown in a column. With groups alone, a list is for those."""
        return (
            self.missing_values.get(column, ())
            if isinstance(self.missing_values, dict)
            else self.missing_values
        )

    def missing_numbers(self, column: str) -> list[float]:
        return [number for number in map(parse_number, self.missing_in(column)) if number is not None]

    def missing_groups(self, column: str) -> tuple[str, ...]:
        """The values that belong to the group `(missing)`. Those of a banded column never reach a band."""
        return () if column in self.bands else self.missing_in(column)


class Spec(GroupSpec):
    """What one scan counts."""

    decision: str | None = Field(None, description="The column of yes/no decisions.")
    score: str | None = Field(None, description="The column of scores. Higher means more likely positive.")
    threshold: float | None = Field(None, description="The decision is positive when score >= threshold.")
    label: str | None = Field(None, description="The column of true outcomes.")
    positive_label: Values = Field((), description="Labels that count as 1, if not 1, true or yes.")
    negative_label: Values = Field((), description="Labels that count as 0, if there are several.")
    positive_decision: Values = Field((), description="Decisions that count as 1, if not 1, true or yes.")
    negative_decision: Values = Field((), description="Decisions that count as 0, if there are several.")
    favorable: Literal["positive", "negative"] = Field(
        "positive", description="The decision that people want: 'negative' for a fraud flag."
    )
    weight: str | None = Field(None, description="The column of row weights.")
    weight_kind: Literal["frequency", "sampling"] | None = Field(
        None, description="'frequency' if a row stands for that many people, 'sampling' for survey weights."
    )
    resolution: int = Field(1024, ge=0, le=16384, description="How fine the score bins are. 0 keeps none.")
    score_range: tuple[float, float] | None = Field(
        None, description="Low and high ends for bins of equal width."
    )

    def _mistakes(self) -> Iterator[str]:
        has_score, has_threshold = self.score is not None, self.threshold is not None
        rules = {
            "give `decision` or `score`": self.decision is None and not has_score,
            "give `decision` or `threshold`, not both": self.decision and has_threshold,
            "`threshold` needs `score`": has_threshold and not has_score,
            "`score_range` needs `score`": self.score_range and not has_score,
            "`score_range` must be (low, high)": self.score_range and not _rising(self.score_range),
            "`weight` and `weight_kind` ('frequency' or 'sampling') go together": (
                (self.weight is None) != (self.weight_kind is None)
            ),
        }
        for role in ANSWER_ROLES:
            (positive, negative), column = self.answers(role), getattr(self, role)
            rules[f"`positive_{role}` needs `{role}`"] = bool(positive and not column)
            rules[f"`negative_{role}` needs `{role}`"] = bool(negative and not column)
            rules[f"`positive_{role}` and `negative_{role}` overlap"] = bool(positive & negative)
            rules[f"`negative_{role}` names a yes, so give `positive_{role}` too"] = bool(
                not positive and negative & YES
            )
        yield from (rule for rule, is_broken in rules.items() if is_broken)
        yield from super()._mistakes()

    @property
    def columns(self) -> list[str]:
        """Every column that a scan reads, once."""
        others = [self.decision, self.score, self.label, self.weight]
        return list(dict.fromkeys([*self.categories, *(name for name in others if name is not None)]))

    @property
    def has_decision(self) -> bool:
        return self.decision is not None or self.threshold is not None

    @property
    def has_bins(self) -> bool:
        return self.score is not None and self.resolution > 0

    def answers(self, role: str) -> tuple[set[str], set[str]]:
        """The folded values declared positive and negative for the `label` or the `decision`."""
        positive, negative = (getattr(self, f"{side}_{role}") for side in ("positive", "negative"))
        return set(map(fold_answer, positive)), set(map(fold_answer, negative))

    def missing_in(self, column: str) -> tuple[str, ...]:
        if isinstance(self.missing_values, dict) or column in (self.decision, self.label, self.score):
            return super().missing_in(column)
        # A word cannot be an age or a weight, so there it can only mean unknown. A number could be one.
        is_numeric = column == self.weight or column in self.bands
        return tuple(text for text in self.missing_values if is_numeric and parse_number(text) is None)

    def missing_groups(self, column: str) -> tuple[str, ...]:
        return super().missing_groups(column) if isinstance(self.missing_values, dict) else ()

    def narrowed(self, **changes: Any) -> "Spec":
        """Like `replace`, but drops the settings of any column that is no longer in use."""
        bare = self.replace(**changes | {name: {} for name in _BY_COLUMN})
        settings = {name: changes.get(name, getattr(self, name)) for name in _BY_COLUMN}
        for name, setting in settings.items():
            in_use = bare.columns if name == "missing_values" else bare.categories
            if isinstance(setting, dict):
                settings[name] = {column: each for column, each in setting.items() if column in in_use}
        return bare.replace(**settings)

    @property
    def fingerprint(self) -> str:
        """A short digest. Empty fields are left out, so that a field added later does not change it."""
        filled = {key: value for key, value in self.model_dump().items() if value not in (None, (), {})}
        return hashlib.sha256(json.dumps(filled, sort_keys=True).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def _rising(numbers: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(numbers))

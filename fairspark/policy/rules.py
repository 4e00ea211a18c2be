"""A policy as data: what its JSON file holds, and how a row's rule is found and used."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from fairspark.engines.members import Members
from fairspark.engines.protocol import DRAWS
from fairspark.errors import InputError, listing, some
from fairspark.measures.thresholds import Goal
from fairspark.model.grouping import Floats
from fairspark.model.names import Name, join
from fairspark.model.plan import NumberColumn
from fairspark.model.settings import Merges, MissingValues, Settings
from fairspark.model.spec import Spec
from fairspark.model.values import fold, fold_name

FORMAT_VERSION = 2
MOST_THRESHOLDS = 3

# JSON has no infinity, and these say what it would mean.
_WORDS = {"nobody": np.inf, "everybody": -np.inf}
_Threshold = Annotated[
    float,
    Field(allow_inf_nan=True),
    BeforeValidator(lambda value: _WORDS.get(value, value) if isinstance(value, str) else value),
    PlainSerializer(lambda value: {v: word for word, v in _WORDS.items()}.get(value, value), return_type=Any),
]


class GroupRule(Settings):
    """One group's thresholds, from high to low, and what was expected of them in the audited table."""

    segment: tuple[str, ...]
    group: tuple[str, ...]
    thresholds: tuple[_Threshold, ...] = Field(min_length=1, max_length=MOST_THRESHOLDS)
    probabilities: tuple[Annotated[float, Field(gt=0)], ...]
    acceptance_rate: float | None
    true_positive_rate: float | None
    false_positive_rate: float | None
    cost: float

    @model_validator(mode="after")
    def _is_a_mixture(self) -> "GroupRule":
        if np.isnan(self.thresholds).any() or list(self.thresholds) != sorted(self.thresholds, reverse=True):
            raise ValueError("`thresholds` must be numbers from high to low")
        if len(self.probabilities) != len(self.thresholds) or abs(sum(self.probabilities) - 1) > 1e-9:
            raise ValueError("`probabilities` must have one for each threshold, and add up to 1")
        return self


class Rules(Settings):
    format_version: Literal[1, 2]
    goal: Goal
    score: str
    columns: tuple[str, ...] = Field(min_length=1)
    segments: tuple[str, ...]
    bands: dict[str, tuple[float, ...]]
    missing_values: MissingValues
    merge_groups: Merges = Field(default_factory=dict)  # Format 1 has none.
    rules: tuple[GroupRule, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_one_rule_a_group(self) -> "Rules":
        shapes = {(len(rule.segment), len(rule.group)) for rule in self.rules}
        names = {tuple(map(fold, rule.segment + rule.group)) for rule in self.rules}
        if shapes != {(len(self.segments), len(self.columns))} or len(names) < len(self.rules):
            raise ValueError("each rule must name a group of its own, by one value for each column")
        return self

    @cached_property
    def _by_name(self) -> dict[Name, list[GroupRule]]:
        """Format 1 may have a rule for the code 5 and another for 5.0, which are one group."""
        found = defaultdict(list)
        for rule in self.rules:
            found[tuple(map(fold_name, rule.segment + rule.group))].append(rule)
        return found

    @property
    def spec(self) -> Spec:
        """The columns that a decision takes. A segment is one more part of a group's name."""
        return Spec(
            groups=[self.segments + self.columns],
            score=self.score,
            bands=self.bands,
            missing_values=self.missing_values,
            merge_groups=self.merge_groups,
            resolution=0,
        )

    def steps(self, members: Members, score: NumberColumn) -> tuple[Floats, Floats]:
        """Each group's thresholds, and the draws below which each is used, padded to equal length."""
        thresholds = np.empty((len(members.names), MOST_THRESHOLDS))
        limits = np.full(thresholds.shape, float(DRAWS))
        for place, rule in enumerate(self._rules_of(members)):
            thresholds[place] = np.pad(rule.thresholds, (0, MOST_THRESHOLDS - len(rule.thresholds)), "edge")
            limits[place, : len(rule.thresholds) - 1] = np.cumsum(rule.probabilities[:-1]) * DRAWS
        return score.rounded(thresholds), limits

    def _rules_of(self, members: Members) -> Sequence[GroupRule]:
        found = [self._by_name.get(tuple(map(fold_name, name)), []) for name in members.names]
        for has_fault, fault in (
            (lambda rules: not rules, "no rule"),
            (lambda rules: rules[1:], "two rules"),
        ):
            if groups := [
                f"{join(name)!r:.60} ({some(rows, 'row')})"
                for name, rows, rules in zip(members.names, members.rows.tolist(), found, strict=True)
                if has_fault(rules)
            ]:
                raise InputError(
                    f"the policy has {fault} for {self.spec.attributes[0]} {listing(groups)}. "
                    "Solve it again on a table that has them, or decide those rows another way."
                )
        return [rules[0] for rules in found]

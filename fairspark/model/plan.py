"""What a scan counts: the columns to read, and the named keys and sums that each row adds to.

The rules for a row are written here once, against `Operations`, and every engine runs them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, reduce
from operator import or_
from typing import Any, Literal, NamedTuple

import numpy as np

from fairspark.model.answers import roles_with_columns
from fairspark.model.bins import Numbers, Operations, Splits, score_bin
from fairspark.model.grouping import Floats
from fairspark.model.spec import GroupSpec, Spec

NO_BAND = -1
EXTREMES = {"score_low": "min", "score_high": "max"}  # A cell keeps these of its rows, and adds all others.


class State(IntEnum):
    BELOW_THRESHOLD = 0
    AT_OR_ABOVE_THRESHOLD = 1
    NO_SCORE = 2
    INFINITE_SCORE = 3
    BAD_WEIGHT = 4


class Input(NamedTuple):
    """A column to read, as numbers or else as it is spelled. Errors name it by its `role`."""

    name: str
    role: str
    is_numeric: bool = False


class Key(NamedTuple):
    """Something that rows are grouped by.

    That is a column's raw `value`, its `band`, its `unread` text that is no number, or a whole number
    that becomes a key of the tally's `cell` under this name.
    """

    kind: Literal["value", "band", "unread", "cell"]
    name: str


@dataclass(frozen=True)
class NumberColumn:
    values: Numbers  # Doubles, with NaN for null.
    precision: type[np.floating[Any]] = np.float64  # That of the column, before it became doubles.
    unread: Numbers | None = None  # Text that is no number, and "" elsewhere.

    def rounded(self, numbers: Any) -> Floats:
        """In the column's own type: the float32 nearest to 0.7 is below the double 0.7."""
        with np.errstate(over="ignore"):
            return np.asarray(numbers, float).astype(self.precision).astype(float)

    def at_least(self, bound: float) -> Numbers:
        return self.values >= float(self.rounded(bound))

    def without(self, ops: Operations, codes: Sequence[float]) -> "NumberColumn":
        """With NaN for the numbers that stand for no value."""
        if not codes:
            return self
        is_code = reduce(or_, (self.values == code for code in self.rounded(codes).tolist()))
        return replace(self, values=ops.where(is_code, np.nan, self.values))


@dataclass(frozen=True)
class Rows:
    """What the rules make of each row. `bin` and `state` are keys too, or None if the plan needs none."""

    keys: Mapping[Key, Numbers]
    sums: Mapping[str, Numbers]
    numbers: Mapping[str, NumberColumn]  # Without the values that mean unknown.
    bin: Numbers | None = None
    state: Numbers | None = None


@dataclass(frozen=True)
class ScanPlan:
    """A plan without a `spec` counts the rows of each group, and nothing else.

    `marks` are columns that the source has added, such as each row's period. Every cell is keyed by them.
    """

    naming: GroupSpec
    spec: Spec | None = None
    splits: Splits | None = None
    marks: tuple[str, ...] = ()

    @classmethod
    def of(cls, spec: Spec, splits: Splits | None = None) -> "ScanPlan":
        return cls(spec, spec, splits)

    @property
    def answer_columns(self) -> dict[str, str]:
        """By role."""
        return {role: getattr(self.spec, role) for role in roles_with_columns(self.spec)} if self.spec else {}

    @property
    def has_bins(self) -> bool:
        return self.spec is not None and self.spec.has_bins

    @cached_property
    def inputs(self) -> list[Input]:
        """A column that is read both as numbers and as spelled comes twice."""
        naming = self.naming
        found = [
            Input(name, "segment" if name in naming.segments else "group", name in naming.bands)
            for name in naming.categories
        ]
        found += [Input(name, role) for role, name in self.answer_columns.items()]
        for role in ("score", "weight"):
            if (name := getattr(self.spec, role, None)) is not None:
                found.append(Input(name, role, is_numeric=True))
        found += [Input(name, "source") for name in self.marks]
        return list({(each.name, each.is_numeric): each for each in found}.values())

    def role_of(self, column: str) -> str:
        return next((each.role for each in self.inputs if each.name == column), "key")

    def category_key(self, column: str) -> Key:
        return Key("band" if column in self.naming.bands else "value", column)

    def keys_of(self, attributes: Iterable[int], among: Iterable[Key]) -> list[Key]:
        """What some attributes are counted by: all keys but those that only other attributes need."""
        own = {column for attribute in attributes for column in self.naming.groups[attribute]}
        others = {
            self.category_key(column) for columns in self.naming.groups for column in set(columns) - own
        }
        others -= {Key("value", column) for column in self.answer_columns.values()}
        return [key for key in among if key not in others]

    def apply(self, ops: Operations, columns: Mapping[Input, Any]) -> Rows:
        """`columns` has a `NumberColumn` for each numeric input, and the engine's own column for others."""
        keys = {Key("value", each.name): columns[each] for each in self.inputs if not each.is_numeric}
        numbers = {
            each.name: columns[each].without(ops, self.naming.missing_numbers(each.name))
            for each in self.inputs
            if each.is_numeric
        }
        for name, edges in self.naming.bands.items():
            band = sum(ops.truncate(numbers[name].at_least(edge)) for edge in edges)
            # In Spark NaN is above every number, and in numpy neither above nor below. `< inf` suits both.
            keys[Key("band", name)] = ops.where(abs(numbers[name].values) < np.inf, band, NO_BAND)
        keys |= {
            Key("unread", name): each.unread for name, each in numbers.items() if each.unread is not None
        }
        rows = Rows(keys, {}, numbers)
        if self.spec and self.spec.score is not None:
            rows = self._with_score(ops, self.spec, rows, numbers[self.spec.score])
        if self.spec and self.spec.weight is not None:
            rows = _with_weight(ops, rows, numbers[self.spec.weight].values)
        return rows

    def _with_score(self, ops: Operations, spec: Spec, rows: Rows, raw: NumberColumn) -> Rows:
        is_finite = abs(raw.values) < np.inf
        is_infinite = (raw.values == np.inf) | (raw.values == -np.inf)
        accepted = 0 if spec.threshold is None else ops.truncate(raw.at_least(spec.threshold))
        unscored = ops.where(is_infinite, int(State.INFINITE_SCORE), int(State.NO_SCORE))
        rows = replace(rows, state=ops.where(is_finite, accepted, unscored))
        if not spec.has_bins:
            return rows
        score = ops.where(is_finite, raw.values, 1.0)
        bins = score_bin(ops, spec, score)
        if self.splits:
            bins = self.splits.refine(ops, bins, score)
        return replace(rows, bin=bins, sums=dict.fromkeys(["score_sum", *EXTREMES], score))


def _with_weight(ops: Operations, rows: Rows, given: Numbers) -> Rows:
    is_usable = (given >= 0.0) & (given < np.inf)
    weight = ops.where(is_usable, given, 0.0)
    sums = {name: each if name in EXTREMES else each * weight for name, each in rows.sums.items()}
    state = ops.where(is_usable, 0 if rows.state is None else rows.state, int(State.BAD_WEIGHT))
    return replace(rows, state=state, sums=sums | {"weight": weight, "weight_squares": weight * weight})

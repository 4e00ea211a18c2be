"""The rules that apply to each row, written once for both engines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any, Literal, NamedTuple

import numpy as np

from fairspark.bins import Numbers, Operations, Splits, score_bin
from fairspark.grouping import Floats
from fairspark.spec import Spec

NOT_BINARY = "(a vector or array of more than two classes)"
NO_BAND = -1


class State(IntEnum):
    BELOW_THRESHOLD = 0
    AT_OR_ABOVE_THRESHOLD = 1
    NO_SCORE = 2
    INFINITE_SCORE = 3
    BAD_WEIGHT = 4


class KeyColumn(NamedTuple):
    """Something that rows are grouped by: a column's raw value, its band, or its text that is no number."""

    kind: Literal["value", "band", "unread"]
    column: str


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
    """What the rules make of each row. None stands for a column that this spec does not need."""

    numbers: Mapping[str, NumberColumn]  # Without the spec's missing values.
    bands: Mapping[str, Numbers]
    bin: Numbers | None
    state: Numbers | None
    score: Numbers | None
    weight: Numbers | None


def number_columns(spec: Spec) -> list[str]:
    return list(dict.fromkeys(name for name in (spec.score, spec.weight, *spec.bands) if name is not None))


def value_columns(spec: Spec) -> list[str]:
    names = [*(name for name in spec.categories if name not in spec.bands), spec.decision, spec.label]
    return list(dict.fromkeys(name for name in names if name is not None))


def category_key(spec: Spec, column: str) -> KeyColumn:
    return KeyColumn("band" if column in spec.bands else "value", column)


def apply_rules(
    ops: Operations, spec: Spec, numbers: Mapping[str, NumberColumn], splits: Splits | None
) -> Rows:
    numbers = {name: column.without(ops, spec.missing_numbers(name)) for name, column in numbers.items()}
    # In Spark NaN is above every number, and in numpy neither above nor below. `< inf` suits both.
    bands = {
        name: ops.where(
            abs(numbers[name].values) < np.inf,
            sum(ops.truncate(numbers[name].at_least(edge)) for edge in edges),
            NO_BAND,
        )
        for name, edges in spec.bands.items()
    }
    bins = state = score = weight = None
    if spec.score is not None:
        raw = numbers[spec.score]
        finite = (raw.values > -np.inf) & (raw.values < np.inf)
        accepted = 0 if spec.threshold is None else ops.truncate(raw.at_least(spec.threshold))
        is_infinite = (raw.values == np.inf) | (raw.values == -np.inf)
        state = ops.where(
            finite, accepted, ops.where(is_infinite, int(State.INFINITE_SCORE), int(State.NO_SCORE))
        )
        if spec.has_bins:
            score = ops.where(finite, raw.values, 1.0)
            bins = score_bin(ops, spec, score)
            if splits:
                bins = splits.refine(ops, bins, score)
    if spec.weight is not None:
        given = numbers[spec.weight].values
        usable = (given >= 0.0) & (given < np.inf)
        weight = ops.where(usable, given, 0.0)
        state = ops.where(usable, 0 if state is None else state, int(State.BAD_WEIGHT))
    return Rows(numbers, bands, bins, state, score, weight)


def summed(rows: Rows) -> dict[str, Numbers]:
    """What a cell adds up beside its number of rows."""
    sums: dict[str, Numbers] = {}
    if rows.weight is not None:
        sums |= {"weight": rows.weight, "weight_squares": rows.weight * rows.weight}
    if rows.score is not None:
        sums["score_sum"] = rows.score if rows.weight is None else rows.score * rows.weight
    return sums

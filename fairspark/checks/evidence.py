"""What a check found, as data. The decision rule judges it, and `wording` tells it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fairspark.measures.intervals import Shares
from fairspark.model.grouping import Array, Floats

Status = Literal["pass", "warn", "inconclusive", "fail"]
STATUSES: tuple[Status, ...] = ("pass", "warn", "inconclusive", "fail")  # From best to worst.

MIN_COVERAGE = 0.5
_ROUNDING = 1e-12


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="inconclusive")


@dataclass(frozen=True)
class Side:
    """One group in a gap. `group` is None for the score itself; counts are NaN for an adjusted rate.

    One person moves `value` by at most one part in `weight`.
    """

    group: str | None
    value: float
    events: float
    total: float
    people: float
    weight: float = np.inf


@dataclass(frozen=True)
class Gap:
    """The comparison that a verdict rests on. `lower` allows for all comparisons of the check."""

    difference: float
    lower: float
    upper: float
    ratio: float = np.nan
    ratio_lower: float = np.nan
    ratio_upper: float = np.nan
    sides: tuple[Side, Side] | None = None
    score_low: float = np.nan
    score_high: float = np.nan  # Infinite where `score_low` is a threshold.
    step: float = 0.0  # What its rates were rounded to, if they were.


class Change(NamedTuple):
    """The period from which a gap has been another, and the rates of its two sides until then."""

    since: str
    before: tuple[float, float]


class Breach(NamedTuple):
    """A group that is beyond the tolerance, its people, and those of the largest group that it is behind."""

    group: str
    people: float
    other_people: float


@dataclass(frozen=True)
class Problem:
    """Something that stands in the way of a clean pass. It gives no group's counts or rates.

    A `blocking` one closes the gate. With an `undecided` one, the segment covers nobody.
    """

    text: str
    effect: Literal["warning", "undecided", "blocking"]
    groups: tuple[str, ...] = ()  # Those that it tells something about.
    without_figures: str = ""  # The text for where a share of all rows may not be shown.
    tells_answers: bool = False  # It says what everybody's decision or label is.


class Cause(NamedTuple):
    """Why some people took no part. `of` is the column without a group, or the role without a value."""

    kind: Literal["no_group", "no_value", "not_compared", "too_small", "undecided", "no_period"]
    of: str = ""


@dataclass(frozen=True)
class Coverage:
    """The share of the whole table's people who took part in a comparison, and the largest cause of the rest.

    `lost` is the weight that this cause took of `total`. They are NaN where they may not be shown, and
    `share` is then rounded.
    """

    share: float = 0.0
    is_enough: bool = False
    cause: Cause | None = None
    lost: float = np.nan
    total: float = np.nan

    @staticmethod
    def reaches(share: Any, least: float) -> Any:
        return (share > 0) & (share >= least - _ROUNDING)

    @classmethod
    def of(cls, covered: float, total: float, losses: Mapping[Cause, float], least: float) -> "Coverage":
        if not total:
            return cls()
        share, cause = float(covered / total), max(losses, key=losses.__getitem__)
        if share > 1 - _ROUNDING:
            return cls(1.0, True, None, 0.0, float(total))
        return cls(share, bool(cls.reaches(share, least)), cause, float(losses[cause]), float(total))

    def rounded(self, least_step: float) -> "Coverage":
        """Without counts, and to a step so wide that it tells nothing about the share `least_step`."""
        step = next((step for step in (0.01, 0.05, 0.1, 0.25) if step >= least_step), np.nan)
        return Coverage(float(np.round(np.round(self.share / step) * step, 2)), self.is_enough, self.cause)


@dataclass(frozen=True)
class Evidence:
    """All that the decision rule needs to know. With no more than the defaults, the gate stays closed."""

    gap: Gap | None = None
    largest_difference: float = np.nan
    is_beyond: bool = False  # Some observed gap is beyond the tolerance.
    is_real: bool = False  # One of those is more than noise.
    is_proven_within: bool = False  # Every upper bound is within the tolerance.
    is_too_small: bool = True  # Even equal rates could not be proven within the tolerance.
    problems: tuple[Problem, ...] = ()
    surest: Gap | None = None  # The real gap with the highest lower bound, where that is not `gap`.
    beyond: tuple[Breach, ...] = ()
    real: tuple[Breach, ...] = ()
    coverage: Coverage = Coverage()
    change: Change | None = None  # Then `gap` has the size of that change, and the rates since.


@dataclass(frozen=True, eq=False)
class GroupRates:
    """The plain rate of every group that was judged, at the gap's range or threshold if it has one."""

    groups: Sequence[str]
    people: Floats
    shares: Shares
    is_pooled: Array  # Whether it is among the small groups that are also judged together.

"""Each group's figures period by period, and steps in the gap between two groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from fairspark.measures.catalog import estimate
from fairspark.measures.intervals import Shares, divide
from fairspark.measures.panel import Panel, Panels
from fairspark.measures.rates import RATES, rate
from fairspark.model import periods as calendar
from fairspark.model.grouping import Array, Floats
from fairspark.model.tally import INFINITE_SCORE, Tally

LOOK_BACK = 56  # Periods. Eight of each day of the week show its rhythm.
PERIODS_A_YEAR = 365

# Until periods show their own spread, it is taken as twice what sampling explains, with the weight of two.
_FIRST_SPREAD, _FIRST_PERIODS = 2.0, 2
# Degrees of freedom. The spread has a floor, so it is not wholly unknown at first, and real periods have
# longer tails than a normal curve however many there are.
_FIRST_FREEDOM, _MOST_FREEDOM = 8, 30
_CLEAR_RHYTHM = 4.0  # An F statistic.


def without_bins(tally: Tally) -> Tally:
    if not tally.spec.has_bins:
        return tally
    bins = tally.cells["bin"]
    return tally.with_cells({**tally.cells, "bin": np.where(bins > INFINITE_SCORE, 0, bins)})


class Timeline:
    """The tallies of some periods, in order, with one name for each group throughout."""

    def __init__(self, periods: Sequence[str], tallies: Sequence[Tally]) -> None:
        self.periods, self.turns = periods, np.array(calendar.turns_of(periods))
        numbered = (
            replace(
                tally, cells={**tally.cells, "period": np.full(len(tally.cells["rows"]), place, np.int32)}
            )
            for place, tally in enumerate(tallies)
        )
        self.panels = Panels(Tally.merge(numbered))

    def series(self, panel: Panel, measure: str) -> Shares:
        """A row for each of the panel's groups, and a column for each period."""
        if measure in RATES:
            return rate(panel, measure, panel.cells["period"], len(self.periods))
        parts = np.zeros((4, len(panel.values), len(self.periods)))
        for place in range(len(self.periods)):
            parts[..., place] = estimate(self.during(panel, place, place + 1), measure).parts
        return Shares(*parts)

    @staticmethod
    def during(panel: Panel, start: int, stop: int) -> Panel:
        is_within = (panel.cells["period"] >= start) & (panel.cells["period"] < stop)
        return replace(panel, cells={name: values[is_within] for name, values in panel.cells.items()})


@dataclass(frozen=True)
class Steps:
    """For each pair, the step that best explains its gaps, which are the first group's less the other's.

    `before` and `after` have a row for each side. `error` is infinite where no step could be placed.
    `moved` counts the periods from `start` on that are over halfway to the new level, of `later` in all.
    """

    start: Array
    size: Floats
    error: Floats
    freedom: Array
    before: Shares
    after: Shares
    moved: Array
    later: Array

    def margin(self, alpha: float) -> Floats:
        """One-sided."""
        return np.asarray(-stdtrit(self.freedom, alpha) * self.error)


def find_steps(sides: Shares, turns: Array, fewest_before: int, fewest_after: int, most_after: int) -> Steps:
    """`sides` is by side, pair and period. `turns` has each period's place in its week, or in its day.

    The noise is the spread that the periods really show, and never less than sampling explains.
    """
    is_known = np.asarray((sides.total > 0).all(0))
    gaps, sizes = (
        np.where(is_known, sides.value[0] - sides.value[1], 0.0),
        np.where(is_known, sides.size, 1.0),
    )
    usual = _variance(_summed(sides, is_known))
    weights = is_known / (usual[..., None] / sizes).sum(0)
    plain, weekly = _Fit(gaps, weights, np.zeros_like(turns)), _Fit(gaps, weights, turns)
    explained = divide(plain.residue - weekly.residue, plain.freedom - weekly.freedom, 0.0)
    has_rhythm = (weekly.freedom >= np.ptp(turns) + 1) & (explained > _CLEAR_RHYTHM * weekly.spread)
    size, error = (
        np.where(has_rhythm, weekly.size, plain.size),
        np.where(has_rhythm, weekly.error, plain.error),
    )

    later = _from_each_on(is_known)
    is_allowed = (
        is_known & (later >= fewest_after) & (later <= most_after) & (later[:, :1] - later >= fewest_before)
    )
    error = np.where(is_allowed, error, np.inf)
    start = np.argmax(np.where(is_allowed, np.abs(size) / error, -1.0), 1)
    size, error, has_rhythm = (each[np.arange(len(start)), start] for each in (size, error, has_rhythm))

    is_later = np.arange(gaps.shape[1]) >= start[:, None]
    before, after = _summed(sides, is_known & ~is_later), _summed(sides, is_known & is_later)
    # A rare event that bunches by chance looks sure by the usual rate's variance, and not by its own.
    own = np.maximum(usual, np.maximum(_variance(before), _variance(after)))
    error = error * np.sqrt(
        divide(divide(own, after.size, 0.0).sum(0), divide(usual, after.size, 0.0).sum(0), 1.0)
    )
    without_step = gaps - size[:, None] * is_later
    level = np.where(
        has_rhythm[:, None], *(_levels(without_step, weights, each) for each in (turns, 0 * turns))
    )
    has_moved = is_known & is_later & ((gaps - level) * size[:, None] > size[:, None] ** 2 / 2)
    freedom = np.where(has_rhythm, weekly.freedom[:, 0], plain.freedom[:, 0]) + _FIRST_FREEDOM
    freedom = np.minimum(freedom, _MOST_FREEDOM)
    return Steps(start, size, error, freedom, before, after, has_moved.sum(1), (is_known & is_later).sum(1))


class _Fit:
    """Weighted least squares of the gaps on their turns and a step, for a step at each period."""

    def __init__(self, gaps: Floats, weights: Floats, turns: Array) -> None:
        residuals = gaps - _levels(gaps, weights, turns)
        later = _from_each_on(weights[..., None] * (turns[:, None] == np.unique(turns)))
        whole = later[:, :1]
        precision = divide(later * (whole - later), whole, 0.0).sum(2)
        precision = np.where(precision > 1e-9 * weights.sum(1, keepdims=True), precision, 0.0)
        self.size = divide(_from_each_on(weights * residuals), precision, 0.0)
        self.residue = (weights * residuals**2).sum(1, keepdims=True) - self.size**2 * precision
        self.freedom = np.maximum((weights > 0).sum(1, keepdims=True) - (whole > 0).sum(2) - 1, 0)
        self.spread = np.maximum(
            (self.residue + _FIRST_SPREAD * _FIRST_PERIODS) / (self.freedom + _FIRST_PERIODS), 1.0
        )
        self.error = np.sqrt(divide(self.spread, precision, np.inf))


def _levels(gaps: Floats, weights: Floats, turns: Array) -> Floats:
    """For each period, the mean gap of the periods of its turn."""
    is_alike = (turns[:, None] == turns).astype(float)
    return divide((weights * gaps) @ is_alike, weights @ is_alike, 0.0)


def _from_each_on(values: Array) -> Array:
    return np.cumsum(values[:, ::-1], 1)[:, ::-1]


def _summed(sides: Shares, among: Array) -> Shares:
    return Shares(*((part * among).sum(-1) for part in sides.parts))


def _variance(shares: Shares) -> Floats:
    """Of one row. It is never 0, even where nobody has had the event."""
    share = (np.nan_to_num(shares.value * shares.size) + 1) / (np.nan_to_num(shares.size) + 2)
    return np.asarray(share * (1 - share))

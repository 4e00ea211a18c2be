"""The ways to compare groups. Each gives pairs of estimated shares, which one rule then judges."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairspark.measures.intervals import EXACT, CurveShares, Shares, divide
from fairspark.measures.outcomes import mean_scores, outcomes_in, score_ranges
from fairspark.measures.panel import Panel
from fairspark.measures.rates import RATES, rate
from fairspark.measures.roc import area_under_curve
from fairspark.measures.sweep import sweep
from fairspark.model.grouping import Array, Floats, Grouping

Pairs = tuple[Array, Array]
THE_SCORE = -1  # Stands for a group where an outcome rate is compared with the score itself.


@dataclass(frozen=True, eq=False)
class Strata:
    """Where groups meet, by group and stratum: whether the measure is defined, and the weight of its rows.

    `weight` is None where there is one stratum. A group that meets its own scores needs no partners.
    """

    is_defined: Array
    weight: Floats | None = None
    needs_partners: bool = True

    @classmethod
    def one(cls, shares: Shares, needs_partners: bool = True) -> "Strata":
        return cls(~np.isnan(shares.value)[:, None], None, needs_partners)


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Compares `shares[first]` with `shares[second]`. `group` tells whose each share is."""

    shares: Shares
    group: Array
    first: Array
    second: Array
    # Every group's plain rate where a given comparison was made.
    all_groups: Callable[[int], Shares]
    strata: Strata | None = None
    # Where each comparison was made: a range's lowest and highest score, or a threshold and infinity.
    score_range: tuple[Floats, Floats] | None = None
    # How much larger the gap may be than score bins show.
    hidden: Floats = field(default_factory=lambda: np.zeros(1))
    # The same pairs over all scores at once, where these are by range.
    overall: "Comparisons | None" = None
    has_counts: bool = True


def of_plain_rate(panel: Panel, pairs: Pairs, measure: str, flip: bool = False) -> Comparisons:
    shares = rate(panel, measure).flipped() if flip else rate(panel, measure)
    return Comparisons(shares, np.arange(len(panel.values)), *pairs, lambda _: shares, Strata.one(shares))


def of_rate(panel: Panel, pairs: Pairs, measure: str, flip: bool = False) -> Comparisons:
    """A rate of decisions. Where the panel spans segments, groups are compared within each."""
    plain = of_plain_rate(panel, pairs, measure, flip)
    if not np.ptp(panel.cells["segment"]):
        return plain
    segments = Grouping([panel.cells["segment"]])
    levels = segments.spread(np.arange(len(segments))), len(segments)
    within = rate(panel, measure, *levels)
    is_complete = np.all([panel.has(need) for need in RATES[measure].needs], axis=0)
    strata = Strata(within.total > 0, panel.shares(is_complete, ~is_complete, *levels).events)
    sides = _standardise(within.flipped() if flip else within, pairs)
    return _side_by_side(Shares(*sides), pairs, plain.all_groups, strata=strata, has_counts=False)


def of_outcome_given_score(panel: Panel, pairs: Pairs) -> Comparisons:
    """Groups differ inside any wide range, so they are compared in fine strata, which are then pooled."""
    ranges = score_ranges(panel)
    count, range_count = len(pairs[0]), len(ranges.low)
    strata = outcomes_in(panel, ranges.stratum, len(ranges.range_of_stratum))
    plain = outcomes_in(panel, ranges.number, range_count)
    sides = np.zeros((4, 2, range_count, count))
    for number in range(range_count):
        sides[:, :, number] = _standardise(strata[:, ranges.range_of_stratum == number], pairs)

    # A fine stratum may lack a small group by chance, so people count as compared range by range.
    is_compared = np.zeros(plain.total.shape, bool)
    in_range, pair = np.nonzero(sides[0, 0] + sides[1, 0])
    is_compared[pairs[0][pair], in_range] = is_compared[pairs[1][pair], in_range] = True
    places = Grouping([ranges.number, panel.scored.cells["segment"]])
    labelled = outcomes_in(panel, places.spread(np.arange(len(places))), len(places)).total
    return _side_by_side(
        Shares(*sides),
        (np.tile(pairs[0], range_count), np.tile(pairs[1], range_count)),
        lambda comparison: plain[:, comparison // count],
        strata=Strata(is_compared[:, places.keys[0]], labelled),
        score_range=(np.repeat(ranges.low, count), np.repeat(ranges.high, count)),
        overall=_side_by_side(Shares(*sides.sum(2)), pairs, lambda _: rate(panel, "base_rate")),
        has_counts=False,
    )


def of_calibration(panel: Panel) -> Comparisons:
    """Each group's outcome rate in each range against its mean score there."""
    ranges = score_ranges(panel)
    outcomes = outcomes_in(panel, ranges.number, len(ranges.low))
    predicted = mean_scores(panel, ranges, outcomes)

    def against_score(observed: Shares, expected: Floats, group: Array, **details: Any) -> Comparisons:
        exact = Shares.of_size(expected, np.full(expected.shape, EXACT))
        sides = Shares(*np.stack([observed.parts, exact.parts], axis=1))
        pairs = group, np.full(len(group), THE_SCORE)
        return _side_by_side(sides, pairs, lambda each: outcomes[:, each % len(ranges.low)], **details)

    group, number = np.indices(predicted.shape).reshape(2, -1)
    totals = Shares(*(part.sum(1) for part in outcomes.parts))
    overall_score = divide(np.nansum(predicted * outcomes.total, 1), totals.total)
    overall = against_score(totals, overall_score, np.arange(len(panel.values)))
    scores, strata = (ranges.low[number], ranges.high[number]), Strata.one(totals, needs_partners=False)
    return against_score(outcomes, predicted, group, strata=strata, score_range=scores, overall=overall)


def of_all_thresholds(panel: Panel, pairs: Pairs, measure: str) -> Comparisons:
    """A rate of decisions at the threshold where each pair is furthest apart."""
    picks, (thresholds, highs) = RATES[measure], panel.bin_edges
    accepted = np.ones(1, np.int8)
    labels = panel.scored.cells["label"]
    swept = sweep(panel, picks.among(np.ones_like(labels), labels))
    curve, mixed = np.nan_to_num(swept.value), np.flatnonzero(thresholds < highs)
    first, second = pairs
    worst, hidden = np.zeros(len(first), np.intp), np.zeros(len(first))
    for other in np.unique(second):
        own = np.flatnonzero(second == other)
        theirs, its = curve[first[own]], curve[other]
        gaps = np.abs(theirs - its)
        worst[own] = gaps.argmax(1)
        inside = np.maximum(theirs[:, mixed] - its[mixed + 1], its[mixed] - theirs[:, mixed + 1])
        hidden[own] = np.maximum(inside.max(1, initial=0) - gaps.max(1), 0)

    def at(group: Array, column: Array) -> Shares:
        shares = CurveShares(*swept[group, column].parts)
        return shares if picks.event(accepted, accepted).all() else shares.flipped()

    return _side_by_side(
        at(np.stack(pairs), worst),
        pairs,
        lambda comparison: Shares(*at(np.arange(len(curve)), worst[comparison]).parts),
        strata=Strata(swept.total[:, :1] > 0),
        score_range=(np.r_[thresholds, np.inf][worst], np.full(len(worst), np.inf)),
        hidden=hidden,
    )


def of_auc(panel: Panel, pairs: Pairs) -> Comparisons:
    area, bound = area_under_curve(panel)
    hidden = bound[pairs[0]] + bound[pairs[1]]
    groups, strata = np.arange(len(bound)), Strata.one(area)
    return Comparisons(area, groups, *pairs, lambda _: area, strata, hidden=hidden, has_counts=False)


def _side_by_side(
    sides: Shares, pairs: Pairs, all_groups: Callable[[int], Shares], **details: Any
) -> Comparisons:
    """From shares whose first axis is the side of the pair."""
    flat, count = type(sides)(*(part.ravel() for part in sides.parts)), len(pairs[0])
    first = np.arange(count)
    return Comparisons(flat, np.concatenate(pairs), first, first + count, all_groups, **details)


def _standardise(strata: Shares, pairs: Pairs) -> Floats:
    """Both groups' rates under common Mantel–Haenszel weights `n_i·n_j / n`, by part, side and pair.

    That weight makes each of a group's rows count `n_j / n`, so the sums are matrix products.
    """
    first, second = pairs
    others, column = np.unique(second, return_inverse=True)
    share = divide(strata.total, strata.total.sum(0), 0.0)
    sides = np.empty((4, 2, len(first)))
    for number, (part, weight) in enumerate(
        zip(strata.parts, (share, share, share**2, share**2), strict=True)
    ):
        sides[number, 0] = (part @ weight[others].T)[first, column]
        sides[number, 1] = (weight @ part[others].T)[first, column]
    return sides

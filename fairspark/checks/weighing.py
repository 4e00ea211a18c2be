"""Weighing pairs of shares against a tolerance: which gaps are beyond it, and which are more than noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairspark.checks.evidence import Breach, Evidence, Gap, GroupRates, Problem, Side
from fairspark.checks.plan import ComparisonPlan
from fairspark.checks.tolerance import Tolerance
from fairspark.errors import listing
from fairspark.measures.comparisons import THE_SCORE, Comparisons, Strata
from fairspark.measures.intervals import divide
from fairspark.measures.margins import Margins
from fairspark.model.grouping import Array

# Of the two sides of a pair, the one that ranks lower is measured against the other.
_UNKNOWN_GROUP, _NAMED_GROUP, _REFERENCE, _SCORE = range(4)


class Weighed(NamedTuple):
    """The evidence on one measure in one panel. `strata` tell who took part, if anybody did."""

    evidence: Evidence
    rates: GroupRates | None = None
    strata: Strata | None = None

    @classmethod
    def nothing(cls, *problems: Problem) -> "Weighed":
        return cls(Evidence(problems=problems))

    def with_problem(self, problem: Problem) -> "Weighed":
        return self._replace(evidence=replace(self.evidence, problems=(*self.evidence.problems, problem)))


@dataclass(frozen=True)
class Terms:
    """`family` is the number of ordered comparisons that share `alpha`."""

    tolerance: Tolerance
    alpha: float
    family: float
    high_is_better: bool = True
    measure: str = ""


class _DefinedPairs:
    """The comparisons that have both rates, by their `numbers`. Each runs from the share `low` to `high`."""

    def __init__(self, comparisons: Comparisons, plan: ComparisonPlan) -> None:
        self.comparisons, self.shares = comparisons, comparisons.shares
        value = self.shares.value
        self.numbers = np.flatnonzero(~np.isnan(value[comparisons.first] + value[comparisons.second]))
        first, second = comparisons.first[self.numbers], comparisons.second[self.numbers]
        is_rising = value[first] <= value[second]
        self.low, self.high = np.where(is_rising, first, second), np.where(is_rising, second, first)
        self.difference = value[self.high] - value[self.low]

        # The last two places are those of the pooled group and of the score.
        ranks = np.r_[plan.is_named.astype(np.int8) + plan.is_reference, _NAMED_GROUP, _SCORE].astype(np.int8)
        self.rank = ranks[comparisons.group]
        is_actual = comparisons.group != plan.size
        self.is_actual = is_actual[first] & is_actual[second]
        self.is_named = self.is_actual & (np.minimum(self.rank[first], self.rank[second]) > _UNKNOWN_GROUP)


class WeighedPairs(_DefinedPairs):
    """Each pair has a `subject`, the share that is measured against its `benchmark`."""

    def __init__(self, comparisons: Comparisons, plan: ComparisonPlan, terms: Terms) -> None:
        super().__init__(comparisons, plan)
        self.plan, self.terms = plan, terms
        worse, better = (self.low, self.high) if terms.high_is_better else (self.high, self.low)
        is_turned = self.rank[worse] > self.rank[better]
        self.subject, self.benchmark = np.where(is_turned, better, worse), np.where(is_turned, worse, better)
        self.hidden = np.broadcast_to(comparisons.hidden, comparisons.first.shape)[self.numbers]

        # An unknown group is no benchmark: no named group fails for being served worse than it.
        self.is_judged = (self.rank[better] != _UNKNOWN_GROUP) | (self.rank[worse] == _SCORE)
        self.is_outside = terms.tolerance.is_exceeded(self.shares, self.high, self.low)
        self.is_beyond = self.is_outside & self.is_judged
        if plan.is_surely_beyond and self.is_beyond.any():
            self.is_beyond = plan.is_surely_beyond(self)
        self.at_least = np.full(len(self.numbers), -np.inf)
        if self.is_beyond.any():
            self.at_least[self.is_beyond] = self._strict.lower(
                self.high[self.is_beyond], self.low[self.is_beyond]
            )
        self.is_real = self.at_least > 0

    @cached_property
    def _strict(self) -> Margins:
        return Margins(self.shares, self.terms.alpha / self.terms.family)

    @cached_property
    def _plain(self) -> Margins:
        return Margins(self.shares, self.terms.alpha)

    @property
    def width(self) -> Array:
        """How wide each gap is, on the scale of the tolerance."""
        if self.terms.tolerance.max_difference is None:
            return divide(self.difference, self.shares.value[self.high], 0.0)
        return np.asarray(self.difference)

    def is_proven(self, among: Array) -> Array:
        return self.terms.tolerance.is_proven(
            self._plain, self.high[among], self.low[among], self.hidden[among]
        )

    def name(self, share: int) -> str | None:
        group = self.comparisons.group[share]
        return None if group == THE_SCORE else self.plan.panel.groups[group]

    def breaches(self, among: Array) -> tuple[Breach, ...]:
        """Each group that is the subject of some of these pairs. That with the widest gap leads."""
        pairs = np.flatnonzero(among)
        pairs = pairs[np.argsort(-self.width[pairs], kind="stable")]
        subjects, others = (self.comparisons.group[side[pairs]] for side in (self.subject, self.benchmark))
        people = np.r_[self.plan.panel.people, np.inf]  # The last place is the score's.
        largest_other = np.zeros(len(people))
        np.maximum.at(largest_other, subjects, people[others])
        return tuple(
            Breach(self.plan.panel.groups[group], people[group], largest_other[group])
            for group in dict.fromkeys(subjects.tolist())
        )

    def gap(self, pair: int) -> Gap:
        high, low = self.high[pair], self.low[pair]
        lower = max(float(self._strict.lower(high, low)), -1.0)
        upper = min(float(self._plain.upper(high, low) + self.hidden[pair]), 1.0)
        # As with the difference, the bound that says "surely unequal" allows for all comparisons.
        if self.rank[low] > self.rank[high]:
            one, other, below, above = high, low, self._strict, self._plain
        else:
            one, other, below, above = low, high, self._plain, self._strict
        sides = self._side(one), self._side(other)
        ratio = (np.nan,) * 3
        if sides[1].value:
            bounds = float(below.lower_ratio(one, other)), float(above.upper_ratio(one, other))
            ratio = sides[0].value / sides[1].value, *bounds
        scores = [float(edge[self.numbers[pair]]) for edge in self.comparisons.score_range or ()]
        return Gap(float(self.difference[pair]), lower, upper, *ratio, sides, *scores)

    def _side(self, share: int) -> Side:
        shares, group = self.shares, self.comparisons.group[share]
        value = float(shares.value[share])
        if group == THE_SCORE:
            return Side(None, value, np.nan, np.nan, np.inf)
        events, total = shares.events[share], shares.total[share]
        if not self.comparisons.has_counts:
            events = total = np.nan
        return Side(
            self.name(share), value, events, total, float(self.plan.panel.people[group]), shares.total[share]
        )


def weigh(comparisons: Comparisons, plan: ComparisonPlan, terms: Terms) -> Weighed:
    pairs = WeighedPairs(comparisons, plan, terms)
    overall = _DefinedPairs(comparisons.overall, plan) if comparisons.overall else pairs
    problems = _left_out(overall, plan)
    if not pairs.is_actual.any():
        return Weighed.nothing(*problems)

    beyond, real = pairs.is_beyond & pairs.is_actual, pairs.is_real
    # Show the widest gap among the most telling. Named groups lead, as they do in an impact ratio.
    kinds = (real, beyond, np.ones_like(real))
    candidates = np.flatnonzero(
        next(
            chosen
            for kind in kinds
            for among in (pairs.is_named, pairs.is_actual, True)
            if (chosen := kind & among).any()
        )
    )
    shown = candidates[np.argmax(pairs.width[candidates])]
    surest = candidates[np.argmax(pairs.at_least[candidates])] if real.any() else shown
    evidence = Evidence(
        gap=pairs.gap(shown),
        surest=pairs.gap(surest) if surest != shown else None,
        largest_difference=float(pairs.difference[pairs.is_actual].max()),
        is_beyond=bool(beyond.any()),
        is_real=bool(real.any()),
        is_proven_within=not beyond.any() and bool(pairs.is_proven(pairs.is_actual).all()),
        is_too_small=_is_too_small(overall, terms),
        problems=(*problems, *_doubts(pairs)),
        beyond=pairs.breaches(beyond | real) if beyond.any() or real.any() else (),
        real=pairs.breaches(real) if real.any() else (),
    )
    judged = slice(plan.size)
    shares = comparisons.all_groups(int(pairs.numbers[shown]))[judged]
    rates = GroupRates(plan.panel.groups[judged], plan.panel.people[judged], shares, plan.is_pooled)
    return Weighed(evidence, rates, comparisons.strata)


def _doubts(pairs: WeighedPairs) -> list[Problem]:
    plan, tolerance, problems = pairs.plan, pairs.terms.tolerance, []
    highest = pairs.shares.value[pairs.high[pairs.is_named]]
    if tolerance.min_ratio is not None and len(highest) and not highest.any():
        text = "It is 0 in every group, so no ratio is defined."
        problems.append(Problem(text, "undecided", tells_answers=True))
    if plan.coarse_bins and tolerance.max_difference is not None:
        may_be_beyond = (pairs.hidden > 0) & (pairs.difference + pairs.hidden > tolerance.max_difference)
        if (may_be_beyond & pairs.is_actual).any():
            problems.append(plan.coarse_bins)
    is_ahead = pairs.is_outside & ~pairs.is_judged & pairs.is_actual
    if is_ahead.any() and not (pairs.is_beyond & pairs.is_actual).any():
        groups = [breach.group for breach in pairs.breaches(is_ahead)]
        text = f"Rows of {listing(groups)} fare better than a named group by more than the tolerance."
        problems.append(
            Problem(f"{text} They are no benchmark, but may hide a gap.", "warning", tuple(groups))
        )
    return problems


def _is_too_small(pairs: _DefinedPairs, terms: Terms) -> bool:
    """Whether the best pair of named groups could not be proven within the tolerance even at equal rates."""
    if not pairs.is_named.any():
        return True
    shares, low, high = pairs.shares, pairs.low[pairs.is_named], pairs.high[pairs.is_named]
    best = np.argmin(1 / shares.size[low] + 1 / shares.size[high])
    pair = [low[best], high[best]]
    sizes = shares.size[pair]
    equal = type(shares).of_size(shares.value[pair] @ sizes / sizes.sum(), sizes)
    return not terms.tolerance.is_proven(Margins(equal, terms.alpha), 0, 1)


def _left_out(pairs: _DefinedPairs, plan: ComparisonPlan) -> list[Problem]:
    if not pairs.is_named.any():
        return [Problem("No two named groups have it defined and comparable.", "undecided")]
    names, comparisons = plan.panel.groups, pairs.comparisons
    if len(pairs.numbers) == len(comparisons.first):
        return []
    is_compared = np.zeros(plan.size + 2, bool)  # The last places are the pooled group's and the score's.
    for side in (pairs.low, pairs.high):
        is_compared[comparisons.group[side[pairs.is_actual]]] = True
    problems = []
    if uncompared := [names[number] for number in np.flatnonzero(~is_compared[: plan.size])]:
        problems.append(Problem(f"It is undefined for {listing(uncompared)}.", "warning", tuple(uncompared)))
    first, second = comparisons.group[comparisons.first], comparisons.group[comparisons.second]
    is_apart = is_compared[first] & is_compared[second]
    is_apart[pairs.numbers] = False
    if len(apart := np.flatnonzero(is_apart)):
        example = names[first[apart[0]]], names[second[apart[0]]]
        more = f", nor have {len(apart) - 1:,} more pairs" if len(apart) > 1 else ""
        problems.append(
            Problem(f"{listing(list(example))} have no stratum in common{more}.", "warning", example)
        )
    return problems

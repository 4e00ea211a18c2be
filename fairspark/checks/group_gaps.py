"""A verdict group by group: each against the reference, or else the best-served named group."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairspark.checks.evidence import Evidence, Problem
from fairspark.checks.rule import decide
from fairspark.checks.verdict import Verdict
from fairspark.checks.weighing import WeighedPairs
from fairspark.measures.comparisons import THE_SCORE
from fairspark.measures.intervals import ALPHA, divide
from fairspark.measures.margins import Margins
from fairspark.model.grouping import Array

_NOT_CLEAN = Problem("It is undefined, or outside the tolerance on the better side.", "warning")
_AGAINST_ITSELF = {
    **dict.fromkeys(["difference", "lower", "upper"], 0.0),
    **dict.fromkeys(["ratio", "ratio_lower", "ratio_upper"], 1.0),
}


def group_gaps(verdict: Verdict) -> Iterator[dict[str, Any]]:
    """A row for each judged group, and one for the small groups together if they fail."""
    check, plan, measure = verdict.check, verdict.plan, verdict.measure
    if not verdict.measured.is_by_group:
        return
    # Warnings are about single groups. Any other problem holds for all of them.
    problems = tuple(problem for problem in verdict.evidence.problems if problem.effect != "warning")
    shared = Evidence(problems=problems, coverage=verdict.evidence.coverage)
    rows: dict[int, dict[str, Any]] = {}
    if verdict.evidence.gap:
        terms = check.terms(plan.panel.spec, measure, verdict.family)
        rows = _compared(verdict, WeighedPairs(check.compare(plan, measure), plan, terms), shared)
    undefined = {"status": decide(replace(shared, problems=(*problems, _NOT_CLEAN)), check.rule)}
    for number in range(plan.size + (plan.size in rows)):
        yield {"group": plan.panel.groups[number], **rows.get(number, undefined)}


def _compared(verdict: Verdict, pairs: WeighedPairs, shared: Evidence) -> dict[int, dict[str, Any]]:
    rule, group_of, pool = verdict.check.rule, pairs.comparisons.group, verdict.plan.size
    best = _best_served(pairs)
    is_beyond = pairs.is_beyond & pairs.is_actual
    gravity = np.where(pairs.is_real | (is_beyond & (rule == "observed")), 2, is_beyond)

    # A group is shown against the best-served one, unless its gap to another is graver.
    as_subject = np.flatnonzero((gravity > 0) | (group_of[pairs.benchmark] == best))
    as_benchmark = np.flatnonzero(group_of[pairs.subject] == best)
    pair = np.r_[as_subject, as_benchmark]
    own = np.r_[pairs.subject[as_subject], pairs.benchmark[as_benchmark]]
    other = np.r_[pairs.benchmark[as_subject], pairs.subject[as_benchmark]]
    is_subject = np.arange(len(pair)) < len(as_subject)
    group = group_of[own]
    order = np.lexsort((pairs.width[pair], group_of[other] == best, gravity[pair] * is_subject, group))
    chosen = order[np.diff(group[order], append=np.inf) != 0]
    is_unproven = ~pairs.is_proven(pair) if rule == "certified" else np.zeros(len(pair), bool)
    unproven = set(group[is_unproven].tolist())

    rows = {}
    figures = _figures(pairs, pair[chosen], own[chosen], other[chosen])
    for place, entry in enumerate(chosen.tolist()):
        number, each = int(group[entry]), pair[entry]
        if number == THE_SCORE or (number == pool and not (is_subject[entry] and pairs.is_real[each])):
            continue
        evidence = replace(
            shared,
            is_beyond=bool(is_subject[entry] and is_beyond[each]),
            is_real=bool(is_subject[entry] and pairs.is_real[each]),
            is_proven_within=number not in unproven,
            problems=(*shared.problems, _NOT_CLEAN) if pairs.is_outside[each] else shared.problems,
        )
        rows[number] = {
            **{name: values[place] for name, values in figures.items()},
            "other_group": pairs.name(other[entry]),
            "status": decide(evidence, rule),
        }
    if best not in (THE_SCORE, *rows):
        rate = verdict.rates.shares.value[best] if verdict.rates and pairs.comparisons.has_counts else np.nan
        rate = np.nan if pairs.comparisons.score_range else rate
        rows[best] = _AGAINST_ITSELF | {"estimate": rate, "other_estimate": rate}
        rows[best] |= {
            "other_group": verdict.plan.panel.groups[best],
            "status": decide(replace(shared, is_proven_within=True), rule),
        }
    return rows


def _best_served(pairs: WeighedPairs) -> int:
    """The benchmark that is furthest ahead of the named groups on average, and of equals the largest."""
    plan, group_of = pairs.plan, pairs.comparisons.group
    if THE_SCORE in group_of:
        return THE_SCORE
    among = pairs.is_named if pairs.is_named.any() else pairs.is_actual
    groups = group_of[np.r_[pairs.high[among], pairs.low[among]]]
    difference = pairs.difference[among] if pairs.terms.high_is_better else -pairs.difference[among]
    sums, counts = (np.bincount(groups, each, plan.size) for each in (np.r_[difference, -difference], None))
    lead = np.where(plan.is_benchmark & (counts > 0), divide(sums, counts).round(12), -np.inf)
    return int(np.lexsort((plan.panel.people[: plan.size], lead))[-1])


def _figures(pairs: WeighedPairs, pair: Array, own: Array, other: Array) -> dict[str, Array]:
    """With two-sided 95% intervals, as in every table but that of verdicts."""
    value, margins, hidden = pairs.shares.value, Margins(pairs.shares, ALPHA / 2), pairs.hidden[pair]
    ratio = divide(value[own], value[other])
    figures = {
        "estimate": value[own],
        "other_estimate": value[other],
        "difference": value[own] - value[other],
        "lower": np.maximum(margins.lower(own, other) - hidden, -1.0),
        "upper": np.minimum(margins.upper(own, other) + hidden, 1.0),
        "ratio": ratio,
        "ratio_lower": np.where(np.isnan(ratio), np.nan, margins.lower_ratio(own, other)),
        "ratio_upper": np.where(np.isnan(ratio), np.nan, margins.upper_ratio(own, other)),
    }
    if scores := pairs.comparisons.score_range:
        figures |= {"score_low": scores[0][pairs.numbers[pair]], "score_high": scores[1][pairs.numbers[pair]]}
    return figures

"""Tables on which a check would compare something other than what its user meant."""

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.coverage import People
from fairspark.checks.plan import undecided_unless_large
from fairspark.checks.verdict import Problem
from fairspark.errors import listing
from fairspark.measures.intervals import divide
from fairspark.measures.panel import Panel
from fairspark.model.spec import Spec

_FEWEST_TO_DOUBT_A_THRESHOLD = 100
_NO_PROBABILITIES = 0.9  # The share of scores above 1.


def threshold_problems(whole: Panel) -> list[Problem]:
    """A threshold on another scale than the scores gives every group the same rate."""
    threshold, cells = whole.spec.threshold, whole.cells
    people = cells["rows" if whole.is_sampled else "weight"]
    below, above = (people[cells["decision"] == decision].sum() for decision in (0, 1))
    if threshold is None or below + above < _FEWEST_TO_DOUBT_A_THRESHOLD:
        return []
    advice = "Set `threshold` on the scale of the scores, or give the decisions as a column."
    if not (below and above):
        side = "is below" if below else "meets"
        return [
            Problem(
                f"Every score {side} the threshold {threshold:g}, so nothing was measured. {advice}",
                "blocking",
            )
        ]
    if 0 < threshold < 1 and whole.spec.has_bins and whole.bin_edges[0][0] >= 0:
        scored = whole.scored.cells
        if divide(scored["weight"] @ (scored["score_low"] > 1), scored["weight"].sum()) > _NO_PROBABILITIES:
            text = f"The threshold {threshold:g} suits a probability, but nearly all scores are above 1."
            return [Problem(f"{text} {advice}", "blocking")]
    return []


def missing_value_problems(check: Check, people: People) -> list[Problem]:
    panel, on = people.plan.panel, check.judged_on(people.plan.panel.spec)
    missing, problems = people.lacking[on], []
    if absent := [name for name, matches in people.plan.required.items() if not matches.any()]:
        problems.append(Problem(f"Required but absent: {listing(absent)}.", "blocking"))
    has_decisions = people.decided > 0
    if blank := [
        name
        for name, matches in people.plan.required.items()
        if matches.any() and not has_decisions[matches].any()
    ]:
        problems.append(Problem(f"Required but without any {on}: {listing(blank)}.", "blocking"))

    allowed = f"more than `max_missing` ({check.max_missing * 100:g}%)"
    if (share := divide(missing.sum(), people.total.sum())) > check.max_missing:
        judged = panel.select(np.arange(len(panel.values)) < people.plan.size)
        problems.append(undecided_unless_large(f"{share:.1%} of rows have no {on}, {allowed}.", judged))
    elif len(over := np.flatnonzero(divide(missing, people.total) > check.max_missing)):
        groups = listing([panel.groups[number] for number in over])
        problems.append(Problem(f"In {groups}, {allowed} of rows have no {on}.", "warning"))
    return problems


def coarse_bins_problem(panel: Panel) -> Problem:
    lows, highs = panel.bin_edges
    cells = panel.scored.cells
    share_below = np.cumsum(np.bincount(cells["bin"], cells["weight"])) / cells["weight"].sum()
    first, last = np.minimum(np.searchsorted(share_below, [0.005, 0.995]), len(lows) - 1)
    advice = f"`score_range=({lows[first]:.12g}, {highs[last]:.12g})`"
    if panel.spec.resolution < Spec.model_fields["resolution"].default:
        advice += " or a higher `resolution`"
    return Problem(f"The score bins are too coarse to tell. Scan with {advice}.", "blocking")

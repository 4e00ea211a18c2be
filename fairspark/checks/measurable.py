"""Tables on which a check would compare something other than what its user meant."""

from dataclasses import replace

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.coverage import People
from fairspark.checks.evidence import Problem
from fairspark.checks.plan import undecided_unless_large
from fairspark.errors import listing
from fairspark.measures.intervals import divide
from fairspark.measures.outcomes import is_probability
from fairspark.measures.panel import Panel
from fairspark.model.spec import Spec

_FEWEST_TO_DOUBT_A_THRESHOLD = 100
_NO_PROBABILITIES = 0.9  # The share of the positive scores that are above 1.
_MOST_CODES, _MOST_GRADES = 3, 10
_SMALL_LOGIT = 10
_NEIGHBOURING_CODES = 10  # Such as 9991 and 9999, which share a bin.


def threshold_problems(whole: Panel) -> list[Problem]:
    """A threshold on another scale than the scores gives every group the same rate."""
    threshold, cells = whole.spec.threshold, whole.cells
    below, above = (whole.people_in(cells["decision"] == decision) for decision in (0, 1))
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
    if not whole.spec.has_bins:
        return []
    scored, (lows, highs) = whole.scored.cells, whole.bin_edges
    # A few values below 0 are codes for no score. Many are logits, which a threshold of 0.5 may suit.
    has_many_below = (lows < np.minimum(highs, 0)).any() or np.count_nonzero(lows < 0) > _MOST_CODES
    has_logits = has_many_below and ((highs > 0) & (lows <= _SMALL_LOGIT)).any()
    weight, lowest = scored["weight"], scored["score_low"]
    above_one = divide(weight @ (lowest > 1), weight @ (scored["score_high"] > 0))
    if 0 < threshold < 1 and above_one > _NO_PROBABILITIES and not has_logits:
        text = f"The threshold {threshold:g} suits a probability, but nearly all positive scores are above 1."
        return [Problem(f"{text} {advice}", "blocking")]
    if codes := _far_off_codes(whole, is_accepted=above < below):
        text = f"The threshold {threshold:g} only parts {listing(codes)} from the scores, which lie far off."
        return [Problem(f"{text} If that means no score, list it in `missing_values`. {advice}", "blocking")]
    return []


def _far_off_codes(whole: Panel, is_accepted: bool) -> list[str]:
    """The only scores on one side of the threshold, if they look like codes beside continuous scores."""
    cells, (lows, highs) = whole.scored.cells, whole.bin_edges
    is_alone = np.zeros(len(lows), bool)
    is_alone[cells["bin"][cells["decision"] == int(is_accepted)]] = True
    is_continuous = (lows < highs).any() or len(lows) > _MOST_GRADES
    if is_probability(whole) or not is_continuous or is_alone.all():
        return []
    codes = np.union1d(lows[is_alone], highs[is_alone])
    are_few_and_whole = (
        is_alone.sum() <= _MOST_CODES
        and np.all(codes == np.round(codes))
        and np.all(highs[is_alone] <= lows[is_alone] + _NEIGHBOURING_CODES)
    )
    low, high = lows[~is_alone][0], highs[~is_alone][-1]
    is_far_off = max(low - codes[-1], codes[0] - high) > (high - low) / 2
    return [f"{code:g}" for code in codes] if is_far_off and (len(codes) == 1 or are_few_and_whole) else []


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
        problem = undecided_unless_large(f"{share:.1%} of rows have no {on}, {allowed}.", judged)
        problems.append(replace(problem, without_figures=f"Many rows have no {on}, {allowed}."))
    elif len(over := np.flatnonzero(divide(missing, people.total) > check.max_missing)):
        groups = [panel.groups[number] for number in over]
        problems.append(
            Problem(f"In {listing(groups)}, {allowed} of rows have no {on}.", "warning", tuple(groups))
        )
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

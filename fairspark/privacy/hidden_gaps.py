"""What to say in place of a gap whose figures are hidden."""

from dataclasses import replace

import numpy as np

from fairspark.checks import wording
from fairspark.checks.evidence import Gap, Side
from fairspark.checks.verdict import Verdict
from fairspark.privacy.view import View


def has_small_side(gap: Gap | None, fewest: int) -> bool:
    return gap is not None and any(side.people < fewest for side in gap.sides or ())


def in_place_of(gap: Gap, verdict: Verdict, view: View, fewest: int) -> tuple[str, str]:
    """A clause for the gap's figures, and a sentence with the nearest figures that can be given."""
    measure = wording.measure_title(verdict.measure)
    if gap.sides is None:
        return f"the {measure} is hidden, as it would give a small group away", ""
    sides = [] if verdict.is_of_small_segments else _shown_sides(gap, verdict, view)
    if has_small_side(gap, fewest):  # Naming either side would tell which way the small group leans.
        cause = "a small group is the cause, as " if _is_within_without_small(gap, verdict, fewest) else ""
        clause = (
            f"{cause}the widest gap in the {measure} involves a group of fewer than {fewest:,} people, "
            "whose figures are hidden"
        )
        sides = sides if np.isnan(gap.score_low) else []
    else:
        names = [side.group for side in gap.sides]
        between = " and ".join(name or "the score" for name in names)
        clause = f"the gap in the {measure} between {between} is hidden, as it would give a small group away"
        sides = [side for side in sides if side.group in (*names, view.together)]
    if len(sides) < 2:
        return clause, ""
    sides.sort(key=lambda side: side.value)
    return (
        clause,
        f"Of what can be shown, {wording.both_rates(verdict, replace(gap, sides=(sides[0], sides[-1])))}.",
    )


def is_plain(gap: Gap) -> bool:
    """Whether the gap is between two of the verdict's own rates, and not between adjusted ones."""
    return all(side.total > 0 for side in gap.sides or ())


def _shown_sides(gap: Gap, verdict: Verdict, view: View) -> list[Side]:
    if verdict.rates is None or not is_plain(gap):
        return []
    hidden, shares = view.hides(verdict.rates.groups), verdict.rates.shares
    groups = verdict.rates.groups
    counts = {name: (shares.events[n], shares.total[n]) for n, name in enumerate(groups) if not hidden[n]}
    if view.together and view.is_summed_by(verdict):
        counts[view.together] = shares.events[hidden].sum(), shares.total[hidden].sum()
    return [
        Side(name, events / total, events, total, np.inf) for name, (events, total) in counts.items() if total
    ]


def _is_within_without_small(gap: Gap, verdict: Verdict, fewest: int) -> bool:
    rates = verdict.rates
    if not (rates and verdict.evidence.is_beyond and is_plain(gap) and np.isnan(gap.score_low)):
        return False
    values = rates.shares.value[(rates.people >= fewest) & (rates.shares.total > 0)]
    high, low = values.max(initial=0), values.min(initial=1)
    return all(scale * high - low <= most + 1e-12 for scale, most in verdict.check.tolerance.contrasts())

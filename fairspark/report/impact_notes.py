"""Why a verdict on selection rates gives another ratio than the table of impact ratios does."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairspark.checks.evidence import Gap
from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import apart_from, place
from fairspark.measures.impact import FOUR_FIFTHS
from fairspark.measures.panel import ALL_SEGMENTS


def differences_from(verdicts: Iterable[Verdict], frame: pd.DataFrame) -> list[str]:
    """`frame` has the impact ratios of one attribute in one segment, and `verdicts` are of that attribute."""
    first, notes = frame.iloc[0], []
    for verdict in verdicts:
        gap = verdict.evidence.gap
        if verdict.measure != "acceptance_rate" or not (gap and gap.sides):
            continue
        on = verdict.check.judged_on(verdict.plan.panel.spec)
        if first.measure == "scoring_rate" and on == "decision":
            notes.append("The verdicts judge the decisions, not these rates.")
        elif on == "score":
            notes.append("The verdict on scores is taken at the threshold where groups differ most.")
        elif verdict.check.pools_segments:
            notes.append(
                "A verdict that compares groups within segments gives another ratio than these plain ones."
            )
        elif verdict.segment != first.segment:
            if first.segment == ALL_SEGMENTS:
                notes.append("The verdicts judge each segment apart, so their ratios differ from these.")
        elif not np.isclose(gap.ratio, frame.impact_ratio.min(), rtol=1e-9, atol=0, equal_nan=True):
            notes.append(_why(verdict, gap, frame))
    return list(dict.fromkeys(notes))


def _why(verdict: Verdict, gap: Gap, frame: pd.DataFrame) -> str:
    names = [side.group for side in gap.sides or ()]
    with_ratio = frame[frame.impact_ratio.notna()]
    if verdict.plan.is_reference.any():
        reason = "the check measures against its reference, and this table against the highest rate"
    elif not set(names) <= set(with_ratio.group):
        reason = "the check also judges groups that have no ratio here"
    elif not set(with_ratio.group) <= set(verdict.plan.panel.groups):
        reason = "the check excludes groups that have a ratio here"
    else:
        reason = "a verdict leads with the widest gap that noise cannot explain"
    ratio = "no ratio" if np.isnan(gap.ratio) else f"the ratio {apart_from(gap.ratio, FOUR_FIFTHS, 2)}"
    return f"The verdict for {place(verdict)} gives {ratio} for {names[0]} against {names[1]}, as {reason}."

"""Impact ratios for the terminal, with exact counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from rich.console import Console

from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import apart_from, count
from fairspark.measures.catalog import percent
from fairspark.measures.impact import FOUR_FIFTHS
from fairspark.measures.panel import ALL_SEGMENTS
from fairspark.report.impact_notes import differences_from
from fairspark.report.terminal import plain, table_of

_MOST_ROWS = 60


def show_impact(frame: pd.DataFrame, verdicts: Sequence[Verdict], console: Console) -> None:
    if frame.empty:
        return
    shown = frame.loc[sorted(frame.impact_ratio.sort_values(kind="stable").index[:_MOST_ROWS])]
    rows = []
    for row in shown.itertuples():
        if np.isnan(row.impact_ratio):
            figures = ["unknown" if row.unknown else "excluded" if row.excluded else "undefined", ""]
        else:
            figures = [apart_from(row.impact_ratio, FOUR_FIFTHS, 3), count(row.shortfall)]
        where = row.attribute + ("" if row.segment == ALL_SEGMENTS else f" in {row.segment}")
        rows.append([where, row.group, count(row.total), percent(row.estimate), *figures])
    rate = frame.measure.iloc[0].replace("_", " ")
    console.print(table_of(["attribute", "category", "assessed", rate, "impact ratio", "shortfall"], rows, 2))
    if len(frame) > len(rows):
        console.print(
            plain(f"... and {len(frame) - len(rows):,} more. `impact_ratios()` has them all.", "dim")
        )
    listed = set(zip(shown.segment, shown.attribute, strict=True))
    notes = [
        note
        for (segment, attribute), own in frame.groupby(["segment", "attribute"], sort=False)
        if (segment, attribute) in listed
        for note in differences_from((each for each in verdicts if each.attribute == attribute), own)
    ]
    for note in dict.fromkeys(notes):
        console.print(plain(note, "dim"))
    console.print()

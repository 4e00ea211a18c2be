"""Impact ratios as the tables of a bias audit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import apart_from, count
from fairspark.errors import FairsparkError, attempt
from fairspark.measures.catalog import percent
from fairspark.measures.impact import FOUR_FIFTHS, impact_frame
from fairspark.measures.panel import ALL_SEGMENTS
from fairspark.privacy.disclosure import Disclosure
from fairspark.privacy.view import View
from fairspark.report.blocks import Cell, Row, Table, more
from fairspark.report.focus import MOST_ROWS
from fairspark.report.impact_notes import differences_from

_MOST_ROWS, _MOST_SEGMENT_TABLES = 40, 12


def impact_tables(disclosure: Disclosure, exclude_under: float | None) -> Iterator[Table]:
    """Selection rates and scoring rates, as far as the spec allows: of the whole table, then by segment."""
    audit = disclosure.audit
    shown: dict[str, list[Verdict]] = {attribute: [] for attribute in audit.spec.attributes}
    for verdict in (each for each in audit.own_verdicts if each.measure == "acceptance_rate"):
        shown[verdict.attribute].append(disclosure.verdict(verdict)[0])
    has = {"decision": audit.spec.has_decision, "score": audit.spec.score is not None}
    for on in (side for side in has if has[side]):
        source = attempt(partial(audit.impact.basis, on))
        if isinstance(source, FairsparkError):
            yield Table([], [], "Scoring rates", [f"Not available: {source}"])
            continue
        panels, median = source
        pairs = zip(disclosure.pooled, panels.pooled, strict=True)
        whole = [(view, impact_frame([panel], median, exclude_under)) for view, panel in pairs]
        pairs = zip(disclosure.by_segment, panels.by_segment if audit.spec.segments else (), strict=False)
        parts = [(view, impact_frame([panel], median, exclude_under)) for view, panel in pairs]
        parts.sort(key=lambda part: -part[1].shortfall[~part[0].hides(part[1].group)].sum())
        for view, frame in (*whole, *parts[:_MOST_SEGMENT_TABLES]):
            if len(frame):
                table = _table(view, frame, exclude_under)
                if frame.highest_group.iloc[0] not in view.hidden:
                    table.notes.extend(differences_from(shown[view.source.attribute], frame))
                yield table
        if notes := more(len(parts), _MOST_SEGMENT_TABLES, "segment table", "impact_ratios()"):
            yield Table([], [], notes=notes)


def _table(view: View, frame: pd.DataFrame, exclude_under: float | None) -> Table:
    first, panel = frame.iloc[0], view.source
    is_scored, is_flipped = first.measure == "scoring_rate", panel.spec.favorable == "negative"
    side = "below" if is_flipped else "above"
    rate, events = (
        ("Scoring rate", f"{side.capitalize()} median") if is_scored else ("Selection rate", "Selected")
    )
    # A ratio and the group's own rate would give the highest rate.
    has_ratios = first.highest_group not in view.hidden
    frame = frame.assign(hidden=view.hides(frame.group))
    known, unknown = frame[~frame.unknown], frame[frame.unknown]
    listed = known
    if len(known) > _MOST_ROWS:
        rising = known.impact_ratio.mask(known.hidden | (not has_ratios)).sort_values(kind="stable").index
        highest = known.index[(known.group == first.highest_group) & has_ratios]
        listed = known.loc[list(dict.fromkeys([*rising[:MOST_ROWS], *highest]))]
    rows = [Row(row.group, _cells(row, has_ratios, exclude_under)) for row in listed.itertuples()]
    if view.together:
        total, selected = frame.total[frame.hidden].sum(), frame.events[frame.hidden].sum()
        rows.append(Row(view.together, [*_counts(selected, total), Cell(""), Cell("")]))

    people = "hidden" if unknown.hidden.any() else count((unknown.total + unknown.not_assessed).sum())
    notes = [f"People of unknown {' or '.join(panel.columns)}, who are in no ratio: {people}."]
    if lacking := known.not_assessed[~known.hidden].sum():
        value = "score" if is_scored else "decision"
        notes.append(
            f"People of the categories shown who have no {value}, and are in no rate: {count(lacking)}."
        )
    if is_scored and view.shows_total and frame.total.any():
        notes.append(
            f"The rate is the share strictly {side} {first['median']:.10g}, the median of the whole table."
        )
    elif is_flipped and not is_scored:
        notes.append("Selected means given the favorable, negative decision.")
    if not has_ratios:
        notes.append("The ratios are hidden, as the highest rate is that of a hidden group.")
    notes += more(len(known), len(listed), "group", "impact_ratios()")
    where = "" if panel.segment == ALL_SEGMENTS else f" in {panel.segment}"
    headings = ["Category", "Assessed", events, rate, "Impact ratio", "Shortfall"]
    return Table(headings, rows, f"{rate} by {panel.attribute}{where}", notes)


def _counts(events: float, total: float) -> list[Cell]:
    return [Cell(count(total)), Cell(count(events)), Cell(percent(events / total if total else np.nan))]


def _cells(row: Any, has_ratios: bool, exclude_under: float | None) -> list[Cell]:
    if row.hidden:
        return [Cell("hidden")] * 5
    cells = _counts(row.events, row.total)
    if row.excluded:
        return [*cells, Cell("excluded", f"under {(exclude_under or 0) * 100:g}%"), Cell("")]
    if not has_ratios or np.isnan(row.impact_ratio):
        return [*cells, *[Cell("undefined" if has_ratios else "hidden")] * 2]
    is_low = bool(row.below_four_fifths)
    detail = "highest rate" if row.group == row.highest_group else ""
    if is_low:
        detail = "below four-fifths"
    ratio = Cell(apart_from(row.impact_ratio, FOUR_FIFTHS, 3), detail, is_low)
    return [
        *cells,
        ratio,
        Cell(count(row.shortfall), f"{count(row.shortfall_to_four_fifths)} to reach 0.8" if is_low else ""),
    ]

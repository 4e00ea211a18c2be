"""The section on what each criterion costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairspark.checks.wording import count
from fairspark.measures.thresholds import RULE_RATES, costs_frame
from fairspark.report import curve_charts
from fairspark.report.blocks import Cell, Figure, Row, Table
from fairspark.report.focus import Focus

_MOST_GROUPS = 100
_RULES = {
    "unconstrained": "Best for each group",
    "single": "One threshold",
    "equal_opportunity": "Equal opportunity",
    "separation": "Separation",
    "independence": "Independence",
}


def cost_section(focuses: Sequence[Focus], costs: tuple[float, float]) -> dict[str, Any]:
    parts = [(*_of_attribute(focus, costs), focus.styles) for focus in focuses if focus.panel.groups]
    return {"each": [f"{cost:,.10g}" for cost in costs], "parts": parts}


def _of_attribute(focus: Focus, costs: tuple[float, float]) -> tuple[Table, Figure | None]:
    title = f"Rules by {focus.attribute}"
    if focus.spec.segments:
        title += ", over all segments"
    if len(focus.panel.groups) > _MOST_GROUPS:
        note = f"Left out for over {_MOST_GROUPS} groups. The audit's `threshold_costs()` works them out."
        return Table([], [], title, [note]), None
    frame = costs_frame([focus.panel], costs, 0.0)
    rows = [Row(_RULES[row["criterion"]], _cells(row)) for row in frame.to_dict("records")]
    notes = [
        "Gaps are between the highest and the lowest group, in points.",
        "TPR and FPR are the true and false positive rates.",
    ]
    if focus.view.hidden:
        notes.append("The hidden groups count as one.")
    notes += [reason for reason in frame.reason if reason][:1]
    table = Table(["Rule", "Cost", "Acceptance gap", "TPR gap", "FPR gap"], rows, title, notes)
    caption = "Separation must pick one point for all groups, in the shaded region under every ROC hull."
    chart = curve_charts.region(focus)
    return table, Figure("What every group can reach", caption, chart) if chart else None


def _cells(row: dict[str, Any]) -> list[Cell]:
    if row["reason"]:
        return [Cell("undefined"), *[Cell("")] * len(RULE_RATES)]
    extra = f"+{count(round(row['extra_cost'], 6))}" if row["extra_cost"] > 1e-6 else ""
    gaps = (row[f"{rate}_difference"] * 100 for rate in RULE_RATES)
    return [
        Cell(count(round(row["cost"], 6)), extra),
        *(Cell("undefined" if np.isnan(gap) else f"{gap:.1f}") for gap in gaps),
    ]

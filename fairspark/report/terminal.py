"""An audit for the terminal, for logs and for exceptions."""

import io
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from fairspark.checks.verdict import Verdict, worst_first
from fairspark.checks.wording import (
    count,
    covered_share,
    criterion_title,
    measure_title,
    percent,
    sentence,
    tolerance_text,
)
from fairspark.measures.panel import ALL_SEGMENTS, Panel
from fairspark.measures.rates import available_rates, rate
from fairspark.measures.roc import area_under_curve

if TYPE_CHECKING:
    from fairspark.results import Audit

STYLES = {"pass": "green", "warn": "yellow", "inconclusive": "bold magenta", "fail": "bold red"}
_RATE_HEADINGS = {
    "acceptance_rate": "accepted",
    "base_rate": "base rate",
    "true_positive_rate": "TPR",
    "false_positive_rate": "FPR",
    "positive_predictive_value": "PPV",
    "negative_predictive_value": "NPV",
}
_MOST_GROUPS, _MOST_PANELS, _MOST_VERDICTS, _MOST_SENTENCES = 25, 12, 30, 8
_LOG_WIDTH = 120


def plain(text: object, style: str = "") -> Text:
    """Users' text as it is: never markup, and with no character that a terminal would obey."""
    hidden, kept = ("Cc", "Cf", "Cs"), "\n\u200c\u200d"  # Persian and Indic names need the two joiners.
    shown = (c if c in kept or unicodedata.category(c) not in hidden else ascii(c)[1:-1] for c in str(text))
    return Text("".join(shown), style)


def table_of(headings: Sequence[str], rows: Sequence[Sequence[str | Text]], left: int) -> Table:
    """The first `left` columns are names, and the others numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        is_name = place < left
        table.add_column(
            plain(heading), justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return table


def make_console(stderr: bool = False) -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A scheduler's log may be ASCII, and a name may not.
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(stderr=stderr, highlight=False)
    return console if console.is_terminal else Console(stderr=stderr, highlight=False, width=_LOG_WIDTH)


def more_line(total: int, shown: int, what: str) -> Iterator[Text]:
    if total > shown:
        yield plain(
            f"... and {total - shown:,} more {what}. The JSON output and the frames have them all.", "dim"
        )


def _rates(panel: Panel) -> Iterator[RenderableType]:
    spec = panel.spec
    shown = np.sort(np.argsort(-panel.people, kind="stable")[:_MOST_GROUPS])
    columns = {"weight" if spec.weight else "rows": [count(total) for total in panel.per_group()[shown]]}
    for measure in available_rates(spec):
        if heading := _RATE_HEADINGS.get(measure):
            heading = "flagged" if heading == "accepted" and spec.favorable == "negative" else heading
            columns[heading] = [percent(value) for value in rate(panel, measure).value[shown]]
    if spec.has_bins and spec.label:
        areas = area_under_curve(panel)[0].value[shown]
        columns["AUC"] = ["undefined" if np.isnan(area) else f"{area:.3f}" for area in areas]
    title = panel.attribute if panel.segment == ALL_SEGMENTS else f"{panel.attribute} in {panel.segment}"
    rows = list(zip([panel.groups[number] for number in shown], *columns.values(), strict=True))
    yield table_of([title, *columns], rows, left=1)
    yield from more_line(len(panel.groups), len(shown), "smaller groups")
    yield Text()


def _verdicts(verdicts: Sequence[Verdict]) -> Iterator[RenderableType]:
    ordered = worst_first(verdicts)
    rows: list[list[str | Text]] = []
    for verdict in ordered[:_MOST_VERDICTS]:
        check, gap = verdict.check, verdict.evidence.gap
        status = verdict.status + (
            "" if check.severity == "critical" or verdict.status == "pass" else f" ({check.severity})"
        )
        where = (
            verdict.attribute
            if verdict.segment == ALL_SEGMENTS
            else f"{verdict.attribute} in {verdict.segment}"
        )
        figures = (
            [f"{figure:.3f}".replace("nan", "") for figure in (gap.difference, gap.ratio)]
            if gap
            else ["", ""]
        )
        covered = covered_share(verdict.evidence.coverage, check.min_coverage)
        names = [criterion_title(check), where, measure_title(verdict.measure)]
        rows.append([plain(status, STYLES[verdict.gate_status]), *names, *figures, covered])
    yield table_of(["status", "check", "attribute", "measure", "gap", "ratio", "coverage"], rows, left=4)
    yield from more_line(len(ordered), _MOST_VERDICTS, "verdicts")
    yield Text()
    notable = [verdict for verdict in ordered if verdict.status != "pass"]
    for verdict in notable[:_MOST_SENTENCES]:
        yield plain(f"{sentence(verdict)}\n")
    yield from more_line(len(notable), _MOST_SENTENCES, "verdicts that do not pass")


def _findings(audit: "Audit") -> list[Text]:
    return [plain(f"Note: {finding.message}\n") for finding in audit.found]


def gate_line(audit: "Audit") -> str:
    if not audit.checks:
        return "There is no check, so there is no verdict. Give a tolerance to get one."
    return f"The gate is {'open' if audit.success else 'closed'}: {audit.status} ({audit.tally.rows:,} rows)."


def show(audit: "Audit", console: Console) -> None:
    """Rates, findings and verdicts, with the gate last, where the eye lands."""
    panels = audit.panels.by_segment if len(audit.panels.by_segment) <= _MOST_PANELS else audit.panels.pooled
    parts = [part for panel in panels for part in _rates(panel)]
    parts += _findings(audit)
    if audit.checks:
        parts += [
            plain(f"{criterion_title(check)} allows {tolerance_text(check)}.", "dim")
            for check in audit.checks
        ]
        parts += [Text(), *_verdicts(audit.judged)]
    parts.append(plain(gate_line(audit), STYLES[audit.status] if audit.checks else ""))
    for part in parts:
        console.print(part)


def as_text(*parts: RenderableType) -> str:
    console = Console(file=(text := io.StringIO()), width=_LOG_WIDTH, color_system=None, force_jupyter=False)
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


def summary_text(audit: "Audit") -> str:
    return _with_gate_line(audit, audit.judged)


def closed_gate_text(audit: "Audit") -> str:
    closing = [
        verdict for verdict in audit.judged if verdict.gate_status not in ("pass", "warn")
    ] or audit.judged
    return _with_gate_line(audit, closing)


def _with_gate_line(audit: "Audit", verdicts: Sequence[Verdict]) -> str:
    return as_text(
        plain(gate_line(audit)), Text(), *(_verdicts(verdicts) if verdicts else ()), *_findings(audit)
    )

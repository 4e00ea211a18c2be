"""An audit for the terminal, for logs and for exceptions."""

import io
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TextIO, cast

import numpy as np
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from fairspark.checks.judged import JudgedTally
from fairspark.checks.verdict import Verdict, worst_first
from fairspark.checks.wording import count, covered_share, measure_title, place, sentence, tolerance_text
from fairspark.measures.catalog import AUC, MEASURES, estimate, plain_measures
from fairspark.measures.panel import ALL_SEGMENTS, Panel

STYLES = {"pass": "green", "warn": "yellow", "inconclusive": "bold magenta", "fail": "bold red"}
_RATE_HEADINGS = {
    "acceptance_rate": "accepted",
    "base_rate": "base rate",
    "true_positive_rate": "TPR",
    "false_positive_rate": "FPR",
    "positive_predictive_value": "PPV",
    "negative_predictive_value": "NPV",
    AUC.name: AUC.title,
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
    for number, heading in enumerate(headings):
        is_name = number < left
        table.add_column(
            plain(heading), justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return table


class _Escaping(io.TextIOBase):
    """A scheduler's log may be ASCII, and a name may not. The stream itself is left as it is."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return getattr(self._stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> int:
        self._stream.write(text.encode(self.encoding, "backslashreplace").decode(self.encoding))
        self._stream.flush()
        return len(text)

    def isatty(self) -> bool:
        return self._stream.isatty()


def make_console(stderr: bool = False) -> Console:
    file = cast(TextIO, _Escaping(sys.stderr if stderr else sys.stdout))
    return Console(file=file, highlight=False, width=None if file.isatty() else _LOG_WIDTH)


def more_line(total: int, shown: int, what: str) -> Iterator[Text]:
    if total > shown:
        yield plain(
            f"... and {total - shown:,} more {what}. The JSON output and the frames have them all.", "dim"
        )


def _rates(panel: Panel) -> Iterator[RenderableType]:
    spec = panel.spec
    shown = np.sort(np.argsort(-panel.people, kind="stable")[:_MOST_GROUPS])
    columns = {"weight" if spec.weight else "rows": [count(total) for total in panel.per_group()[shown]]}
    for measure in plain_measures(spec):
        if heading := _RATE_HEADINGS.get(measure):
            heading = "flagged" if heading == "accepted" and spec.favorable == "negative" else heading
            columns[heading] = list(map(MEASURES[measure].unit.figure, estimate(panel, measure).value[shown]))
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
        figures = (
            [f"{figure:.3f}".replace("nan", "") for figure in (gap.difference, gap.ratio)]
            if gap
            else ["", ""]
        )
        covered = covered_share(verdict.evidence.coverage, check.min_coverage)
        names = [check.display_name, place(verdict), measure_title(verdict.measure)]
        names += [str(verdict.scope.size)] if verdict.scope else []
        rows.append([plain(status, STYLES[verdict.gate_status]), *names, *figures, covered])
    window = ["window"] if ordered and ordered[0].scope else []
    yield table_of(
        ["status", "check", "attribute", "measure", *window, "gap", "ratio", "coverage"], rows, left=4
    )
    yield from more_line(len(ordered), _MOST_VERDICTS, "verdicts")
    yield Text()
    notable = [verdict for verdict in ordered if verdict.status != "pass"]
    for verdict in notable[:_MOST_SENTENCES]:
        yield plain(f"{sentence(verdict)}\n")
    yield from more_line(len(notable), _MOST_SENTENCES, "verdicts that do not pass")


def _findings(audit: JudgedTally) -> list[Text]:
    return [plain(f"Note: {finding.message}\n") for finding in audit.found]


def _obstacles(audit: JudgedTally) -> list[Text]:
    return [plain(f"{text}\n", STYLES["inconclusive"]) for text in audit.obstacles]


def gate_line(audit: JudgedTally) -> str:
    if not audit.checks:
        return "There is no check, so there is no verdict. Give a tolerance to get one."
    return f"The gate is {'open' if audit.success else 'closed'}: {audit.status} ({audit.tally.rows:,} rows)."


def show(audit: JudgedTally, console: Console) -> None:
    """Rates, findings and verdicts, with the gate last, where the eye lands."""
    panels = audit.panels.by_segment if len(audit.panels.by_segment) <= _MOST_PANELS else audit.panels.pooled
    parts = [part for panel in panels for part in _rates(panel)]
    parts += _findings(audit)
    if audit.checks:
        parts += [
            plain(
                f"{check.display_name} allows {tolerance_text(check)}.",
                "dim",
            )
            for check in audit.checks
        ]
        parts += [Text(), *_verdicts(audit.judged)]
    parts += _obstacles(audit)
    parts.append(plain(gate_line(audit), STYLES[audit.status] if audit.checks else ""))
    for part in parts:
        console.print(part)


def as_text(*parts: RenderableType) -> str:
    console = Console(file=(text := io.StringIO()), width=_LOG_WIDTH, color_system=None, force_jupyter=False)
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


def summary_text(audit: JudgedTally) -> str:
    return _with_gate_line(audit, audit.judged)


def closed_gate_text(audit: JudgedTally) -> str:
    closing = [
        verdict for verdict in audit.judged if verdict.gate_status not in ("pass", "warn")
    ] or audit.judged
    return _with_gate_line(audit, closing)


def _with_gate_line(audit: JudgedTally, verdicts: Sequence[Verdict]) -> str:
    return as_text(
        plain(gate_line(audit)),
        Text(),
        *_obstacles(audit),
        *(_verdicts(verdicts) if verdicts else ()),
        *_findings(audit),
    )

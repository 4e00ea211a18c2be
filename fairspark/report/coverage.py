"""The page's section on who took part in the comparisons, and on rows that lack a value."""

import numpy as np

from fairspark.checks import wording
from fairspark.errors import some
from fairspark.measures.catalog import percent
from fairspark.measures.rates import coverage_frame
from fairspark.privacy.disclosure import Disclosure
from fairspark.report.blocks import Cell, Row, Table, more
from fairspark.report.focus import MOST_ROWS

_LACKS = {
    "missing_decision": "No decision",
    "missing_label": "No label",
    "missing_score": "No score",
    "infinite_score": "Infinite score",
}


def compared_table(disclosure: Disclosure) -> Table | None:
    """A row for each check, attribute and measure. All segments share that coverage."""
    verdicts = {
        (id(each.check), each.attribute, each.measure, each.scope): each
        for each in disclosure.audit.judged
        if each.status == "inconclusive" or not (each.is_of_newest or each.check.needs_history)
    }
    rows = []
    for verdict in verdicts.values():
        check, coverage = verdict.check, disclosure.coverage(verdict)
        measure = wording.measure_title(verdict.measure)
        title = f"{check.display_name} by {verdict.attribute}: {measure}"
        title += f" ({wording.periods_text(verdict)})" if verdict.scope else ""
        cause = wording.cause_text(coverage, disclosure.audit.spec.weight_kind)
        share = Cell(wording.covered_share(coverage, check.min_coverage), cause, flag=not coverage.is_enough)
        rows.append(Row(title, [share, Cell(f"{check.min_coverage * 100:g}%")]))
    return Table(["Comparison", "People who took part", "Needed"], rows) if rows else None


def lacking_tables(disclosure: Disclosure) -> list[Table]:
    """A table for each attribute, of the groups in which some rows lack a value."""
    tables = []
    for view in disclosure.pooled:
        frame = coverage_frame([view.panel])
        lacks = [name for name in _LACKS if frame[name].any()]
        worst = np.argsort(-(frame[lacks].sum(axis=1) / frame.rows).to_numpy(float), kind="stable")
        listed = [
            Row(row["group"], [Cell(f"{row['rows']:,}"), *(_lack(row[name], row["rows"]) for name in lacks)])
            for row in frame.iloc[np.sort(worst[:MOST_ROWS])].to_dict("records")
        ]
        if lacks:
            headings = [view.source.attribute, "Rows", *(_LACKS[name] for name in lacks)]
            tables.append(Table(headings, listed, notes=more(len(frame), len(listed), "group", "coverage()")))
    return tables


def _lack(rows: int, among: int) -> Cell:
    return Cell(percent(rows / among), some(rows, "row"))

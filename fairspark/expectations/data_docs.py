"""A result as Data Docs content. GX passes most text through as HTML, so all of ours goes through `text`."""

import html
from itertools import groupby
from typing import Any

from great_expectations.render.components import (
    CollapseContent,
    RenderedStringTemplateContent,
    RenderedTableContent,
)

from fairspark.checks.wording import count
from fairspark.errors import some
from fairspark.expectations.outcome import cause_of, status_of
from fairspark.measures.catalog import MEASURES, percent
from fairspark.measures.panel import ALL_SEGMENTS

_COLOURS = {"pass": "success", "warn": "warning", "inconclusive": "secondary", "fail": "danger"}
_WRAP = {"overflow-wrap": "anywhere"}


def text(words: str, tag: str = "span", *classes: str) -> RenderedStringTemplateContent:
    """Escaped here and not as a parameter, which GX escapes only from 1.19 on. `$` would start one."""
    template = html.escape(words).replace("$", "&#36;")
    styling = {"classes": list(classes), "styles": _WRAP}
    return RenderedStringTemplateContent(
        string_template={"template": template, "params": {}, "tag": tag, "styling": styling}
    )


def status_badge(result: Any) -> RenderedStringTemplateContent | None:
    """For the two statuses that GX has no icon for."""
    if (status := status_of(result)) in ("pass", "fail"):
        return None
    return text(status, "span", "badge", f"badge-{_COLOURS[status]}")


def _figure(value: float, measure: str) -> str:
    return MEASURES[measure].unit.figure(value)


def observed(result: Any) -> str:
    value, details = result.result.get("observed_value"), result.result.get("details", {})
    if value is None:
        return "hidden" if details.get("is_hidden") else "--"
    return {
        "rate_gap": f"widest gap {percent(value).removesuffix('%')} points",
        "auc_gap": f"widest gap {value:.3f}",
        "nats": f"{value:.3g} nats",
        "auc": f"AUC {value:.3f}",
    }[details["unit"]]


def _table(headings: list[str], rows: list[list[str]]) -> RenderedTableContent:
    return RenderedTableContent(
        header_row=[text(heading, "span", "px-1") for heading in headings],
        table=[[text(cell) for cell in row] for row in rows],
        styling={"body": {"classes": ["table", "table-bordered", "table-sm", "mt-1", "mb-2"]}},
    )


def _estimate_row(name: str, estimate: float | None, row: dict[str, Any], measure: str) -> list[str]:
    if estimate is None:
        return [name, "hidden" if row["hidden"] else "undefined", ""]
    bounds = row["lower"], row["upper"]
    interval = "" if None in bounds else " to ".join(_figure(bound, measure) for bound in bounds)
    return [name, _figure(estimate, measure), interval]


def _group_row(row: dict[str, Any]) -> list[str]:
    counts = "" if row["total"] is None else f"{count(row['events'])} of {count(row['total'])}"
    return [*_estimate_row(row["group"], row["estimate"], row, row["measure"]), counts]


def _verdict(verdict: dict[str, Any], groups: list[dict[str, Any]]) -> list[Any]:
    blocks: list[Any] = [_message(verdict)]
    if groups:
        place = "" if verdict["segment"] == ALL_SEGMENTS else f" in {verdict['segment']}"
        headings = [verdict["attribute"] + place, verdict["rate"], "95% interval", "count"]
        has_counts = MEASURES[verdict["measure"]].unit.is_share
        width = len(headings) if has_counts else len(headings) - 1
        blocks.append(_table(headings[:width], [_group_row(row)[:width] for row in groups]))
    return [*blocks, *_more(verdict["more_groups"], "groups")]


def _message(about: dict[str, Any]) -> RenderedStringTemplateContent:
    return text(about["message"], "div", "alert", f"alert-{_COLOURS[about['status']]}", "p-2", "mt-2", "mb-1")


def _small_print(words: str) -> list[Any]:
    return [text(words, "div", "small", "text-muted")] if words else []


def _more(number: int, what: str) -> list[Any]:
    return _small_print(f"And {number:,} more {what}." if number else "")


def explanation(result: Any) -> list[Any]:
    """The worst verdict and its groups, with the others a click away; or why there is none."""
    if (cause := cause_of(result)) is not None:
        return [_message({"status": "fail", "message": f"This could not be checked: {cause}"})]
    if not (details := result.result.get("details")):
        return []
    if "features" in details:
        features = [_estimate_row(row["feature"], row["auc"], row, "auc") for row in details["features"]]
        table = _table(["feature", "AUC alone", "95% interval"], features)
        return [
            _message(details),
            table,
            *_more(details["more_features"], "features"),
            *_small_print(details["note"]),
        ]
    groups = {number: list(rows) for number, rows in groupby(details["groups"], lambda row: row["verdict"])}
    first, *others = (_verdict(each, groups.get(n, [])) for n, each in enumerate(details["verdicts"]))
    rest = [block for blocks in others for block in blocks] + _more(details["more_verdicts"], "verdicts")
    findings = [text(finding, "div", "small", "mb-1") for finding in details["findings"]]
    return [
        *first,
        *_small_print(details["note"]),
        *_folded(some(len(others), "more verdict"), rest),
        *_folded(f"{some(len(findings), 'note')} on the data", findings),
    ]


def _folded(title: str, blocks: list[Any]) -> list[Any]:
    return [CollapseContent(collapse_toggle_link=f"Show {title}", collapse=blocks)] if blocks else []

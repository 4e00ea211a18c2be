"""An audit of one check as a GX result: plain JSON, of bounded size, with small groups hidden."""

from typing import Any

import numpy as np

from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import measure_title
from fairspark.privacy.disclosure import Disclosure
from fairspark.report.json import records

# Results are stored with every run, and Airflow keeps them in its database.
MOST_VERDICTS, MOST_GROUPS, MOST_FINDINGS = 8, 12, 8
_LONGEST_TEXT = 1_500
_LONGEST_NAME = 120

_ABOUT = ["segment", "attribute", "measure"]
_FIGURES = ("difference", "ratio", "lower", "upper", "ratio_lower", "ratio_upper")


def result_of(disclosure: Disclosure) -> dict[str, Any]:
    audit = disclosure.audit
    by_width = sorted(audit.judged, key=_width, reverse=True)
    is_plain_pass = audit.status == "pass" and not disclosure.note
    leading = (by_width if is_plain_pass else disclosure.ranked)[:MOST_VERDICTS]
    verdicts, groups = [_verdict_row(*disclosure.verdict(verdict)) for verdict in leading], []
    for number, (verdict, row) in enumerate(zip(leading, verdicts, strict=True)):
        rates = disclosure.group_rates(verdict)
        shown = records(rates.iloc[_worth_showing(rates, (row["group"], row["other_group"]))])
        groups += [{"verdict": number, **{key: row[key] for key in _ABOUT}, **each} for each in shown]
        row |= {"rate": _rate_title(verdict), "more_groups": len(rates) - len(shown)}
    widest = by_width[0]
    observed = disclosure.verdict(widest)[0].evidence.largest_difference
    details = {
        "status": audit.status,
        **{key: verdicts[0][key] for key in ("message", "difference", "lower", "upper", "coverage")},
        "unit": widest.measured.unit.name,
        "is_hidden": bool(np.isnan(observed) and not np.isnan(widest.evidence.largest_difference)),
        "rows": audit.tally.rows if disclosure.shows_total else None,
        "verdicts": verdicts,
        "more_verdicts": len(audit.judged) - len(verdicts),
        "groups": groups,
        "findings": disclosure.findings()[:MOST_FINDINGS],
        "note": disclosure.note,
    }
    return {"observed_value": finite(observed), "details": clipped(details)}


def finite(figure: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return float(figure) if np.isfinite(figure) else None


def _verdict_row(verdict: Verdict, message: str) -> dict[str, Any]:
    """Not through a frame, which would take longer than the check itself."""
    gap = verdict.evidence.gap
    group, other_group = (side.group for side in gap.sides) if gap and gap.sides else (None, None)
    return {
        **{name: getattr(verdict, name) for name in (*_ABOUT, "status")},
        "certified": bool(verdict.certified),
        **{name: gap and finite(getattr(gap, name)) for name in _FIGURES},
        "coverage": finite(verdict.evidence.coverage.share),
        "group": group,
        "other_group": other_group,
        "in_breach": [breach.group for breach in verdict.breaches[:MOST_GROUPS]],
        "message": message,
    }


def _width(verdict: Verdict) -> tuple[bool, bool, float]:
    """A gap in rates comes before mutual information, which is on another scale."""
    size = verdict.evidence.largest_difference
    return not np.isnan(size), verdict.measured.is_by_group, size


def _worth_showing(rates: Any, in_gap: tuple[str | None, ...]) -> Any:
    """The groups of the gap and then the largest, in their usual order."""
    is_other = [group not in in_gap for group in rates["group"]]
    return np.sort(np.lexsort((-np.nan_to_num(rates["total"].to_numpy()), is_other))[:MOST_GROUPS])


def _rate_title(verdict: Verdict) -> str:
    """The table has plain rates, even where the verdict compares adjusted ones."""
    title = "rate of favorable decisions" if verdict.of_negative_decisions else measure_title(verdict.measure)
    gap = verdict.evidence.gap
    if gap and not np.isnan(gap.score_low):
        title += " at that threshold" if np.isinf(gap.score_high) else " at those scores"
    is_adjusted = verdict.measure == "outcome_rate" or verdict.pools_segments
    return f"{title}, unadjusted" if is_adjusted else title


def clipped(value: Any, longest: int = _LONGEST_TEXT) -> Any:
    """Names come from the table, and may be of any length."""
    if isinstance(value, dict):
        names = ("segment", "group", "other_group", "in_breach")
        return {key: clipped(each, _LONGEST_NAME if key in names else longest) for key, each in value.items()}
    if isinstance(value, list):
        return [clipped(each, longest) for each in value]
    return f"{value[: longest - 1]}…" if isinstance(value, str) and len(value) > longest else value

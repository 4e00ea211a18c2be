"""Verdicts and their gaps as frames."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairspark.checks.base import Check
from fairspark.checks.evidence import Gap
from fairspark.checks.group_gaps import group_gaps
from fairspark.checks.verdict import Verdict

VERDICT_COLUMNS = {
    **dict.fromkeys(["segment", "attribute", "criterion", "measure", "status"], object),
    "certified": bool,
    "severity": object,
    **dict.fromkeys(["difference", "ratio", "lower", "upper"], float),
    **dict.fromkeys(["group", "other_group"], object),
    **dict.fromkeys(["estimate", "other_estimate", "largest_difference", "score_low", "score_high"], float),
    "check": int,
    "message": object,
    **dict.fromkeys(["coverage", "ratio_lower", "ratio_upper"], float),
}
SCHEDULED_COLUMNS = {
    "window": int,
    "periods": object,
    "since": object,
    "gap_before": float,
    "gap_after": float,
}
GAP_COLUMNS = {
    **dict.fromkeys(["segment", "attribute", "criterion", "measure", "group", "other_group"], object),
    **dict.fromkeys(["difference", "lower", "upper", "ratio", "ratio_lower", "ratio_upper"], float),
    "status": object,
    **dict.fromkeys(["estimate", "other_estimate", "score_low", "score_high"], float),
    "check": int,
}


def verdict_rows(checks: Sequence[Check], worded: Iterable[tuple[Verdict, str]]) -> list[dict[str, Any]]:
    numbers = {id(check): number for number, check in enumerate(checks)}
    return [
        _row(verdict) | _when(verdict) | {"check": numbers[id(verdict.check)], "message": message}
        for verdict, message in worded
    ]


def verdicts_frame(checks: Sequence[Check], worded: Iterable[tuple[Verdict, str]]) -> pd.DataFrame:
    rows = verdict_rows(checks, worded)
    columns = VERDICT_COLUMNS | (SCHEDULED_COLUMNS if rows and "window" in rows[0] else {})
    return pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)


def gaps_frame(checks: Sequence[Check], verdicts: Sequence[Verdict]) -> pd.DataFrame:
    numbers, rows = {id(check): number for number, check in enumerate(checks)}, []
    for verdict in verdicts:
        if verdict.check.needs_history or (verdict.is_of_newest and verdict.status != "fail"):
            continue
        about = {name: getattr(verdict, name) for name in ("segment", "attribute", "measure")}
        about |= {
            "criterion": verdict.check.criterion,
            "check": numbers[id(verdict.check)],
            "other_group": None,
        }
        rows += [about | _when(verdict) | row for row in group_gaps(verdict)]
    columns = GAP_COLUMNS | ({"window": int} if verdicts and verdicts[0].scope else {})
    return pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)


def _when(verdict: Verdict) -> dict[str, Any]:
    if verdict.scope is None:
        return {}
    gap, change = verdict.evidence.gap, verdict.evidence.change
    row = {"window": verdict.scope.size, "periods": verdict.scope.periods, "since": None}
    if not (change and gap and gap.sides):
        return row | {"gap_before": np.nan, "gap_after": np.nan}
    before, after = change.before[1] - change.before[0], gap.sides[1].value - gap.sides[0].value
    return row | {"since": change.since, "gap_before": before, "gap_after": after}


def _row(verdict: Verdict) -> dict[str, Any]:
    gap = verdict.evidence.gap or Gap(np.nan, np.nan, np.nan)
    row = {
        name: getattr(verdict, name) for name in ("segment", "attribute", "measure", "status", "certified")
    }
    row |= {
        name: getattr(gap, name)
        for name in (
            "difference",
            "ratio",
            "lower",
            "upper",
            "ratio_lower",
            "ratio_upper",
            "score_low",
            "score_high",
        )
    }
    for prefix, side in zip(("", "other_"), gap.sides or (None, None), strict=True):
        row |= {f"{prefix}group": side and side.group, f"{prefix}estimate": side.value if side else np.nan}
    return row | {
        "criterion": verdict.check.criterion,
        "severity": verdict.check.severity,
        "coverage": verdict.evidence.coverage.share,
        "largest_difference": verdict.evidence.largest_difference,
    }

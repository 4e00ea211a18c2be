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
GAP_COLUMNS = {
    **dict.fromkeys(["segment", "attribute", "criterion", "measure", "group", "other_group"], object),
    **dict.fromkeys(["difference", "lower", "upper", "ratio", "ratio_lower", "ratio_upper"], float),
    "status": object,
    **dict.fromkeys(["estimate", "other_estimate", "score_low", "score_high"], float),
    "check": int,
}


def verdicts_frame(checks: Sequence[Check], worded: Iterable[tuple[Verdict, str]]) -> pd.DataFrame:
    numbers = {id(check): number for number, check in enumerate(checks)}
    rows = [
        _row(verdict) | {"check": numbers[id(verdict.check)], "message": message}
        for verdict, message in worded
    ]
    return pd.DataFrame(rows, columns=list(VERDICT_COLUMNS), dtype=object).astype(VERDICT_COLUMNS)


def gaps_frame(checks: Sequence[Check], verdicts: Iterable[Verdict]) -> pd.DataFrame:
    numbers, rows = {id(check): number for number, check in enumerate(checks)}, []
    for verdict in verdicts:
        about = {name: getattr(verdict, name) for name in ("segment", "attribute", "measure")}
        about |= {
            "criterion": verdict.check.criterion,
            "check": numbers[id(verdict.check)],
            "other_group": None,
        }
        rows += [about | row for row in group_gaps(verdict)]
    return pd.DataFrame(rows, columns=list(GAP_COLUMNS), dtype=object).astype(GAP_COLUMNS)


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

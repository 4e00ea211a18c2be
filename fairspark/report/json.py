"""An audit as strict JSON, with exact counts."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairspark.checks.judged import JudgedTally
from fairspark.errors import ConfigError, attempt, unwrap
from fairspark.version import __version__


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain Python values, with None for NaN and infinity, which JSON lacks."""

    def plain(column: pd.Series) -> list[Any]:
        is_known = np.isfinite(column) if column.dtype.kind == "f" else column.notna()
        return list(np.where(is_known, column.to_numpy(object), None))

    names = list(frame.columns)
    return [
        dict(zip(names, row, strict=True))
        for row in zip(*(plain(frame[name]) for name in names), strict=True)
    ]


def to_json(audit: JudgedTally, makers: Mapping[str, Callable[[], pd.DataFrame]]) -> str:
    """A table that the spec's columns do not allow is an empty list."""
    tables = {name: attempt(make) for name, make in makers.items()}
    document = {
        "status": audit.status,
        "success": audit.success,
        "obstacles": audit.obstacles,
        "version": __version__,
        "rows": audit.tally.rows,
        "about": audit.about,
        "spec": audit.spec.model_dump(mode="json"),
        "fingerprint": audit.spec.fingerprint,
        "negatives": audit.tally.negatives,
        "checks": [check.model_dump(mode="json") for check in audit.checks],
        **{
            name: [] if isinstance(table, ConfigError) else records(unwrap(table))
            for name, table in tables.items()
        },
    }
    return json.dumps(document, allow_nan=False)

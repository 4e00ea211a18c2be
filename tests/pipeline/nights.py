"""Days of decisions, and gates on them."""

import json

import pandas as pd

from tests.pipeline.gates import settings
from tests.tables import block, stacked

CALENDAR = [str(each.date()) for each in pd.date_range("2027-01-01", periods=120)]
FOUR_FIFTHS = {"criterion": "independence", "min_ratio": 0.8}


def day(period, a=0.5, b=0.5, rows=1000):
    return stacked(block(rows, a, g="A", day=period), block(rows, b, g="B", day=period))


def days(count, start=0, **rates):
    return stacked(*(day(period, **rates) for period in CALENDAR[start : start + count]))


def gate(folder, table=None, source=None, spec=None, checks=(FOUR_FIFTHS,), output=None, **more):
    """A config's keys. `table` replaces the source's rows."""
    if table is not None:
        table.to_parquet(folder / "rows.parquet")
    return settings(
        {"path": folder / "rows.parquet", "period_column": "day", **(source or {})},
        spec={"groups": ["g"], "decision": "d", **(spec or {})},
        checks=checks,
        output={"store": folder / "store", **(output or {})},
        **more,
    )


def gate_file(folder, *arguments, **more):
    (folder / "gate.yaml").write_text(json.dumps(gate(folder, *arguments, **more)))
    return folder / "gate.yaml"


def statuses(audit):
    return {
        (row.criterion, row.window): row.status for row in audit.verdicts().sort_values("status").itertuples()
    }

"""Filters reach the Parquet reader, so that row groups of other rows are never read."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairspark as fs
from fairspark.model.plan import Input
from fairspark.sources.dating import Dating
from fairspark.sources.opening import open_source

ROWS, DAYS = 100, [datetime.date(2027, 1, day) for day in range(1, 31)]
SPELLINGS = {
    "text": (str, "2027-01-15", "day = '2027-01-15'"),
    "integer": (lambda day: int(f"{day:%Y%m%d}"), "20270115", "day = 20270115"),
    "date": (lambda day: day, "2027-01-15", "day = '2027-01-15'"),
}


def rows_read(frame):
    """What the scan itself put out, before Spark's own filter."""
    kept = len(frame.collect())
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    return scan.metrics().apply("numOutputRows").value(), kept


@pytest.mark.parametrize("kind", SPELLINGS)
@pytest.mark.parametrize("by", ["period", "where"])
def test_other_row_groups_are_not_read(spark, tmp_path, kind, by):
    spell, period, where = SPELLINGS[kind]
    days = [spell(day) for day in DAYS for _ in range(ROWS)]
    pq.write_table(
        pa.table({"day": days, "g": ["a"] * len(days)}), tmp_path / "t.parquet", row_group_size=ROWS
    )
    source = fs.Source(path=tmp_path.as_uri(), where=where if by == "where" else None)
    dating = Dating("day", "UTC", [period]) if by == "period" else None
    read, kept = rows_read(open_source(source, [Input("g", "group")], dating=dating).rows)
    assert kept == ROWS
    # Text may be a moment in another zone, so two days on either side are read too.
    assert read == (5 * ROWS if kind == "text" else ROWS)

"""A condition keeps the same rows of a text file as of a typed one."""

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from fairspark.spark.session import configured

ROWS = 96
MOMENTS = pd.Series(pd.date_range("2027-01-01", periods=ROWS, freq="h"))
TYPED = pd.DataFrame(
    {
        "row": np.arange(ROWS),
        "month": np.arange(ROWS) % 12 + 1,
        "age": np.arange(ROWS) % 30,
        "id": 1234567890123456700 + np.arange(ROWS),
        "code": [f"{number % 12:03}" for number in range(ROWS)],
        "sex": ["Female", "Male", "Male"] * (ROWS // 3),
        "at": MOMENTS.mask(MOMENTS.index == 5),
        "day": MOMENTS.dt.normalize(),
    }
)


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("where")
    TYPED.to_parquet(folder / "typed.parquet", coerce_timestamps="us")
    written = TYPED.assign(
        sex=" " + TYPED.sex,
        at=TYPED["at"].dt.strftime("%Y-%m-%dT%H:%M").fillna("NULL"),
        day=TYPED.day.dt.strftime("%Y-%m-%dT00:00:00.000"),
        local=TYPED.day.dt.strftime("%m/%d/%Y"),
        zoned=(MOMENTS + pd.Timedelta(hours=9)).dt.strftime("%Y-%m-%dT%H:%M+09:00"),
    )
    written.to_csv(folder / "text.csv", index=False)
    return folder


def kept(path, where):
    frame = fs.read_spark(fs.Source(path=path, where=where))
    return sorted(int(each.row) for each in frame.select("row").collect())


@pytest.mark.parametrize(
    "where",
    [
        "month >= '9' AND age BETWEEN '2' AND '10'",
        "greatest(age, month) >= 10 AND least(age, month) < 5",
        "age > (SELECT 17)",
        "code = '007' OR int(code) > 9",
        "sex <> 'Male'",
        "CAST(id AS DECIMAL(38)) % 2 = 1 AND id <> '1234567890123456701'",
        "at < '2027-01-02 12:00:00' AND at > '2027-01-01 02:00'",
        "NOT at >= '2027-01-03' OR at = TIMESTAMP '2027-01-04 03:00:00'",
        "day BETWEEN '2027-01-02' AND '2027-01-03'",
        "day IN ('2027-01-01', '2027-01-04') AND at > DATE '2027-01-01'",
    ],
)
def test_text_is_read_as_what_it_spells(spark, folder, where):
    typed = spark.read.parquet(str(folder / "typed.parquet")).where(where)
    expected = sorted(each.row for each in typed.select("row").collect())
    assert 0 < len(expected) < ROWS
    assert kept(folder / "text.csv", where) == expected


def test_an_offset_counts_and_a_time_without_one_is_in_the_sessions_zone(spark, folder):
    with configured(spark, {"spark.sql.session.timeZone": "Asia/Kolkata"}):
        assert kept(folder / "text.csv", "zoned < '2027-01-01 03:00:00Z'") == [0, 1, 2]
        assert kept(folder / "text.csv", "zoned < '2027-01-01 07:00'") == [0, 1]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("id NOT IN (1234567890123456701)", "too long to compare exactly"),
        ("local >= '2027-01-02'", "with a date, but it holds '01/0./2027'"),
    ],
)
def test_what_cannot_be_compared_is_refused(folder, where, message):
    with pytest.raises(fs.InputError, match=message):
        fs.scan(fs.Source(path=folder / "text.csv", where=where), groups="sex", score="age")


def test_a_code_keeps_its_spelling_beside_a_comparison_with_a_number(folder):
    source = fs.Source(path=folder / "text.csv", where="code = '007' OR code > 10")
    assert fs.scan(source, groups="sex", score="age").rows == 16


def test_a_file_that_lacks_the_column_is_refused(spark, tmp_path):
    TYPED[["row", "age"]].to_parquet(tmp_path / "a.parquet")
    TYPED[["row"]].to_parquet(tmp_path / "b.parquet")
    with pytest.raises(fs.InputError, match="has no column 'age'"):
        fs.read_spark(fs.Source(path=tmp_path, where="age >= 0"))


def test_a_key_that_pandas_wrote_as_a_float_still_joins(spark, tmp_path):
    TYPED[["row", "age"]].to_parquet(rows := tmp_path / "rows.parquet")
    TYPED[["row", "sex"]].astype({"row": float}).to_csv(people := tmp_path / "people.csv", index=False)
    source = fs.Source(path=rows, join={"path": people, "on": "row"})
    assert fs.scan(source, groups="sex", score="age") == fs.scan(TYPED, groups="sex", score="age")

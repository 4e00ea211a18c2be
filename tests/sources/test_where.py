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
        "debt": np.where(np.arange(ROWS) % 7 == 0, np.nan, np.arange(ROWS) / 8),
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
        debt=TYPED.debt.astype(object).fillna("NA"),
        clock=MOMENTS.dt.hour.astype(str) + ":30",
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
        "sex <> 'Male' AND sex < 'G'",
        "greatest(age, month) = age AND age > month",
        "age / month > 1 AND age - month < 12",
        "debt IS NULL OR debt < 2",
        "coalesce(debt, age) < 5 AND debt IS NOT NULL OR coalesce(debt, age) > 25",
        "if(sex = 'Male', debt, 0) > 1 AND CASE month WHEN 2 THEN debt ELSE age END < 20",
        "at IS NULL OR at > '2027-01-04' AND at > day",
        "CAST(id AS DECIMAL(38)) % 2 = 1 AND id <> '1234567890123456701'",
        "at < '2027-01-02 12:00:00' AND at > '2027-01-01 02:00'",
        "NOT at >= '2027-01-03' OR at = TIMESTAMP '2027-01-04 03:00:00'",
        "day BETWEEN '2027-01-02' AND '2027-01-03'",
        "day IN (DATE '2027-01-01', DATE '2027-01-02') AND at > DATE '2027-01-01' OR day = '2027-01-04'",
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
        ("local >= '2027-01-02'", "cannot compare '01/0./2027' in column 'local' with '2027-01-02'"),
        ("local >= '01/02/2027'", "not year first"),
        ("day >= '02/01/2027'", "not written alike"),
        ("day <> '02/01/2027'", "not written alike"),
        ("day < '2027-1-3'", "not written alike"),
        ("day >= '20270103'", "not written alike"),
        ("clock >= '12:00'", "not written alike"),
        ("day >= '2027-01-02 10:00 Mars'", "cannot read '2027-01-02 10:00 Mars' as a time"),
    ],
)
def test_what_cannot_be_compared_is_refused(folder, where, message):
    with pytest.raises(fs.InputError, match=message):
        fs.scan(fs.Source(path=folder / "text.csv", where=where), groups="sex", score="age")


def test_a_word_can_be_made_null_first(folder):
    assert kept(folder / "text.csv", "nullif(replace(debt, 'NA', 'gone'), 'gone') < 0.3") == [1, 2]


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


def test_a_float_key_that_has_lost_its_last_digits_is_refused(spark, tmp_path):
    TYPED[["id", "age"]].to_parquet(rows := tmp_path / "rows.parquet")
    TYPED[["id", "sex"]][:1].astype({"id": float}).to_parquet(people := tmp_path / "people.parquet")
    with pytest.raises(fs.InputError, match="too long to be exact"):
        fs.scan(fs.Source(path=rows, join={"path": people, "on": "id"}), groups="sex", score="age")


def test_a_query_on_files(folder):
    source = fs.Source(query=f"SELECT * FROM parquet.`{folder}/typed.parquet`")
    assert fs.scan(source, groups="sex", score="age").rows == ROWS

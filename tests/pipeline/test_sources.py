"""Sources that Spark reads, against plain scans of the same rows."""

import pandas as pd
import pytest

import fairspark as fs
from fairspark.pipeline.runner import run
from fairspark.spark.session import configured
from tests.pipeline.gates import DAYS, SPEC, config, daily_table, direct, with_dates

TABLE = daily_table(rows=600)
SMALL = {"groups": "race", "decision": "d"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_local_files_are_counted_in_tasks_period_by_period():
    TABLE.assign(day=TABLE.day.str[-2:]).to_parquet("rows", partition_cols=["day"])
    gate = config({"path": "rows", "period_column": "day"}, output={"store": "store"})
    audit = run(gate, "02", engine="spark")
    assert audit.about["engine"] == "the Arrow engine in Spark tasks"
    assert audit.tally == direct(TABLE, DAYS[1:2])
    filtered = run(gate.replace(source=gate.source.replace(where="day > 1")), "02")
    assert filtered.about["engine"] == "one Spark aggregation"
    assert filtered.tally == audit.tally


def test_a_period_prunes_partitions(tmp_path):
    TABLE.to_parquet("rows", partition_cols=["day"])
    next((tmp_path / "rows" / f"day={DAYS[3]}").iterdir()).write_text("not Parquet")
    gate = config({"path": f"file://{tmp_path}/rows", "period_column": "day"}, output={"store": "store"})
    assert run(gate, start=DAYS[0], end=DAYS[2]).tally == direct(TABLE, DAYS[:3])
    with pytest.raises(fs.InputError, match=DAYS[3]):
        run(gate, DAYS[3])


def test_a_backfill_of_a_query_reads_each_row_once(spark, to_spark):
    reads = spark.sparkContext.accumulator(0)
    spark.udf.register("counted", lambda day: reads.add(1) or day, "date")
    to_spark(with_dates(TABLE)).createOrReplaceTempView("decisions")
    source = {"query": "SELECT *, counted(day) AS seen FROM decisions", "period_column": "seen"}
    assert run(config(source, window=3, output={"store": "store"})).tally == direct(TABLE, DAYS[3:])
    assert reads.value == len(TABLE)
    assert list(fs.Store("store").periods("gate").rows) == list(TABLE.groupby("day").size())


@pytest.mark.parametrize(
    "form", ["instants", "spark's instants", "spark's ORC", "clock", "text", "padded", "numbers"]
)
def test_a_day_is_the_same_on_every_route(spark, to_spark, tmp_path, form):
    # Clocks go forward in New York on the 14th.
    moments = pd.Series(pd.date_range("2027-03-13 22:00", periods=40, freq="h", tz="UTC"))
    local = moments.dt.tz_convert("America/New_York")
    values = {
        "clock": local.dt.tz_localize(None),
        "text": moments.dt.tz_convert("Asia/Tokyo").dt.strftime("%Y-%m-%dT%H:%M+09:00"),
        "padded": local.dt.strftime(" %Y-%m-%d"),
        "numbers": local.dt.strftime("%Y%m%d").astype("Int64"),
    }
    table = TABLE[:40].assign(at=values.get(form, moments).mask(moments.index == 0))
    if form == "spark's instants":
        to_spark(table).write.parquet(str(tmp_path / "rows"))
    elif form == "spark's ORC":
        to_spark(table).write.orc(str(tmp_path / "rows"))
    else:
        table.to_parquet("rows", coerce_timestamps="us")
    expected = direct(table[local.dt.day == 14], spec=fs.Spec(**SMALL))
    assert expected.rows == 23
    source = {"path": "rows", "period_column": "at", "time_zone": "America/New_York"}
    with configured(spark, {"spark.sql.session.timeZone": "Asia/Kolkata"}):
        for route in ({}, {"where": "true"}):
            gate = config(source | route, spec=SMALL, output={"store": "store"})
            audit = run(gate, "20270314" if form == "numbers" else "2027-03-14")
            assert audit.tally == expected
            assert audit.about["rows with no period, left out"] == "1"


@pytest.mark.parametrize(("name", "ansi"), [("rows.csv", "true"), ("rows.xlsx", "false")])
def test_a_local_export_means_the_same_under_where(spark, name, ansi):
    table = TABLE.assign(race=TABLE.race.replace({"A": "01", "B": "1", "C": "é"}), s=TABLE.s.round(3))
    table = table.assign(s=table.s.clip(0, 1), share=table.id / 1000)
    if name.endswith("csv"):
        shown = table.to_csv(index=False, sep=";", decimal=",")
        with open(name, "w", encoding="cp1252") as file:
            file.write("Monthly export\n\n" + shown)
    else:
        table.to_excel(name, index=False, startrow=2)
    with configured(spark, {"spark.sql.ansi.enabled": ansi}):
        audit = run(config({"path": name, "where": "s > 0 AND share > 0 AND sex = 'F'"}))
    assert audit.tally == direct(table[(table.s > 0) & (table.share > 0) & (table.sex == "F")])


def test_a_join_keeps_unmatched_rows_and_refuses_duplicate_keys():
    TABLE.drop(columns=["race", "sex"]).to_parquet("rows.parquet")
    people = TABLE.loc[TABLE.id >= 50, ["id", "race", "sex"]].rename(columns={"id": "person"})
    people.to_csv("people.csv", index=False)
    gate = config({"path": "rows.parquet", "join": {"path": "people.csv", "on": {"id": "person"}}})
    unmatched = TABLE.id < 50
    assert run(gate).tally == direct(
        TABLE.assign(race=TABLE.race.mask(unmatched), sex=TABLE.sex.mask(unmatched))
    )
    pd.concat([people, people[:1]]).to_csv("people.csv", index=False)
    with pytest.raises(fs.InputError, match="several rows for one value of"):
        run(gate)


def test_a_later_join_may_start_from_an_earlier_one():
    TABLE[["id", "s"]].to_parquet("rows.parquet")
    TABLE[["id", "race", "sex"]].assign(loan=TABLE.id + 9000).to_csv("people.csv", index=False)
    outcomes = TABLE[["y"]].assign(loan=TABLE.id + 9000, id=-1)
    outcomes.to_parquet("outcomes.parquet")
    joins = [{"path": "people.csv", "on": "id"}, {"path": "outcomes.parquet", "on": "loan"}]
    source = fs.Source(path="rows.parquet", join=joins)
    assert fs.scan(source, direct(TABLE).spec) == direct(TABLE)
    assert fs.read_spark(source).columns == ["id", "s", "race", "sex", "loan", "y"]
    pd.concat([outcomes, outcomes[:1]]).to_parquet("outcomes.parquet")
    with pytest.raises(fs.InputError, match="joined table 2 has several rows"):
        fs.scan(source, direct(TABLE).spec)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"table": "nowhere"}, "`nowhere` cannot be found"),
        ({"query": "SELECT FROM WHERE ("}, "Syntax error"),
        ({"query": "DROP VIEW known"}, "must be a SELECT"),
        ({"query": "WITH a AS (SELECT 1) INSERT INTO known SELECT * FROM a"}, "must be a SELECT"),
        ({"table": "known", "where": "sx = 1"}, "apply `where`.*`sx`"),
        ({"table": "known", "where": "sex > 1"}, "compares column 'sex' with a number"),
        ({"table": "known", "join": {"table": "known", "on": "id"}}, "in both the source and the joined"),
        ({"table": "known", "join": {"table": "known", "on": "key"}}, "join key column 'key' not found"),
        ({"query": "SELECT race AS rase FROM known"}, "Did you mean 'rase'"),
        ({"format": "jdbc", "options": {"url": "jdbc:none:x?password=hunter2", "dbtable": "t"}}, "--jars"),
    ],
)
def test_a_bad_source_is_one_message(to_spark, source, message, capfd):
    to_spark(TABLE).createOrReplaceTempView("known")
    with pytest.raises(fs.FairsparkError, match=message) as error:
        run(config(source))
    told = "".join([str(error.value), *capfd.readouterr()])
    assert "org.apache" not in told
    assert "hunter2" not in told


def test_a_stream_that_repeats_a_batch_counts_it_once(spark, tmp_path):
    TABLE.to_parquet("rows", partition_cols=["sex"])
    store, failures = fs.Store("store"), [RuntimeError("lost after saving")]

    def count(batch, number):
        store.save("stream", fs.scan(batch, SPEC), period=f"{number:012}")
        if number == 1 and failures:
            raise failures.pop()

    def start():
        schema = spark.read.parquet(str(tmp_path / "rows")).schema
        rows = spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "rows"))
        writer = rows.writeStream.foreachBatch(count).option(
            "checkpointLocation", str(tmp_path / "checkpoint")
        )
        writer.trigger(availableNow=True).start().awaitTermination()

    with pytest.raises(Exception, match="lost after saving"):
        start()
    start()
    assert store.load("stream") == direct(TABLE)

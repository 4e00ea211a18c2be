"""What must hold on any session. spark-submit runs this on a cluster, and it runs itself on Connect."""

import json
import os
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import fairspark as fs
from fairspark.engines.spark import keys as spark_keys
from fairspark.pipeline.runner import run
from tests.pipeline.gates import DAYS, SPEC, config, daily_table, direct, with_dates

TABLE = daily_table()
ROWS = os.path.abspath("rows")


def frames_and_paths(spark):
    expected = fs.audit(TABLE, SPEC).tally
    frame = spark.read.parquet(ROWS)
    assert fs.audit(frame, SPEC).tally == expected
    usual, spark_keys.PEEK_FROM_BYTES = spark_keys.PEEK_FROM_BYTES, 0
    assert spark_keys.is_worth_a_peek(frame)
    assert fs.audit(frame, SPEC).tally == expected
    spark_keys.PEEK_FROM_BYTES = usual
    in_tasks = fs.audit(ROWS, SPEC, engine="spark")
    assert in_tasks.about["engine"] == "the Arrow engine in Spark tasks"
    assert in_tasks.tally == expected


def two_executors(spark):
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # With the driver.


def hive_tables(spark):
    assert spark.conf.get("spark.sql.catalogImplementation") == "hive"
    spark.read.parquet(ROWS).coalesce(1).write.format("hive").partitionBy("day").saveAsTable("decisions")
    gate = config(
        {"table": "decisions", "period_column": "day"}, window=2, output={"store": "table:fairness"}
    )
    assert run(gate, start=DAYS[0], end=DAYS[1]).tally == direct(TABLE, DAYS[:2])
    store = fs.Store("table:fairness")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda day: store.save("gate", direct(TABLE, [day]), period=day), DAYS[1:3]))
    rows = spark.sql("SELECT sum(rows) FROM fairness_tallies WHERE attribute = array('sex')").first()[0]
    assert rows == TABLE.day.isin(DAYS[:3]).sum()


def postgresql(spark):
    options = {"url": os.environ["DATABASE_URL"], "driver": "org.postgresql.Driver", "user": "postgres"}
    # At 23:30 on the clock, a time zone in either direction would move the day.
    rows = spark.read.parquet(ROWS).selectExpr("*", "to_timestamp_ntz(concat(day, ' 23:30:00')) AS at")
    writer = (
        rows.coalesce(1).write.format("jdbc").options(**options, password=os.environ["DATABASE_PASSWORD"])
    )
    writer.option("dbtable", "decisions").save()
    options |= {"password": "${DATABASE_PASSWORD}", "dbtable": "decisions"}
    source = {"format": "jdbc", "options": options, "period_column": "at", "time_zone": "Asia/Tokyo"}
    clock = source
    if spark.version.startswith("3."):
        assert "preferTimestampNTZ" in refusal(config(source))
        clock = {**source, "options": options | {"preferTimestampNTZ": True}}
        options |= {"preferTimestampNTZ": False}
    audit = run(config(clock, output={"store": "from_postgresql"}), DAYS[2])
    assert audit.tally == direct(TABLE, DAYS[2:3])
    assert os.environ["DATABASE_PASSWORD"] not in audit.to_json()
    instants = {"dbtable": "(SELECT *, at AT TIME ZONE 'UTC' AS instant FROM decisions) AS decisions"}
    zoned = {**source, "options": options | instants, "period_column": "instant"}
    assert run(config(zoned, output={"store": "by_instant"}), DAYS[2]).tally == direct(TABLE, DAYS[1:2])
    elsewhere = {"currentSchema": "information_schema"}  # If it were ignored, `decisions` would be found.
    assert "does not exist" in refusal(config({**source, "options": options | elsewhere}))
    told = refusal(config({**source, "options": options | {"password": "wrong"}}))
    assert told.endswith('password authentication failed for user "postgres".'), told


def config_runs(spark):
    TABLE[["id", "race"]].to_csv("people.csv", index=False)
    TABLE.drop(columns="race").to_parquet("anonymous.parquet")
    source = {"path": "anonymous.parquet", "where": "s > 0.1", "join": {"path": "people.csv", "on": "id"}}
    gate = config({**source, "period_column": "day"}, output={"store": f"file://{ROWS}-store"})
    run(gate, DAYS[0])
    assert fs.Store(f"file://{ROWS}-store").load("gate") == direct(TABLE[TABLE.s > 0.1], DAYS[:1])
    run(gate, DAYS[0])
    assert fs.Store(f"file://{ROWS}-store").prune("gate", older_than=timedelta(0)) == 1
    assert fs.Store(f"{ROWS}-store").load("gate") == direct(TABLE[TABLE.s > 0.1], DAYS[:1])
    assert "cannot be found" in refusal(config({"table": "nowhere"}))
    Path("ragged.csv").write_text("race,sex,s,y\na,b,1,1\na,b\n")
    assert "too few or too many" in refusal(config({"path": f"file://{os.path.abspath('ragged.csv')}"}))


def refusal(gate):
    try:
        run(gate)
    except fs.InputError as error:
        return str(error)
    raise AssertionError("the run was not refused")


def record(place, spark, scenarios):
    outcomes = {}
    for scenario in scenarios:
        try:
            scenario(spark)
            outcomes[scenario.__name__] = "held"
        except Exception:
            outcomes[scenario.__name__] = traceback.format_exc()
    Path(f"{place}.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    from pyspark.sql import SparkSession

    if "SPARK_REMOTE" in os.environ:
        session = SparkSession.builder.getOrCreate()
        assert type(session).__module__ == "pyspark.sql.connect.session"
        record("connect", session, [frames_and_paths, config_runs])
    else:
        with_dates(TABLE).to_parquet(ROWS, partition_cols=["day"])
        session = SparkSession.builder.getOrCreate()
        database = [postgresql] if "DATABASE_URL" in os.environ else []
        record("cluster", session, [frames_and_paths, hive_tables, *database, two_executors])
        if port := session.conf.get("spark.connect.grpc.binding.port", None):
            client = {
                key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_GATEWAY")
            }
            subprocess.run(
                [sys.executable, __file__], env={**client, "SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
            )
        session.stop()

"""What must hold on a session with a connector. spark-submit runs this with the name of a format."""

import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

import fairspark as fs
from tests.pipeline.gates import DAYS, SPEC, config, daily_table, direct
from tests.pipeline.scenarios import record
from tests.warehouse.lakes import TABLE

FORMAT = sys.argv[-1]
SCHEMA = {"delta": "default", "iceberg": "lake.lending"}[FORMAT]
IN_TASKS, ON_SPARK = "the Arrow engine in Spark tasks", "one Spark aggregation"
# Each way to mark a row as deleted, and leave it in its file.
MARKED_DELETES = {
    "delta": ["'delta.enableDeletionVectors' = true"],
    "iceberg": [f"'format-version' = {version}, 'write.delete.mode' = 'merge-on-read'" for version in (2, 3)],
}


def create(spark, name, clauses=""):
    """The table's name and its folder."""
    spark.sql(f"CREATE TABLE {SCHEMA}.{name} USING {FORMAT} {clauses} AS SELECT * FROM given")
    return f"{SCHEMA}.{name}", str(
        Path("spark-warehouse" if FORMAT == "delta" else "lake/lending", name).absolute()
    )


def version_on_every_route(table, folder, rows, by_path, version=None):
    versions = set()
    for source, engine, route in (
        ({"table": table}, None, ON_SPARK),
        ({"path": folder, "where": "id >= 0"}, None, ON_SPARK),
        ({"path": folder}, "spark", by_path),
        ({"path": folder}, None, "the Arrow engine"),
    ):
        audit = fs.audit(fs.Source(**source, version=version), SPEC, engine=engine)
        assert (audit.tally.coarse(), audit.about["engine"]) == (direct(rows), route), (source, audit.about)
        versions.add(audit.about["version"])
    (version,) = versions
    return int(version)


def deletes_and_overwrites(spark):
    table, folder = create(spark, "plain", "PARTITIONED BY (day)")
    first = version_on_every_route(table, folder, TABLE, IN_TASKS)
    spark.sql(f"INSERT OVERWRITE {table} SELECT * FROM given WHERE id < 1000")
    spark.sql(f"DELETE FROM {table} WHERE id < 300")
    assert version_on_every_route(table, folder, TABLE[300:1000], IN_TASKS) != first
    assert version_on_every_route(table, folder, TABLE, IN_TASKS, first) == first
    night = fs.run(config({"table": table, "period_column": "day"}), DAYS[1])
    assert night.tally.coarse() == direct(daily_table()[300:1000], DAYS[1:2])


def rows_marked_as_deleted(spark):
    for number, properties in enumerate(MARKED_DELETES[FORMAT]):
        table, folder = create(spark, f"marked{number}", f"TBLPROPERTIES ({properties})")
        for divisor in (3, 7):
            spark.sql(f"DELETE FROM {table} WHERE id % {divisor} = 0")
        version_on_every_route(table, folder, TABLE.query("id % 3 != 0 and id % 7 != 0"), ON_SPARK)


def renamed_columns(spark):
    mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')" if FORMAT == "delta" else ""
    table, folder = create(spark, "renamed", f"PARTITIONED BY (sex) {mapped}")
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN race TO former")
    spark.sql(f"ALTER TABLE {table} ADD COLUMN race string")
    spark.sql(f"INSERT INTO {table} BY NAME SELECT id, 'new' AS former, sex, s, y, day, race FROM given")
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN former TO earlier")
    version_on_every_route(table, folder, pd.concat([TABLE.assign(race=None), TABLE]), ON_SPARK)


def evolved_partitions(spark):
    table, folder = create(spark, "evolved", "PARTITIONED BY (months(day))")
    spark.sql(f"ALTER TABLE {table} ADD PARTITION FIELD bucket(3, id)")
    spark.sql(f"INSERT INTO {table} SELECT * FROM given")
    version_on_every_route(table, folder, pd.concat([TABLE, TABLE]), IN_TASKS)


def equality_deletes(spark):
    """Spark writes none, as Flink does, so one is added through Iceberg's own classes."""
    table, folder = create(spark, "streamed")
    iceberg = spark._jvm.org.apache.iceberg
    own = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, table)
    field_ids = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    field_ids[0] = own.schema().findField("id").fieldId()
    ids = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": str(field_ids[0])})])
    pq.write_table(pa.table([[0, 1]], ids), file := Path(folder, "data/deletes.parquet"))
    deletes = iceberg.FileMetadata.deleteFileBuilder(own.spec()).ofEqualityDeletes(field_ids)
    deletes = deletes.withPath(str(file)).withFileSizeInBytes(file.stat().st_size).withRecordCount(2)
    own.newRowDelta().addDeletes(deletes.build()).commit()
    with pytest.raises(fs.InputError, match="equality deletes"):
        fs.scan(folder, SPEC)
    audit = fs.audit(folder, SPEC, engine="spark")
    assert (audit.tally.coarse(), audit.about["engine"]) == (direct(TABLE[2:]), ON_SPARK)


def a_later_pass_reads_the_same_version(spark):
    table, _ = create(spark, "busy")
    audit = fs.audit(fs.Source(table=table), SPEC)
    spark.sql(f"DELETE FROM {table} WHERE id < 900")
    assert audit.impact_ratios(on="score").equals(fs.audit(TABLE, SPEC).impact_ratios(on="score"))


def several_joins(spark):
    spark.sql(f"CREATE TABLE {SCHEMA}.people USING {FORMAT} AS SELECT id, race, sex FROM given")
    TABLE[["id", "y"]].to_csv("outcomes.csv", index=False)
    joins = [{"table": f"{SCHEMA}.people", "on": "id"}, {"path": "outcomes.csv", "on": "id"}]
    audit = fs.audit(fs.Source(query="SELECT id, s FROM given", join=joins), SPEC)
    assert audit.tally.coarse() == direct(TABLE)
    assert [name for name in audit.about if "version" in name] == ["version of join 1"]


def the_store(spark):
    """As on a serverless platform, which forbids REFRESH TABLE and hides most settings."""
    spark.conf.set("spark.sql.sources.default", "delta" if FORMAT == "delta" else "parquet")
    get, rows = type(spark.conf).get, daily_table()

    def hidden(self, key, *others):
        if key == "spark.sql.sources.default":
            raise AnalysisException("CONFIG_NOT_AVAILABLE")
        return get(self, key, *others)

    refusal = AnalysisException("REFRESH TABLE is not supported on serverless compute")
    with (
        patch.object(type(spark.catalog), "refreshTable", side_effect=refusal) as refresh,
        patch.object(type(spark.conf), "get", hidden),
    ):
        store = fs.Store(f"table:{SCHEMA}.fairness")
        store.save("gate", direct(rows), period=DAYS[0])
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda day: store.save("gate", direct(rows, [day]), period=day), DAYS[:2]))
        assert store.load("gate") == direct(rows, DAYS[:2])
        assert FORMAT == "iceberg" or not refresh.called
    described = spark.sql(f"DESCRIBE EXTENDED {SCHEMA}.fairness_runs_log").where("col_name = 'Provider'")
    assert described.first()[1] == FORMAT
    gate = config(
        {"table": "given", "period_column": "day"}, window=3, output={"store": f"table:{SCHEMA}.fairness"}
    )
    assert fs.run(gate, DAYS[2]).tally == direct(rows, DAYS[:3])
    store.delete("gate", DAYS[1])
    assert store.prune("gate", older_than=timedelta(0)) == 2
    assert store.load("gate") == direct(rows, DAYS[:3:2])
    assert spark.table(f"{SCHEMA}.fairness_tallies_log").select("run_id").distinct().count() == 2
    store.note_alerts("gate", {"hook": "fail"})
    assert store.last_alerts("gate") == {"hook": "fail"}
    spark.conf.unset("spark.sql.sources.default")


def s3_through_spark(spark):
    rows = daily_table()
    spark.table("given").write.partitionBy("day").parquet("s3a://lake/rows")
    gate = config(
        {"path": "s3a://lake/rows", "period_column": "day"}, window=2, output={"store": "s3a://lake/store"}
    )
    audit = fs.run(gate, start=DAYS[0], end=DAYS[1])
    assert (audit.tally, audit.about["engine"]) == (direct(rows, DAYS[:2]), ON_SPARK)
    fs.Store("s3://lake/store").save("gate", direct(rows, DAYS[2:3]), period=DAYS[2])
    for scheme in ("s3", "s3a"):
        assert fs.Store(f"{scheme}://lake/store").load("gate") == direct(rows, DAYS[:3])
    fs.run(gate, DAYS[1])
    assert fs.Store("s3a://lake/store").prune("gate", older_than=timedelta(0)) == 1
    assert fs.Store("s3://lake/store").load("gate") == direct(rows, DAYS[:3])
    audit = fs.audit("s3://lake/rows", SPEC, engine="spark")
    assert (audit.tally.coarse(), audit.about["engine"]) == (direct(TABLE), IN_TASKS)
    with pytest.raises(fs.InputError, match="Spark reads S3 as s3a://"):
        fs.scan(fs.Source(path="s3://lake/rows", where="id > 1"), SPEC)


def delta_on_s3(spark):
    spark.table("given").write.format("delta").save("s3a://lake/delta")
    spark.sql("DELETE FROM delta.`s3a://lake/delta` WHERE id < 300")
    for path, route in (("s3a://lake/delta", ON_SPARK), ("s3://lake/delta", IN_TASKS)):
        audit = fs.audit(path, SPEC, engine="spark")
        assert audit.tally.coarse() == direct(TABLE[300:])
        assert (audit.about["engine"], audit.about["version"]) == (route, "1")


if __name__ == "__main__":
    from tests.warehouse.test_connectors import SCENARIOS

    session = SparkSession.builder.getOrCreate()
    TABLE.to_parquet("given.parquet")
    session.read.parquet("given.parquet").createTempView("given")
    record("outcomes", session, [globals()[name] for name in SCENARIOS[FORMAT]])
    session.stop()

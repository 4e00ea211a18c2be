"""Counting inside PostgreSQL, and lake tables by path: python -m benchmarks.warehouses [database|lakes]"""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from scipy.special import expit

import fairspark as fs
from benchmarks.harness import GROUPS, choose, parquet_folder, race, reference_rows, report, start_spark
from benchmarks.queries import assert_same_counts, full_audit
from fairspark.sources.sql.dialects import PostgreSql
from tests.servers import PASSWORD, POSTGRES_JAR, postgres_server
from tests.warehouse.lakes import iceberg_catalog

SPEC = fs.Spec(groups=GROUPS, score="score", threshold=0.5, label="label")
DATABASE_ROWS, LAKE_ROWS = 5_000_000, 20_000_000
EXPERT_QUERY = """SELECT race, sex, age, floor(score * 1000), score >= 0.5, label, count(*)
                  FROM {} GROUP BY 1, 2, 3, 4, 5, 6"""


def skewed_rows(random: np.random.Generator, rows: int) -> pa.Table:
    score = expit(random.normal(-2, 1.5, rows))
    columns = {
        name: choose(random, rows, {f"{name} as given, number {n}": 0.5**n for n in range(count)})
        for name, count in (("race", 9), ("sex", 2), ("age", 4))
    }
    label = (random.random(rows) < score).astype(np.int32)
    return pa.table({**columns, "score": score, "decision": score >= 0.5, "label": label})


def load(url: str, name: str, rows: pa.Table) -> None:
    pa.csv.write_csv(rows, text := io.BytesIO())
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            f"CREATE TABLE {name} (race text, sex text, age text, score float8, decision bool, label int)"
        )
        with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(text.getvalue())
        connection.execute(f"VACUUM ANALYZE {name}")


def in_postgresql(port: int, name: str, rows: pa.Table) -> None:
    url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"
    load(url, name, rows)
    source = fs.Source(url=url.replace("://", "+psycopg://"), table=name)
    login = {"url": f"jdbc:postgresql://127.0.0.1:{port}/postgres", "user": "postgres", "password": PASSWORD}
    jdbc = fs.Source(format="jdbc", options={**login, "dbtable": name, "driver": "org.postgresql.Driver"})

    def expert(*settings: str) -> list:
        with psycopg.connect(url) as connection:
            for setting in settings:
                connection.execute(setting)
            return connection.execute(EXPERT_QUERY.format(name)).fetchall()

    print(f"PostgreSQL, the {name} table, {len(rows):,} rows")
    seconds, results = race(
        {
            "audit in the database": lambda: full_audit(source, SPEC),
            "the expert query": expert,
            "the expert query under the audit's settings": lambda: expert(PostgreSql.settings),
            "audit through JDBC": lambda: full_audit(jdbc, SPEC),
        },
        rounds=3,
    )
    (ours, plain, tuned, through_jdbc), (audit, cells, _, on_spark) = seconds.values(), results.values()
    assert audit.tally == on_spark.tally
    names = ["race", "sex", "age", "bin", "accepted", "label", "total"]
    assert_same_counts(audit, pa.table(list(zip(*cells, strict=True)), names))
    report("audit / the expert query", ours / plain, at_most=1.2)
    report("audit / the expert query under the same settings", ours / tuned, at_most=1.2)
    report("through JDBC / in the database", through_jdbc / ours, at_least=2)


def database() -> None:
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"--jars {POSTGRES_JAR} pyspark-shell"
    spark = start_spark()
    with postgres_server() as port:
        for name, make in (("reference", reference_rows), ("skewed", skewed_rows)):
            in_postgresql(port, name, make(np.random.default_rng(0), DATABASE_ROWS))
    spark.stop()


def beside_its_files(title: str, path: str, files: list[str], engine: str) -> None:
    """Hard links, under names that do not tell where they are from."""
    with tempfile.TemporaryDirectory() as plain:
        for number, file in enumerate(files):
            os.link(file.removeprefix("file://"), f"{plain}/{number}.parquet")
        print(f"{title}, {len(files)} files, on {engine}")
        ways = {"the table": path, "its files": plain}
        seconds, audits = race(
            {name: lambda p=p: full_audit(p, SPEC, engine=engine) for name, p in ways.items()}, 7
        )
    assert audits["the table"].tally == audits["its files"].tally
    report("the table / its files", seconds["the table"] / seconds["its files"], at_most=1.3)


def lakes() -> None:
    rows, spark = pq.read_table(parquet_folder("skewed", LAKE_ROWS, skewed_rows)), start_spark()
    with tempfile.TemporaryDirectory() as folder:
        delta = str(Path(folder, "delta"))
        iceberg = iceberg_catalog(folder).create_table("lending.decisions", rows.schema)
        for start in range(0, len(rows), 1_000_000):  # A commit each.
            write_deltalake(delta, rows.slice(start, 1_000_000), mode="append")
            iceberg.append(rows.slice(start, 1_000_000))
        files = [task.file.file_path for task in iceberg.scan().plan_files()]
        for engine in ("arrow", "spark"):
            beside_its_files(f"Delta, {len(rows):,} rows", delta, DeltaTable(delta).file_uris(), engine)
            beside_its_files(f"Iceberg, {len(rows):,} rows", iceberg.location(), files, engine)
    spark.stop()


if __name__ == "__main__":
    for name in sys.argv[1:] or ["database", "lakes"]:
        {"database": database, "lakes": lakes}[name]()

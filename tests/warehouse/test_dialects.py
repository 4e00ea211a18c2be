"""Warehouses that no test can start. Each one's own SQLAlchemy dialect writes its queries.

Those for Databricks then run on Spark. The others are read by sqlglot as that warehouse's SQL, and run on
DuckDB. That shows them well formed, and is no proof that the warehouse itself gives the same.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot

import fairspark as fs
from fairspark.sources.sql import opening
from fairspark.sources.sql.dialects import dialect_named
from fairspark.spark.session import collect
from tests.pipeline.gates import config

ROWS = 3000
RANDOM = np.random.default_rng(0)
MOMENTS = pd.date_range("2027-03-13", periods=ROWS, freq="90s", tz="UTC", unit="us")
TABLE = pa.table(
    {
        "id": np.arange(ROWS),
        "g": RANDOM.choice(["a", "A", "b"], ROWS),
        "age": RANDOM.integers(18, 80, ROWS),
        "s": np.r_[5e4 + RANDOM.normal(size=ROWS - 500), RANDOM.random(497), np.inf, -np.inf, -2],
        "t": RANDOM.choice([" 0.25", "1e0", "NA", "-inf"], ROWS),
        "y": RANDOM.random(ROWS) < 0.5,
        "instant": MOMENTS,
        "clock": MOMENTS.tz_localize(None),
        "dated": MOMENTS.date,
        "zoned": MOMENTS.tz_convert("Asia/Kolkata").map(pd.Timestamp.isoformat),
    }
)
PEOPLE = pa.table({"id": [f"{n}.0" for n in range(ROWS)], "h": TABLE["g"]})
# SQLAlchemy's dialect, and what the driver gives as the type of each of TABLE's columns.
WAREHOUSES = {
    "snowflake": ("snowflake.sqlalchemy.snowdialect:SnowflakeDialect", [0, 2, 0, 1, 2, 13, 7, 8, 3, 2]),
    "bigquery": (
        "sqlalchemy_bigquery:BigQueryDialect",
        [
            "INTEGER",
            "STRING",
            "INTEGER",
            "FLOAT",
            "STRING",
            "BOOLEAN",
            "TIMESTAMP",
            "DATETIME",
            "DATE",
            "STRING",
        ],
    ),
    "databricks": (
        "databricks.sqlalchemy:DatabricksDialect",
        [
            "bigint",
            "string",
            "bigint",
            "double",
            "string",
            "boolean",
            "timestamp",
            "timestamp",
            "date",
            "string",
        ],
    ),
    "trino": (
        "trino.sqlalchemy.dialect:TrinoDialect",
        [
            "bigint",
            "varchar",
            "bigint",
            "double",
            "varchar(9)",
            "boolean",
            "timestamp(6) with time zone",
            "timestamp(6)",
            "date",
            "varchar",
        ],
    ),
}


@dataclass
class Warehouse:
    name: str
    run: Any

    def __post_init__(self):
        place, self.codes = WAREHOUSES[self.name]
        module, kind = place.split(":")
        self.compiler, self.dialect = getattr(import_module(module), kind)(), dialect_named(self.name)

    def quote(self, name):
        return self.compiler.identifier_preparer.quote(name)

    def sql(self, query):
        return str(query.compile(dialect=self.compiler, compile_kwargs={"literal_binds": True}))

    def describe(self, query):
        if "people" in self.sql(query):
            return [("id", self.codes[1]), ("h", self.codes[1])]
        return list(zip(TABLE.column_names, self.codes, strict=True))

    def batches(self, query):
        yield list(self.run(self.sql(query)).to_pydict().values())


@pytest.fixture(params=WAREHOUSES)
def source(request, monkeypatch):
    name = request.param
    if name == "databricks":
        spark, to_spark = request.getfixturevalue("spark"), request.getfixturevalue("to_spark")
        to_spark(TABLE).createOrReplaceTempView("decisions")
        to_spark(PEOPLE).createOrReplaceTempView("people")
        warehouse = Warehouse(name, lambda sql: collect(spark.sql(sql)))
    else:
        connection = duckdb.connect()
        connection.execute("SET TimeZone = 'UTC'")
        connection.execute("CREATE MACRO infinity() AS 'inf'::DOUBLE")
        connection.register("decisions", TABLE)
        connection.register("people", PEOPLE)

        def run(sql):
            tree = sqlglot.parse_one(sql, name)
            assert {unknown.name for unknown in tree.find_all(sqlglot.exp.Anonymous)} <= {"INFINITY"}
            while collated := tree.find(sqlglot.exp.Collate):
                collated.replace(collated.this)
            return pa.table(connection.sql(tree.sql("duckdb")))

        warehouse = Warehouse(name, run)
    monkeypatch.setattr(opening.Database, "at", lambda *_: warehouse)
    return fs.Source(url=f"{name}://", table="decisions")


def test_scores_bands_text_and_the_second_pass(source):
    fields = {"groups": ["g", "age", "dated", "y"], "bands": {"age": [62]}, "label": "y", "threshold": 0.5}
    for score in ("s", "t"):
        found, expected = (fs.audit(each, **fields, score=score).tally for each in (source, TABLE))
        assert found == expected
        assert found.refined == (score == "s")


@pytest.mark.parametrize("column", ["instant", "clock", "dated", "zoned"])
def test_periods_and_a_join(source, column):
    joined = source.replace(
        join={"table": "people", "on": "id"}, period_column=column, time_zone="America/New_York"
    )
    fields = {"groups": "h", "decision": "y"}
    moments = MOMENTS.tz_convert("America/New_York") if column in ("instant", "zoned") else MOMENTS
    expected = TABLE.append_column("h", TABLE["g"]).filter(moments.strftime("%F") == "2027-03-14")
    assert fs.run(config(joined.model_dump(), spec=fields), "2027-03-14").tally == fs.scan(expected, **fields)


def test_the_sample_for_proxies(source):
    found = fs.proxies(source, group="g", features=["age", "t"], sample_rows=1000)
    assert found.groups().sampled_rows.sum() == pytest.approx(1000, rel=0.1)


def test_three_names_are_quoted_in_the_warehouses_way(source, monkeypatch):
    written = []
    monkeypatch.setattr(
        Warehouse, "describe", lambda warehouse, query: written.append(warehouse.sql(query)) or []
    )
    with pytest.raises(fs.InputError, match="not found"):
        fs.scan(source.replace(table='my-catalog.lending."Card decisions"'), groups="g", decision="d")
    table = sqlglot.parse_one(written[0], source.url.partition(":")[0]).find(sqlglot.exp.Table)
    assert [part.name for part in table.parts] == ["my-catalog", "lending", "Card decisions"]

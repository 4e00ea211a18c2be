"""A store that Spark writes. Each run has folders or partitions of its own, which stay until it is pruned."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairspark.errors import ConfigError, InputError
from fairspark.model.periods import MAX_PERIODS
from fairspark.sources.frames import is_instance
from fairspark.sources.spark_storage import escaped
from fairspark.spark.columns import quoted
from fairspark.spark.session import collect, get_session, path_exists, readable_errors, to_frame
from fairspark.spark.tables import provider_of
from fairspark.store.layout import (
    OF_A_RUN,
    PERIODS_AT_ONCE,
    TABLES,
    Record,
    Written,
    as_records,
    conformed,
    folder_of,
    key_of,
)

_ATTEMPTS = 3
_PLAIN_FILES = ("parquet", "orc")

log = logging.getLogger("fairspark")


class _SparkBackend(ABC):
    has_a_file_a_period = False

    @abstractmethod
    def _remove(self, table: str, name: str, run_ids: Sequence[str]) -> None: ...

    @abstractmethod
    def _add(self, table: str, name: str, run_id: str, rows: DataFrame) -> None: ...

    @abstractmethod
    def _rows(self, table: str, name: str, run_ids: list[str] | None) -> DataFrame | None:
        """None where nothing was ever written."""

    def write(self, name: str, run_id: str, tables: Written) -> None:
        with readable_errors("write to the store"):
            for table, by_period in tables.items():
                rows = to_frame(get_session(), pa.concat_tables(by_period.values()))
                self._add(table, name, run_id, rows.coalesce(1))  # One file appears whole or not at all.

    def records(self, table: str, name: str) -> list[Record]:
        return as_records(self._collect(table, name, None))

    def run_ids(self, name: str) -> set[str]:
        with readable_errors("read the store"):
            frames = filter(None, (self._rows(table, name, None) for table in OF_A_RUN[:-1]))
            return {row[0] for frame in frames for row in frame.select("run_id").distinct().collect()}

    def remove(self, name: str, run_ids: Sequence[str]) -> None:
        with readable_errors("remove from the store"):
            for table in reversed(OF_A_RUN):
                self._remove(table, name, run_ids)

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        pairs = list(runs.items())
        step = PERIODS_AT_ONCE if table == "tallies" else MAX_PERIODS
        for start in range(0, len(pairs), step):
            some = dict(pairs[start : start + step])
            rows = self._collect(table, name, some)
            for period in some:
                yield rows.filter(pc.equal(rows["period"], period))

    def _collect(self, table: str, name: str, runs: Mapping[str, str] | None) -> pa.Table:
        """A file that is pruned between its listing and its reading fails a query, and not the next one."""
        for _ in range(_ATTEMPTS - 1):
            with suppress(InputError):
                return self._collect_once(table, name, runs)
        return self._collect_once(table, name, runs)

    def _collect_once(self, table: str, name: str, runs: Mapping[str, str] | None) -> pa.Table:
        schema = TABLES[table]
        with readable_errors("read the store"):
            frame = self._rows(table, name, sorted(set(runs.values())) if runs else None)
            if frame is None:
                return schema.empty_table()
            if runs:
                keys = [f"{run_id} {period}" for period, run_id in runs.items()]
                is_current = F.concat_ws(" ", "run_id", "period").isin(keys)
                frame = frame.where(F.col("period").isin(list(runs)) & is_current)
            present = [name for name in schema.names if name in frame.columns]
            return conformed(collect(frame.select(*map(quoted, present))), table)


def _declared(schema: pa.Schema) -> str:
    return ", ".join(
        f"{quoted(field.name)} {field.dataType.simpleString()}" for field in from_arrow_schema(schema)
    )


class UriBackend(_SparkBackend):
    """The layout of a local store, on any file system of the session."""

    def __init__(self, uri: str) -> None:
        self._root = uri.rstrip("/")

    def _add(self, table: str, name: str, run_id: str, rows: DataFrame) -> None:
        rows.write.parquet(f"{self._root}/{folder_of(table, name, run_id)}")

    def _rows(self, table: str, name: str, run_ids: list[str] | None) -> DataFrame | None:
        session = get_session()
        folder = escaped(f"{self._root}/{folder_of(table, name)}")
        path = f"{folder}/run={{{','.join(run_ids)}}}" if run_ids else folder  # Some of them may be gone.
        if not path_exists(session, path):
            return None
        reader = session.read.schema(from_arrow_schema(TABLES[table])).option("recursiveFileLookup", "true")
        return reader.options(ignoreCorruptFiles="false", ignoreMissingFiles="false").parquet(path)

    def _remove(self, table: str, name: str, run_ids: Sequence[str]) -> None:
        session: Any = get_session()
        for folder in (f"{self._root}/{folder_of(table, name, run_id)}" for run_id in run_ids):
            if is_instance(session, "pyspark.sql.connect", "SparkSession"):  # It can only empty a folder.
                to_frame(session, TABLES[table].empty_table()).write.mode("overwrite").parquet(folder)
            else:
                path = session._jvm.org.apache.hadoop.fs.Path(folder)
                path.getFileSystem(session._jsparkSession.sessionState().newHadoopConf()).delete(path, True)


class CatalogBackend(_SparkBackend):
    """The tables PREFIX_runs_log and so on, and the views PREFIX_runs and so on, of the runs that hold."""

    def __init__(self, prefix: str) -> None:
        if not re.fullmatch(r"([\w-]+\.){0,2}\w+", prefix, re.ASCII):
            raise ConfigError(f"a store of tables is table:SCHEMA.PREFIX, in plain names, not {prefix!r}.")
        self._steps = prefix.split(".")
        self._formats: dict[str, str | None] = {}

    def _name(self, suffix: str) -> str:
        return quoted(*self._steps[:-1], f"{self._steps[-1]}_{suffix}")

    def write(self, name: str, run_id: str, tables: Written) -> None:
        with readable_errors("create the store's tables"):
            are_new = self._create_tables(OF_A_RUN if "runs" in tables else list(tables))
            if "runs" in tables and self._add_columns():
                self._create_views("CREATE OR REPLACE VIEW", may_warn=True)
            elif "runs" in tables and not get_session().catalog.tableExists(
                self._name("runs")
            ):  # The last to be made.
                self._create_views("CREATE VIEW IF NOT EXISTS", may_warn=are_new)
        super().write(name, run_id, tables)

    def _create_tables(self, tables: Sequence[str]) -> bool:
        """In the session's default format. Returns whether any was lacking."""
        session, clauses = get_session(), ""
        lacking = [table for table in tables if not session.catalog.tableExists(self._name(f"{table}_log"))]
        with suppress(PySparkException):  # A serverless platform does not tell, and applies it anyway.
            clauses = f"USING {session.conf.get('spark.sql.sources.default')}" if lacking else ""
        # A dynamic overwrite stages each job apart. Plain appends share a folder, and spoil each other.
        if clauses.removeprefix("USING ").lower() in _PLAIN_FILES:
            clauses += " OPTIONS (partitionOverwriteMode 'dynamic')"
        for table in lacking:
            session.sql(
                f"CREATE TABLE IF NOT EXISTS {self._name(f'{table}_log')} "
                f"({_declared(TABLES[table])}, run string, gate string) {clauses} PARTITIONED BY (run, gate)"
            )
        return bool(lacking)

    def _add_columns(self) -> bool:
        """Bring tables of an earlier format up to this one. Their rows stay, with null in the new columns."""
        session, is_changed = get_session(), False
        for table in OF_A_RUN:
            own = self._name(f"{table}_log")
            present = session.table(own).columns
            if lacking := [field for field in TABLES[table] if field.name not in present]:
                session.sql(f"ALTER TABLE {own} ADD COLUMNS ({_declared(pa.schema(lacking))})")
                is_changed = True
        return is_changed

    def _create_views(self, verb: str, may_warn: bool) -> None:
        session = get_session()
        newest = (
            f"SELECT name, period, max(run_id) AS run_id FROM {self._name('runs_log')} GROUP BY name, period"
        )
        for table in OF_A_RUN:
            kept = " WHERE deleted IS NULL" if table == "runs" else ""
            try:
                session.sql(
                    f"{verb} {self._name(table)} AS "
                    f"SELECT {', '.join(map(quoted, TABLES[table].names))} FROM {self._name(f'{table}_log')} "
                    f"JOIN ({newest}) USING (name, period, run_id){kept}"
                )
            except PySparkException:  # Some catalogs keep no views, and the store itself needs none.
                log.log(
                    logging.WARNING if may_warn else logging.INFO,
                    "The catalog refused the view %s.",
                    self._name(table),
                )

    def _remove(self, table: str, name: str, run_ids: Sequence[str]) -> None:
        session, own = get_session(), self._name(f"{table}_log")
        if self._format_of(table) in ("delta", "iceberg"):
            runs = ", ".join(map(repr, run_ids))
            session.sql(f"DELETE FROM {own} WHERE gate = '{key_of(name)}' AND run IN ({runs})")
        else:
            partitions = ", ".join(
                f"PARTITION (run = {run_id!r}, gate = '{key_of(name)}')" for run_id in run_ids
            )
            session.sql(f"ALTER TABLE {own} DROP IF EXISTS {partitions}")

    def _format_of(self, table: str) -> str | None:
        if table not in self._formats:
            self._formats[table] = provider_of(get_session(), self._name(f"{table}_log"))
        return self._formats[table]

    def _add(self, table: str, name: str, run_id: str, rows: DataFrame) -> None:
        session, view = get_session(), f"fairspark_{table}_{run_id.replace('-', '_')}"
        rows.withColumn("gate", F.lit(key_of(name))).createTempView(view)
        try:
            # The partition is new, so an overwrite loses nothing in any mode.
            verb = "OVERWRITE" if self._format_of(table) in _PLAIN_FILES else "INTO"
            session.sql(
                f"INSERT {verb} {self._name(f'{table}_log')} PARTITION (run = '{run_id}', gate) "
                f"({', '.join(map(quoted, rows.columns))}, gate) SELECT * FROM {view}"
            )
        finally:
            session.catalog.dropTempView(view)

    def _rows(self, table: str, name: str, run_ids: list[str] | None) -> DataFrame | None:
        session, own = get_session(), self._name(f"{table}_log")
        if not session.catalog.tableExists(own):
            return None
        # Another job may have written since. Delta sees that by itself, and serverless platforms forbid this.
        if (format := self._format_of(table)) != "delta":
            with suppress(PySparkException) if format == "iceberg" else nullcontext():
                session.catalog.refreshTable(own)
        rows = session.table(own).where(F.col("gate") == key_of(name))
        return rows.where(F.col("run").isin(run_ids)) if run_ids else rows

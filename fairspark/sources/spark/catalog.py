"""Tables and connectors of a Spark session. A lake table is read at one version, which is recorded."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.errors import ConfigError, InputError
from fairspark.sources.lakes.finding import LIBRARIES, Lake
from fairspark.sources.lakes.iceberg_metadata import current_metadata
from fairspark.sources.source import Relation
from fairspark.sources.spark.dating import MAY_LACK_ZONE
from fairspark.sources.spark.sql_text import require_select, tables_in
from fairspark.spark.columns import quoted
from fairspark.spark.session import quietly, readable_errors
from fairspark.spark.tables import provider_of

# Without one, PostgreSQL's driver holds a whole table in memory.
_FETCH_SIZE = "10000"
_TIME_TRAVEL = {"versionasof", "timestampasof", "snapshot-id", "as-of-timestamp", "branch", "tag"}

Versioned = tuple[DataFrame, int | None]


def read_relation(session: SparkSession, relation: Relation, lake: Lake | None) -> Versioned:
    if relation.query:
        require_select(relation.query)
    for table in [relation.table] if relation.table else tables_in(relation.query):
        # Spark keeps a table's list of files. Where this fails, as on parquet.`path`, it keeps none.
        with suppress(Exception), quietly():
            session.catalog.refreshTable(table)
    format = lake.format if lake else relation.format
    doing = f"open the {format} source" if format else "plan the query"
    with readable_errors("open the table" if relation.table else doing):
        frame, version = _read(session, relation, lake)
        frame.schema  # noqa: B018 (Connect would fail only later.)
    return frame, version


def _read(session: SparkSession, relation: Relation, lake: Lake | None) -> Versioned:
    options = relation.text_options
    if table := relation.table:
        session.read.options(**options).table(table).schema  # noqa: B018 (From here on, it is surely a name.)
        return _at_one_version(
            relation,
            provider_of(session, table),
            lambda more: session.read.options(**options, **more).table(table),
            {
                "delta": lambda: _last_commit(session, table),
                "iceberg": lambda: _main(session.table(f"{table}.refs")),
            },
        )
    if lake:
        is_found = lake.format == "iceberg" and lake.is_within_reach
        path = current_metadata(lake.path) if is_found else lake.path
        return _at_one_version(
            relation,
            lake.format,
            lambda more: session.read.format(lake.format).options(**options, **more).load(path),
            {
                "delta": lambda: _last_commit(session, f"delta.{quoted(path)}"),
                "iceberg": lambda: _main(
                    session.read.format("iceberg").load(f"{path}{'#' if '/' in path else '.'}refs")
                ),
            },
        )
    if relation.query:
        return session.sql(relation.query), None
    if str(relation.format).lower() == "jdbc":
        return _from_database(session, {"url": relation.path, **options} if relation.path else options), None
    return session.read.format(str(relation.format)).options(**options).load(relation.path), None


def _at_one_version(
    relation: Relation,
    format: str | None,
    load: Callable[[dict[str, str]], DataFrame],
    newest: Mapping[str, Callable[[], int]],
) -> Versioned:
    if relation.version is not None:
        if format not in LIBRARIES:
            raise ConfigError(
                f"`version` needs a Delta or an Iceberg table, and {relation.table} is neither."
            )
        pinned, is_newest = load({"versionAsOf": str(relation.version)}), False
        with suppress(Exception), quietly():
            is_newest = format == "iceberg" and newest[format]() == relation.version
        if is_newest and pinned.schema != load({}).schema:
            raise InputError(
                f"the columns have changed since snapshot {relation.version}. Leave out `version`."
            )
        return pinned, relation.version
    current = load({})
    given = {name.lower(): value for name, value in relation.text_options.items()}.get("versionasof", "")
    if given.isdigit():
        return current, int(given)
    if format in LIBRARIES and _TIME_TRAVEL.isdisjoint(map(str.lower, relation.options)):
        # An empty table has no snapshot, and a catalog may keep a table's history to itself.
        with suppress(Exception), quietly():
            version = newest[str(format)]()
            pinned = load({"versionAsOf": str(version)})
            # An Iceberg snapshot has the columns of its time, which may have been renamed since.
            return (pinned if pinned.schema == current.schema else current), version
    return current, None


def _last_commit(session: SparkSession, table: str) -> int:
    return int(session.sql(f"DESCRIBE HISTORY {table}\nLIMIT 1").collect()[0]["version"])


def _main(references: DataFrame) -> int:
    return int(references.where(F.col("name") == "main").collect()[0]["snapshot_id"])


def _from_database(session: SparkSession, options: Mapping[str, str]) -> DataFrame:
    """Options go as they are spelled: a driver ignores `currentschema`, and reads another schema."""
    given, is_spark_3 = set(map(str.lower, options)), session.version.startswith("3.")
    defaults = {"fetchsize": _FETCH_SIZE}
    if not is_spark_3:  # Or a time with no zone would be taken for one in the JVM's.
        defaults["prefertimestampntz"] = "true"
    unset = {name: value for name, value in defaults.items() if name not in given}
    frame = session.read.format("jdbc").options(**unset, **options).load()
    for field in frame.schema if is_spark_3 else ():
        column = quoted(field.name)
        if isinstance(field.dataType, T.TimestampNTZType):
            # Spark 3 would send a filter on it as broken SQL. One on an expression is not sent.
            frame = frame.withColumn(field.name, F.expr(f"{column} + INTERVAL '0' SECOND"))
        elif isinstance(field.dataType, T.TimestampType) and "prefertimestampntz" not in given:
            marked = F.col(column).alias(field.name, metadata={MAY_LACK_ZONE: True})
            frame = frame.withColumn(field.name, marked)
    return frame

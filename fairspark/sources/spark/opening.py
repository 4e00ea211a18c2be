"""A source as a Spark DataFrame: read, filtered, joined and dated."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input
from fairspark.sources.columns import present_columns
from fairspark.sources.dating import Dating
from fairspark.sources.files import TYPED_FORMATS, open_files
from fairspark.sources.parts import ArrowRows, Wanted
from fairspark.sources.relations import OpenRelation
from fairspark.sources.source import Join, Relation, Source
from fairspark.sources.spark import dating as spark_dating
from fairspark.sources.spark.files import read_files
from fairspark.sources.spark.join import joined
from fairspark.sources.spark.loading import has_pandas_types, load_on_driver, on_their_own_clocks
from fairspark.sources.spark.sql_text import names_in, require_select, tables_in
from fairspark.sources.spark.where import filtered
from fairspark.spark.columns import paths_of, quoted
from fairspark.spark.session import get_session, quietly, readable_errors

# Without one, PostgreSQL's driver holds a whole table in memory.
_FETCH_SIZE = "10000"


def open_on_spark(
    source: OpenRelation, second: OpenRelation | None, inputs: Sequence[Input], dating: Dating | None
) -> DataFrame:
    session = get_session()
    if second is None:
        frame, zones = _read(session, source, inputs)
    else:
        assert isinstance(second.relation, Join)
        keys = second.relation.on
        right, right_zones = _read(
            session, second, [*inputs, *(Input(key, "join key") for key in keys.values())]
        )
        # Asked for a column that it lacks, a reader would search every file.
        elsewhere = present_columns(inputs, paths_of(right.schema))
        own = [*(each for each in inputs if each not in elsewhere), *(Input(key, "join key") for key in keys)]
        left, zones = _read(session, source, own)
        frame, zones = joined(left, right, keys, inputs), right_zones | zones
    return on_their_own_clocks(spark_dating.apply(dating, frame) if dating else frame, zones)


def read_whole(source: Source) -> DataFrame:
    """With every column, and without the rows that an audit would skip."""
    second = OpenRelation.of(source.join, None, on_spark=True) if source.join else None
    frame = open_on_spark(OpenRelation.of(source, None, on_spark=True), second, [], None)
    return frame.where(F.col(quoted(SKIPPED)) == 0).drop(SKIPPED) if SKIPPED in frame.columns else frame


def _read(
    session: SparkSession, opened: OpenRelation, inputs: Sequence[Input]
) -> tuple[DataFrame, dict[str, str]]:
    """The rows that meet its `where`, and the zone in which the files keep each group that is an instant."""
    relation, listing = opened.relation, opened.listing
    if listing is None:
        return filtered(_from_catalog_or_connector(session, relation), relation.where), {}
    used = [*inputs, *(Input(name, "where") for name in names_in(relation.where))]
    is_whole = all(each.role == "join key" for each in inputs)
    rows: ArrowRows | None = None
    if (
        listing.is_local
        and not listing.is_stream_output
        and (listing.format in TYPED_FORMATS or not opened.needs_spark)
    ):
        options = {} if listing.format in TYPED_FORMATS else relation.text_options
        rows = open_files(listing, [each.name for each in inputs], options, relation.column_names)
        # Spark's own reader would take these differently.
        if listing.format not in TYPED_FORMATS or has_pandas_types(rows, used):
            every = [Input(".".join(path), "where") for path in rows.columns] if is_whole else []
            return load_on_driver(session, rows, [*used, *every], relation.where), {}
    with readable_errors(f"open {relation.path}"):
        frame = read_files(session, listing, relation, used, rows, is_whole)
    instants = [each for each in inputs if each.role in ("group", "segment")]
    return filtered(frame, relation.where), _zones(frame, instants, rows)


def _zones(frame: DataFrame, inputs: Sequence[Input], rows: ArrowRows | None) -> dict[str, str]:
    names = [(field.name,) for field in frame.schema if isinstance(field.dataType, T.TimestampType)]
    zones = {name: "UTC" for (name,) in present_columns(inputs, names).values()}
    if rows:
        arrays = rows.parts[0].read_none([Wanted((name,), is_numeric=False) for name in zones])
        zones = {
            name: getattr(each.type, "tz", None) or "UTC" for name, each in zip(zones, arrays, strict=True)
        }
    return zones


def _from_catalog_or_connector(session: SparkSession, relation: Relation) -> DataFrame:
    options = relation.text_options
    if relation.query:
        require_select(relation.query)
    for table in [relation.table] if relation.table else tables_in(relation.query):
        # Spark keeps a table's list of files. Where this fails, as on parquet.`path`, it keeps none.
        with suppress(Exception), quietly():
            session.catalog.refreshTable(table)
    doing = f"open the {relation.format} source" if relation.format else "plan the query"
    with readable_errors("open the table" if relation.table else doing):
        if relation.table:
            frame = session.read.options(**options).table(relation.table)
        elif relation.query:
            frame = session.sql(relation.query)
        elif str(relation.format).lower() == "jdbc":
            frame = _from_database(session, {"url": relation.path, **options} if relation.path else options)
        else:
            frame = session.read.format(str(relation.format)).options(**options).load(relation.path)
        frame.schema  # noqa: B018 (Connect would fail only later.)
    return frame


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
            marked = F.col(column).alias(field.name, metadata={spark_dating.MAY_LACK_ZONE: True})
            frame = frame.withColumn(field.name, marked)
    return frame

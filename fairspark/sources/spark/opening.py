"""A source as a Spark DataFrame: read, filtered, joined and dated."""

from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.errors import ConfigError
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input
from fairspark.sources.columns import present_columns
from fairspark.sources.dating import Dating
from fairspark.sources.files import TYPED_FORMATS, open_files
from fairspark.sources.joins import left_keys, read_from
from fairspark.sources.parts import ArrowRows, Wanted
from fairspark.sources.relations import OpenRelation
from fairspark.sources.source import Join, Source
from fairspark.sources.spark import dating as spark_dating
from fairspark.sources.spark.catalog import read_relation
from fairspark.sources.spark.files import read_files
from fairspark.sources.spark.join import joined
from fairspark.sources.spark.loading import has_pandas_types, load_on_driver, on_their_own_clocks
from fairspark.sources.spark.sql_text import names_in
from fairspark.sources.spark.where import filtered
from fairspark.spark.columns import paths_of, quoted
from fairspark.spark.session import get_session, readable_errors


class _Read(NamedTuple):
    """`zones` has the zone in which the files keep each group that is an instant."""

    frame: DataFrame
    zones: dict[str, str]
    version: int | None = None


def open_on_spark(
    source: OpenRelation, joins: Sequence[Join], inputs: Sequence[Input], dating: Dating | None
) -> tuple[DataFrame, list[int | None]]:
    """The rows, and the version of the source and of each joined table."""
    session = get_session()
    others = [
        _read(session, OpenRelation.of(join, None, is_changed=True), read_from(joins, number, inputs))
        for number, join in enumerate(joins)
    ]
    # Asked for a column that it lacks, a reader would search every file.
    elsewhere = present_columns(inputs, [path for each in others for path in paths_of(each.frame.schema)])
    first = _read(session, source, [*(each for each in inputs if each not in elsewhere), *left_keys(joins)])
    frame, zones = first.frame, first.zones
    for number, other in enumerate(others):
        frame, zones = joined(frame, other.frame, joins, number, inputs), other.zones | zones
    frame = on_their_own_clocks(spark_dating.apply(dating, frame) if dating else frame, zones)
    return frame, [each.version for each in (first, *others)]


def read_whole(source: Source) -> DataFrame:
    """With every column, and without the rows that an audit would skip."""
    if source.url:
        raise ConfigError("Spark reads a database through the jdbc format, and not through `url`.")
    frame, _ = open_on_spark(OpenRelation.of(source, None, is_changed=True), source.join, [], None)
    return frame.where(F.col(quoted(SKIPPED)) == 0).drop(SKIPPED) if SKIPPED in frame.columns else frame


def _read(session: SparkSession, opened: OpenRelation, inputs: Sequence[Input]) -> _Read:
    """The rows that meet its `where`."""
    relation, listing = opened.relation, opened.listing
    if listing is None:
        frame, version = read_relation(session, relation, opened.lake)
        return _Read(filtered(frame, relation.where), {}, version)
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
            return _Read(load_on_driver(session, rows, [*used, *every], relation.where), {})
    with readable_errors(f"open {relation.path}"):
        frame = read_files(session, listing, relation, used, rows, is_whole)
    instants = [each for each in inputs if each.role in ("group", "segment")]
    return _Read(filtered(frame, relation.where), _zones(frame, instants, rows))


def _zones(frame: DataFrame, inputs: Sequence[Input], rows: ArrowRows | None) -> dict[str, str]:
    names = [(field.name,) for field in frame.schema if isinstance(field.dataType, T.TimestampType)]
    zones = {name: "UTC" for (name,) in present_columns(inputs, names).values()}
    if rows:
        arrays = rows.parts[0].read_none([Wanted((name,), is_numeric=False) for name in zones])
        zones = {
            name: getattr(each.type, "tz", None) or "UTC" for name, each in zip(zones, arrays, strict=True)
        }
    return zones

"""The rows of some periods in a DataFrame, by filters that Spark can push into the source."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.errors import InputError
from fairspark.model.marks import PERIOD, SKIPPED, Skipped
from fairspark.model.periods import (
    FARTHEST_ZONES,
    MOMENT,
    ZONED_MOMENT,
)
from fairspark.sources.columns import find_column, wrong_type
from fairspark.sources.dating import Dating
from fairspark.sources.spark.text_values import MOMENT_REWRITES
from fairspark.spark.columns import TEXT_TYPES, TIME_TYPES, is_whole, leaves, quoted

# Spark 3 cannot tell the two kinds of a database's timestamp apart.
MAY_LACK_ZONE = "fairspark.may_lack_zone"

_DAY = timedelta(days=1)


def apply(dating: Dating, frame: DataFrame) -> DataFrame:
    """The frame with `PERIOD` and `SKIPPED`. The session's own time zone plays no part."""
    name, time_zone, types = dating.column, dating.time_zone, dict(leaves(frame.schema))
    path = find_column(dating.input, list(types))
    column, kind = F.col(quoted(*path)), types[path]
    if MAY_LACK_ZONE in frame.schema[path[0]].metadata:
        raise InputError(
            f"Spark 3 cannot tell whether period column {name!r} has a time zone in the database. "
            "Set the option `preferTimestampNTZ`: false if it has one, and true if not."
        )
    if not (_is_text(kind) or is_whole(kind) or isinstance(kind, TIME_TYPES)):
        raise wrong_type(dating.input, kind.simpleString())
    period = _period(column, kind, time_zone)
    if dating.chosen is not None:
        # For anything but text, these plain comparisons are exact.
        is_near = _is_near(column, kind, dating) | column.isNull()
        if _is_text(kind):  # Blank or padded text sorts elsewhere.
            is_near |= (column < "!") | _is_padded(column, dating.chosen)
            is_near &= period.isin(list(dating.chosen)) | period.isNull()
        frame = frame.where(is_near)
    skipped = F.when((period if _is_text(kind) else column).isNull(), int(Skipped.UNDATED)).otherwise(0)
    if SKIPPED in frame.columns:
        skipped = F.when(F.col(quoted(SKIPPED)) > 0, F.col(quoted(SKIPPED))).otherwise(skipped)
    return frame.withColumns({PERIOD: period, SKIPPED: skipped})


def _is_padded(column: Column, periods: Sequence[str]) -> Column:
    """A range, which Parquet and databases can prune by. They cannot by how a text ends."""
    return (column > min(periods)) & (column < f"{max(periods)}!")


def _is_text(kind: T.DataType) -> bool:
    return isinstance(kind, (*TEXT_TYPES, T.NullType))


def _period(column: Column, kind: T.DataType, time_zone: str) -> Column:
    if isinstance(kind, T.TimestampType):
        return _day_of(column, time_zone)
    if isinstance(kind, T.DateType | T.TimestampNTZType):
        return column.cast("date").cast("string")
    if is_whole(kind):
        return column.cast("string")
    text = F.trim(column.cast("string"))
    return (
        F.when(F.length(text).between(1, 15), text)  # Too short for a moment, which spares the patterns.
        .when(text.rlike(ZONED_MOMENT), _day_of(F.try_to_timestamp(_with_seconds(text)), time_zone))
        .when(text.rlike(MOMENT), F.substring(text, 1, 10))
        .when(text != "", text)
    )


def _with_seconds(moment: Column) -> Column:
    for pattern, replacement in MOMENT_REWRITES:
        moment = F.regexp_replace(moment, pattern, replacement)
    return moment


def _day_of(instant: Column, time_zone: str) -> Column:
    days = F.floor(F.unix_seconds(F.from_utc_timestamp(instant, time_zone)) / _DAY.total_seconds())
    return F.date_from_unix_date(days.cast("int")).cast("string")


def _is_near(column: Column, kind: T.DataType, dating: Dating) -> Column:
    """Plain comparisons that hold for the rows of the chosen periods."""
    if isinstance(kind, T.NumericType):
        return column.isin(dating.numbers())
    if _is_text(kind) and not dating.has_days:
        return column.isin(list(dating.chosen or ()))
    start, stop = dating.span(of_instants=isinstance(kind, T.TimestampType))

    def literal(moment: datetime) -> Column:
        if isinstance(kind, T.TimestampType):
            return F.timestamp_seconds(F.lit(int(moment.timestamp())))
        return F.lit(str(moment.date())) if _is_text(kind) else F.lit(str(moment.date())).cast(kind)

    if _is_text(kind):  # With its offset, a moment may be written with a neighbouring date.
        start, stop = start - FARTHEST_ZONES, stop + FARTHEST_ZONES
    return (column >= literal(start)) & (column < literal(stop))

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
    WRITTEN_DATE,
    ZONED_MOMENT,
    is_day,
)
from fairspark.model.spellings import ANOTHER_SPELLING, NO_DIGIT, TIME_OF_DAY
from fairspark.sources.columns import find_column, wrong_type
from fairspark.sources.dating import Dating
from fairspark.sources.spark.text_values import MOMENT_REWRITES
from fairspark.spark.columns import TEXT_TYPES, TIME_TYPES, is_whole, leaves, quoted

# Spark 3 cannot tell the two kinds of a database's timestamp apart.
MAY_LACK_ZONE = "fairspark.may_lack_zone"

_DAY = timedelta(days=1)
_MOST_DAYS_APART = 62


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
    period = _with_other_spellings(period, dating) if _is_text(kind) else period
    if dating.chosen is not None:
        # For anything but text, these plain comparisons are exact.
        is_near = _is_near(column, kind, dating) | column.isNull()
        if _is_text(kind):  # Blank or padded text sorts elsewhere.
            is_near |= (column < "!") | _is_padded(column, dating.chosen)
            is_near |= _may_be_spelled_otherwise(column, dating.chosen) if dating.usual_form else F.lit(False)
            is_near &= period.isin(dating.wanted) | period.isNull()
        frame = frame.where(is_near)
    skipped = F.when((period if _is_text(kind) else column).isNull(), int(Skipped.UNDATED)).otherwise(0)
    if SKIPPED in frame.columns:
        skipped = F.when(F.col(quoted(SKIPPED)) > 0, F.col(quoted(SKIPPED))).otherwise(skipped)
    return frame.withColumns({PERIOD: period, SKIPPED: skipped})


def _is_padded(column: Column, periods: Sequence[str]) -> Column:
    """A range, which Parquet and databases can prune by. They cannot by how a text ends."""
    return (column > min(periods)) & (column < f"{max(periods)}!")


def _may_be_spelled_otherwise(column: Column, periods: Sequence[str]) -> Column:
    """Ranges again. Text that starts with another year, or with another month in two digits, cannot be."""
    found = (column < "2000") | (column >= "20:")
    for year in range(int(periods[0][:4]) - periods[0].endswith("01-01"), int(periods[-1][:4]) + 1):
        ranges = [(f"{year}", f"{year}-0"), (f"{year}-1-", f"{year}-10"), (f"{year}-13", f"{year + 1}")]
        if not is_day(periods[0]) or len(periods) > _MOST_DAYS_APART:
            ranges = [(f"{year}", f"{year + 1}")]
        else:  # As 2027-01-2.
            ranges += [
                (short, f"{short}0") for day in periods if day[8] == "0" for short in [day[:8] + day[9]]
            ]
        for low, high in ranges:
            found |= (column >= low) & (column < high)
    return found


def _with_other_spellings(period: Column, dating: Dating) -> Column:
    has_time = period.contains(":") & period.rlike(WRITTEN_DATE)
    date = F.when(has_time, F.regexp_replace(period, TIME_OF_DAY, "")).otherwise(period)
    if dating.usual_form is None:
        return date if dating.chosen is None else period
    other = (
        F.lit(ANOTHER_SPELLING) if dating.spellings is None else F.when(~date.isin(dating.no_periods), date)
    )
    return F.when(period.rlike(dating.usual_form), period).when(~period.rlike(NO_DIGIT), other)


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

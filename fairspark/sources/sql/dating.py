"""The period of each row of a database, and filters that its indexes and partitions can serve.

A day in a time zone is worked out from Python's own tables of zones, as a database may have none.
"""

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from fairspark.model.marks import PERIOD, SKIPPED, Skipped
from fairspark.model.periods import MOMENT, WRITTEN_DATE, ZONED_MOMENT
from fairspark.model.spellings import ANOTHER_SPELLING, NO_DIGIT, TIME_OF_DAY
from fairspark.sources.columns import wrong_type
from fairspark.sources.dating import Dating
from fairspark.sources.parts import ColumnPath
from fairspark.sources.sql.dialect import Dialect, Kind
from fairspark.sources.sql.rows import SqlColumn, SqlRows

_DAY = 86_400
_TIMES = (Kind.DATE, Kind.LOCAL_TIME, Kind.INSTANT)
_FARTHEST_FROM_UTC = timedelta(hours=15)
_YEARS_AHEAD = 10  # Later rows keep the last offset.


def dated(rows: SqlRows, dating: Dating) -> SqlRows:
    """The rows with `PERIOD` and `SKIPPED`. The session's own time zone plays no part."""
    dialect, column = rows.database.dialect, rows.find(dating.input)
    if column.kind not in (*_TIMES, Kind.TEXT, Kind.ANY, Kind.WHOLE, Kind.DECIMAL):
        raise wrong_type(dating.input, column.kind.value)
    near = [] if dating.chosen is None else _is_near(dialect, column, dating)
    if column.kind in (Kind.TEXT, Kind.ANY):
        rows = _with_periods_of_text(rows, column, dating)
    else:
        rows = rows.extended({"fs_period": _period(dialect, column, dating)}, *near)
    period: Any = sa.literal_column(dialect.exact("fs_period"))
    periods = sa.bindparam("periods", dating.wanted, sa.String, expanding=True)
    chosen = [] if dating.chosen is None else [period.in_(periods) | period.is_(None)]
    skipped = f"CASE WHEN fs_period IS NULL THEN {int(Skipped.UNDATED)} ELSE 0 END"
    marks: dict[ColumnPath, SqlColumn] = {
        (PERIOD,): SqlColumn("fs_period", Kind.TEXT),
        (SKIPPED,): SqlColumn("fs_skipped", Kind.WHOLE),
    }
    rows = rows.extended({"fs_skipped": skipped}, *chosen)
    return replace(rows, columns=[*rows.columns, *marks], in_use={**rows.in_use, **marks})


def _is_near(dialect: Dialect, column: SqlColumn, dating: Dating) -> list[Any]:
    """There is none for text, whose order depends on its collation."""
    x, kind = column
    if kind in (Kind.WHOLE, Kind.DECIMAL):
        numbers = ", ".join(map(str, dating.numbers())) or "NULL"
        return [sa.literal_column(f"({x} IN ({numbers}) OR {x} IS NULL)")]
    if kind not in _TIMES:
        return []
    start, stop = dating.span(of_instants=kind is Kind.INSTANT)
    if kind is Kind.INSTANT:  # The database reads the bounds on its session's clock.
        start, stop = start - _FARTHEST_FROM_UTC, stop + _FARTHEST_FROM_UTC
    low, high = (dialect.moment(f"{each:%Y-%m-%d %H:%M:%S}", kind) for each in (start, stop))
    return [sa.literal_column(f"({x} >= {low} AND {x} < {high} OR {dialect.is_no_date(x)})")]


def _period(dialect: Dialect, column: SqlColumn, dating: Dating) -> str:
    x, kind = column
    if kind is Kind.INSTANT:
        return _day_of(dialect, dialect.seconds_of(x), dating)
    if kind in _TIMES:
        return dialect.day_text(x)
    return dialect.text(x)


def _with_periods_of_text(rows: SqlRows, column: SqlColumn, dating: Dating) -> SqlRows:
    """In steps, so that no long expression is written out more than once."""
    dialect, text = rows.database.dialect, "fs_text"
    rows = rows.extended({text: f"NULLIF(TRIM({dialect.text(column.alias)}), '')"})
    is_zoned = f"LENGTH({text}) > 16 AND {dialect.matches(text, ZONED_MOMENT)}"
    rows = rows.extended({"fs_seconds": f"CASE WHEN {is_zoned} THEN {_seconds_in(dialect, text)} END"})
    in_the_zone = _day_of(dialect, "fs_seconds", dating)
    written = (
        f"CASE WHEN LENGTH({text}) < 16 THEN {text} WHEN {is_zoned} THEN {in_the_zone} "
        f"WHEN {dialect.matches(text, MOMENT)} THEN SUBSTR({text}, 1, 10) ELSE {text} END"
    )
    rows, text = rows.extended({"fs_written": written}), "fs_written"
    has_time = f"LENGTH({text}) > 10 AND {dialect.matches(text, WRITTEN_DATE)}"
    date = f"CASE WHEN {has_time} THEN {dialect.without(dialect.exact(text), TIME_OF_DAY)} ELSE {text} END"
    if dating.usual_form is None:
        return rows.extended({"fs_period": date if dating.chosen is None else text})
    is_none: Any = sa.literal_column(dialect.matches(text, NO_DIGIT))
    if dating.no_periods:
        no_periods = sa.bindparam("no_periods", dating.no_periods, sa.String, expanding=True)
        is_none = sa.or_(is_none, sa.literal_column(dialect.exact(f"({date})")).in_(no_periods))
    period = sa.case(
        (sa.literal_column(dialect.matches(text, dating.usual_form)), sa.literal_column(text)),
        (is_none, sa.null()),
        else_=sa.literal_column(f"'{ANOTHER_SPELLING}'" if dating.spellings is None else date),
    )
    return rows.extended({"fs_period": period})


def _seconds_in(dialect: Dialect, text: str) -> str:
    """Of text such as 2027-01-02T03:30:15+01:00, to the minute."""

    def digits(place: int) -> str:
        start = str(place) if place > 0 else f"LENGTH({text}) + {place + 1}"
        return dialect.double(f"SUBSTR({text}, {start}, 2)", Kind.TEXT)

    forms = {r"\d\d:\d\d$": (-5, True), r"\d{4}$": (-4, True), r"\d\d$": (-2, False)}
    offsets = " ".join(
        f"WHEN {dialect.matches(text, f'[{sign}]{form}')} "
        f"THEN {sign}({digits(hours)} * 60 + {digits(-2) if has_minutes else 0})"
        for form, (hours, has_minutes) in forms.items()
        for sign in "+-"
    )
    days = dialect.days_of(f"SUBSTR({text}, 1, 10)")
    return f"((({days} * 24 + {digits(12)}) * 60 + {digits(15)} - CASE {offsets} ELSE 0 END) * 60)"


def _day_of(dialect: Dialect, seconds: str, dating: Dating) -> str:
    years = range(1970, datetime.now().year + _YEARS_AHEAD)
    if dating.chosen and dating.has_days:
        years = range(int(dating.chosen[0][:4]) - 1, int(dating.chosen[-1][:4]) + 2)
    (_, offset), *changes = _offsets(dating.time_zone, years)
    later = " ".join(f"WHEN {seconds} >= {start} THEN {each}" for start, each in reversed(changes))
    shifted = f"({seconds} + {f'CASE {later} ELSE {offset} END' if later else offset})"
    return dialect.day_text(dialect.date_of(f"FLOOR({shifted} / {dialect.number(float(_DAY))})"))


@lru_cache(maxsize=16)
def _offsets(time_zone: str, years: range) -> list[tuple[int, int]]:
    """Each second from which the zone has another offset, with that offset."""
    if time_zone == "UTC":
        return [(0, 0)]
    zone = ZoneInfo(time_zone)

    def offset_at(second: int) -> int:
        return int((datetime.fromtimestamp(second, zone).utcoffset() or timedelta()).total_seconds())

    first, stop = (
        int(datetime(year, 1, 1, tzinfo=timezone.utc).timestamp()) for year in (years.start, years.stop)
    )
    found = [(first, offset_at(first))]
    for day in range(first, stop, _DAY):
        if offset_at(day + _DAY) != found[-1][1]:
            minute = next(m for m in range(day, day + _DAY + 1, 60) if offset_at(m) != found[-1][1])
            found.append((minute, offset_at(minute)))
    return found

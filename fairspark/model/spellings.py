"""Periods that are written otherwise than their calendar's usual way, as 2027/1/2 or 02-Jan-2027."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime

import pandas as pd

from fairspark.errors import InputError
from fairspark.model import periods
from fairspark.model.periods import WRITTEN_DATE

# An engine gives this in place of any other spelling, until those are known.
ANOTHER_SPELLING = "(another spelling)"
NO_DIGIT = "^[^0-9]*$"
TIME_OF_DAY = r"[T ]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?$"

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_MONTH = re.compile(r"(\d{4})[-/.](\d\d?)")
_WITH_NAMES = [f"{start} {year}" for start in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")]
_TIME = re.compile(r"[T ]+(\d\d?:\d\d.*)")
_ZONE = re.compile(r"(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")


def periods_meant(
    texts: Collection[str], like: str | None, column: str, time_zone: str
) -> dict[str, str | None]:
    """The period that each text stands for, or None. `texts` are all that a column holds.

    `like` is some period of the calendar in use. Without it, that is the calendar of most texts, if any.
    """
    if like is not None:
        return _in_calendar_of(like, texts, column, time_zone)
    usual = sorted(text for text in texts if periods.usual_form(text))
    is_written = any(re.match(WRITTEN_DATE, text) and not periods.usual_form(text) for text in texts)
    days = [text for text in usual if periods.day_of(text)]
    for sample in days[:1] or (["2027-01-02"] if is_written else usual[:1]):
        found = _in_calendar_of(sample, texts, column, time_zone)
        if 2 * sum(period is not None for period in found.values()) >= len(found):
            return found
    return {text: text for text in texts}


def as_usual(period: str) -> str:
    """A period that a user asks for. A date that can be read in one way only is that day."""
    is_year_last = _YEAR_LAST.fullmatch(period)
    day = _day_in(period, None) if re.match(WRITTEN_DATE, period) and not is_year_last else None
    return str(day) if day else period


def _in_calendar_of(like: str, texts: Collection[str], column: str, time_zone: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {text: text for text in texts if periods.are_alike(text, like)}
    others = {text: _TIME.split(text, 1) for text in texts if text not in found}
    if periods.day_of(like) is None:
        months = {text: _MONTH.fullmatch(text) for text in others}
        padded = {text: f"{month[1]}-{month[2]:0>2}" if month else "" for text, month in months.items()}
        return found | {
            text: each if periods.are_alike(each, like) else None for text, each in padded.items()
        }
    is_day_first = _is_day_first([written for written, *_ in others.values()], column)
    for text, (written, *time) in others.items():
        day = _day_in(written, is_day_first)
        if day and time and _ZONE.search(time[0]):
            moment = pd.to_datetime(f"{day} {time[0]}".replace("GMT", ""), utc=True, errors="coerce")
            day = None if pd.isna(moment) else moment.tz_convert(time_zone).date()
        found[text] = day.strftime("%Y-%m-%d" if "-" in like else "%Y%m%d") if day else None
    return found


def _is_day_first(texts: Collection[str], column: str) -> bool:
    """One date such as 31/01/2027 settles it for the whole column."""
    dates = [
        found
        for found in map(_YEAR_LAST.fullmatch, sorted(texts))
        if found and int(found[1]) and int(found[2])
    ]
    advice = "Write the dates as 2027-01-02, or convert them in a `query`."
    if short := [found[0] for found in dates if len(found[3]) < 4]:
        raise InputError(f"period column {column!r} holds {short[0]!r}, whose year is ambiguous. {advice}")
    orders = {int(found[1]) > 12 for found in dates if max(int(found[1]), int(found[2])) > 12}
    unclear = [
        found[0]
        for found in dates
        if int(found[1]) != int(found[2]) and max(int(found[1]), int(found[2])) <= 12
    ]
    if len(orders) > 1 or (unclear and not orders):
        raise InputError(
            f"period column {column!r} holds {(unclear or [dates[0][0]])[0]!r}, which is ambiguous: "
            f"its dates do not settle whether the day or the month comes first. {advice}"
        )
    return True in orders


def _day_in(text: str, is_day_first: bool | None) -> date | None:
    with suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(text):
            return date(*(int(part) for part in found.groups() if part))
        if found := _YEAR_LAST.fullmatch(text):
            first, second, year = map(int, found.groups())
            return date(year, second, first) if is_day_first else date(year, first, second)
    words = " ".join(re.split(r"[-/., ]+", text.strip(", ")))
    for form in _WITH_NAMES:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None

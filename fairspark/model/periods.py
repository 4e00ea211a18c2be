"""Periods are text. Those that follow a calendar can be counted through, so gaps in them can be named."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from fairspark.errors import ConfigError, InputError, LimitError, listing

Period = str | int | date

MAX_PERIODS = 10_000

ISO_DATE = r"^\d{4}-\d\d-\d\d($|[T ])"
# Also 31/01/2027, 2027/1/31, 31-Jan-27 and Jan 31, 2027. A version such as 1.2.10 is none.
WRITTEN_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?, \d{4})($|[T ])"
)
# Text that holds a moment belongs to its day. With an offset, that is the day in the source's time zone.
MOMENT = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d"
ZONED_MOMENT = MOMENT + r"(:\d\d(\.\d+)?)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"
FARTHEST_ZONES = timedelta(days=2)  # How far a moment's written date can be from its day in another zone.


@dataclass(frozen=True)
class _Calendar:
    """Numbers its periods in a row, by steps of either a fixed length or some months."""

    form: str
    step: timedelta | int
    completion: tuple[str, str] = ("", "")  # What strptime needs besides, as a form and its text.

    def number(self, period: str) -> int:
        text = re.sub(r"(?<=-Q)[1-4]$", lambda quarter: str(3 * int(quarter[0])), period)
        moment = datetime.strptime(text + self.completion[1], self.form + self.completion[0])
        if isinstance(self.step, int):
            return (12 * moment.year + moment.month - 1) // self.step
        return (moment - datetime.min) // self.step

    def period(self, number: int) -> str:
        if isinstance(self.step, timedelta):
            return (datetime.min + number * self.step).strftime(self.form)
        year, month = divmod(number * self.step, 12)
        return date(year, month + 1, 1).strftime(self.form.replace("Q%m", f"Q{month // 3 + 1}"))


_DAYS = _Calendar("%Y-%m-%d", timedelta(days=1))
_CALENDARS = (
    _DAYS,
    _Calendar("%Y%m%d", timedelta(days=1)),
    _Calendar("%Y-%m-%dT%H", timedelta(hours=1)),
    _Calendar("%G-W%V", timedelta(weeks=1), ("%u", "1")),
    _Calendar("%Y-%m", 1),
    _Calendar("%Y%m", 1),
    _Calendar("%Y-Q%m", 3),
    _Calendar("%Y", 12),
)


def _calendar_of(period: str) -> _Calendar | None:
    for calendar in _CALENDARS:
        with suppress(ValueError, OverflowError):
            if period[:1] in "12" and calendar.period(calendar.number(period)) == period:
                return calendar
    return None


def _required_calendar(period: str) -> _Calendar:
    if calendar := _calendar_of(period):
        return calendar
    raise ConfigError(
        f"a window or a range needs periods of a calendar, and {period!r} is not one. "
        "Write them as 2027-01-02, 20270102, 2027-01-02T13, 2027-W01, 2027-01, 202701, 2027-Q1 or 2027."
    )


def as_period(value: object) -> str:
    is_plain = isinstance(value, str | int | date) and not isinstance(value, datetime | bool)
    if not is_plain or not str(value).strip() or not str(value).isprintable():
        raise ConfigError(f"a period is a date, a whole number or a line of text, not {value!r}.")
    return str(value)


def require_days(periods: Sequence[str], column: str) -> None:
    if periods and _calendar_of(periods[0]) is not _DAYS:
        raise ConfigError(
            f"period column {column!r} holds dates, so a period is a day such as 2027-01-02, "
            f"not {periods[0]!r}. For several days, give a start and an end."
        )


def require_numbers(periods: Sequence[str], column: str) -> None:
    if periods and is_day(periods[0]):
        raise InputError(
            f"period column {column!r} holds whole numbers, so no row is of {periods[0]!r}. "
            "If they are nanosecond timestamps, which Spark cannot read, write them as microseconds."
        )


def is_day(period: str) -> bool:
    return _calendar_of(period) is _DAYS


def between(start: str, end: str) -> list[str]:
    """Every period from `start` to `end`, with both."""
    calendar = _required_calendar(start)
    if _required_calendar(end) is not calendar or end < start:
        raise ConfigError(f"the range from {start!r} to {end!r} must run forward, in one kind of period.")
    numbers = range(calendar.number(start), calendar.number(end) + 1)
    if len(numbers) > MAX_PERIODS:
        raise LimitError(f"the range has {len(numbers):,} periods, over the limit of {MAX_PERIODS:,}.")
    return [calendar.period(number) for number in numbers]


def ending_at(end: str, count: int) -> list[str]:
    calendar = _required_calendar(end)
    last = calendar.number(end)
    return [calendar.period(number) for number in range(max(last - count + 1, 1), last + 1)]


def is_within(period: str, start: str | None, end: str | None) -> bool:
    """By the order of text. An end such as 2027-03 takes in what it leads, such as 2027-03-31."""
    if start is not None and period < start:
        return False
    if end is None or period <= end:
        return True
    return period.startswith(end) and not period[len(end)].isdigit() and _calendar_of(end) is not None


def gaps_in(periods: list[str]) -> list[str]:
    """What lacks between the first and the last of some sorted periods, if they follow one calendar."""
    with suppress(ConfigError, LimitError, IndexError):
        return sorted(set(between(periods[0], periods[-1])) - set(periods))
    return []


def in_words(periods: list[str]) -> str:
    """Sorted periods, with neighbours as `first to last`."""
    calendars = set(map(_calendar_of, periods))
    if len(calendars) != 1 or not (calendar := calendars.pop()):
        return listing(periods, 30)
    runs = groupby(enumerate(periods), lambda pair: calendar.number(pair[1]) - pair[0])
    spans = [[period for _, period in run] for _, run in runs]
    return listing([span[0] if len(span) == 1 else f"{span[0]} to {span[-1]}" for span in spans], 30)

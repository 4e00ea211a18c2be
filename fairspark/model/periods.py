"""Periods are text. Those that follow a calendar can be counted through, so gaps in them can be named."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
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

    def start(self, period: str) -> datetime:
        text = re.sub(r"(?<=-Q)[1-4]$", lambda quarter: str(3 * int(quarter[0]) - 2), period)
        return datetime.strptime(text + self.completion[1], self.form + self.completion[0])

    def number(self, period: str) -> int:
        moment = self.start(period)
        if isinstance(self.step, int):
            return (12 * moment.year + moment.month - 1) // self.step
        return (moment - datetime.min) // self.step

    def period(self, number: int) -> str:
        if isinstance(self.step, timedelta):
            return (datetime.min + number * self.step).strftime(self.form)
        year, month = divmod(number * self.step, 12)
        return date(year, month + 1, 1).strftime(self.form.replace("Q%m", f"Q{month // 3 + 1}"))


@dataclass(frozen=True)
class _Numbers:
    """Whole numbers, with zeros in front up to some width."""

    width: int

    def number(self, period: str) -> int:
        return int(period)

    def period(self, number: int) -> str:
        return str(number).zfill(self.width)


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


@lru_cache(maxsize=2 * MAX_PERIODS)
def _place_of(period: str) -> tuple[_Calendar, int] | None:
    """Its calendar, and its number there. A number such as 1000 is no year."""
    for calendar in _CALENDARS if re.match(r"19|2[01]", period) or re.match(r"[12]\d{3}-", period) else ():
        with suppress(ValueError, OverflowError):
            if calendar.period(number := calendar.number(period)) == period:
                return calendar, number
    return None


@lru_cache(maxsize=2 * MAX_PERIODS)
def _period_at(calendar: _Calendar | _Numbers, number: int) -> str:
    return calendar.period(number)


def _calendar_of(period: str) -> _Calendar | None:
    place = _place_of(period)
    return place[0] if place else None


def _numbered(*periods: str) -> tuple[_Calendar | _Numbers, list[int]] | None:
    """The one sequence that all are of, and their numbers in it."""
    places = [place for place in map(_place_of, periods) if place]
    if len(places) == len(periods):
        return (
            (places[0][0], [number for _, number in places])
            if len({each for each, _ in places}) == 1
            else None
        )
    if periods and all(re.fullmatch(r"[0-9]{1,18}", period) for period in periods):
        return _Numbers(min(map(len, periods)) if periods[0][0] == "0" else 1), list(map(int, periods))
    return None


def _required_numbers(*periods: str) -> tuple[_Calendar | _Numbers, list[int]]:
    for period in (each for each in periods if _numbered(each) is None):
        raise ConfigError(
            f"a window or a range needs periods of a calendar, and {period!r} is not one. Write them as "
            "2027-01-02, 20270102, 2027-01-02T13, 2027-W01, 2027-01, 202701, 2027-Q1, 2027 or whole numbers."
        )
    found = _numbered(*periods)
    if found is None or found[1] != sorted(found[1]):
        raise ConfigError(
            f"the range from {periods[0]!r} to {periods[-1]!r} must run forward, in one kind of period."
        )
    return found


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
            f"If they are dates, ask for {periods[0].replace('-', '')}. "
            "If they are nanosecond timestamps, which Spark cannot read, write them as microseconds."
        )


def has_calendar(period: str) -> bool:
    return _calendar_of(period) is not None


def is_day(period: str) -> bool:
    return _calendar_of(period) is _DAYS


def day_of(period: str) -> date | None:
    calendar = _calendar_of(period)
    return calendar.start(period).date() if calendar and calendar.step == _DAYS.step else None


def are_alike(period: str, other: str) -> bool:
    return _calendar_of(other) is not None and _calendar_of(period) is _calendar_of(other)


def usual_form(period: str) -> str | None:
    """A pattern for the periods of its calendar. None where plain numbers could be meant, or any text."""
    calendar = _calendar_of(period)
    if calendar is None or not ("-" in period or day_of(period)):
        return None
    parts = {
        "%Y": r"\d{4}",
        "%G": r"\d{4}",
        "Q%m": "Q[1-4]",
        "%m": "(0[1-9]|1[0-2])",
        "%d": r"(0[1-9]|[12]\d|3[01])",
    }
    return "^" + re.sub(r"Q?%\w", lambda found: parts.get(found[0], r"\d\d"), calendar.form) + "$"


def turns_of(periods: Sequence[str]) -> list[int]:
    """Each day's place in its week, or each hour's in its day. Other periods have no such rhythm."""
    cycles = dict[timedelta | int, int]({timedelta(days=1): 7, timedelta(hours=1): 24})
    return [place[1] % cycles.get(place[0].step, 1) if place else 0 for place in map(_place_of, periods)]


@lru_cache(maxsize=2 * MAX_PERIODS)
def order_of(period: str) -> tuple[str | int, ...]:
    """Numbers in a period count by their value, so 2 is before 10, and v2 before v10."""
    if re.fullmatch(r"-[0-9]{1,18}", period):
        return "", int(period), ""
    return tuple(
        int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]{1,18})", period))
    )


def in_order(periods: Iterable[str]) -> list[str]:
    return sorted(periods, key=lambda period: (order_of(period), period))


def between(start: str, end: str) -> list[str]:
    """Every period from `start` to `end`, with both."""
    sequence, (first, last) = _required_numbers(start, end)
    if last - first >= MAX_PERIODS:
        raise LimitError(f"the range has {last - first + 1:,} periods, over the limit of {MAX_PERIODS:,}.")
    return [_period_at(sequence, number) for number in range(first, last + 1)]


def ending_at(end: str, count: int) -> list[str]:
    sequence, (last,) = _required_numbers(end)
    lowest = 0 if isinstance(sequence, _Numbers) else 1
    return [_period_at(sequence, number) for number in range(max(last - count + 1, lowest), last + 1)]


def latest(periods: Collection[str], end: str, count: int) -> list[str]:
    """The last `count` of these, up to `end`."""
    if _calendar_of(end) and all(period in periods for period in ending_at(end, count)):
        return ending_at(end, count)  # As is usual, and with no sorting.
    calendar, last = _calendar_of(end), order_of(end)
    return in_order(each for each in periods if _calendar_of(each) is calendar and order_of(each) <= last)[
        -count:
    ]


def is_to_come(period: str) -> bool:
    calendar = _calendar_of(period)
    return calendar is not None and calendar.start(period) > datetime.now() + FARTHEST_ZONES


def is_within(period: str, start: str | None, end: str | None) -> bool:
    """By the calendar, so an end such as 2027-03 or 2027-Q1 takes in 2027-03-31, or else by `order_of`."""
    return (start is None or _side_of(period, start) >= 0) and (end is None or _side_of(period, end) <= 0)


def _side_of(period: str, bound: str) -> int:
    """Whether it starts before the bound, within it or after it, as -1, 0 or 1."""
    own, place = _calendar_of(period), _place_of(bound)
    if own and place:
        calendar, number = place
        start, stop = calendar.start(bound), calendar.start(_period_at(calendar, number + 1))
        return (own.start(period) >= stop) - (own.start(period) < start)
    if own and "-" in period and re.match(r"\d", bound):
        raise ConfigError(f"{bound!r} is no period of a calendar. Write it as {period} is written.")
    if place and period.startswith(bound) and not period[len(bound)].isdigit():  # As in 2027-03-31 final.
        return 0
    return (order_of(period) > order_of(bound)) - (order_of(period) < order_of(bound))


def gaps_in(periods: Sequence[str]) -> list[str]:
    """What lacks between the first and the last of some sorted periods, if they follow one calendar."""
    with suppress(ConfigError, LimitError, IndexError):
        return in_order(set(between(periods[0], periods[-1])) - set(periods))
    return []


def in_words(periods: Sequence[str]) -> str:
    """Sorted periods, with neighbours as `first to last`."""
    found = _numbered(*periods) if periods else None
    if found is None:
        return listing(list(periods), 30)
    runs = groupby(enumerate(zip(periods, found[1], strict=True)), lambda pair: pair[1][1] - pair[0])
    spans = [[period for _, (period, _) in run] for _, run in runs]
    return listing([span[0] if len(span) == 1 else f"{span[0]} to {span[-1]}" for span in spans], 30)

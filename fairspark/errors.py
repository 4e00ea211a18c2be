"""Every error that fairspark raises on purpose."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class FairsparkError(Exception):
    """The base of all expected errors. The message says what, where and what to do."""


class ConfigError(FairsparkError, ValueError):
    """A spec, a check or a config file asks for something that makes no sense."""


class InputError(FairsparkError, ValueError):
    """The table lacks a column, or holds something that cannot be read safely."""


class LimitError(InputError):
    """The table has more groups, segments or cells than a tally may hold."""


class MergeError(FairsparkError, ValueError):
    """Two tallies were counted under different specs."""


class GateError(FairsparkError):
    """The gate is closed. `audit` is the `Audit` with the verdicts, if there is one."""

    def __init__(self, message: str, audit: Any = None) -> None:
        super().__init__(message)
        self.audit = audit


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists a few."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing([repr(option) for option in by_folded.values()], 12)}."


def listing(items: list[str], most: int = 5) -> str:
    """`a, b and c`, cut short so that a message stays readable."""
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "nothing"


def some(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def attempt(work: Callable[[], _Result]) -> _Result | FairsparkError:
    """The result, or the expected error as a value, so that one bad request does not stop the others."""
    try:
        return work()
    except FairsparkError as error:
        return error


def unwrap(outcome: _Result | FairsparkError) -> _Result:
    if isinstance(outcome, FairsparkError):
        raise outcome
    return outcome

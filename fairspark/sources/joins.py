"""The rules of a `join`, on whichever engine carries it out."""

from collections.abc import Iterable, Sequence

from fairspark.errors import InputError
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input
from fairspark.model.values import fold
from fairspark.sources.columns import present_columns
from fairspark.sources.parts import ColumnPath
from fairspark.sources.source import Join

INEXACT_KEY = "a join key is a float too long to be exact, so it would match other IDs. Write it as text."


def keys(names: Iterable[str]) -> list[Input]:
    return [Input(name, "join key") for name in names]


def left_keys(joins: Sequence[Join]) -> list[Input]:
    return keys(name for join in joins for name in join.on)


def read_from(joins: Sequence[Join], number: int, inputs: Sequence[Input]) -> list[Input]:
    """What a joined table may have to give: its own keys, and those that later joins start from."""
    return [*inputs, *keys(joins[number].on.values()), *left_keys(joins[number + 1 :])]


def added_columns(
    joins: Sequence[Join],
    number: int,
    left: Sequence[ColumnPath],
    right: Sequence[ColumnPath],
    inputs: Sequence[Input],
) -> list[str]:
    """Those that one join adds to the columns before it. With no `inputs`, that is all of its own."""
    own = [name for name in dict.fromkeys(path[0] for path in right) if name != SKIPPED]
    later = left_keys(joins[number + 1 :])
    lacking = [key for key in later if key not in present_columns(later, left)]
    in_use = {path[0] for path in present_columns([*inputs, *lacking], right).values()} if inputs else own
    taken = {fold(path[0]) for path in left}
    shared_keys = {fold(key.name) for key in left_keys(joins)} & taken if not inputs else set()
    added = [
        name
        for name in own
        if name in in_use and fold(name) not in {*map(fold, joins[number].on), *shared_keys}
    ]
    if both := [name for name in added if fold(name) in taken]:
        raise InputError(
            f"column {both[0]!r} is in both the source{' or an earlier join' if number else ''} and "
            f"{_named(joins, number)}. Give one of them as a `query` that leaves it out."
        )
    if not added:
        raise InputError(f"{_named(joins, number)} has no column that is in use. It has {own}.")
    return added


def repeated_key(joins: Sequence[Join], number: int) -> str:
    return (
        f"{_named(joins, number)} has several rows for one value of {list(joins[number].on.values())}, which "
        "would count a decision more than once. Keep one row for each key, with its `where` or `query`."
    )


def _named(joins: Sequence[Join], number: int) -> str:
    return "the joined table" if len(joins) == 1 else f"joined table {number + 1}"

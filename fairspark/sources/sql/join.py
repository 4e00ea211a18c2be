"""A source's `join`, inside the database."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from fairspark.errors import InputError
from fairspark.model.plan import Input
from fairspark.model.values import FIRST_INEXACT, WHOLE_FLOAT
from fairspark.sources import joins as rules
from fairspark.sources.parts import ColumnPath
from fairspark.sources.source import Join
from fairspark.sources.sql.dialect import FLOATS, NUMBERS, Dialect, Kind
from fairspark.sources.sql.rows import SqlColumn, SqlRows, open_relation, select


def joined(left: SqlRows, joins: Sequence[Join], number: int, inputs: Sequence[Input]) -> SqlRows:
    """A left join, so a row with no match stays, with nulls."""
    join, dialect, prefix = joins[number], left.database.dialect, f"fs_join{number}_"
    right = open_relation(left.database, join, rules.read_from(joins, number, inputs), prefix)
    pairs = [
        (left.find(mine), right.find(theirs))
        for mine, theirs in zip(rules.keys(join.on), rules.keys(join.on.values()), strict=True)
    ]
    names = rules.added_columns(joins, number, left.columns, right.columns, inputs)
    added: dict[ColumnPath, SqlColumn] = {(name,): right.in_use[name,] for name in names}
    my_keys, their_keys = zip(*(_comparable(dialect, *pair) for pair in pairs), strict=True)
    keys = {f"{prefix}key{place}": sql for place, sql in enumerate(their_keys)}

    kept = {column.alias: column.alias for column in added.values()}
    keyed = select(
        right.relation, kept | keys | {f"{prefix}rounded": _is_rounded(dialect, [t for _, t in pairs])}
    )
    # Counted in the scan itself, so that no row can be added between a check and the count.
    parts = (
        dialect.partition_key(key) if _are_doubles(*pair) else key
        for key, pair in zip(keys, pairs, strict=True)
    )
    of_one_key = f"PARTITION BY {', '.join(parts)}"
    counted = select(
        keyed.subquery(),
        {name: name for name in (*kept, *keys, f"{prefix}rounded")}
        | {f"{prefix}matches": f"COUNT(*) OVER ({of_one_key})"}
        | {f"{prefix}place": f"ROW_NUMBER() OVER ({of_one_key} ORDER BY {next(iter(keys))})"},
    )
    equal = [f"{mine} = {theirs}" for mine, theirs in zip(my_keys, keys, strict=True)]
    # One match is enough to tell, and a key that repeats often would multiply the rows without end.
    on: Any = sa.literal_column(" AND ".join([*equal, f"{prefix}place = 1"]))
    inexact = f"{prefix}rounded = 1 OR {_is_rounded(dialect, [mine for mine, _ in pairs])} = 1"
    flags = {
        f"{prefix}inexact": f"CASE WHEN {inexact} THEN 1 ELSE 0 END",
        f"{prefix}repeated": f"CASE WHEN {prefix}matches > 1 THEN 1 ELSE 0 END",
    }
    together = left.relation.outerjoin(counted.subquery(), on)
    return replace(
        left,
        relation=select(together, {alias: alias for alias in left.aliases} | kept | flags).subquery(),
        columns=[*left.columns, *added],
        in_use={**left.in_use, **added},
        faults={
            **left.faults,
            **dict(zip(flags, [rules.INEXACT_KEY, rules.repeated_key(joins, number)], strict=True)),
        },
    )


def _are_doubles(*sides: SqlColumn) -> bool:
    return all(side.kind in NUMBERS for side in sides) and any(side.kind in FLOATS for side in sides)


def _comparable(dialect: Dialect, *sides: SqlColumn) -> tuple[str, ...]:
    """Unlike keys meet as text: as numbers, `01` would match `1`, and long IDs each other."""
    if _are_doubles(*sides):  # As float32, a whole number above 2^24 would match its neighbours.
        return tuple(dialect.double(*side) for side in sides)
    kinds = {side.kind for side in sides}
    if kinds <= set(NUMBERS) or kinds == {Kind.INSTANT} or kinds <= {Kind.DATE, Kind.LOCAL_TIME}:
        return tuple(side.alias for side in sides)
    if kinds == {Kind.BINARY}:
        return tuple(dialect.join_key(side.alias) for side in sides)
    if kinds & {Kind.BINARY, Kind.INSTANT, Kind.NESTED}:
        raise InputError(
            f"a join key of type {sides[0].kind.value} cannot be compared safely with one of type "
            f"{sides[1].kind.value}. Convert one in a `query`."
        )
    return tuple(dialect.join_key(dialect.exact(_as_text(dialect, side))) for side in sides)


def _as_text(dialect: Dialect, column: SqlColumn) -> str:
    x = column.alias
    if column.kind is Kind.WHOLE:
        return dialect.text(x)
    text = dialect.day_text(x) if column.kind is Kind.DATE else f"TRIM({dialect.exact(dialect.text(x))})"
    whole = dialect.text(dialect.whole(x))
    cases = {
        dialect.matches(
            text, f"^{WHOLE_FLOAT.pattern}$"
        ): f"SUBSTR({text}, 1, {dialect.first_dot(text)} - 1)",
        f"LENGTH({text}) > 0": text,
    }
    # Whole numbers, as pandas keeps them beside nulls. As text they may have an exponent.
    if column.kind in FLOATS:
        cases = {f"ABS({x}) < {FIRST_INEXACT} AND {x} = FLOOR({x})": whole, **cases}
    if column.kind is Kind.ANY:
        cases = {
            f"TYPEOF({x}) = 'blob'": x,
            f"TYPEOF({x}) IN ('integer', 'real') AND {x} = {dialect.whole(x)}": whole,
            **cases,
        }
    return f"CASE {' '.join(f'WHEN {condition} THEN {then}' for condition, then in cases.items())} END"


def _is_rounded(dialect: Dialect, columns: Sequence[SqlColumn]) -> str:
    conditions = [
        f"(ABS({x}) >= {FIRST_INEXACT} AND ABS({x}) < {dialect.infinity('')}"
        + (f" AND TYPEOF({x}) = 'real')" if kind is Kind.ANY else ")")
        for x, kind in columns
        if kind in (*FLOATS, Kind.ANY)
    ]
    return f"CASE WHEN {' OR '.join(conditions)} THEN 1 ELSE 0 END" if conditions else "0"

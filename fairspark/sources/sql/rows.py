"""The rows of a database, as a subquery with the columns in use under names of fairspark's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from fairspark.errors import ConfigError, InputError
from fairspark.model.plan import Input
from fairspark.model.values import fold
from fairspark.sources.columns import find_column, present_columns
from fairspark.sources.parts import ColumnPath
from fairspark.sources.source import Relation
from fairspark.sources.sql.database import Database
from fairspark.sources.sql.dialect import Kind

_NAME = r'"((?:[^"]|"")+)"|`([^`]+)`|([^."`]+)'
_NO_LIMIT = 2**62


class SqlColumn(NamedTuple):
    alias: str
    kind: Kind


@dataclass(frozen=True)
class SqlRows:
    """`columns` has every name, and `in_use` those that `relation` selects.

    `faults` are columns that are 1 in a row that must stop the count, each with its message.
    """

    database: Database
    relation: sa.FromClause
    columns: Sequence[ColumnPath]
    in_use: Mapping[ColumnPath, SqlColumn]
    faults: Mapping[str, str] = field(default_factory=dict)

    def find(self, wanted: Input) -> SqlColumn:
        return self.in_use[find_column(wanted, self.columns)]

    @property
    def aliases(self) -> list[str]:
        return [*(column.alias for column in self.in_use.values()), *self.faults]

    def extended(self, added: Mapping[str, Any], *conditions: Any) -> "SqlRows":
        """With more columns, which the caller goes on to name in `in_use` or `faults`."""
        kept = {alias: alias for alias in self.relation.c.keys()}  # noqa: SIM118 (It is no dict.)
        return replace(self, relation=select(self.relation, kept | dict(added)).where(*conditions).subquery())

    def refuse_faults(self, found: Sequence[Any]) -> None:
        for message, is_found in zip(self.faults.values(), found, strict=True):
            if is_found:
                raise InputError(message)


def select(relation: Any, expressions: Mapping[str, Any]) -> sa.Select[Any]:
    """Each is SQL text or, where it binds a value, SQLAlchemy's own expression."""
    columns: list[Any] = [
        (sa.literal_column(sql) if isinstance(sql, str) else sql).label(alias)
        for alias, sql in expressions.items()
    ]
    return sa.select(*columns).select_from(relation)


def all_of(relation: sa.FromClause) -> sa.Select[Any]:
    return sa.select(sa.literal_column("*")).select_from(relation)


def worked_out_once(database: Database, query: sa.Select[Any]) -> sa.Subquery:
    """For columns that cost much, and that the next query uses several times."""
    return (limited(query, _NO_LIMIT) if database.dialect.repeats_expressions else query).subquery()


def limited(query: sa.Select[Any], rows: int) -> sa.Select[Any]:
    return query.limit(sa.literal_column(str(rows)))


def open_relation(database: Database, relation: Relation, inputs: Sequence[Input], prefix: str) -> SqlRows:
    """`query` and `where` are the user's own SQL. A line break ends any comment in them."""
    if relation.query:
        text = re.sub(r";[;\s]*(--[^\n']*\s*)*$", "", relation.query.strip()).replace(":", r"\:")
        rows: sa.FromClause = sa.text(f"{text}\n").columns().subquery("source")
    else:
        rows = _table(database, str(relation.table))
    everything = all_of(rows)
    if relation.where:
        everything = everything.where(sa.literal_column(f"({relation.where}\n)"))
    opened = open_query(database, everything, inputs, prefix, {})
    if relation.query and database.dialect.renames_repeats:
        _refuse_repeats(opened, relation.query)
    return opened


def open_query(
    database: Database,
    everything: sa.Select[Any],
    inputs: Sequence[Input],
    prefix: str,
    marks: Mapping[str, Any],
) -> SqlRows:
    """`everything` is a `SELECT *`. Each of `marks` adds a column that is 1 where its condition holds."""
    described = database.describe(everything)
    columns = [(name,) for name, _ in described]
    used = set(present_columns(inputs, columns).values())
    in_use: dict[ColumnPath, SqlColumn] = {
        (name,): SqlColumn(f"{prefix}column{place}", database.dialect.kind_of(code))
        for place, (name, code) in enumerate(described)
        if (name,) in used
    }
    named: list[Any] = [
        sa.column(sa.quoted_name(name, True)).label(each.alias) for (name,), each in in_use.items()
    ]
    for place, (mark, condition) in enumerate(marks.items()):
        columns.append((mark,))
        in_use[mark,] = SqlColumn(f"{prefix}mark{place}", Kind.WHOLE)
        is_met = sa.case((condition, sa.literal_column("1")), else_=sa.literal_column("0"))
        named.append(is_met.label(in_use[mark,].alias))
    relation = everything.with_only_columns(*named or [sa.literal_column("1").label("nothing")]).subquery()
    rows = SqlRows(database, relation, columns, in_use)
    return _with_true_kinds(rows, *database.dialect.unsure) if database.dialect.unsure else rows


def _refuse_repeats(rows: SqlRows, query: str) -> None:
    """`SELECT *` of a join may have two columns of one name, and the first need not be the one meant."""
    unwritten = {fold(name) for (name,) in rows.columns if fold(name) not in fold(query)}
    for (name,) in rows.in_use:
        if unwritten & {f"{fold(name)}:1", f"{fold(name)}_1"}:
            raise InputError(
                f"column {name!r} may be ambiguous, as the `query` seems to give two of that name. "
                "List its columns in place of *."
            )


def _table(database: Database, name: str) -> sa.TableClause:
    if not re.fullmatch(rf"(?:{_NAME})(?:\.(?:{_NAME})){{0,2}}", name):
        raise ConfigError(
            f'`table` must be a name such as lending.decisions or "Card decisions", not {name!r}.'
        )
    *schema, table = (
        sa.quoted_name(bare or backticked or quoted.replace('""', '"'), None if bare else True)
        for quoted, backticked, bare in re.findall(_NAME, name)
    )
    # SQLAlchemy knows of one name before a table's, so it is given those that it has quoted already.
    return sa.table(
        table, schema=sa.quoted_name(".".join(map(database.quote, schema)), False) if schema else None
    )


def _with_true_kinds(rows: SqlRows, kind: Kind, function: str) -> SqlRows:
    unsure = {path: column.alias for path, column in rows.in_use.items() if column.kind is kind}
    if not unsure:
        return rows
    types = select(rows.relation, {f"type_{alias}": f"{function}(MAX({alias}))" for alias in unsure.values()})
    (names,) = rows.database.batches(types.where(sa.literal_column("1 = 0")))
    kinds = (rows.database.dialect.kind_of(name) for (name,) in names)
    true = {path: SqlColumn(alias, kind) for (path, alias), kind in zip(unsure.items(), kinds, strict=True)}
    return replace(rows, in_use={**rows.in_use, **true})

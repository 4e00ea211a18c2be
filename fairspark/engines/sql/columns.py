"""A plan's inputs in a database, its rules on them, and the values that come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from fairspark.engines.expressions import Expression, sql_of
from fairspark.errors import InputError
from fairspark.model.bins import Formula, Numbers
from fairspark.model.grouping import Array
from fairspark.model.plan import Input, Key, NumberColumn, Rows, ScanPlan
from fairspark.model.values import FINITE_NUMBER, as_text
from fairspark.sources.columns import find_columns, wrong_type
from fairspark.sources.sql.dialect import FLOATS, NUMBERS, Dialect, Kind
from fairspark.sources.sql.rows import SqlColumn, SqlRows, select, worked_out_once


class Field(NamedTuple):
    """An expression, and the kind of value that the driver gives for it."""

    sql: str
    kind: Kind


@dataclass(frozen=True, eq=False)
class _Choice(Expression):
    condition: Numbers = None
    then: Numbers = None


@dataclass(frozen=True)
class SqlOperations:
    dialect: Dialect

    def of(self, text: str) -> Expression:
        return Expression(text, self.dialect.number)

    def sql(self, value: Numbers) -> str:
        return sql_of(value, self.dialect.number)

    def sqrt(self, x: Numbers) -> Expression:
        return self.of(self.dialect.sqrt(str(x)))

    def truncate(self, x: Numbers) -> Expression:
        return self.where(x, 1, 0) if x.is_condition else self.of(self.dialect.floor(str(x)))

    def clip(self, x: Numbers, low: Numbers, high: Numbers) -> Expression:
        return self.of(self.dialect.clip(*map(self.sql, (x, low, high))))

    def where(self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Expression:
        text = f"CASE WHEN {condition} THEN {self.sql(then)} ELSE {self.sql(otherwise)} END"
        return _Choice(text, self.dialect.number, False, condition, then)

    def take(self, table: Array, index: Numbers) -> Expression:
        values = table.astype(float).tolist()
        return self.of(self.sql(values[0]) if len(values) == 1 else self.dialect.item(values, str(index)))

    def shortcut(self, condition: Numbers, x: Numbers, quick: Formula, general: Formula) -> Expression:
        if not isinstance(x, _Choice):
            return self.where(condition, quick(x), general(x))
        # Or a database would make that choice again at each of the formula's steps.
        of_first = self.of(str(condition).replace(str(x), str(x.then)))
        return self.where(x.condition & of_first, quick(x.then), general(x))


class Selection:
    """The columns that some plans read, in plain types. Each is selected once, however many use it."""

    def __init__(self, rows: SqlRows) -> None:
        self._rows, self._dialect = rows, rows.database.dialect
        self.operations = SqlOperations(self._dialect)
        self._aliases = {alias: alias for alias in rows.faults}
        self._reads_text_as_numbers = False

    def apply(self, plan: ScanPlan) -> tuple[Rows, Mapping[Key, Field]]:
        """The rules' results, and each key. Their expressions refer to the columns of `relation`."""
        inputs, keys = dict[Input, Any](), {}
        for each, path in find_columns(plan.inputs, self._rows.columns).items():
            if each.is_numeric:
                inputs[each] = self._as_number(each, self._rows.in_use[path])
            else:
                inputs[each] = keys[Key("value", each.name)] = self.category(each)
        rows = plan.apply(self.operations, inputs)
        kinds = {"unread": Kind.TEXT, "band": Kind.WHOLE, "cell": Kind.WHOLE}
        return rows, {
            key: keys.get(key) or Field(str(sql), kinds[key.kind]) for key, sql in rows.keys.items()
        }

    def category(self, of: Input) -> Field:
        dialect, (x, kind) = self._dialect, self._rows.find(of)
        if kind is Kind.NESTED:
            raise wrong_type(of, kind.value)
        if kind is Kind.BINARY:
            return Field(self._alias(x), Kind.TEXT)
        if kind in (Kind.TEXT, Kind.DATE):
            text = dialect.text(x) if kind is Kind.TEXT else dialect.day_text(x)
            return Field(self._alias(dialect.exact(text)), Kind.TEXT)
        return Field(self._alias(dialect.double(x, kind) if kind in FLOATS else dialect.plain(x, kind)), kind)

    @property
    def relation(self) -> sa.Subquery:
        query = select(self._rows.relation, {alias: sql for sql, alias in self._aliases.items()})
        return (
            worked_out_once(self._rows.database, query) if self._reads_text_as_numbers else query.subquery()
        )

    def _alias(self, sql: str) -> str:
        return self._aliases.setdefault(sql, f"fs_input{len(self._aliases)}")

    def _as_number(self, of: Input, column: SqlColumn) -> NumberColumn:
        dialect, (x, kind), unread = self._dialect, column, None
        if kind in NUMBERS:
            values = dialect.double(x, kind)
        elif kind is Kind.BOOLEAN:
            values = dialect.double(f"CASE WHEN {x} THEN 1 WHEN NOT {x} THEN 0 END", Kind.WHOLE)
        elif kind in (Kind.TEXT, Kind.ANY):
            values, strange = _from_text(dialect, column)
            unread, self._reads_text_as_numbers = self._alias(dialect.exact(strange)), True
        else:
            raise wrong_type(of, kind.value)
        precision = np.float32 if kind is Kind.FLOAT32 else np.float64
        return NumberColumn(self.operations.of(self._alias(values)), precision, unread)


def _from_text(dialect: Dialect, column: SqlColumn) -> tuple[str, str]:
    """The number that a text spells, and the text where it spells none."""
    x, kind = column
    text = dialect.trimmed(dialect.text(x))
    cases = {
        f"{x} IS NULL": "NULL",
        **({f"TYPEOF({x}) IN ('integer', 'real')": dialect.double(x, kind)} if kind is Kind.ANY else {}),
        dialect.matches(text, f"^{FINITE_NUMBER}$"): dialect.double(text, Kind.TEXT),
        dialect.matches(f"LOWER({text})", "^[+]?inf(inity)?$"): dialect.infinity(""),
        dialect.matches(f"LOWER({text})", "^-inf(inity)?$"): dialect.infinity("-"),
    }
    values = " ".join(f"WHEN {condition} THEN {value}" for condition, value in cases.items())
    return f"CASE {values} END", f"CASE WHEN {' OR '.join(cases)} THEN '' ELSE {text} END"


def to_arrow(values: Sequence[Any], kind: Kind) -> pa.Array:
    try:
        if kind in FLOATS:
            return pa.array(values, pa.float64()).cast(pa.float32() if kind is Kind.FLOAT32 else pa.float64())
        if kind is Kind.TEXT:
            return pa.array(values, pa.large_binary()).cast(pa.large_string())
        spelled = {value: _spelled(value) for value in set(values)}
    except (pa.ArrowInvalid, UnicodeError):
        raise InputError("a column in use holds bytes that are not UTF-8 text.") from None
    except TypeError:  # BigQuery's driver gives an array the type of its items.
        raise InputError("a column in use holds arrays. Select one item in a `query`.") from None
    return pa.array(map(spelled.get, values), pa.large_string(), size=len(values))


def _spelled(value: Any) -> str | None:
    """As the Arrow engine spells it."""
    if isinstance(value, datetime):
        in_utc = value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value
        return in_utc.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.decode()
    return None if value is None else as_text(value)

"""Row rules as Spark SQL text.

Building a `Column` costs a round trip to the JVM for each operator; text costs one in all. Only
numbers and fairspark's own column names ever go into it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairspark.model.bins import Formula, Numbers
from fairspark.model.grouping import Array


def _operator(symbol: str, reflected: bool = False) -> Callable[["Sql", Any], "Sql"]:
    def apply(self: "Sql", other: Any) -> "Sql":
        left, right = (other, self) if reflected else (self, other)
        return Sql(f"({literal(left)} {symbol} {literal(right)})")

    return apply


class Sql:
    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    def __abs__(self) -> "Sql":
        return call("abs", self)

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __mul__, __and__, __or__ = _operator("*"), _operator("AND"), _operator("OR")
    __lt__, __le__, __gt__, __ge__ = (_operator(symbol) for symbol in ("<", "<=", ">", ">="))
    __eq__ = _operator("=")  # type: ignore[assignment]


def literal(value: Sql | float) -> str:
    if isinstance(value, float):
        return f"{float(value)!r}D" if np.isfinite(value) else f"double('{value}')"
    return str(value)


def call(function: str, *arguments: Sql | float) -> Sql:
    return Sql(f"{function}({', '.join(map(literal, arguments))})")


def array_literal(values: Array) -> str:
    """One string that Spark folds into a constant. Thousands of literals would be slow to parse."""
    kind = "double" if values.dtype.kind == "f" else "bigint"
    return f"cast(split('{','.join(map(repr, values.tolist()))}', ',') AS array<{kind}>)"


class SqlOperations:
    def sqrt(self, x: Numbers) -> Sql:
        return call("sqrt", x)

    def truncate(self, x: Numbers) -> Sql:
        return call("int", x)

    def clip(self, x: Numbers, low: Numbers, high: Numbers) -> Sql:
        return call("least", call("greatest", x, low), high)

    def where(self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Sql:
        return call("if", condition, then, otherwise)

    def take(self, table: Array, index: Numbers) -> Sql:
        return Sql(f"{array_literal(table)}[{index}]")

    def shortcut(self, condition: Numbers, x: Numbers, quick: Formula, general: Formula) -> Sql:
        return self.where(condition, quick(x), general(x))

"""Row rules as Spark SQL text.

Building a `Column` costs a round trip to the JVM for each operator; text costs one in all. Only
numbers and fairspark's own column names ever go into it.
"""

import numpy as np

from fairspark.engines.expressions import Expression, sql_of
from fairspark.model.bins import Formula, Numbers
from fairspark.model.grouping import Array


def _double(value: float) -> str:
    return f"{value!r}D" if np.isfinite(value) else f"double('{value}')"


def expression(text: str) -> Expression:
    return Expression(text, _double)


def call(function: str, *arguments: Expression | float) -> Expression:
    return expression(f"{function}({', '.join(sql_of(each, _double) for each in arguments)})")


def array_literal(values: Array) -> str:
    """One string that Spark folds into a constant. Thousands of literals would be slow to parse."""
    kind = "double" if values.dtype.kind == "f" else "bigint"
    return f"cast(split('{','.join(map(repr, values.tolist()))}', ',') AS array<{kind}>)"


class SqlOperations:
    def sqrt(self, x: Numbers) -> Expression:
        return call("sqrt", x)

    def truncate(self, x: Numbers) -> Expression:
        return call("int", x)

    def clip(self, x: Numbers, low: Numbers, high: Numbers) -> Expression:
        return call("least", call("greatest", x, low), high)

    def where(self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Expression:
        return call("if", condition, then, otherwise)

    def take(self, table: Array, index: Numbers) -> Expression:
        return expression(f"{array_literal(table)}[{index}]")

    def shortcut(self, condition: Numbers, x: Numbers, quick: Formula, general: Formula) -> Expression:
        return self.where(condition, quick(x), general(x))

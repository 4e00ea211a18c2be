"""A plan's inputs in a Spark DataFrame, under internal names and plain types, and its rules on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.engines.spark.sql import SqlOperations, expression
from fairspark.model.plan import Input, Key, NumberColumn, Rows, ScanPlan
from fairspark.model.values import NUMBER_PATTERN
from fairspark.sources.columns import NOT_BINARY, find_columns, wrong_type
from fairspark.spark.columns import TEXT_TYPES, column_at, leaves

_SIMPLE_TYPES = (
    *(T.NumericType, T.BooleanType, T.BinaryType, T.DateType, T.TimestampNTZType, T.DayTimeIntervalType),
    *([T.TimeType] if hasattr(T, "TimeType") else []),
)


@dataclass(frozen=True)
class Selection:
    """`columns` select from `by_position(frame)`. The expressions in `rows` refer to their aliases."""

    columns: list[Column]
    rows: Rows
    key_types: Mapping[Key, T.DataType]


def select(schema: T.StructType, plan: ScanPlan, prefix: str = "") -> Selection:
    types = dict(leaves(schema))
    selected, kinds, inputs = [], {}, dict[Input, Any]()
    for place, (each, path) in enumerate(
        find_columns(plan.inputs, [path for path, _ in leaves(schema)]).items()
    ):
        alias, column, kind = f"{prefix}input{place}", column_at(schema, path), types[path]
        if each.is_numeric:
            if kind.simpleString() == "vector":
                from pyspark.ml.functions import vector_to_array

                column, kind = (
                    F.when(column.isNotNull(), vector_to_array(column)),
                    T.ArrayType(T.DoubleType()),
                )
            inputs[each] = _as_number(each, alias, kind)
        else:
            column, kinds[Key("value", each.name)] = _as_category(each, column, kind)
            inputs[each] = expression(alias)
        selected.append(column.alias(alias))
    rows = plan.apply(SqlOperations(), inputs)
    others = {key: T.StringType() if key.kind == "unread" else T.IntegerType() for key in rows.keys}
    return Selection(selected, rows, others | kinds)


def _as_category(of: Input, column: Column, kind: T.DataType) -> tuple[Column, T.DataType]:
    if isinstance(kind, T.TimestampType):  # As the session's clock shows it.
        return column.cast("timestamp_ntz"), T.TimestampNTZType()
    if isinstance(kind, (*TEXT_TYPES, T.NullType)):  # The cast also drops a collation.
        return column.cast("string"), T.StringType()
    if not isinstance(kind, _SIMPLE_TYPES):
        raise wrong_type(of, kind.simpleString())
    return column, kind


def _as_number(of: Input, column: str, kind: T.DataType) -> NumberColumn:
    unread = None
    if isinstance(kind, T.ArrayType):  # The positive class of [p0, p1], or the only item of [p].
        unread = f"if(size({column}) > 2, '{NOT_BINARY}', '')"
        column, kind = f"try_element_at({column}, -1)", kind.elementType
    if isinstance(kind, (*TEXT_TYPES, T.NullType)):
        text = f"btrim({column}, concat(' ', char(9), char(10), char(13), char(160)))"
        is_number = f"{text} RLIKE '{NUMBER_PATTERN}'"
        column, unread = f"if({is_number}, {text}, NULL)", f"coalesce(if({is_number}, '', {text}), '')"
    elif not isinstance(kind, T.NumericType | T.BooleanType):
        raise wrong_type(of, kind.simpleString())
    values = expression(f"coalesce(double({column}), double('nan'))")
    precision = np.float32 if isinstance(kind, T.FloatType) else np.float64
    return NumberColumn(values, precision, expression(unread) if unread else None)

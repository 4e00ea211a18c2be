"""Selecting a spec's columns from a Spark DataFrame into internal names and plain types."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.engines.columns import find_columns, wrong_type
from fairspark.engines.rows import NOT_BINARY, NumberColumn, number_columns, value_columns
from fairspark.engines.sql import Sql
from fairspark.files import ColumnPath
from fairspark.spec import Spec
from fairspark.values import NUMBER_PATTERN

_TEXT_TYPES = (T.StringType, T.CharType, T.VarcharType)
_SIMPLE_TYPES = (
    T.NumericType,
    T.BooleanType,
    T.BinaryType,
    T.DateType,
    T.TimestampNTZType,
    T.DayTimeIntervalType,
    *([T.TimeType] if hasattr(T, "TimeType") else []),
)


@dataclass(frozen=True)
class Selection:
    """`columns` select from `by_position(frame)`. `values` and `numbers` refer to their aliases."""

    columns: list[Column]
    values: dict[str, tuple[Sql, T.DataType]]
    numbers: dict[str, NumberColumn]


def by_position(frame: DataFrame) -> DataFrame:
    """The columns as c0, c1 and so on, so that no name is ever parsed or ambiguous."""
    return frame.toDF(*(f"c{place}" for place in range(len(frame.schema))))


def leaves(fields: Iterable[T.StructField]) -> list[tuple[ColumnPath, T.DataType]]:
    found: list[tuple[ColumnPath, T.DataType]] = []
    for field in fields:
        kind = field.dataType
        inner = leaves(kind.fields) if isinstance(kind, T.StructType) else [((), kind)]
        found += [((field.name, *rest), leaf) for rest, leaf in inner]
    return found


def column_at(schema: T.StructType, path: ColumnPath) -> Column:
    """A column of `by_position(frame)`."""
    column = F.col(f"c{schema.names.index(path[0])}")
    for step in path[1:]:
        column = column.getField(step)
    return column


def select(schema: T.StructType, spec: Spec, prefix: str = "") -> Selection:
    available = leaves(schema.fields)
    paths, types = find_columns(spec, [path for path, _ in available]), dict(available)

    selected, values, numbers = [], {}, {}
    for place, name in enumerate(value_columns(spec)):
        column, kind = _as_category(spec, name, column_at(schema, paths[name]), types[paths[name]])
        selected.append(column.alias(f"{prefix}value{place}"))
        values[name] = Sql(f"{prefix}value{place}"), kind
    for place, name in enumerate(number_columns(spec)):
        column, kind = column_at(schema, paths[name]), types[paths[name]]
        if kind.simpleString() == "vector":
            from pyspark.ml.functions import vector_to_array

            column, kind = F.when(column.isNotNull(), vector_to_array(column)), T.ArrayType(T.DoubleType())
        selected.append(column.alias(f"{prefix}number{place}"))
        numbers[name] = _as_number(spec, name, f"{prefix}number{place}", kind)
    return Selection(selected, values, numbers)


def _as_category(spec: Spec, name: str, column: Column, kind: T.DataType) -> tuple[Column, T.DataType]:
    if isinstance(kind, T.TimestampType):  # As the session's clock shows it.
        return column.cast("timestamp_ntz"), T.TimestampNTZType()
    if isinstance(kind, (*_TEXT_TYPES, T.NullType)):  # The cast also drops a collation.
        return column.cast("string"), T.StringType()
    if not isinstance(kind, _SIMPLE_TYPES):
        raise wrong_type(spec, name, kind.simpleString(), numeric=False)
    return column, kind


def _as_number(spec: Spec, name: str, column: str, kind: T.DataType) -> NumberColumn:
    unread = None
    if isinstance(kind, T.ArrayType):  # The positive class of [p0, p1], or the only item of [p].
        unread = f"if(size({column}) > 2, '{NOT_BINARY}', '')"
        column, kind = f"try_element_at({column}, -1)", kind.elementType
    if isinstance(kind, (*_TEXT_TYPES, T.NullType)):
        text = f"btrim({column}, concat(' ', char(9), char(10), char(13), char(160)))"
        is_number = f"{text} RLIKE '{NUMBER_PATTERN}'"
        column, unread = f"if({is_number}, {text}, NULL)", f"coalesce(if({is_number}, '', {text}), '')"
    elif not isinstance(kind, T.NumericType | T.BooleanType):
        raise wrong_type(spec, name, kind.simpleString(), numeric=True)
    values = Sql(f"coalesce(double({column}), double('nan'))")
    precision = np.float32 if isinstance(kind, T.FloatType) else np.float64
    return NumberColumn(values, precision, Sql(unread) if unread else None)

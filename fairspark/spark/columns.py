"""The columns of a DataFrame, reached so that no name is ever parsed or ambiguous."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

TEXT_TYPES = (T.StringType, T.CharType, T.VarcharType)
TIME_TYPES = (T.DateType, T.TimestampType, T.TimestampNTZType)


def quoted(*path: str) -> str:
    """A name that Spark takes as it is."""
    return ".".join(f"`{step.replace('`', '``')}`" for step in path)


def by_position(frame: DataFrame) -> DataFrame:
    """The columns as c0, c1 and so on."""
    return frame.toDF(*(f"c{place}" for place in range(len(frame.schema))))


def leaves(fields: Iterable[T.StructField]) -> list[tuple[tuple[str, ...], T.DataType]]:
    """The path and type of each column. Structs are opened."""
    found: list[tuple[tuple[str, ...], T.DataType]] = []
    for field in fields:
        kind = field.dataType
        inner = leaves(kind.fields) if isinstance(kind, T.StructType) else [((), kind)]
        found += [((field.name, *rest), leaf) for rest, leaf in inner]
    return found


def paths_of(fields: Iterable[T.StructField]) -> list[tuple[str, ...]]:
    return [path for path, _ in leaves(fields)]


def column_at(schema: T.StructType, path: tuple[str, ...]) -> Column:
    """A column of `by_position(frame)`."""
    column = F.col(f"c{schema.names.index(path[0])}")
    for step in path[1:]:
        column = column.getField(step)
    return column


def is_whole(kind: T.DataType) -> bool:
    return isinstance(kind, T.IntegralType) or (isinstance(kind, T.DecimalType) and kind.scale == 0)

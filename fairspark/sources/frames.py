"""Tables in memory or on Spark, of whichever library, as one of the kinds that an engine counts."""

import datetime
import enum
import numbers
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.errors import FairsparkError, InputError, attempt, unwrap
from fairspark.model.plan import Input
from fairspark.model.values import as_text, fold
from fairspark.sources.parts import BATCH_BYTES, ArrowRows, Wanted
from fairspark.sources.readers.typed import leaves

_PART_ROWS = 1 << 19
# Objects whose text is their name. That of any other may be its address in memory.
_SELF_NAMING = (
    *(str, numbers.Number, np.bool_, datetime.date, datetime.time, datetime.timedelta),
    *(enum.Enum, uuid.UUID, pd.Interval, pd.Period),
)


def is_instance(data: object, package: str, name: str = "DataFrame") -> bool:
    """Tells without importing the package."""
    return any(kind.__module__.startswith(package) and kind.__name__ == name for kind in type(data).__mro__)


def is_spark_frame(data: object) -> bool:
    return is_instance(data, "pyspark.sql")


def is_pandas_on_spark(data: object) -> bool:
    return is_instance(data, "pyspark.pandas")


def as_frame(data: Any) -> Any:
    """A Spark DataFrame, a pandas frame or an Arrow table."""
    if is_pandas_on_spark(data):
        return data.spark.frame()
    if is_instance(data, "delta.", "DeltaTable"):  # Of Delta's Spark connector.
        return data.toDF()
    if is_spark_frame(data) or isinstance(data, pd.DataFrame | pa.Table):
        return data
    if is_instance(data, "polars"):
        return data.to_arrow()
    if hasattr(type(data), "__arrow_c_stream__"):
        try:
            return pa.table(data)  # A stream can be read only once.
        except pa.ArrowInvalid:  # It is one column.
            pass
    raise InputError(
        f"cannot read a {type(data).__name__}. "
        "Give a Spark, pandas or Polars frame, an Arrow table or dataset, a lake table, a path or a Source."
    )


def open_frame(data: Any, inputs: Sequence[Input]) -> Any:
    """A Spark DataFrame, or the `ArrowRows` of a table in memory."""
    frame = as_frame(data)
    if is_spark_frame(frame):
        return frame
    names = [str(name).encode(errors="backslashreplace").decode() for name in _names_of(frame)]
    # Only the columns that may be wanted are converted, so an odd type elsewhere does no harm.
    roots = {fold(part.strip("`")) for each in inputs for part in (each.name, each.name.split(".")[0])}
    columns, fields = {}, []
    for place, name in enumerate(names):
        kind = pa.null()
        if isinstance(frame, pa.Table):
            columns[name] = frame.column(place)
        elif fold(name.strip("`")) in roots:
            columns[name] = attempt(partial(_to_arrow, frame.iloc[:, place]))
        fields.append(pa.field(name, getattr(columns.get(name), "type", kind)))
    starts = range(0, len(frame) or 1, _PART_ROWS)
    return ArrowRows(
        leaves(fields), [_Slice(columns, start, min(_PART_ROWS, len(frame) - start)) for start in starts]
    )


def with_column(data: Any, name: str, decided: Any) -> Any:
    """A table of the caller's own kind. `decided` is the new column or, on Spark, the table with it last."""
    if isinstance(data, pa.Table):
        return data.append_column(name, decided)
    if isinstance(data, pd.DataFrame):
        copy = data.copy(deep=False)
        copy[name] = pd.BooleanDtype().__from_arrow__(decided)
        return copy
    named = decided.toDF(*decided.columns[:-1], name)
    return named.pandas_api() if is_pandas_on_spark(data) else named


def can_take_a_column(data: Any, name: str) -> bool:
    """False if it has one of that name. Any other kind of table is refused."""
    if not (is_spark_frame(data) or is_pandas_on_spark(data) or isinstance(data, pd.DataFrame | pa.Table)):
        raise InputError(
            f"cannot add a column to a {type(data).__name__}. Give a Spark or pandas frame, "
            "or an Arrow table."
        )
    return fold(name) not in (fold(str(each)) for each in _names_of(data))


def _names_of(frame: Any) -> list[Any]:
    return list(frame.column_names if isinstance(frame, pa.Table) else frame.columns)


@dataclass(frozen=True)
class _Slice:
    columns: Mapping[str, pa.Array | pa.ChunkedArray | FairsparkError]
    start: int
    rows: int

    def read(self, columns: Sequence[Wanted]) -> Iterator[list[pa.Array]]:
        arrays = self._sliced(columns, self.rows)
        step = max(1, self.rows * BATCH_BYTES // max(sum(array.nbytes for array in arrays), 1))
        for start in range(0, self.rows, step):
            yield [_in_one_piece(array.slice(start, step)) for array in arrays]

    def read_none(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        return [_in_one_piece(array) for array in self._sliced(columns, 0)]

    def _sliced(self, columns: Sequence[Wanted], rows: int) -> list[pa.Array | pa.ChunkedArray]:
        tops = ((unwrap(self.columns[name]).slice(self.start, rows), rest) for (name, *rest), _ in columns)
        return [pc.struct_field(top, rest) if rest else top for top, rest in tops]


def _in_one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def _to_arrow(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    try:
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Mixed types, as 1 and "yes", or objects.
            column = None
        if column is None or (series.dtype == object and isinstance(column.type, pa.BaseExtensionType)):
            names = series.astype(object).map(lambda value: _name_of(value, series), na_action="ignore")
            column = pa.array(names, from_pandas=True)
    except UnicodeError:
        raise InputError(f"column {series.name!r} holds text that is not valid Unicode.") from None
    return column


def _name_of(value: object, series: pd.Series) -> str:
    if not isinstance(value, _SELF_NAMING) or isinstance(value, complex):
        raise InputError(
            f"column {series.name!r} holds values of type {type(value).__name__}. "
            "Convert them to text, numbers or dates."
        )
    return as_text(value)

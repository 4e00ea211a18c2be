"""Tables in memory or on Spark, of whichever library, as one of the kinds that an engine counts."""

import datetime
import enum
import numbers
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairspark.errors import InputError
from fairspark.values import as_text, fold

# Objects whose text is their name. That of any other may be its address in memory.
_SELF_NAMING = (
    *(str, numbers.Number, np.bool_, datetime.date, datetime.time, datetime.timedelta),
    *(enum.Enum, uuid.UUID, pd.Interval, pd.Period),
)


def _is_frame_of(data: object, package: str) -> bool:
    """Tells without importing the package."""
    return any(
        kind.__module__.startswith(package) and kind.__name__ == "DataFrame" for kind in type(data).__mro__
    )


def is_spark_frame(data: object) -> bool:
    return _is_frame_of(data, "pyspark.sql")


def is_pandas_on_spark(data: object) -> bool:
    return _is_frame_of(data, "pyspark.pandas")


def as_frame(data: Any) -> Any:
    """A Spark DataFrame, a pandas frame or an Arrow table."""
    if is_pandas_on_spark(data):
        return data.spark.frame()
    if is_spark_frame(data) or isinstance(data, pd.DataFrame | pa.Table):
        return data
    if _is_frame_of(data, "polars"):
        return data.to_arrow()
    if hasattr(type(data), "__arrow_c_stream__"):
        try:
            return pa.table(data)  # A stream can be read only once.
        except pa.ArrowInvalid:  # It is one column.
            pass
    raise InputError(
        f"cannot read a {type(data).__name__}. "
        "Give a Spark, pandas or Polars frame, an Arrow table or a path."
    )


def from_pandas(frame: pd.DataFrame, wanted: Sequence[str]) -> pa.Table:
    """Only the columns that may be wanted are converted, so an odd type elsewhere does no harm."""
    roots = {fold(part.strip("`")) for name in wanted for part in (name, name.split(".")[0])}
    names = [str(name).encode(errors="backslashreplace").decode() for name in frame.columns]
    columns = [
        _to_arrow(frame.iloc[:, place]) if fold(name.strip("`")) in roots else pa.nulls(len(frame))
        for place, name in enumerate(names)
    ]
    return pa.Table.from_arrays(columns, names)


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

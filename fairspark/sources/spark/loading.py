"""Local files that Spark would read differently, loaded by our own readers so that they mean the same."""

from collections.abc import Mapping, Sequence, Set

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairspark.errors import LimitError
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input
from fairspark.model.values import fold
from fairspark.sources.arrow_columns import as_category, as_number, as_texts
from fairspark.sources.columns import present_columns
from fairspark.sources.parts import ArrowRows, ColumnPath, Wanted
from fairspark.sources.spark.where import Condition, filtered
from fairspark.spark.columns import quoted
from fairspark.spark.session import to_frame

MAX_LOADED_BYTES = 512 << 20


def columns_in_use(available: Sequence[ColumnPath], used: Sequence[Input]) -> dict[ColumnPath, Input]:
    """A word of `where` may be the last name of any path."""
    words = {fold(each.name): each for each in used if each.role == "where"}
    named = present_columns([each for each in used if each.role != "where"], available)
    in_where = {path: words[fold(path[-1])] for path in available if fold(path[-1]) in words}
    # A column that is used both as it is spelled and as numbers stays as it is spelled.
    return in_where | {
        path: each for each, path in sorted(named.items(), key=lambda pair: not pair[0].is_numeric)
    }


def has_pandas_types(rows: ArrowRows, used: Sequence[Input]) -> bool:
    """Spark reads a period as a whole number, and no nanoseconds or float16 at all."""
    wanted = [Wanted(path, False) for path in columns_in_use(rows.columns, used)]
    return any(
        isinstance(kind, pa.BaseExtensionType) or kind == pa.float16() or getattr(kind, "unit", "") == "ns"
        for kind in (array.type for array in rows.parts[0].read_none(wanted))
    )


def load_on_driver(
    session: SparkSession, rows: ArrowRows, used: Sequence[Input], where: str | None
) -> DataFrame:
    """The rows that meet `where`. The columns in use are text, and the others are there by name alone."""
    columns = columns_in_use(rows.columns, used) or {rows.columns[0]: Input(rows.columns[0][0], "where")}
    if (SKIPPED,) in rows.columns:
        columns[SKIPPED,] = Input(SKIPPED, "source")
    numeric: Set[str] = frozenset()
    if where:
        numeric = Condition.of(where, to_frame(session, _table(rows, columns, []))).numeric
    columns = {
        path: each._replace(is_numeric=True) if each.role == "where" and fold(path[-1]) in numeric else each
        for path, each in columns.items()
    }
    wanted, batches, size = [Wanted(path, each.is_numeric) for path, each in columns.items()], [], 0
    for arrays in (arrays for part in rows.parts for arrays in part.read(wanted)):
        batches.append([_as_text(*pair) for pair in zip(columns.values(), arrays, strict=True)])
        if (size := size + sum(array.nbytes for array in batches[-1])) > MAX_LOADED_BYTES:
            raise LimitError(
                "for `where` or `join`, these local files go through the driver, "
                "and their columns in use are "
                f"over the limit of {MAX_LOADED_BYTES >> 20} MB. Save them as Parquet, "
                "in types that Spark reads."
            )
    return filtered(to_frame(session, _table(rows, columns, batches)), where)


def _table(
    rows: ArrowRows, columns: Mapping[ColumnPath, Input], batches: Sequence[Sequence[pa.Array]]
) -> pa.Table:
    arrays = {
        ".".join(path): pa.chunked_array(
            [batch[place] for batch in batches], pa.int8() if path == (SKIPPED,) else pa.string()
        )
        for place, path in enumerate(columns)
    }
    # A misspelt name gets its suggestion from these.
    length = sum(len(batch[0]) for batch in batches)
    return pa.table({".".join(path): pa.nulls(length) for path in rows.columns if path[-1]} | arrays)


def _as_text(column: Input, array: pa.Array) -> pa.Array:
    if column.name == SKIPPED:
        return array
    if column.is_numeric:
        number = as_number(column, array)
        # In its own precision, a float16 0.7 is spelled 0.7, and so still meets that threshold.
        values = number.values.astype(number.precision)
        if number.precision is np.float16:
            values = values.astype(str).astype(float)
        texts = pa.array(values, from_pandas=True).cast(pa.string())
        if number.unread is None:
            return texts
        unread = number.unread.cast(pa.string())
        return pc.if_else(pc.not_equal(unread, "").fill_null(False), unread, texts)
    array = as_category(column, array)
    if column.role in ("group", "segment") and pa.types.is_timestamp(array.type):
        coded = array.dictionary_encode()
        array = pa.array(as_texts(coded.dictionary), pa.string()).take(coded.indices)
    texts = pc.utf8_trim_whitespace(array.cast(pa.string()))  # As in `39, Female`.
    return pc.if_else(pc.equal(texts, ""), None, texts)


def on_their_own_clocks(frame: DataFrame, zones: Mapping[str, str]) -> DataFrame:
    """An instant that names a group is read in its file's zone, as the Arrow engine reads it."""
    for name, zone in zones.items():
        if name in frame.columns:
            microseconds = F.unix_micros(F.from_utc_timestamp(F.col(quoted(name)), zone))
            since_1970 = microseconds * F.expr("INTERVAL '0.000001' SECOND")
            frame = frame.withColumn(name, F.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'") + since_1970)
    return frame

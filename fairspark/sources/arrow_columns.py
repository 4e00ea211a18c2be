"""Arrow columns of any type as the categories and numbers that the row rules take."""

from contextlib import suppress
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.model.plan import Input, NumberColumn
from fairspark.model.values import NUMBER_PATTERN
from fairspark.sources.columns import NOT_BINARY, wrong_type
from fairspark.sources.readers.typed import is_ml_vector

_PANDAS_TYPES = ("pandas.interval", "pandas.period")
_PRECISIONS: dict[pa.DataType, type[np.floating[Any]]] = {pa.float16(): np.float16, pa.float32(): np.float32}


def as_category(of: Input, column: pa.Array) -> pa.Array:
    """A column that Arrow can group by and spell as people would."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = as_category(of, column.dictionary)
        if values is column.dictionary or values.type == kind.value_type:
            return column
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        return pa.DictionaryArray.from_arrays(column.indices, values, ordered=kind.ordered)
    if getattr(kind, "extension_name", "") in _PANDAS_TYPES:
        return _named(kind.to_pandas_dtype().__from_arrow__(column))
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        coded = column.storage.dictionary_encode()
        names = pa.array([str(UUID(bytes=each)) for each in coded.dictionary.to_pylist()], pa.string())
        return pa.DictionaryArray.from_arrays(coded.indices, names)
    if pa.types.is_duration(kind):
        return _named(column.to_pandas().array)
    if pa.types.is_float16(kind):  # Through text, so that its 0.1 is not 0.09997.
        codes, values = pd.factorize(column.to_numpy(zero_copy_only=False).astype(np.float32))
        return _coded(codes, pa.array([float(str(np.float16(value))) for value in values], pa.float64()))
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind) or pa.types.is_interval(kind):
        raise wrong_type(of, str(kind))
    return column.cast(pa.string()) if pa.types.is_null(kind) else column


def require_single_values(of: Input, kind: pa.DataType) -> None:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    if getattr(kind, "extension_name", "") not in _PANDAS_TYPES and pa.types.is_nested(
        getattr(kind, "storage_type", kind)
    ):
        raise wrong_type(of, str(kind))


def _named(column: pd.api.extensions.ExtensionArray) -> pa.Array:
    """Under the names that pandas shows. Those of intervals, periods and durations sort as they should."""
    codes, values = pd.factorize(column)
    return _coded(codes, pa.array(map(str, values), pa.string()))


def _coded(codes: np.ndarray, values: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)


def as_texts(values: pa.Array) -> list[str | None]:
    """As every engine spells the values of a category."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, pc.add(values, pa.scalar(0, values.type)))  # -0.0 is 0.
    if pa.types.is_timestamp(values.type):
        moments = [moment and moment.replace(tzinfo=None) for moment in values.to_pylist()]
        return [moment and moment.isoformat(" ").removesuffix(" 00:00:00") for moment in moments]
    return list(values.cast(pa.large_string()).to_pylist())


def as_number(of: Input, column: pa.Array) -> NumberColumn:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_struct(kind) and is_ml_vector(kind):
        return _from_vectors(column)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return _from_lists(of, column)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null()):
        return NumberColumn(_doubles(column), _PRECISIONS.get(kind, np.float64))
    if pa.types.is_nested(kind) or pa.types.is_temporal(kind) or isinstance(kind, pa.BaseExtensionType):
        raise wrong_type(of, str(kind))
    try:  # Decimals go through text too: Arrow's direct cast does not always give the nearest double.
        texts = column.cast(pa.large_string())
    except pa.ArrowException:
        raise wrong_type(of, str(kind)) from None
    with suppress(pa.ArrowInvalid):
        return NumberColumn(_doubles(texts))
    texts = pc.utf8_trim_whitespace(texts)
    is_number = pc.match_substring_regex(texts, NUMBER_PATTERN)
    return NumberColumn(_doubles(pc.if_else(is_number, texts, None)), unread=pc.if_else(is_number, "", texts))


def _doubles(column: pa.Array) -> np.ndarray:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _last_items(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lists.flatten().take(pa.array(np.cumsum(lengths) - 1, mask=lengths == 0)), lengths


def _from_lists(of: Input, lists: pa.Array) -> NumberColumn:
    """The positive class of `[p0, p1]`, or the only item of `[p]`."""
    last, lengths = _last_items(lists)
    number = as_number(of, last)
    return NumberColumn(number.values, number.precision, pc.if_else(lengths > 2, NOT_BINARY, ""))


def _from_vectors(vectors: pa.Array) -> NumberColumn:
    _, sizes, indices, values = vectors.flatten()
    last, lengths = _last_items(values)
    is_sparse = sizes.is_valid().to_numpy(zero_copy_only=False)
    size = np.where(is_sparse, _doubles(sizes), lengths)
    # A sparse vector leaves out its zeros.
    is_left_out = is_sparse & (_doubles(_last_items(indices)[0]) != size - 1)
    return NumberColumn(
        np.where(is_left_out, 0.0, _doubles(last)), unread=pc.if_else(size > 2, NOT_BINARY, "")
    )

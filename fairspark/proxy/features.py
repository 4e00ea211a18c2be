"""A sampled column of any type as small integer codes. Nothing here looks at the groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.model.grouping import Array, Floats
from fairspark.model.periods import WRITTEN_DATE
from fairspark.model.plan import Input
from fairspark.sources.arrow_columns import as_number

RANKS = 254  # With one more for a missing value, as many as a boosted tree tells apart.
_FEWEST_VALUES, _REPEATED_SHARE = 3, 0.02


@dataclass(frozen=True)
class Feature:
    """A column as ranked numbers, as distinct values, or as both.

    Either may be the telling one: a postal code can come as a number, and an amount as text. `rank` is
    RANKS where there is no number. `value` indexes `values`, among which null is one.
    """

    rank: Array | None
    value: Array | None
    values: pa.Array

    @classmethod
    def of(cls, feature: Input, pieces: Sequence[pa.Array]) -> "Feature":
        plain = [_plain(piece) for piece in pieces]
        if len({piece.type for piece in plain}) > 1:  # Such as a CSV column with text in some batches.
            plain = [piece.cast(pa.large_string()) for piece in plain]
        column = pa.concat_arrays(plain)
        numbers = _numbers(feature, column)
        known = np.sort(numbers[~np.isnan(numbers)])
        is_numeric = 2 * len(known) > len(column) - column.null_count
        rank = _ranks(numbers, known) if is_numeric else None
        if is_numeric and 3 * np.count_nonzero(known[1:] != known[:-1]) > 2 * len(column):
            return cls(rank, None, column[:0])  # Too few repeats for its values to be codes.
        encoded = column.dictionary_encode(null_encoding="encode")
        return cls(rank, encoded.indices.to_numpy(), encoded.dictionary)

    @property
    def is_empty(self) -> bool:
        return self.rank is None and self.values.null_count == len(self.values)

    @property
    def is_unlearnable(self) -> bool:
        """Next to no value, or text that hardly repeats, such as an ID or `$70,123.45`."""
        if self.value is None:
            return False
        repeats = np.bincount(self.value)[np.asarray(self.values.is_valid())]
        if repeats.sum() < _FEWEST_VALUES:
            return True
        return self.rank is None and bool(repeats[repeats > 1].sum() < _REPEATED_SHARE * repeats.sum())

    def find(self, column: pa.Array) -> Array:
        """Where `values` has each item of another piece of the column, or -1."""
        places = pc.index_in(_plain(column).cast(self.values.type), self.values)
        return np.asarray(places.fill_null(-1).to_numpy())

    def ordinal(self) -> Array:
        """For trees: the rank, or else the value's place among the commonest."""
        if self.value is None or self.rank is not None:
            return np.asarray(self.rank)
        place = np.argsort(np.argsort(-np.bincount(self.value), kind="stable"))
        return np.minimum(place, RANKS).astype(np.uint8)[self.value]


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray):  # Such as a UUID, a period, or a band from `pandas.cut`.
        is_band = column.type.extension_name == "pandas.interval"
        column = column.storage.flatten()[0] if is_band else column.storage
    kind = column.type
    if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return column.cast(pa.large_binary())
    if pa.types.is_temporal(kind):
        return column.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, pc.add(column, 0.0))  # -0.0 is 0.
    is_text = pa.types.is_null(kind) or pa.types.is_string(kind) or pa.types.is_string_view(kind)
    return column.cast(pa.large_string()) if is_text else column


def _numbers(feature: Input, column: pa.Array) -> Floats:
    """With dates that are written as text, whose order tells as much as that of a typed date."""
    if pa.types.is_large_binary(column.type):
        return np.empty(0)
    if pa.types.is_large_string(column.type):
        texts = pc.utf8_trim_whitespace(column)
        is_date = pc.match_substring_regex(texts, WRITTEN_DATE)
        if 2 * is_date.true_count > len(column) - column.null_count:
            is_day_first = pc.match_substring_regex(texts, r"^(1[3-9]|[23]\d)[-/.]").true_count > 0
            codes, dates = pd.factorize(pc.if_else(is_date, texts, "").fill_null("").to_pandas())
            moments = pd.to_datetime(dates, format="mixed", dayfirst=is_day_first, utc=True, errors="coerce")
            return np.asarray(np.where(moments.isna(), np.nan, moments.asi8)[codes])
    return np.asarray(as_number(feature, column).values)


def _ranks(numbers: Floats, known: Floats) -> Array:
    edges = np.unique(known[np.arange(1, RANKS) * len(known) // RANKS])
    return np.where(np.isnan(numbers), RANKS, np.searchsorted(edges, numbers, "right")).astype(np.uint8)

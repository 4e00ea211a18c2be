"""The three passes of a search for proxies, and how tables in memory and local files make them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engines.arrow import wanted_columns
from fairspark.engines.frames import as_frame, from_pandas, is_spark_frame
from fairspark.engines.members import members_of
from fairspark.engines.table import Table
from fairspark.errors import unwrap
from fairspark.files import Files, Wanted, open_files
from fairspark.files.typed import leaves
from fairspark.grouping import Array, Floats
from fairspark.measures.panel import Name, Panels
from fairspark.proxy.request import Request
from fairspark.values import fold_name

_BATCH_ROWS = 1 << 20
_MAX_THREADS = 4  # Each holds a batch of every feature.

Reader = Callable[[Sequence[Wanted]], Iterator[list[pa.Array]]]


class ValueCounts(NamedTuple):
    """Some rows, or counts of rows, of one feature."""

    feature: int
    values: pa.Array
    group: Array
    rows: Array | None


class Source(Protocol):
    """A table whose groups have been counted. Groups are numbered as in `names`."""

    names: Sequence[Name]
    rows: Array

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        """Keep each row with its group's chance: their groups, and each feature in pieces."""

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        """Every row of these features, or nothing if they have too many values."""


def open_source(data: Any, request: Request) -> Source:
    data = data if isinstance(data, Files | str | os.PathLike) else as_frame(data)
    if is_spark_frame(data) or (isinstance(data, str) and "://" in data):
        from fairspark.proxy.spark_source import SparkSource

        return SparkSource(data, request)
    names = [*request.group, *request.features]
    if isinstance(data, str | os.PathLike):
        data = open_files(data, names)
    elif isinstance(data, pd.DataFrame):
        data = from_pandas(data, names)
    return ArrowSource(data, request)


class ArrowSource:
    def __init__(self, data: Files | pa.Table, request: Request) -> None:
        table, self._spec = Table(data, None, None), request.spec
        available = data.columns if isinstance(data, Files) else leaves(data.schema)
        # Asked for as numbers, a file's text is read as numbers where it is some, and is left alone if not.
        self._features = [Wanted(path, numeric=True) for path in request.feature_paths(available)]
        self._group_columns = wanted_columns(self._spec, available)
        self._readers: list[Reader] = (
            [part.read for part in data.parts] if isinstance(data, Files) else [partial(_batches, data)]
        )
        panel = Panels(unwrap(table.tallies([self._spec])[0])).pooled[0]
        self.names, self.rows = panel.values, panel.per_group("rows").astype(np.int64)
        self._numbers = {tuple(map(fold_name, name)): number for number, name in enumerate(self.names)}

    def _read(self, reader: Reader, features: Sequence[int]) -> Iterator[tuple[Array, list[pa.Array]]]:
        keys = len(self._group_columns)
        for batch in reader([*self._group_columns, *(self._features[place] for place in features)]):
            members, _ = members_of(self._spec, batch[:keys])
            numbers = np.array([self._numbers[tuple(map(fold_name, name))] for name in members.names])
            yield numbers[members.group], batch[keys:]

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        def of_part(part: int) -> list[tuple[Array, list[pa.Array]]]:
            random, kept = np.random.default_rng([seed, part]), []
            for group, columns in self._read(self._readers[part], range(len(self._features))):
                rows = np.flatnonzero(random.random(len(group)) < chances[group])
                kept.append((group[rows], [_takeable(column).take(rows) for column in columns]))
            return kept

        with ThreadPoolExecutor(min(pa.cpu_count(), _MAX_THREADS)) as pool:
            parts = pool.map(of_part, range(len(self._readers)))
            groups, batches = zip(*(batch for part in parts for batch in part), strict=True)
        return np.concatenate(groups), [list(pieces) for pieces in zip(*batches, strict=True)]

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        for reader in self._readers:
            for group, columns in self._read(reader, features):
                for place, column in zip(features, columns, strict=True):
                    yield ValueCounts(place, column, group, None)


def _takeable(column: pa.Array) -> pa.Array:
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _batches(table: pa.Table, wanted: Sequence[Wanted]) -> Iterator[list[pa.Array]]:
    paths = (column.path for column in wanted)
    columns = [pc.struct_field(table[name], list(rest)) if rest else table[name] for name, *rest in paths]
    for start in range(0, len(table), _BATCH_ROWS):
        pieces = (column.slice(start, _BATCH_ROWS) for column in columns)
        yield [piece.chunk(0) if piece.num_chunks == 1 else piece.combine_chunks() for piece in pieces]

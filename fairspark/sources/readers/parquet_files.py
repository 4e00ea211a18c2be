"""Parquet, by row group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas.core.arrays.arrow.extension_types  # noqa: F401 (Or periods would be read as plain integers.)
import pyarrow as pa
import pyarrow.parquet as pq

from fairspark.sources.parts import BATCH_BYTES, Batch, ColumnPath, File, FilePart, ReadRequest, Wanted
from fairspark.sources.readers.typed import TypedPart, leaves, select
from fairspark.sources.s3 import is_s3, open_bytes

BATCH_ROWS = 1 << 20


@dataclass(frozen=True)
class RowGroups(TypedPart):
    groups: range
    instants: frozenset[str]  # Spark writes them as INT96, which Arrow reads with no time zone.

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch]:
        stored = self._as_stored(columns)
        names = list(dict.fromkeys(".".join(column.path) for column in stored))
        with open_bytes(self.file.path) as stream:
            footer = pq.ParquetFile(stream)
            reader = pq.ParquetFile(
                stream,
                metadata=footer.metadata,
                # Arrow cannot join the dictionaries of a nested field across row groups.
                read_dictionary=_flat_categories(stored, footer),
                coerce_int96_timestamp_unit="us",
                # Without these two, a row group of any size is loaded whole. On S3, few requests matter more.
                buffer_size=1 << 16,
                pre_buffer=is_s3(self.file.path),
            )
            batch_rows = self._rows_that_fit(footer.metadata, names)
            # One batch costs the caller less than many.
            if len(self.groups) > 1 and batch_rows == BATCH_ROWS:
                batches = (
                    reader.read_row_groups(self.groups, names, use_threads=False)
                    .combine_chunks()
                    .to_batches()
                )
            else:
                batches = (
                    batch
                    for group in self.groups
                    for batch in reader.iter_batches(batch_rows, [group], names, use_threads=False)
                )
            for batch in batches:
                rows, arrays = select(batch, stored)
                yield Batch(rows, self._with_zones(stored, arrays))

    def _empty_arrays(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        return self._with_zones(self._as_stored(columns), super()._empty_arrays(columns))

    def _with_zones(self, columns: Sequence[Wanted], arrays: Sequence[pa.Array]) -> list[pa.Array]:
        return [
            array.cast(pa.timestamp("us", "UTC")) if ".".join(column.path) in self.instants else array
            for column, array in zip(columns, arrays, strict=True)
        ]

    def _rows_that_fit(self, metadata: pq.FileMetaData, names: Sequence[str]) -> int:
        places = [place for place, leaf in enumerate(metadata.schema) if leaf.path in names]
        groups = [metadata.row_group(number) for number in self.groups]
        size = sum(group.column(place).total_uncompressed_size for group in groups for place in places)
        rows = sum(group.num_rows for group in groups)
        if size <= BATCH_BYTES and rows <= BATCH_ROWS:
            return BATCH_ROWS
        return max(1, min(BATCH_ROWS, rows * BATCH_BYTES // (size or 1)))


def open_file(file: File, request: ReadRequest) -> tuple[list[ColumnPath], list[FilePart]]:
    with open_bytes(file.path) as stream:
        footer = pq.ParquetFile(stream)
        metadata, schema = footer.metadata, footer.schema_arrow.remove_metadata()
    instants = frozenset(leaf.path for leaf in metadata.schema if leaf.physical_type == "INT96")
    parts: list[FilePart] = []
    for groups, rows in _runs([metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)]):
        share = replace(file, size=file.size * rows // max(metadata.num_rows, 1))
        parts.append(RowGroups(share, request.options, schema, groups, instants))
    return leaves(schema), parts


def _runs(sizes: list[int]) -> Iterator[tuple[range, int]]:
    """Neighbouring row groups that fit in one batch, and their number of rows."""
    start = rows = 0
    for group, size in enumerate(sizes):
        if group > start and rows + size > BATCH_ROWS:
            yield range(start, group), rows
            start, rows = group, 0
        rows += size
    yield range(start, len(sizes)), rows


def _flat_categories(columns: Sequence[Wanted], footer: pq.ParquetFile) -> list[int]:
    """Those to read as dictionaries. Asking that of one that was saved as such would lose its order."""
    names = {column.path for column in columns if not column.is_numeric}
    names -= {(field.name,) for field in footer.schema_arrow if pa.types.is_dictionary(field.type)}
    return [i for i, leaf in enumerate(footer.schema) if (leaf.name,) in names and leaf.path == leaf.name]

"""Parquet, by row group."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

import pandas.core.arrays.arrow.extension_types  # noqa: F401 (Or periods would be read as plain integers.)
import pyarrow as pa
import pyarrow.parquet as pq

from fairspark.files.parts import Batch, ColumnPath, Part, Source, Wanted
from fairspark.files.typed import TypedPart, leaves, select

BATCH_ROWS = 1 << 20


@dataclass(frozen=True)
class RowGroups(TypedPart):
    groups: range

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch]:
        with pa.OSFile(self.file) as stream:
            footer = pq.ParquetFile(stream)
            stored = self._as_stored(columns, footer.schema_arrow)
            names = list(dict.fromkeys(".".join(column.path) for column in stored))
            reader = pq.ParquetFile(
                stream,
                metadata=footer.metadata,
                # Arrow cannot join the dictionaries of a nested field across row groups.
                read_dictionary=_flat_categories(stored, footer),
                # Without these two, a row group of any size is loaded whole.
                buffer_size=1 << 16,
                pre_buffer=False,
            )
            if len(self.groups) > 1:  # small groups: one batch costs the caller less than many
                table = reader.read_row_groups(self.groups, names, use_threads=False)
                batches = table.combine_chunks().to_batches()
            else:
                batches = reader.iter_batches(BATCH_ROWS, self.groups, names, use_threads=False)
            for batch in batches if self.groups else ():
                yield select(batch, stored)


def open_file(source: Source, expected: Set[str]) -> tuple[list[ColumnPath], list[Part]]:
    with pa.OSFile(source.file) as stream:
        footer = pq.ParquetFile(stream)
        metadata, columns = footer.metadata, leaves(footer.schema_arrow)
    parts: list[Part] = []
    for groups, rows in _runs([metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]):
        size = source.size * rows // max(metadata.num_rows, 1)
        parts.append(RowGroups(source.file, size, source.partition, source.options, groups))
    return columns, parts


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
    names = {column.path for column in columns if not column.numeric}
    names -= {(field.name,) for field in footer.schema_arrow if pa.types.is_dictionary(field.type)}
    return [i for i, leaf in enumerate(footer.schema) if (leaf.name,) in names and leaf.path == leaf.name]

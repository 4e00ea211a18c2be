"""Tables that another library scans, batch by batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from fairspark.sources.parts import BATCH_BYTES, ArrowRows, Batch, File, Wanted
from fairspark.sources.readers.typed import TypedPart, leaves, select

Scan = Callable[[list[str]], Iterable[pa.RecordBatch]]  # Of some top-level columns, by name.

_BATCH_ROWS = 1 << 19


@dataclass(frozen=True)
class _Stream(TypedPart):
    scan: Scan

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch]:
        stored = self._as_stored(columns)
        names = list(dict.fromkeys(column.path[0] for column in stored)) or self.schema.names[:1]
        schema = pa.schema([self.schema.field(name).with_nullable(True) for name in names])
        for batches in _gathered(self.scan(names)):
            table = pa.concat_tables(pa.table(batch.select(names)).cast(schema) for batch in batches)
            yield from (select(batch, stored) for batch in table.combine_chunks().to_batches())


def streamed_rows(title: str, schema: pa.Schema, scans: Sequence[Scan]) -> ArrowRows:
    """Errors name the table by its `title`."""
    parts = [_Stream(File(title, 0, {}), {}, schema, scan) for scan in scans or [lambda _: ()]]
    return ArrowRows(leaves(schema), parts)


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Libraries give a few thousand rows at a time, and each batch has a fixed cost to count."""
    held, rows, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= _BATCH_ROWS or size >= BATCH_BYTES:
            yield held
            held, rows, size = [], 0, 0
    if held:
        yield held

"""ORC."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import dataset, fs

from fairspark.sources.managed import HIVE_TABLE, ManagedTable
from fairspark.sources.parts import Batch, ColumnPath, File, FilePart, ReadRequest, Wanted
from fairspark.sources.readers.typed import TypedPart, leaves, select
from fairspark.sources.s3 import is_s3, located

_BATCH_ROWS = 1 << 16  # ORC does not tell how large its values are, so a batch is kept short.
_HIVE_TRANSACTION = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]


@dataclass(frozen=True)
class OrcFile(TypedPart):
    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch]:
        stored = self._as_stored(columns)
        names = list({column.path[0] for column in stored}) or self.schema.names[:1]
        one_at_a_time = {"use_threads": False, "batch_readahead": 0}
        for batch in _fragment(self.file).to_batches(columns=names, batch_size=_BATCH_ROWS, **one_at_a_time):
            yield select(batch.cast(_with_instants(batch.schema)), stored)


def open_file(file: File, request: ReadRequest) -> tuple[list[ColumnPath], list[FilePart]]:
    schema = _fragment(file).physical_schema
    if schema.names == _HIVE_TRANSACTION:
        raise ManagedTable(file.path, f"a part of {HIVE_TABLE}").refusal()
    return leaves(schema), [OrcFile(file, request.options, _with_instants(schema))]


def _with_instants(schema: pa.Schema) -> pa.Schema:
    """Spark writes its instants in ORC's type with no time zone, and says so beside them."""

    def as_meant(field: pa.Field) -> pa.Field:
        is_instant = (field.metadata or {}).get(b"spark.sql.catalyst.type") == b"timestamp"
        return field.with_type(pa.timestamp("ns", "UTC")) if is_instant else field

    return pa.schema(map(as_meant, schema))


def _fragment(file: File) -> dataset.Fragment:
    system, path = located(file.path) if is_s3(file.path) else (fs.LocalFileSystem(), file.path)
    return dataset.OrcFileFormat().make_fragment(path, system)

"""One version of a lake table, as rows for the Arrow engine."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from fairspark.errors import FairsparkError, InputError
from fairspark.model.plan import Input
from fairspark.sources.columns import present_columns
from fairspark.sources.files import open_files
from fairspark.sources.listing import Listing, local_path
from fairspark.sources.parts import ArrowRows, ColumnPath, File, Wanted
from fairspark.sources.readers.typed import TypedPart, leaves
from fairspark.sources.s3 import SCHEME
from fairspark.sources.streams import Scan, streamed_rows

_FIELD_ID = b"PARQUET:field_id"


class NeedsConnector(InputError):
    """The table uses something that only its Spark connector reads."""


@dataclass(frozen=True)
class Snapshot:
    """`scans` give the live rows through the table's library.

    `files` hold those rows too, if there are any: all are Parquet, and none has a deleted row.
    """

    title: str
    version: int | None
    schema: pa.Schema
    scans: Sequence[Scan]
    files: Sequence[File]

    def rows(self, inputs: Sequence[Input]) -> ArrowRows:
        """From the files themselves where each has the columns in use as the table has them now."""
        columns = leaves(self.schema)
        if self.files:
            rows = open_files(Listing(self.title, "parquet", self.files, is_local=False))
            used = set(present_columns(inputs, columns).values())
            stored = [path for path in used if path[0] not in self.files[0].partition]
            if all(isinstance(part, TypedPart) and self._is_current(part, stored) for part in rows.parts):
                return replace(rows, columns=columns)
        return streamed_rows(self.title, self.schema, self.scans)

    def _is_current(self, part: TypedPart, paths: Sequence[ColumnPath]) -> bool:
        """False after a column was added, renamed or widened, or dropped and added again."""
        if any(_ids(part.schema, path) != _ids(self.schema, path) for path in paths if self._has_ids):
            return False
        if not set(leaves(part.schema)).issuperset(paths):
            return False
        arrays = part.read_none([Wanted(path, is_numeric=True) for path in paths])
        return [_kind(array.type) for array in arrays] == [
            _kind(_fields(self.schema, p)[-1].type) for p in paths
        ]

    @property
    def _has_ids(self) -> bool:
        return _FIELD_ID in (self.schema.field(0).metadata or {})


def readable_path(address: str, is_on_s3: bool) -> str | None:
    """A data file's path for the readers, or None. A table object may reach S3 with keys of its own."""
    scheme, _, rest = address.partition("://")
    return local_path(address) or (SCHEME + rest if is_on_s3 and scheme in ("s3", "s3a", "s3n") else None)


@contextmanager
def library_errors(title: str) -> Iterator[None]:
    """These libraries raise errors of every class, some from Rust."""
    try:
        yield
    except (FairsparkError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        raise InputError(f"Cannot read {title}: {cause}.") from None


def _fields(schema: Iterable[pa.Field], path: ColumnPath) -> list[pa.Field]:
    """Those on the way to a column, as far as it goes."""
    field = next((each for each in schema if each.name == path[0]), None)
    if field is None:
        return []
    return [field, *(_fields(field.type, path[1:]) if path[1:] and pa.types.is_struct(field.type) else [])]


def _ids(schema: pa.Schema, path: ColumnPath) -> list[bytes | None]:
    return [(field.metadata or {}).get(_FIELD_ID) for field in _fields(schema, path)]


def _kind(kind: pa.DataType) -> object:
    """Equal for types that differ only in how Arrow lays them out."""
    if pa.types.is_timestamp(kind):
        return "timestamp", kind.tz is None
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return "list", _kind(kind.value_type)
    return "whole" if pa.types.is_integer(kind) else str(kind).removeprefix("large_").removesuffix("_view")

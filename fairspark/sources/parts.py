"""Rows for the Arrow engine: column names, and parts that any thread or process can read as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol
from unicodedata import normalize

import pyarrow as pa

from fairspark.errors import FairsparkError, InputError, suggest
from fairspark.model.marks import SKIPPED, Skipped

ColumnPath = tuple[str, ...]
BATCH_BYTES = 1 << 26  # Of the columns in use, once they are decoded.


class Wanted(NamedTuple):
    """A column to read: as numbers, or else as it is spelled."""

    path: ColumnPath
    is_numeric: bool


class Batch(NamedTuple):
    rows: int
    arrays: list[pa.Array]


class SkippedRows(NamedTuple):
    rows: int
    reason: Skipped


class ReadRequest(NamedTuple):
    """What a reader is told: the folded names that the user asked for, the options, and any given header."""

    expected: frozenset[str]
    options: Mapping[str, str]
    column_names: tuple[str, ...]


class Part(Protocol):
    """Some rows of a table. One of a file is small and picklable."""

    def read(self, columns: Sequence[Wanted]) -> Iterator[list[pa.Array]]:
        """Batches of one or more rows, each with one array for each wanted column."""

    def read_none(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        """A batch of no rows. It has the columns' types, and is refused if the part lacks one."""


@dataclass(frozen=True)
class File:
    """`partition` has the values of its hive folders, with None for the default partition."""

    path: str
    size: int
    partition: Mapping[str, str | None]


@dataclass(frozen=True)
class ArrowRows:
    """`columns` has every leaf that can be wanted. `files` has each part's file, with its share of bytes."""

    columns: Sequence[ColumnPath]
    parts: Sequence[Part]
    files: Sequence[File] = ()


@dataclass(frozen=True)
class FilePart(ABC):
    """A file or a piece of one, with the user's options. Its folders and `SKIPPED` are columns too."""

    file: File
    options: Mapping[str, str]

    def read(self, columns: Sequence[Wanted]) -> Iterator[list[pa.Array]]:
        stored = self._in_the_file(columns)
        with reading(self.file.path):
            for batch in self._batches(stored):
                if isinstance(batch, Batch) and batch.rows:
                    yield self._completed(columns, dict(zip(stored, batch.arrays, strict=True)), batch.rows)
                elif batch.rows and isinstance(batch, SkippedRows) and Wanted((SKIPPED,), False) in columns:
                    nulls = dict.fromkeys(stored, pa.nulls(batch.rows, pa.string()))
                    yield self._completed(columns, nulls, batch.rows, batch.reason)

    def read_none(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        stored = self._in_the_file(columns)
        return self._completed(columns, dict(zip(stored, self._empty_arrays(stored), strict=True)), 0)

    @abstractmethod
    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch | SkippedRows]:
        """Read distinct columns from the file itself."""

    @abstractmethod
    def _empty_arrays(self, columns: Sequence[Wanted]) -> list[pa.Array]: ...

    def _in_the_file(self, columns: Sequence[Wanted]) -> list[Wanted]:
        added = {folded((name,)) for name in (*self.file.partition, SKIPPED)}
        return [column for column in dict.fromkeys(columns) if folded(column.path) not in added]

    def _completed(
        self, columns: Sequence[Wanted], stored: Mapping[Wanted, pa.Array], rows: int, skipped: int = 0
    ) -> list[pa.Array]:
        constants = {folded((name,)): value for name, value in self.file.partition.items()}

        def added(column: Wanted) -> pa.Array:
            if column.path == (SKIPPED,):
                return pa.repeat(pa.scalar(skipped, pa.int8()), rows)
            value = constants[folded(column.path)]
            index = pa.scalar(None if value is None else 0, pa.int32())
            return pa.DictionaryArray.from_arrays(pa.repeat(index, rows), pa.array([value or ""]), safe=False)

        return [stored[column] if column in stored else added(column) for column in columns]


def places_of(wanted: Wanted, paths: Sequence[ColumnPath]) -> list[int]:
    """Where some columns have this one: as spelled, or else in another letter case."""
    exact = [place for place, path in enumerate(paths) if path == wanted.path]
    return exact or [place for place, path in enumerate(paths) if folded(path) == folded(wanted.path)]


def required_places(wanted: Wanted, paths: Sequence[ColumnPath], file: str) -> list[int]:
    if places := places_of(wanted, paths):
        return places
    name = ".".join(wanted.path)
    hint = suggest(name, [".".join(path) for path in paths if any(path)])
    raise InputError(f"{file} has no column {name!r}, which every file must have. {hint}")


def folded(names: Iterable[str]) -> tuple[str, ...]:
    """Names without their padding, letter case and Unicode form."""
    return tuple(normalize("NFC", name).strip().casefold() for name in names)


@contextmanager
def reading(file: str, *faults: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into an error that names the file."""
    expected: tuple[type[Exception], ...] = (OSError, pa.ArrowException, *faults)
    try:
        yield
    except (FairsparkError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{file} has bytes that do not fit its encoding ({error}). "
            "Save it as UTF-8, or set the `encoding` option, as in encoding=cp1252."
        ) from error
    except expected as error:
        raise InputError(
            f"Cannot read {file}: {str(error).strip().rstrip('.')}. "
            "Check that it is readable, complete and in the format that its name says."
        ) from error

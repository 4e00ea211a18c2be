"""A store in a local folder or on S3, with no Spark: a Parquet file for each table, run and period.

A large store has an index, which repeats the rows of its `runs` files so that a night need not open them
all. The files alone decide what is committed: the index only saves reading those that are listed.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairspark.errors import ConfigError, InputError
from fairspark.sources.parts import reading
from fairspark.store.layout import (
    FORMAT_VERSION,
    OF_A_RUN,
    TABLES,
    Record,
    Written,
    as_records,
    conformed,
    folder_of,
    key_of,
)
from fairspark.store.shelves import Shelf

_LISTINGS = 100
_MOST_UNINDEXED = 8
_IN_A_RUN = re.compile(r"[^/]+/[^/]+/run=([^/]+)/([^/]+)")

log = logging.getLogger("fairspark")


class FolderBackend:
    has_a_file_a_period = True

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._records: dict[str, list[Record]] = {}  # A file never changes, so it is read once.
        self._indexed: dict[str, set[str]] = {}  # By name.
        self._last_listed: dict[str, list[str]] = {}  # By folder.

    def write(self, name: str, run_id: str, tables: Written) -> None:
        try:
            for table, by_period in tables.items():
                for period, rows in by_period.items():
                    self._write(f"{folder_of(table, name, run_id)}/{_file_of(period)}", rows)
        except OSError as error:
            raise ConfigError(f"cannot write to the store {self._shelf.root}: {_cause(error)}.") from None
        try:
            self._remove_replaced(name, OF_A_RUN if "runs" in tables else list(tables), tables[table])
            if "runs" in tables:
                self._update_index(name, len(tables["runs"]))
        except (OSError, InputError) as error:  # The run is committed, and holds all the same.
            log.warning("The store could not be tidied: %s.", _cause(error))

    def records(self, table: str, name: str) -> list[Record]:
        return [each for records in self._by_file(table, name).values() for each in records]

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        for period, run_id in runs.items():
            folder = folder_of(table, name, run_id)
            rows = self._read(f"{folder}/{_file_of(period)}", table)
            if rows is None:  # Spark writes a run's periods together.
                parts = [self._read(file, table) for file in self._tables_in(folder) if "/part-" in file]
                rows = pa.concat_tables([TABLES[table].empty_table(), *filter(None, parts)])
                rows = rows.filter(pc.equal(rows["period"], period))
            yield rows

    def run_ids(self, name: str) -> set[str]:
        return {found[1] for table in OF_A_RUN for found in self._listed(folder_of(table, name))}

    def remove(self, name: str, run_ids: Sequence[str]) -> None:
        try:
            for folder in (
                folder_of(table, name, run_id) for table in reversed(OF_A_RUN) for run_id in run_ids
            ):
                for file in self._shelf.files(folder):
                    self._shelf.remove(file)
        except OSError as error:
            raise ConfigError(f"cannot remove from the store {self._shelf.root}: {_cause(error)}.") from None

    def _by_file(self, table: str, name: str) -> dict[str, list[Record]]:
        folder = folder_of(table, name)
        for _ in range(_LISTINGS):
            earlier, files = self._last_listed.get(folder), self._tables_in(folder)
            if table == "runs" and len(files) > _MOST_UNINDEXED and name not in self._indexed:
                self._read_index(name)
            for file in files:
                if file not in self._records and (rows := self._read(file, table)) is not None:
                    self._records[file] = as_records(rows)
            # A listing can miss both a run that is added and the one that it replaces, so two must agree.
            if self._records.keys() >= set(files) and (files == earlier or files == self._tables_in(folder)):
                self._last_listed[folder] = files
                return {file: self._records[file] for file in files}
        raise InputError(f"the files in {self._shelf.root}/{folder} keep changing. Try again.")

    def _read_index(self, name: str) -> None:
        found: dict[str, list[Record]] = defaultdict(list)
        with suppress(OSError, pa.ArrowException, KeyError):  # Then the files themselves are read.
            if content := self._shelf.read(_index_of(name)):
                for each in as_records(pa.ipc.open_file(content).read_all()):
                    found[each.pop("file")].append(each)
        self._records |= found
        self._indexed[name] = set(found)

    def _update_index(self, name: str, added: int) -> None:
        listed = self._last_listed.get(folder_of("runs", name), [])
        if len(set(listed) - self._indexed.get(name, set())) + added > _MOST_UNINDEXED:
            by_file = self._by_file("runs", name)
            rows = [{**each, "file": file} for file, records in by_file.items() for each in records]
            table = pa.Table.from_pylist(rows, TABLES["runs"].append(pa.field("file", pa.string())))
            options = pa.ipc.IpcWriteOptions(compression="zstd")
            with pa.ipc.new_file(content := pa.BufferOutputStream(), table.schema, options=options) as writer:
                writer.write_table(table)
            self._shelf.write(_index_of(name), content.getvalue())
            self._indexed[name] = set(by_file)

    def _remove_replaced(self, name: str, tables: Sequence[str], periods: Iterable[str]) -> None:
        """A run older than the newest committed one never holds again. `prune` clears unfinished ones."""
        files = set(map(_file_of, periods))
        found = [each for each in self._listed(folder_of(tables[-1], name)) if each[2] in files]
        newest = {each[2]: each[1] for each in found}
        for table in reversed(tables):
            for each in found:
                if each[1] < newest[each[2]]:
                    self._shelf.remove(f"{folder_of(table, name, each[1])}/{each[2]}")

    def _listed(self, folder: str) -> list[re.Match[str]]:
        """Each file with its run's ID and its own name, the oldest run first."""
        with self._reading():
            return sorted(
                filter(None, map(_IN_A_RUN.fullmatch, self._shelf.files(folder))), key=lambda found: found[1]
            )

    def _tables_in(self, folder: str) -> list[str]:
        return sorted(
            each[0]
            for each in self._listed(folder)
            if each[2].endswith(".parquet") and each[2][0] not in "._"
        )

    def _write(self, file: str, rows: pa.Table) -> None:
        pq.write_table(rows, content := pa.BufferOutputStream())
        self._shelf.write(file, content.getvalue())

    def _read(self, file: str, table: str) -> pa.Table | None:
        """None if the file is gone."""
        with self._reading():
            content = self._shelf.read(file)
        if content is None:
            return None
        with reading(f"{self._shelf.root}/{file}"):
            return conformed(pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False), table)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """What cannot be read must not pass for a period that was never saved."""
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot read the store {self._shelf.root}: {error}.") from None


def _file_of(period: str) -> str:
    return f"period-{key_of(period)}.parquet"


def _index_of(name: str) -> str:
    return f"_index/{key_of(name)}-{FORMAT_VERSION}.arrow"


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).rstrip(".")

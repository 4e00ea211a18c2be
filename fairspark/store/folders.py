"""A store in a local folder or on S3, with no Spark: a Parquet file for each table, run and period."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairspark.errors import ConfigError, InputError
from fairspark.sources.parts import reading
from fairspark.store.layout import TABLES, Written, conformed, folder_of, key_of
from fairspark.store.shelves import Shelf, draft_of

_LISTINGS = 100
_IN_A_RUN = re.compile(r"[^/]+/[^/]+/run=([^/]+)/([^/]+)")

log = logging.getLogger("fairspark")


class FolderBackend:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._runs: dict[str, pa.Table | None] = {}  # A file never changes, so it is read once.

    def write(self, name: str, run_id: str, tables: Written) -> None:
        try:
            for table, by_period in tables.items():
                for period, rows in by_period.items():
                    pq.write_table(rows, content := pa.BufferOutputStream())
                    self._shelf.write(
                        f"{folder_of(table, name, run_id)}/{_file_of(period)}", content.getvalue()
                    )
        except OSError as error:
            raise ConfigError(f"cannot write to the store {self._shelf.root}: {_cause(error)}.") from None
        try:
            self._remove_replaced(name, tables["runs"])
        except OSError as error:  # The run is committed, and holds all the same.
            log.warning("Replaced files stay in the store: %s.", _cause(error))

    def runs(self, name: str) -> pa.Table:
        folder = folder_of("runs", name)
        for _ in range(_LISTINGS):
            # Listed twice, as one listing can miss both a run that is added and the one that it replaces.
            files = self._tables_in(folder)
            found = [self._runs.get(file) or self._read(file, "runs") for file in files]
            self._runs = dict(zip(files, found, strict=True))
            if all(rows is not None for rows in found) and files == self._tables_in(folder):
                return pa.concat_tables([TABLES["runs"].empty_table(), *found])
        raise InputError(f"the files in {self._shelf.root}/{folder} keep changing. Try again.")

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        for period, run_id in runs.items():
            folder = folder_of(table, name, run_id)
            rows = self._read(f"{folder}/{_file_of(period)}", table)
            if rows is None:  # Spark writes a run's periods together.
                parts = [self._read(file, table) for file in self._tables_in(folder) if "/part-" in file]
                rows = pa.concat_tables([TABLES[table].empty_table(), *filter(None, parts)])
                rows = rows.filter(pc.equal(rows["period"], period))
            yield rows

    def _remove_replaced(self, name: str, periods: Iterable[str]) -> None:
        """A run older than the newest committed one can never hold again, even if it is still writing."""
        newest = dict.fromkeys(map(_file_of, periods), "")
        for table in reversed(TABLES):
            found = list(filter(None, map(_IN_A_RUN.fullmatch, self._shelf.sizes(folder_of(table, name)))))
            if table == "runs":
                newest |= {
                    each[2]: each[1] for each in sorted(found, key=lambda m: m[1]) if each[2] in newest
                }
                newest |= {draft_of(f"/{file}")[1:]: run_id for file, run_id in newest.items()}
            for each in found:
                if each[1] < newest.get(each[2], ""):
                    self._shelf.remove(each[0])

    def _tables_in(self, folder: str) -> list[str]:
        with self._reading():
            found = filter(None, map(_IN_A_RUN.fullmatch, self._shelf.sizes(folder)))
        return sorted(each[0] for each in found if each[2].endswith(".parquet") and each[2][0] not in "._")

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


def _cause(error: OSError) -> str:
    return str(error.strerror or error).rstrip(".")

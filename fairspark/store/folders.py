"""A store in a local folder, with no Spark: a Parquet file for each table, run and period."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairspark.errors import ConfigError, InputError
from fairspark.sources.parts import reading
from fairspark.store.layout import TABLES, Written, conformed, folder_of, key_of

_LISTINGS = 100


class FolderBackend:
    def __init__(self, folder: str) -> None:
        self._root = Path(folder).expanduser().absolute()
        self._runs: dict[Path, pa.Table | None] = {}  # A file never changes, so it is read once.
        if self._root.exists() and not self._root.is_dir():
            raise ConfigError(f"the store {folder} is a file. Give a folder.")

    def write(self, name: str, run_id: str, tables: Written) -> None:
        try:
            for table, by_period in tables.items():
                for period, rows in by_period.items():
                    _write_whole(rows, self._root / folder_of(table, name, run_id) / _file_of(period))
            for period in tables["runs"]:
                self._remove_replaced(name, period)
        except OSError as error:
            raise ConfigError(f"cannot write to the store {self._root}: {error.strerror or error}.") from None

    def runs(self, name: str) -> pa.Table:
        folder = self._root / folder_of("runs", name)
        for _ in range(_LISTINGS):
            # Listed twice, as one listing can miss both a run that is added and the one that it replaces.
            files = _listed(folder, "run=*/[!._]*.parquet")
            known = self._runs
            found = [known.get(file) or _read(file, "runs") for file in files]
            self._runs = dict(zip(files, found, strict=True))
            if all(rows is not None for rows in found) and files == _listed(folder, "run=*/[!._]*.parquet"):
                return pa.concat_tables([TABLES["runs"].empty_table(), *found])
        raise InputError(f"the files in {folder} keep changing, or one is a broken link. Try again.")

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        for period, run_id in runs.items():
            folder = self._root / folder_of(table, name, run_id)
            rows = _read(folder / _file_of(period), table)
            if rows is None:  # Spark writes a run's periods together.
                parts = [_read(file, table) for file in _listed(folder, "part-*.parquet")]
                rows = pa.concat_tables([TABLES[table].empty_table(), *filter(None, parts)])
                rows = rows.filter(pc.equal(rows["period"], period))
            yield rows

    def _remove_replaced(self, name: str, period: str) -> None:
        """A run older than the newest committed one can never hold again, even if it is still writing."""
        file = _file_of(period)
        committed = _listed(self._root / folder_of("runs", name), f"run=*/{file}")
        newest = max((path.parent.name for path in committed), default="")
        for table in reversed(TABLES):
            for run in _listed(self._root / folder_of(table, name), "run=*"):
                if run.name < newest and (had := [p for p in (run / file, _draft(run / file)) if p.exists()]):
                    for path in had:
                        path.unlink(missing_ok=True)
                    with suppress(OSError):  # It may hold other periods.
                        run.rmdir()


def _file_of(period: str) -> str:
    return f"period-{key_of(period)}.parquet"


def _draft(file: Path) -> Path:
    return file.with_name(f".{file.stem}.tmp")


def _listed(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder / name for name in glob.glob(pattern, root_dir=folder))


def _write_whole(rows: pa.Table, file: Path, attempts: int = 3) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(_draft(file), "wb") as stream:
            pq.write_table(rows, stream)
            stream.flush()
            os.fsync(stream.fileno())
        _draft(file).replace(file)
    except FileNotFoundError:  # A newer run of the same period may clear this folder meanwhile.
        if attempts == 1:
            raise
        _write_whole(rows, file, attempts - 1)


def _read(file: Path, table: str) -> pa.Table | None:
    """None if the file is gone."""
    with reading(str(file)):
        try:
            with pa.OSFile(str(file)) as stream:
                rows = pq.ParquetFile(stream).read(use_threads=False)
        except FileNotFoundError:
            return None
        return conformed(rows, table)

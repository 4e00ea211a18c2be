"""Where the files of a store lie, without Spark. Paths are from the store's own folder."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from fairspark.errors import ConfigError
from fairspark.sources import s3

_ATTEMPTS = 3
_CLOCK_TICK = 3 * 10**9  # In nanoseconds. Within one, a folder can change twice and show one time.


class Shelf(Protocol):
    """What is not there is no error. What cannot be reached or read is an `OSError`."""

    root: str

    def files(self, folder: str) -> list[str]:
        """Every file below a folder, hidden ones too."""

    def read(self, file: str) -> pa.Buffer | None: ...

    def write(self, file: str, content: pa.Buffer) -> None:
        """The file appears whole or not at all."""

    def remove(self, file: str) -> None: ...


def draft_of(file: str) -> str:
    folder, _, name = file.rpartition("/")
    return f"{folder}/.{name.rpartition('.')[0]}.tmp"


class LocalShelf:
    def __init__(self, folder: str) -> None:
        self.root = str(Path(folder).expanduser().absolute())
        if os.path.exists(self.root) and not os.path.isdir(self.root):
            raise ConfigError(f"the store {folder} is a file. Give a folder.")
        self._seen: dict[str, tuple[int, list[str]]] = {}

    def files(self, folder: str) -> list[str]:
        found: list[str] = []
        with suppress(FileNotFoundError), os.scandir(f"{self.root}/{folder}") as entries:
            for entry in entries:
                if entry.is_symlink() and not os.path.exists(entry.path):
                    raise OSError(f"{entry.path} is a broken link")
                found += (
                    self._files_of(entry, f"{folder}/{entry.name}")
                    if entry.is_dir()
                    else [f"{folder}/{entry.name}"]
                )
        return found

    def _files_of(self, entry: os.DirEntry[str], folder: str) -> list[str]:
        """A run's folder that has not changed is not listed again."""
        with suppress(FileNotFoundError):  # A newer run has just cleared it.
            changed = entry.stat().st_ctime_ns
            if folder in self._seen and self._seen[folder][0] == changed:
                return self._seen[folder][1]
            is_settled, found = time.time_ns() - changed > _CLOCK_TICK, self.files(folder)
            if is_settled:
                self._seen[folder] = changed, found
            return found
        return []

    def read(self, file: str) -> pa.Buffer | None:
        with suppress(FileNotFoundError), pa.OSFile(f"{self.root}/{file}") as stream:
            return stream.read_buffer()
        return None

    def write(self, file: str, content: pa.Buffer, attempts: int = _ATTEMPTS) -> None:
        draft = Path(self.root, draft_of(file))
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(Path(self.root, file))
        except FileNotFoundError:  # A newer run of the same period may clear this folder meanwhile.
            if attempts == 1:
                raise
            self.write(file, content, attempts - 1)

    def remove(self, file: str) -> None:
        Path(self.root, file).unlink(missing_ok=True)
        with suppress(OSError):  # It may hold other periods.
            Path(self.root, file).parent.rmdir()


class S3Shelf:
    def __init__(self, address: str) -> None:
        self.root = address.rstrip("/")

    def files(self, folder: str) -> list[str]:
        found = s3.objects_in(f"{self.root}/{folder}")
        if not found:
            s3.require_bucket(self.root)
        return [address[len(self.root) + 1 :] for address in found]

    def read(self, file: str) -> pa.Buffer | None:
        try:
            with s3.open_bytes(f"{self.root}/{file}") as stream:
                return stream.read_buffer()
        except OSError:
            if s3.kind_of(f"{self.root}/{file}") == "NotFound":
                return None
            raise

    def write(self, file: str, content: pa.Buffer) -> None:
        s3.write_object(f"{self.root}/{file}", content)

    def remove(self, file: str) -> None:
        system, key = s3.located(f"{self.root}/{file}")
        with suppress(FileNotFoundError):
            system.delete_file(key)

"""Where files lie. A storage only reports what is there: `listing` decides what that means."""

import fnmatch
import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from fairspark.errors import InputError


class Storage(Protocol):
    """Paths have `/` between their names."""

    def files(self, root: str, pattern: Sequence[str]) -> Iterable[str]:
        """The files that are, or lie below, what the pattern's names match. Others may be among them."""

    def size(self, file: str) -> int:
        """In bytes, or 0 where that is not known."""

    def holding(self, folders: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
        """A folder that holds something that a name matches, hidden or not, and that name."""

    def text(self, file: str) -> str:
        """A small file's text, or "" if it cannot be had."""


def is_hidden(name: str) -> bool:
    is_marker = name.startswith("_") and "=" not in name
    return is_marker or name.startswith((".", "~$")) or name.endswith((".crc", "._COPYING_", "_$folder$"))


class LocalStorage:
    """On the standard library, as `pyarrow.fs` passes over a broken link, and so over its rows."""

    def files(self, root: str, pattern: Sequence[str]) -> Iterable[str]:
        matches = glob.glob("/".join(pattern), root_dir=root, recursive=True) if pattern else [""]
        visible = (match for match in matches if not any(map(is_hidden, match.split(os.sep))))
        paths = (os.path.join(root, match) if match else root for match in visible)
        return {file.replace(os.sep, "/") for path in paths for file in _walk(path)}

    def size(self, file: str) -> int:
        return os.path.getsize(file)

    def holding(self, folders: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
        places = {*folders, *(parent for folder in folders for parent in _real_parents(folder))}
        for folder in sorted(places):
            for name in names:
                parent, pattern = os.path.split(os.path.join(folder, name))
                with suppress(OSError):  # It is no folder, or one above the data that may not be read.
                    is_there = fnmatch.filter(os.listdir(parent), pattern) if "*" in pattern else None
                    if is_there or (is_there is None and os.path.exists(os.path.join(folder, name))):
                        return folder, name
        return None

    def text(self, file: str) -> str:
        with suppress(OSError), open(file, encoding="utf-8", errors="replace") as stream:
            return stream.read()
        return ""


def _real_parents(folder: str) -> Iterator[str]:
    """Those of a link's target. The folder's own are asked about anyway."""
    if os.path.islink(folder):
        folder = os.path.realpath(folder)
        while folder != os.path.dirname(folder):
            yield (folder := os.path.dirname(folder))


def _walk(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for name in os.listdir(path):
            if not is_hidden(name):
                yield from _walk(os.path.join(path, name))
    elif os.path.isfile(path):
        yield path
    else:
        raise InputError(f"{path} is a pipe, a device or a broken link. Save the data in a file.")

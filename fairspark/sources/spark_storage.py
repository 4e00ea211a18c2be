"""Files that only Spark can reach, through its own file systems and credentials."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from urllib.parse import unquote

from pyspark.sql import SparkSession

from fairspark.spark.session import path_exists, readable_errors

_MOST_PROBES = 12


def escaped(path: str) -> str:
    """Spark takes any path for a pattern."""
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path)


class SparkStorage:
    def __init__(self, session: SparkSession) -> None:
        self._session = session

    def files(self, root: str, pattern: Sequence[str]) -> Iterable[str]:
        # Spark reads ** as *, so all below that point is listed.
        names = [name.replace("[!", "[^") for name in takewhile(lambda name: name != "**", pattern)]
        path = "/".join([escaped(root), *names])
        with readable_errors(f"list {root}"):
            if not path_exists(self._session, path):
                return []
            reader = self._session.read.format("binaryFile").option("recursiveFileLookup", "true")
            files = [unquote(file) for file in reader.load(path).inputFiles()]
        # Spark spells the root in its own way, as file:///a for file:/a, or hdfs://host/a for a.
        top = _without_host(root).rstrip("/")
        paths = map(_without_host, files)
        return [root + path[path.index(top) + len(top) :] for path in paths]

    def size(self, file: str) -> int:
        return 0

    def holding(self, folders: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
        if len(folders) > _MOST_PROBES and not any(self._has(each, names) for each in _covering(folders)):
            return None
        for folder in folders:
            if self._has(escaped(folder), names):
                return folder, next(name for name in names if self._has(escaped(folder), [name]))
        return None

    def text(self, file: str) -> str:
        return ""  # Spark does not read a file whose name starts with an underscore.

    def _has(self, folder: str, names: Sequence[str]) -> bool:
        try:
            return path_exists(self._session, f"{folder}/{{{','.join(names)}}}")
        except Exception:  # A folder above the data may be closed to this user. That of the data is not.
            return False


def _without_host(path: str) -> str:
    return re.sub(r"^[\w+.-]+:(//[^/]*)?", "", path)


def _covering(folders: Sequence[str]) -> list[str]:
    """For each depth one pattern that matches all its folders, as a probe of each would take long."""
    by_depth: dict[int, list[list[str]]] = {}
    for folder in folders:
        by_depth.setdefault(folder.count("/"), []).append(folder.split("/"))
    return [
        "/".join(escaped(names[0]) if len(set(names)) == 1 else "*" for names in zip(*paths, strict=True))
        for paths in by_depth.values()
    ]

"""Folders whose files are not their rows: only a table's log knows which of them are live."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fairspark.errors import InputError
from fairspark.sources.storage import Storage

STREAM_OUTPUT = "the output of a Spark stream"
HIVE_TABLE = "a transactional Hive table"
_ICEBERG, _UNFINISHED = "an Iceberg table", "the output of a Databricks job"
_ADVICE = {
    STREAM_OUTPUT: "Give that whole folder",
    _ICEBERG: "Give the table's own folder, with no `format` or the iceberg format",
    "a Delta table": "Give the table's own folder, with no `format` or the delta format",
    "a Hudi table": "Give its `table`, or its folder with the hudi format",
}
LAKE_LOGS = {"_delta_log": "delta", "metadata/*.metadata.json*": "iceberg"}
_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    ".hoodie_partition_metadata*": "a Hudi table",
    "metadata/*.metadata.json*": _ICEBERG,
    "_spark_metadata": STREAM_OUTPUT,
}
# Iceberg may keep its data far from its log, and Hive keeps its log in the metastore.
_TELLING_NAMES = {
    re.compile(
        r"(.*)/\d{5}-\d+-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d+)*(-deletes)?\.(parquet|orc)"
    ): _ICEBERG,
    re.compile(r"(.*)/(base_\d{7,}|(delete_)?delta_\d{7,}_\d{7,})(_v?\d+)*/[^/]+"): HIVE_TABLE,
}
_JOB = re.compile(r"(.*)/[^/]*-tid-(\d+)-[^/]*")


class ManagedTable(NamedTuple):
    folder: str
    kind: str

    def refusal(self) -> InputError:
        advice = _ADVICE.get(self.kind, "Give it as a `table` of Spark's catalog")
        return InputError(
            f"{self.folder} is {self.kind}, whose files may hold deleted or uncommitted rows. "
            f"{advice}, or read it with Spark and pass the Spark DataFrame."
        )


def managed_table(storage: Storage, root: str, files: Sequence[str]) -> ManagedTable | None:
    """A table that these files, or the root, are a part of. Its log may be above the root or below it."""
    folders = {
        folder
        for path in {root + "/", *(file.rpartition("/")[0] + "/" for file in files)}
        for folder in _folders_of(path)
    }
    if found := storage.holding(sorted(folders - set(files)), list(_LOGS)):
        return ManagedTable(found[0], _LOGS[found[1]])
    for pattern, kind in _TELLING_NAMES.items():
        if named := next(filter(None, map(pattern.fullmatch, files)), None):
            return ManagedTable(named[1], kind)
    return _with_dead_files(storage, files)


def _folders_of(path: str) -> list[str]:
    """Those that a path lies in, up to its bucket or its machine's root."""
    start = len(address[0]) if (address := re.match(r"[\w+.-]+://[^/]*", path)) else 1
    return [path[:place] for place in range(start, len(path)) if path[place] == "/"]


def _with_dead_files(storage: Storage, files: Sequence[str]) -> ManagedTable | None:
    """Databricks marks when each job starts, and which files it replaced when it commits."""
    jobs = {found[2]: found[1] for found in map(_JOB.fullmatch, files) if found}
    present = set(files)
    for job, folder in jobs.items():
        is_committed = storage.holding([folder], [f"_committed_{job}"])
        if not is_committed and storage.holding([folder], [f"_started_{job}"]):
            return ManagedTable(folder, f"{_UNFINISHED} that has not committed")
        with suppress(ValueError, KeyError, TypeError):
            removed = json.loads(storage.text(f"{folder}/_committed_{job}"))["removed"]
            if any(f"{folder}/{name}" in present for name in removed):
                return ManagedTable(folder, f"{_UNFINISHED} that replaced some files")
    return None

"""Whether a path is a Delta or an Iceberg table, and who can read it."""

import glob
import os
from typing import NamedTuple

from fairspark.sources.listing import local_path, remote_storage
from fairspark.sources.managed import LAKE_LOGS
from fairspark.sources.parts import reading
from fairspark.sources.s3 import is_s3
from fairspark.sources.storage import LocalStorage, Storage

LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg"}


class Lake(NamedTuple):
    """Where only Spark can reach it, `is_within_reach` is false."""

    format: str
    path: str
    is_within_reach: bool


def lake_at(path: str, format: str | None, on_spark: bool, s3_by_spark: bool) -> Lake | None:
    local = local_path(path)
    is_here = local is not None and os.path.lexists(local)
    root = local if local and is_here else path.rstrip("/")
    is_within_reach = is_here or (is_s3(path) and not s3_by_spark)
    if format is None and root.endswith(".metadata.json"):
        format = "iceberg"
    elif format is None and is_here:
        format = _format_of(LocalStorage(), root)
    elif format is None and not glob.has_magic(root) and (on_spark or local is None):
        format = _format_of(remote_storage(root, s3_by_spark), root)
    return Lake(format.lower(), root, is_within_reach) if format and format.lower() in LIBRARIES else None


def _format_of(storage: Storage, root: str) -> str | None:
    with reading(root):
        found = storage.holding([root], list(LAKE_LOGS))
    return LAKE_LOGS[found[1]] if found and found[0] == root else None

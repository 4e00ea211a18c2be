"""Which metadata file of an Iceberg folder is current, where no catalog is there to say."""

import gzip
import json
import os
import re
from typing import Any

from fairspark.errors import InputError
from fairspark.sources.parts import reading
from fairspark.sources.s3 import is_s3, objects_in, open_bytes

_NUMBERED = re.compile(r"v?(\d+)(-[\w-]+)?(\.gz)?\.metadata\.json(\.gz)?")
_STRAYS_READ = 5


def current_metadata(path: str) -> str:
    """That with the highest number, unless the folder shows a rival: a lost commit, or an earlier table."""
    if re.search(r"\.metadata\.json(\.gz)?$", path):
        return path
    folder = f"{path}/metadata"
    with reading(folder):
        found = objects_in(folder, is_deep=False) if is_s3(path) else os.listdir(folder)
    numbered = sorted(
        (int(m[1]), m[0]) for m in (_NUMBERED.fullmatch(os.path.basename(f)) for f in found) if m
    )
    if not numbered:
        raise InputError(f"{path} is no Iceberg table: it has no numbered metadata file.")
    highest, name = numbered[-1]
    rivals = [other for number, other in numbered[:-1] if number == highest]
    newest = _read(f"{folder}/{name}")
    lineage = {os.path.basename(each["metadata-file"]) for each in newest.get("metadata-log", [])}
    strays = [other for _, other in numbered[:-1] if other not in lineage]
    for other in dict.fromkeys([*strays[:_STRAYS_READ], *strays[-_STRAYS_READ:]]):
        stray = _read(f"{folder}/{other}")
        is_later = stray.get("last-updated-ms", 0) > newest.get("last-updated-ms", 0)
        if is_later or stray.get("table-uuid") != newest.get("table-uuid"):
            rivals.append(other)
    if rivals:
        raise InputError(
            f"only its catalog knows whether the Iceberg table {path} is at {name} or at {rivals[0]}. "
            "Give the catalog's table, or the path of the current metadata file."
        )
    return f"{folder}/{name}"


def _read(file: str) -> dict[str, Any]:
    with reading(file, ValueError), open_bytes(file) as stream:
        content = stream.read()
        return dict(json.loads(gzip.decompress(content) if ".gz" in os.path.basename(file) else content))

"""Which files a path stands for, their format and their partitions: decided before any engine."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePath
from urllib.parse import unquote, urlparse

from fairspark.errors import ConfigError, InputError, listing, suggest
from fairspark.sources.managed import STREAM_OUTPUT, managed_table
from fairspark.sources.parts import File, folded, reading
from fairspark.sources.s3 import S3Storage, is_s3, open_bytes
from fairspark.sources.storage import LocalStorage, Storage, is_hidden

FORMATS = {
    "parquet": ("parquet", "parq", "pq"),
    "orc": ("orc",),
    "csv": ("csv", "tsv", "tab", "psv", "txt"),
    "json": ("json", "jsonl", "ndjson"),
    "excel": ("excel", "xlsx", "xlsm", "xlsb", "xls", "ods"),
}
SUFFIXES = {suffix: format for format, suffixes in FORMATS.items() for suffix in suffixes}
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}

# Spark's options that choose files. The listing honours them, so no reader is given them.
LISTING_OPTIONS = frozenset({"basepath", "pathglobfilter", "recursivefilelookup"})


@dataclass(frozen=True)
class Listing:
    """`root` is the folder below which folders give columns. `set_aside` has the files of other periods."""

    root: str
    format: str
    files: Sequence[File]
    is_local: bool
    is_stream_output: bool = False  # Only Spark reads the log that tells which of the files count.
    set_aside: Sequence[File] = ()

    @property
    def partition_columns(self) -> list[str]:
        return list(self.files[0].partition)


def list_files(
    path: str,
    format: str | None = None,
    options: Mapping[str, str] | None = None,
    on_spark: bool = False,
    s3_by_spark: bool = False,
) -> Listing:
    """With `on_spark`, a path that is not on this machine is sought on the cluster's own file system."""
    if format is not None and format.lower() not in SUFFIXES:
        raise ConfigError(f"Unknown file format {format!r}. {suggest(format, FORMATS)}")
    settings = {name.lower(): value for name, value in (options or {}).items()}
    with reading(path):
        storage: Storage = LocalStorage()
        root, paths = _matches(storage, local) if (local := local_path(path)) else ("", None)
        if paths is None and (on_spark or is_uri(path)):
            storage = remote_storage(path, s3_by_spark)
            root, paths = _matches(storage, path.rstrip("/"))
        if paths is None:
            raise InputError(f"No file or folder matches {path!r}. Check the path.")
        paths = [each for each in paths if fnmatchcase(_name(each), settings.get("pathglobfilter", "*"))]
        is_local = isinstance(storage, LocalStorage)
        targets = [os.path.realpath(each) for each in paths if is_local and os.path.islink(each)]
        table = managed_table(storage, root, [*paths, *targets])
        is_stream_output = table == (root, STREAM_OUTPUT) and root in (path.rstrip("/"), local)
        if table and not is_stream_output:
            raise table.refusal()
        if not paths:
            raise InputError(f"{path} holds no data files. Names that start with '_' or '.' are skipped.")
        if base := settings.get("basepath"):
            root = (local_path(base) if is_local else base.rstrip("/")) or root
        files = [File(each, storage.size(each), _partition(root, each)) for each in paths]
        _require_one_layout(files)
        kind = (
            SUFFIXES[format.lower()]
            if format
            else _one_format(paths, is_local or isinstance(storage, S3Storage))
        )
    return Listing(root, kind, files, is_local, is_stream_output)


def remote_storage(path: str, s3_by_spark: bool) -> Storage:
    if is_s3(path) and not s3_by_spark:
        return S3Storage()
    from fairspark.sources.spark_storage import SparkStorage
    from fairspark.spark.session import get_session

    return SparkStorage(get_session())


def would_list(path: str, options: Mapping[str, str], file: str | os.PathLike[str]) -> bool:
    """Whether a file, here or on S3, is one that the path stands for, or would be once it is written."""
    target: PurePath
    if is_s3(file):
        root, patterns = _split(re.sub(r"^s3[an]:", "s3:", path), is_local=False)
        target, top = PurePath(file), PurePath(root)
    elif local := local_path(path):
        root, patterns = _split(local, is_local=True)
        target, top = Path(file).resolve(), Path(root).resolve()
    else:
        return False
    if not target.is_relative_to(top):
        return False
    below = target.relative_to(top).parts
    name_filter = {name.lower(): value for name, value in options.items()}.get("pathglobfilter", "*")
    return fnmatchcase(target.name, name_filter) and any(_is_listed(below, each) for each in patterns)


def is_uri(path: str) -> bool:
    return bool(re.match(r"\w[\w+.-]+:/", path))  # A scheme of one letter is a Windows drive.


def suffix_of(path: str) -> str:
    """Without that of any compression."""
    stem, suffix = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1] if suffix in CODECS else suffix)[1:]


def local_path(path: str) -> str | None:
    if is_uri(path):
        address = urlparse(path)
        if address.scheme != "file" or address.netloc not in ("", "localhost"):
            return None
        path = re.sub(r"^file:(//(localhost)?)?", "", path)
        path = path if os.path.exists(path) else unquote(path)
    return Path(os.path.abspath(os.path.expanduser(path))).as_posix() if path else None


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _split(path: str, is_local: bool) -> tuple[str, list[list[str]]]:
    """The part of a path before any pattern, and the names of each pattern that the rest stands for."""
    names = path.split("/")
    depth = len(list(takewhile(lambda name: not (glob.has_magic(name) or "{" in name), names)))
    # A bracket in the name of a real folder is no pattern.
    while is_local and depth < len(names) and os.path.lexists("/".join(names[: depth + 1])):
        depth += 1
    patterns = _without_braces("/".join(names[depth:]))
    return "/".join(names[:depth]) or "/", [each.split("/") if each else [] for each in patterns]


def _matches(storage: Storage, path: str) -> tuple[str, list[str] | None]:
    """The part of a path before any pattern, and its data files in order. None if nothing is there."""
    is_local = isinstance(storage, LocalStorage)
    root, patterns = _split(path, is_local)
    if is_local and not os.path.lexists(root):
        return root, None
    found = {
        file
        for pattern in patterns
        for file in storage.files(root, pattern)
        if _is_listed([name for name in file[len(root) :].split("/") if name], pattern)
    }
    is_there = found or (is_local and patterns == [[]])
    return root, sorted(found) if is_there else None


def _is_listed(names: Sequence[str], pattern: Sequence[str]) -> bool:
    return _is_matched(names, pattern) and not any(map(is_hidden, names))


def _without_braces(pattern: str) -> list[str]:
    if not (parts := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern)):
        return [pattern]
    return [each for word in parts[2].split(",") for each in _without_braces(parts[1] + word + parts[3])]


def _is_matched(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches the file, or a folder that it lies in."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_is_matched(names[skipped:], pattern[1:]) for skipped in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], pattern[0]) and _is_matched(names[1:], pattern[1:])


def _partition(root: str, file: str) -> dict[str, str | None]:
    folders = file[len(root) :].split("/")[:-1]
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def _require_one_layout(files: Iterable[File]) -> None:
    layouts = {folded(file.partition): os.path.dirname(file.path) for file in files}
    if len(layouts) > 1:
        raise InputError(
            f"The files in {listing(list(layouts.values()))} have different partition columns. "
            "Pass a glob that matches one layout."
        )


def _one_format(paths: Iterable[str], can_look_inside: bool) -> str:
    examples = {
        SUFFIXES.get(suffix_of(path)) or _format_inside(path, can_look_inside): path for path in paths
    }
    if len(examples) > 1:
        mixed = listing([f"{format} ({path})" for format, path in examples.items()])
        raise InputError(f"The files have mixed formats: {mixed}. Pass a glob that matches one of them.")
    return next(iter(examples))


def _format_inside(path: str, can_look_inside: bool) -> str:
    """Hive and Trino write files with no suffix."""
    if not can_look_inside:
        return "parquet"
    with open_bytes(path) as stream:
        start = stream.read(4)
    if start.startswith((b"PAR1", b"ORC")):
        return "parquet" if start == b"PAR1" else "orc"
    raise InputError(
        f"The name of {path} does not tell its format. Give the `format` ({', '.join(FORMATS)}), "
        "unpack the file if it is an archive, or leave it out with a glob."
    )

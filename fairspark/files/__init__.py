"""What files mean: a path becomes column names, and parts that any process can read as Arrow arrays."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module

from fairspark.errors import ConfigError, InputError, suggest
from fairspark.files.folders import FORMATS, SUFFIXES, find_files, format_of
from fairspark.files.parts import ColumnPath, Part, Source, Wanted, folded, reading

__all__ = ["FORMATS", "OPTIONS", "ColumnPath", "Files", "Part", "Wanted", "open_files"]

_OPTIONS_BY_FORMAT = {
    "csv": {"sep", "encoding", "decimal"},
    "json": {"encoding", "decimal"},
    "excel": {"sheet", "decimal"},
}
OPTIONS = frozenset[str]().union(*_OPTIONS_BY_FORMAT.values())


@dataclass(frozen=True)
class Files:
    """A table on disk. `columns` has every leaf that can be wanted, partition columns too."""

    format: str
    columns: list[ColumnPath]
    partition_columns: list[str]
    parts: list[Part]


def open_files(
    path: str | os.PathLike[str],
    expected: Sequence[str] = (),
    *,
    format: str | None = None,
    options: Mapping[str, str] | None = None,
) -> Files:
    """Look into a local file, folder or glob, without reading its rows.

    `expected` has the column names that the user asked for. They point to the header row and the sheet.
    """
    settings = _checked(options or {})
    if format is not None and format.lower() not in SUFFIXES:
        raise ConfigError(f"Unknown file format {format!r}. {suggest(format, FORMATS)}")
    with reading(os.fspath(path)):
        found = find_files(os.fspath(path))
        format = SUFFIXES[format.lower()] if format else format_of(list(found))
    if unused := sorted(settings.keys() - _OPTIONS_BY_FORMAT.get(format, ())):
        raise ConfigError(f"The option {unused[0]} has no use with {format} files. Leave it out.")
    reader = import_module(f"{__name__}.{format}_files")

    partition_columns = list(next(iter(found.values())))
    in_folders = {folded((name,)) for name in partition_columns}
    names = frozenset(folded(expected)) - set(folded(partition_columns))
    columns: list[ColumnPath] = []
    parts: list[Part] = []
    seen: set[ColumnPath] = set()
    for file, partition in found.items():
        with reading(file):
            own, pieces = reader.open_file(Source(file, os.path.getsize(file), partition, settings), names)
        parts += pieces
        if not seen.issuperset(own):
            known = in_folders | set(map(folded, columns))
            columns += [column for column in dict.fromkeys(own) if folded(column) not in known]
            seen.update(own)
    if not parts:
        raise InputError(f"{os.fspath(path)} is empty: it has no column names and no rows.")
    return Files(format, columns + [(name,) for name in partition_columns], partition_columns, parts)


def _checked(options: Mapping[str, str]) -> dict[str, str]:
    settings = {name: str(value) for name, value in options.items()}
    for name in settings:
        if name not in OPTIONS:
            raise ConfigError(f"Unknown file option {name!r}. {suggest(name, sorted(OPTIONS))}")
    if settings.get("sep") in ("\\t", "tab"):
        settings["sep"] = "\t"
    if len(sep := settings.get("sep", ",")) != 1 or sep in '"\r\n\0' or not sep.isascii():
        raise ConfigError(f"The option sep must be one character such as ';', or 'tab', not {sep!r}.")
    if settings.get("decimal", ".") not in (".", ","):
        raise ConfigError(f"The option decimal must be '.' or ',', not {settings['decimal']!r}.")
    try:
        "".encode(settings.get("encoding", "utf-8"))
    except LookupError:
        raise ConfigError(
            f"Unknown encoding {settings['encoding']!r}. Use a name such as utf-8, cp1252 or shift_jis."
        ) from None
    return settings

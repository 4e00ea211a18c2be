"""Listed files as rows for the Arrow engine, through the reader of their format."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from fairspark.errors import ConfigError, InputError, suggest
from fairspark.model.marks import SKIPPED
from fairspark.sources.listing import LISTING_OPTIONS, Listing
from fairspark.sources.parts import ArrowRows, ColumnPath, File, FilePart, ReadRequest, folded, reading
from fairspark.sources.s3 import REQUESTS_AT_ONCE, is_s3

_OPTIONS_BY_FORMAT = {
    "csv": {"sep", "encoding", "decimal", "columns"},
    "json": {"encoding", "decimal"},
    "excel": {"sheet", "decimal", "columns"},
}
OPTIONS = frozenset[str]().union(*_OPTIONS_BY_FORMAT.values())
TYPED_FORMATS = ("parquet", "orc")

# Spark's words for what these readers do anyway.
_IMPLIED = {("header", "true"), ("multiline", "true"), ("escape", '"'), ("inferschema", "false")}


def open_files(
    listing: Listing,
    expected: Sequence[str] = (),
    options: Mapping[str, str] | None = None,
    column_names: Sequence[str] = (),
) -> ArrowRows:
    """Look into files, without reading their rows.

    `expected` has the names that the user asked for. They point to the header row and the sheet.
    `column_names` are those of files with no header.
    """
    settings = _checked(listing.format, options or {}, column_names)
    reader = import_module(f"fairspark.sources.readers.{listing.format}_files")
    in_folders = listing.partition_columns
    names = frozenset(folded(expected)) - set(folded(in_folders))
    request = ReadRequest(names, settings, tuple(column_names))
    columns: list[ColumnPath] = []
    seen: set[ColumnPath] = set()

    def look_into(file: File) -> tuple[list[ColumnPath], list[FilePart]]:
        with reading(file.path):
            own, parts = reader.open_file(file, request)
        return own, parts

    def noted(own: list[ColumnPath], parts: list[FilePart]) -> list[FilePart]:
        if not seen.issuperset(own):
            known = {folded((name,)) for name in in_folders} | set(map(folded, columns))
            columns.extend(column for column in dict.fromkeys(own) if folded(column) not in known)
            seen.update(own)
        return list(parts)

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        each_of: Any = pool.map if is_s3(listing.files[0].path) else map
        parts = [part for found in each_of(look_into, listing.files) for part in noted(*found)]
    # JSON has no key for a null, so only another period's file may show a column.
    for file in reversed(listing.set_aside) if listing.format == "json" else ():
        if not names <= set(folded(".".join(column) for column in columns)):
            noted(*look_into(file))
    if not parts:
        raise InputError(f"{listing.files[0].path} is empty: it has no column names and no rows.")
    added = [*in_folders, SKIPPED] if listing.format in ("csv", "excel") else in_folders
    return ArrowRows(columns + [(name,) for name in added], parts, [part.file for part in parts])


def refuse_unused(format: str, names: Sequence[str]) -> None:
    if unused := sorted(OPTIONS.intersection(names) - _OPTIONS_BY_FORMAT.get(format, set())):
        raise ConfigError(f"The option {unused[0]} has no use with {format} files. Leave it out.")


def _checked(format: str, options: Mapping[str, str], column_names: Sequence[str]) -> dict[str, str]:
    implied = _IMPLIED | {("header", "false")} if column_names else _IMPLIED
    settings = {
        "sep" if name == "delimiter" else name: value
        for name, value in options.items()
        if (name.lower(), value.lower()) not in implied and name.lower() not in LISTING_OPTIONS
    }
    for name in settings.keys() - OPTIONS:
        advice = "Name them in `columns`." if name == "header" else suggest(name, sorted(OPTIONS))
        raise ConfigError(f"Unknown file option {name!r}. {advice}")
    refuse_unused(format, [*settings, "columns"] if column_names else list(settings))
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

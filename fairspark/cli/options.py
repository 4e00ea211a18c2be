"""The options that several commands share, and the spec that they make."""

import csv
import re
from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Any, TypeVar

import typer

from fairspark.cli.fields import given_for, with_options
from fairspark.errors import ConfigError, suggest
from fairspark.model.spec import GroupSpec
from fairspark.model.values import fold
from fairspark.sources.source import Source

_Spec = TypeVar("_Spec", bound=GroupSpec)

# What leads `race=White` may be a column. What leads `>=25` is part of a value.
_LIKE_A_COLUMN = re.compile(r"[^<>!]*[^\W\d][^<>!]*")


class EngineName(str, Enum):
    spark = "spark"
    arrow = "arrow"


def column_option(help: str, *names: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Columns", show_default=False)


Data = Annotated[
    str | None,
    typer.Argument(
        help="A file, folder, glob or URI: Parquet, ORC, CSV, JSON, Excel, Delta or Iceberg.",
        show_default=False,
    ),
]
Engine = Annotated[EngineName | None, typer.Option(help="Local files default to arrow, which needs no Java.")]
source_options = with_options(
    "Source", Source, only=["url", "table", "query", "format", "where", "version", "options"]
)


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    if malformed := [text for text in texts or () if "=" not in text]:
        shown = "" if option == "--option" else f", not {malformed[0]!r}"  # It may be a password.
        raise ConfigError(f"{option} takes NAME=VALUE{shown}.")
    found: dict[str, str] = {}
    for name, value in (text.split("=", 1) for text in texts or ()):
        if name in found:
            raise ConfigError(f"{option} is given twice for {name!r}. Give it once.")
        found[name] = value
    return found


def by_column(option: str, texts: Sequence[str], columns: Sequence[str]) -> dict[str | None, list[str]]:
    """The values of an option that takes `[COLUMN=]VALUE`. Those with no column are under None."""
    known, found = {fold(column): column for column in columns}, dict[str | None, list[str]]()
    for text in texts:
        lead, has_sign, value = text.partition("=")
        column = lead if lead in columns else known.get(fold(lead))
        if has_sign and column is None and _LIKE_A_COLUMN.fullmatch(lead):
            raise ConfigError(
                f"{option} {text}: {lead!r} is no column that it can name. {suggest(lead, columns)} "
                f"If all of that is one value, write COLUMN={text}."
            )
        column, value = (column, value) if has_sign and column else (None, text)
        found.setdefault(column, []).append(value)
    return found


def _merges(texts: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    merges: dict[str, dict[str, list[str]]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"([^=]+)=([^:]+):(.+)", text)):
            raise ConfigError(f"--merge-groups takes COLUMN=NAME:GROUP,GROUP, not {text!r}.")
        column, name, members = parts.groups()
        merges.setdefault(column, {}).setdefault(name, []).extend(
            *csv.reader([members], skipinitialspace=True)
        )
    return merges


def _missing_values(texts: Sequence[str], spec: GroupSpec) -> Any:
    found = by_column("--missing-values", texts, spec.columns)
    plain = spec.replace(missing_values=found.pop(None, ()))
    if not found:
        return plain.missing_values
    merged = {column: [*plain.missing_in(column), *found.get(column, ())] for column in spec.columns}
    return {column: values for column, values in merged.items() if values}


def column_names(text: str) -> tuple[str, ...]:
    """Commas join columns, except inside backticks."""
    return tuple(name.strip() for name in re.findall(r"(?:`[^`]*`|[^,])+", text))


def spec_from(options: dict[str, Any], model: type[_Spec]) -> _Spec:
    """The spec of those of a command's options that are named as its fields."""
    fields = given_for(options, model)
    fields["groups"] = [column_names(text) for text in options["groups"]]
    fields["bands"] = {
        name: edges.split(",") for name, edges in pairs("--bands", options.get("bands")).items()
    }
    fields["merge_groups"] = _merges(fields.get("merge_groups", ()))
    missing = fields.pop("missing_values", ())
    spec = model(**fields)
    return spec.replace(missing_values=_missing_values(missing, spec))


def source_from(data: str | None, options: dict[str, Any]) -> Source | str:
    fields = given_for(options, Source)
    places = [data, fields.get("table"), fields.get("query")]
    if sum(each is not None for each in places) != 1 and not (not any(places) and "format" in fields):
        raise ConfigError("give either a path, --table or --query.")
    if data is not None and not fields:
        return data
    return Source(path=data, **fields | {"options": pairs("--option", fields.get("options"))})

"""The options that several commands share, and the spec that they make."""

import csv
import re
from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Any

import typer

from fairspark.errors import ConfigError, suggest
from fairspark.model.spec import Spec
from fairspark.model.values import fold
from fairspark.sources.source import Source

# What leads `race=White` may be a column. What leads `>=25` is part of a value.
_LIKE_A_COLUMN = re.compile(r"[^<>!]*[^\W\d][^<>!]*")


class EngineName(str, Enum):
    spark = "spark"
    arrow = "arrow"


def column_option(help: str, *names: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Columns", show_default=False)


def _meaning(help: str, *names: str, metavar: str = "VALUE") -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="What values mean", show_default=False
    )


def _about(field: str) -> str:
    return Spec.model_fields[field].description or ""


Data = Annotated[str, typer.Argument(help="A file, folder or glob: Parquet, ORC, CSV, JSON Lines or Excel.")]
Groups = Annotated[
    list[str], column_option("A protected attribute; race,sex is an intersection. Repeatable.", "--group")
]
Segments = Annotated[list[str] | None, column_option(_about("segments"), "--segment")]
Decision = Annotated[str | None, column_option(_about("decision"))]
Score = Annotated[str | None, column_option(_about("score"))]
Threshold = Annotated[float | None, column_option(_about("threshold"), metavar="NUMBER")]
Label = Annotated[str | None, column_option(_about("label"))]
Weight = Annotated[str | None, column_option(_about("weight"))]
WeightKind = Annotated[str | None, column_option(_about("weight_kind"), metavar="KIND")]
PositiveLabel = Annotated[list[str] | None, _meaning(_about("positive_label"))]
NegativeLabel = Annotated[list[str] | None, _meaning(_about("negative_label"))]
PositiveDecision = Annotated[list[str] | None, _meaning(_about("positive_decision"))]
NegativeDecision = Annotated[list[str] | None, _meaning(_about("negative_decision"))]
MissingValues = Annotated[
    list[str] | None,
    _meaning(
        "A value that means unknown in a column or, with none, in the label, decision and score. Repeatable.",
        "--missing-values",
        metavar="[COLUMN=]VALUE",
    ),
]
MergeGroups = Annotated[
    list[str] | None,
    _meaning(
        "Make one group of several, as race=Asian:Chinese,Korean. Repeatable.", metavar="COLUMN=NAME:A,B"
    ),
]
Favorable = Annotated[str | None, _meaning(_about("favorable"), metavar="SIDE")]
Bands = Annotated[
    list[str] | None, _meaning("Cut a numeric column, as age=25,40,60.", metavar="COLUMN=EDGES")
]
Resolution = Annotated[int | None, _meaning(_about("resolution"), metavar="NUMBER")]
ScoreRange = Annotated[tuple[float, float] | None, _meaning(_about("score_range"), metavar="LOW HIGH")]
Engine = Annotated[EngineName | None, typer.Option(help="Local files default to arrow, which needs no Java.")]
FileOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="Fix a file's sep, decimal, encoding or sheet."),
]


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    if malformed := [text for text in texts or () if "=" not in text]:
        raise ConfigError(f"{option} takes NAME=VALUE, not {malformed[0]!r}.")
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


def _missing_values(texts: Sequence[str], spec: Spec) -> Any:
    found = by_column("--missing-values", texts, spec.columns)
    plain = spec.replace(missing_values=found.pop(None, ()))
    if not found:
        return plain.missing_values
    merged = {column: [*plain.missing_in(column), *found.get(column, ())] for column in spec.columns}
    return {column: values for column, values in merged.items() if values}


def column_names(text: str) -> tuple[str, ...]:
    """Commas join columns, except inside backticks."""
    return tuple(name.strip() for name in re.findall(r"(?:`[^`]*`|[^,])+", text))


def spec_from(options: dict[str, Any]) -> Spec:
    """The spec of those of a command's options that are named as its fields."""
    fields = {name: options[name] for name in Spec.model_fields if options.get(name) is not None}
    fields["groups"] = [column_names(text) for text in options["groups"]]
    fields["bands"] = {
        name: edges.split(",") for name, edges in pairs("--bands", options.get("bands")).items()
    }
    fields["merge_groups"] = _merges(fields.get("merge_groups", ()))
    missing = fields.pop("missing_values", ())
    spec = Spec(**fields)
    return spec.replace(missing_values=_missing_values(missing, spec))


def table_from(data: str, columns: list[str], file_options: list[str] | None) -> Source | str:
    return Source(path=data, options=pairs("--option", file_options)) if file_options else data

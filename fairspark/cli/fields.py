"""The fields of a settings model as the options of a command, with their types and descriptions."""

from collections.abc import Callable, Iterable, Iterator
from inspect import Parameter, signature
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from fairspark.model.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., None])


class _Spelling(NamedTuple):
    """Where a command line cannot write a field as Python and YAML do."""

    metavar: str
    flag: str = ""
    help: str = ""


_SPELLINGS = {
    "groups": _Spelling("COLUMN", "--group", "A protected attribute; race,sex is an intersection."),
    "segments": _Spelling("COLUMN", "--segment"),
    "bands": _Spelling("COLUMN=EDGES", help="Cut a numeric column, as age=25,40,60."),
    "missing_values": _Spelling(
        "[COLUMN=]VALUE", help="A value that means unknown in a column, or else in label, decision and score."
    ),
    "merge_groups": _Spelling(
        "COLUMN=NAME:A,B", help="Make one group of several, as race=Asian:Chinese,Korean."
    ),
    "measures": _Spelling("RATE", "--measure", "Only this rate, as true_positive_rate."),
    "options": _Spelling("NAME=VALUE", "--option"),
    "url": _Spelling("URL"),
    "score_range": _Spelling("LOW HIGH"),
    "costs": _Spelling("FP FN"),
    **dict.fromkeys(["decision", "score", "label", "weight"], _Spelling("COLUMN")),
    **dict.fromkeys(["reference", "exclude", "require_groups"], _Spelling("[COLUMN=]GROUP")),
}


def with_options(
    panel: str, *models: type[Settings], only: Iterable[str] = (), without: Iterable[str] = ()
) -> Callable[[_Command], _Command]:
    """The command gets them in its `**given`, with None for any that its user left out.

    They come after its one positional argument, and before its own options.
    """
    fields = {name: field for model in reversed(models) for name, field in model.model_fields.items()}
    names = [name for name in only or fields if name not in without]

    def decorate(command: _Command) -> _Command:
        own = signature(command).parameters.values()
        data, *others = (each for each in own if each.kind != Parameter.VAR_KEYWORD)
        parameters = [data, *(_parameter(name, fields[name], panel) for name in names), *others]
        command.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def given_for(given: dict[str, Any], *models: type[Settings]) -> dict[str, Any]:
    """Those of a command's options that are fields of these models, and that its user gave."""
    names = {name for model in models for name in model.model_fields}
    return {name: value for name, value in given.items() if name in names and value is not None}


def _parameter(name: str, field: FieldInfo, panel: str) -> Parameter:
    kind, metavar = _as_option_type(field.annotation)
    spelling = _SPELLINGS.get(name, _Spelling(metavar))
    help = spelling.help or field.description or ""
    if kind == list[str]:
        help += " Repeatable."
    elif isinstance(field.default, str | int | float) and kind is not bool:
        help += f" By default {field.default}."
    flag = spelling.flag or f"--{name.replace('_', '-')}"
    option = typer.Option(
        flag, help=help, metavar=spelling.metavar or None, rich_help_panel=panel, show_default=False
    )
    default = Parameter.empty if name == "groups" else None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, option])


def _as_option_type(annotation: Any) -> tuple[Any, str]:
    """And what stands for its value in the help. The model does the checking."""
    kinds = list(_alternatives(annotation))
    for kind in kinds:
        if get_origin(kind) is tuple and ... not in get_args(kind):
            return tuple[float, float], ""
        if get_origin(kind) in (tuple, dict):
            return list[str], "VALUE"
    if get_origin(kinds[0]) is Literal:
        return str, "|".join(get_args(kinds[0]))
    return kinds[0], {bool: "", str: "TEXT"}.get(kinds[0], "NUMBER")


def _alternatives(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        yield from (kind for each in get_args(annotation) for kind in _alternatives(each))
    elif annotation is not type(None):
        yield annotation

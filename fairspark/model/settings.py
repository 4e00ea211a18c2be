"""The base of everything that users configure: frozen, strict about keys, and clear about mistakes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from fairspark.errors import ConfigError, suggest
from fairspark.model.values import as_text

_Settings = TypeVar("_Settings", bound="Settings")


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Lets one item stand for a list of one."""
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=str))
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return () if value is None else (value,)
    return tuple(value)


def one_or_many(item: Mapping[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [dict(item), {"type": "array", "items": dict(item)}]})


def as_values(values: Any) -> tuple[str, ...]:
    """Values of a column as text. None stands for null, which is blank."""
    items = as_tuple(values)
    if isinstance(values, Mapping) or any(isinstance(item, Mapping | list | tuple | set) for item in items):
        raise ValueError("give one value or a list of values, such as [pending, 9999]")
    return tuple("" if item is None else as_text(item) for item in items)


def _as_missing_values(values: Any) -> Any:
    if isinstance(values, Mapping) and values:
        return {column: as_values(each) for column, each in values.items()}
    return () if isinstance(values, Mapping) else as_values(values)


def _as_merges(merges: Any) -> Any:
    if not isinstance(merges, Mapping):
        raise ValueError(
            "give each new name with the groups that it stands for, as {Asian: [Chinese, Korean]}"
        )
    return {as_text(name): members for name, members in merges.items()}


_VALUE = {"type": ["string", "number", "boolean", "null"]}
_VALUES = {"anyOf": [_VALUE, {"type": "array", "items": _VALUE}]}

Text = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_tuple), one_or_many({"type": "string"})]
Values = Annotated[tuple[str, ...], BeforeValidator(as_values), WithJsonSchema(_VALUES)]
MissingValues = Annotated[
    tuple[str, ...] | dict[str, tuple[str, ...]],
    BeforeValidator(_as_missing_values),
    WithJsonSchema({"anyOf": [_VALUES, {"type": "object", "additionalProperties": _VALUES}]}),
]
Merges = dict[str, Annotated[dict[str, Values], BeforeValidator(_as_merges)]]


def mistakes(error: ValidationError, known_keys: list[str]) -> list[str]:
    """One line for each mistake, led by its key. Values are left out: they may be secrets."""
    lines = []
    for mistake in error.errors():
        text = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            text = f"unknown setting. {suggest(str(mistake['loc'][-1]), known_keys)}"
        lines.append(": ".join(filter(None, [".".join(map(str, mistake["loc"])), text])))
    return lines


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _RaisesConfigError(ModelMetaclass):
    # Not in __init__: pydantic calls that for nested models too, and would stop at the first mistake.
    def __call__(cls, /, *arguments: Any, **settings: Any) -> Any:
        try:
            return super().__call__(*arguments, **settings)
        except ValidationError as error:
            found = mistakes(error, list(getattr(cls, "model_fields", ())))
            raise ConfigError(f"{cls.__name__}: " + "\n  ".join(found)) from None


class Settings(BaseModel, metaclass=_RaisesConfigError):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self: _Settings, **changes: Any) -> _Settings:
        """A validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return list(self.model_dump(exclude_defaults=True).items())

"""fairspark's settings as the fields of an expectation, which GX keeps in pydantic 1 models."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

from great_expectations.compatibility import pydantic as gx_pydantic
from great_expectations.core.suite_parameters import get_suite_parameter_key, is_suite_parameter
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from fairspark.errors import ConfigError
from fairspark.model.settings import Settings, mistakes
from fairspark.model.spec import JOINER

_Model = TypeVar("_Model", bound=Settings)

# The class names the criterion, and GX has a severity of its own.
_NOT_FIELDS = ("criterion", "severity")


def names_of(model: type[Settings]) -> list[str]:
    return [name for name in model.model_fields if name not in _NOT_FIELDS]


def gx_fields(model: type[Settings], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Untyped, as any of them may be a suite parameter. The model itself does the checking."""
    fields = {}
    for name in names_of(model):
        field = model.model_fields[name]
        if field.is_required():
            default = defaults.get(name, ...)
        else:
            default = to_jsonable_python(field.get_default(call_default_factory=True))
        fields[name] = (Any, gx_pydantic.Field(default, description=field.description))
    return fields


def build(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    return model(**{name: values[name] for name in names_of(model)})


def is_settled(model: type[Settings], values: Mapping[str, Any]) -> bool:
    """Whether none of the model's values waits for a suite parameter."""
    return not any(is_suite_parameter(values[name]) for name in names_of(model))


@cache
def _adapter(model: type[Settings], name: str) -> TypeAdapter[Any]:
    field = model.model_fields[name]
    kind: Any = Annotated[(field.annotation, *field.metadata)] if field.metadata else field.annotation
    return TypeAdapter(kind, config={"allow_inf_nan": False})


def as_saved(model: type[Settings], name: str, value: Any) -> Any:
    """The value as it comes back from JSON. GX refuses to run a suite that differs from its saved copy."""
    if is_suite_parameter(value):
        return value
    try:
        checked = _adapter(model, name).validate_python(value)
    except ValidationError as error:
        raise ConfigError(f"{model.__name__}: {name}: {'; '.join(mistakes(error, []))}") from None
    return value if _survives_json(value) else to_jsonable_python(checked)


def _survives_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _survives_json(each) for key, each in value.items())
    if type(value) is list:
        return all(map(_survives_json, value))
    return value is None or type(value) in (str, int, float, bool)


def spelled(values: Mapping[str, Any]) -> str:
    """Settings for a reader, as `groups: race, race / sex; max_difference: parameter limit`."""

    def spell(value: Any, joiner: str = ", ") -> str:
        if is_suite_parameter(value):
            return f"parameter {get_suite_parameter_key(value)}"
        if isinstance(value, dict):
            return ", ".join(f"{spell(each)} for {key}" for key, each in value.items())
        return (
            joiner.join(spell(each, JOINER) for each in value)
            if isinstance(value, list | tuple)
            else str(value)
        )

    return "; ".join(f"{name}: {spell(value)}" for name, value in values.items())

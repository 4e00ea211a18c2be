"""The config file of a run. `python -m fairspark.pipeline.config` prints its JSON Schema."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node

from fairspark.checks.base import Check
from fairspark.checks.criteria import Independence, Separation, TallyCheck
from fairspark.checks.drift import Drift
from fairspark.errors import ConfigError, FairsparkError, LimitError
from fairspark.model.periods import MAX_PERIODS
from fairspark.model.settings import Names, Settings, Text, as_tuple, mistakes
from fairspark.model.spec import Spec
from fairspark.proxy.check import ProxyCheck
from fairspark.report.options import PageOptions
from fairspark.sources.s3 import is_s3
from fairspark.sources.secrets import Secrets
from fairspark.sources.source import Join, Source

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000

AnyCheck = Annotated[TallyCheck | ProxyCheck | Drift, Field(discriminator="criterion")]


_Size = Annotated[int, Field(ge=1, le=MAX_PERIODS)]
_Sizes = Annotated[
    tuple[_Size, ...],
    BeforeValidator(as_tuple, json_schema_input_type=_Size | list[_Size] | None),
    AfterValidator(lambda sizes: tuple(sorted(set(sizes)))),
]


class Notify(Settings):
    """Whom to tell when the gate's state changes."""

    urls: Names = Field(min_length=1, description="Apprise URLs, best given as ${NAME}.")
    report_url: Text | None = Field(None, description="Where readers find the page. It may hold {period}.")
    store: Text | None = Field(None, description="Where to note what was sent, if not in the output's store.")

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return [(name, "***" if name == "urls" else value) for name, value in super().__repr_args__()]


class Output(PageOptions):
    """What a run keeps."""

    store: Text | None = Field(None, description="A folder, a URI, or table:SCHEMA.PREFIX.")
    html: Text | None = Field(None, description="The report's file. It may hold {period}.")
    json_file: Text | None = Field(None, alias="json", description="The results' file. It may hold {period}.")
    notify: Notify | None = None

    def settings(self) -> list[tuple[str, str]]:
        """Each text that may hold a variable or a secret, with its name."""
        places = (self.store, self.html, self.json_file, self.notify and self.notify.store)
        urls = self.notify.urls if self.notify else ()
        return [*(("output", place or "") for place in places), *(("secret", url) for url in urls)]

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return [(name, self.notify if name == "notify" else value) for name, value in super().__repr_args__()]

    @model_validator(mode="after")
    def _remembers_its_alerts(self) -> "Output":
        if self.notify and not (self.store or self.notify.store):
            raise ValueError("`notify` needs `store` or `notify.store`, so that no alert is sent twice")
        return self

    @field_validator("html", "json_file")
    @classmethod
    def _can_be_written(cls, path: str | None) -> str | None:
        if path and "://" in path and not is_s3(path):
            raise ValueError("must be a file of the driver's machine, or an s3:// address")
        return path


def _fits_the_spec(check: Check, others: ValidationInfo) -> Check:
    if spec := others.data.get("spec"):
        check.validate_for(spec)
    return check


class Config(Settings):
    """A fairness gate: what to read, what to count, what to allow and what to keep."""

    name: Text = Field(description="What the store calls this gate.")
    source: Source
    spec: Spec
    checks: tuple[Annotated[AnyCheck, AfterValidator(_fits_the_spec)], ...] = Field(
        description="The tolerances.", json_schema_extra={"minItems": 1}
    )
    output: Output = Field(default_factory=lambda: Output.model_validate({}))
    window: _Sizes = Field((), description="Judge this many periods together. It may be a list, as [7, 30].")
    newest_period: bool = Field(True, description="Beside a window, judge its newest period alone too.")
    label_delay: int = Field(0, ge=0, le=MAX_PERIODS, description="How many periods labels take to arrive.")

    @property
    def secrets(self) -> Secrets:
        return Secrets([*self.source.settings(), *self.output.settings()])

    @property
    def dating(self) -> dict[str, str | None]:
        """What makes a period."""
        return self.source.model_dump(include={"period_column", "time_zone"})

    @property
    def checks_of_one_table(self) -> list[Check]:
        return [check for check in self.checks if not check.needs_history]

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Its parts know their own secrets."""
        return [(name, getattr(self, name)) for name, _ in super().__repr_args__()]

    @model_validator(mode="after")
    def _drift_has_a_store(self) -> "Config":
        if not self.output.store and any(check.needs_history for check in self.checks):
            raise ValueError("a drift check needs `output.store`, for the earlier periods")
        return self

    @field_validator("checks")
    @classmethod
    def _can_fail(cls, checks: tuple[Check, ...]) -> tuple[Check, ...]:
        if not checks:
            raise ValueError("a gate needs a check, such as `- {criterion: independence, min_ratio: 0.8}`")
        return checks

    @field_validator("output")
    @classmethod
    def _suits_the_rest(cls, output: Output, others: ValidationInfo) -> Output:
        if spec := others.data.get("spec"):
            output.validate_for(spec)
        if output.store and any(check.needs_rows for check in others.data.get("checks", ())):
            raise ValueError(
                "a `store` keeps tallies, and a proxy check needs rows. Give it a config of its own"
            )
        return output

    @field_validator("window", "label_delay")
    @classmethod
    def _has_periods(cls, window: Any, others: ValidationInfo) -> Any:
        needs = {"source": "period_column", "output": "store"}
        lacks = [f"`{k}.{v}`" for k, v in needs.items() if not getattr(others.data.get(k), v, True)]
        if window and lacks:
            raise ValueError(f"needs {' and '.join(lacks)}")
        return window


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a YAML file. All its mistakes are reported together, each with its key."""
    settings = _read_yaml(os.fspath(path))
    if not isinstance(settings, dict):
        raise ConfigError(f"{path} must be a map with the keys name, source, spec and checks.")
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        sections = [_section(mistake["loc"]) for mistake in error.errors()]
        worded = {section: mistakes(error, _keys_of(section)) for section in set(sections)}
        found = [worded[section][number] for number, section in enumerate(sections)]
    count = "a mistake" if len(found) == 1 else f"{len(found):,} mistakes"
    raise ConfigError("\n  ".join([f"{path} has {count}:", *found]))


def alerting_in(given: Mapping[str, Any] | str | os.PathLike[str]) -> tuple[str, Output] | None:
    """Of a config with mistakes, its name and as much of its output as alerts need."""
    with suppress(FairsparkError, KeyError, TypeError):
        settings = given if isinstance(given, Mapping) else _read_yaml(os.fspath(given))
        needed = {key: value for key, value in dict(settings["output"]).items() if key in ("store", "notify")}
        return (str(settings["name"]), Output(**needed)) if needed["notify"] else None
    return None


def _section(place: tuple[int | str, ...]) -> str:
    return next((str(key) for key in reversed(place[:-1]) if key in _SECTIONS), "")


def _keys_of(section: str) -> list[str]:
    models = _SECTIONS.get(section, (Config,))
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


_SECTIONS: dict[str, tuple[type[Settings], ...]] = {
    "source": (Source,),
    "join": (Join,),
    "spec": (Spec,),
    "checks": (Independence, Separation, ProxyCheck, Drift),
    "notify": (Notify,),
    "output": (Output,),
}


def _read_yaml(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read the config {path}: {error.strerror}.") from None
    if len(text) > MAX_BYTES:
        raise LimitError(f"{path} is over the limit of 1 MB for a config. Is it the data?")
    try:
        _refuse_many_values(YAML(typ="safe", pure=True).compose(text), path)
        return YAML(typ="safe", pure=True).load(text)
    except LimitError:
        raise
    except MarkedYAMLError as error:  # Its own text quotes values, which may be secrets.
        problem = str(error.problem).partition(" with value")[0]
        raise ConfigError(f"{path}, line {error.problem_mark.line + 1}: not valid YAML: {problem}.") from None
    except (YAMLError, ValueError, TypeError, RecursionError):
        raise ConfigError(f"{path} is not valid YAML. Save it as UTF-8, and put dates in quotes.") from None


def _refuse_many_values(top: Node | None, path: str) -> None:
    """Aliases and merges can make a small file stand for a huge or endless one, so this precedes loading."""
    nodes = [top]
    for node in nodes:
        if isinstance(node, CollectionNode):
            nodes += chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
        if len(nodes) > MAX_VALUES:
            raise LimitError(f"{path} holds over {MAX_VALUES:,} values. Check its aliases.")


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    return json.dumps(schema, indent=2, ensure_ascii=False)


if __name__ == "__main__":
    print(json_schema())

"""What all of fairspark's expectations share: GX's contract for fields, dependencies and rendering."""

from abc import abstractmethod
from collections.abc import Sequence
from inspect import isabstract
from typing import Any, ClassVar

from great_expectations.compatibility import pydantic as gx_pydantic
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.expectation_configuration import (
    ExpectationConfiguration,
    parse_result_format,
)
from great_expectations.expectations.model_field_types import ConditionParser
from great_expectations.expectations.row_conditions import PassThroughCondition, RowConditionType
from great_expectations.render.components import LegacyDiagnosticRendererType, LegacyRendererType
from great_expectations.render.renderer.renderer import renderer
from great_expectations.render.renderer_configuration import RendererValueType
from great_expectations.validator.validator import ValidationDependencies

from fairspark.errors import ConfigError, attempt, suggest
from fairspark.expectations import data_docs
from fairspark.expectations.fields import as_saved, build, gx_fields, is_settled, names_of, spelled
from fairspark.expectations.outcome import STATUS_KEY
from fairspark.expectations.sharing import Request, Run
from fairspark.model.settings import Settings


class FairsparkExpectation(BatchExpectation):
    """An expectation whose fields are those of some of fairspark's settings."""

    row_condition: RowConditionType = None
    condition_parser: ConditionParser | None = None

    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    models: ClassVar[tuple[type[Settings], ...]] = ()

    def __init__(self, **fields: Any) -> None:
        title = type(self).__name__
        for name in fields.keys() - self.__fields__.keys():
            raise ConfigError(f"{title}: {name}: unknown setting. {suggest(name, self.__fields__)}")
        try:
            super().__init__(**fields)
        except gx_pydantic.ValidationError as error:
            found = (f"{mistake['loc'][0]}: {mistake['msg']}" for mistake in error.errors())
            raise ConfigError(f"{title}: " + "\n  ".join(dict.fromkeys(found))) from None
        # GX sets the batch while it runs. An error now, from a parameter's value, would end the whole suite.
        if self.batch_id is None:
            for model in self.models:
                vars(self).update({name: as_saved(model, name, vars(self)[name]) for name in names_of(model)})
            settled = [build(model, vars(self)) for model in self.models if is_settled(model, vars(self))]
            self._check_together(settled)

    def __setattr__(self, name: str, value: Any) -> None:
        for model in self.models:
            if name in names_of(model):
                value = as_saved(model, name, value)
        super().__setattr__(name, value)

    def _check_together(self, settled: Sequence[Settings]) -> None:
        """Refuse settings that are each valid and do not fit each other."""

    @abstractmethod
    def _request(self, domain: dict[str, Any]) -> Request:
        """What to compute from the rows."""

    @abstractmethod
    def _report(self, answer: Any) -> dict[str, Any]:
        """The `observed_value` and the `details`, which hold at least a `status` and a `message`."""

    @abstractmethod
    def _demand(self) -> str:
        """What is expected, as a sentence without its full stop."""

    def _as_given(self) -> str:
        """For settings that cannot be put into words yet, as they wait for a parameter or are wrong."""
        given = {
            name: value for name, value in self.configuration.kwargs.items() if name in self.success_keys
        }
        return f"{self.expectation_type.replace('_', ' ').capitalize()} ({spelled(given)})"

    def sentence(self) -> str:
        """What is expected, in plain words."""
        is_known = all(is_settled(model, vars(self)) for model in self.models)
        demand = attempt(self._demand) if is_known else None
        demand = demand if isinstance(demand, str) else self._as_given()
        if (condition := self.row_condition) is None:
            return f"{demand}."
        rows = (
            condition.pass_through_filter if isinstance(condition, PassThroughCondition) else repr(condition)
        )
        return f"{demand}, in rows where {rows}."

    @classmethod
    def is_abstract(cls) -> bool:
        return isabstract(cls) or cls.__name__.startswith("_")

    @property
    def configuration(self) -> ExpectationConfiguration:
        """With every setting that was given. GX leaves out those at their default, which may change."""
        configuration = super().configuration
        given = [name for name in self.success_keys if name in self.__fields_set__]
        configuration.kwargs.update({name: getattr(self, name) for name in given})
        return configuration

    def _own_request(self) -> Request:
        return self._request(self.dict(include=set(self.domain_keys)))

    def get_validation_dependencies(
        self, execution_engine: Any = None, runtime_configuration: dict[str, Any] | None = None
    ) -> ValidationDependencies:
        # No metric: GX computes those again, up to four times, whenever another one fails.
        if isinstance(request := attempt(self._own_request), Request):
            Run.of(runtime_configuration).announce(request)
        result_format = (runtime_configuration or {}).get("result_format", self.result_format)
        return ValidationDependencies({}, parse_result_format(result_format))

    def _validate(
        self,
        metrics: dict[str, Any],
        runtime_configuration: dict[str, Any] | None = None,
        execution_engine: Any = None,
    ) -> dict[str, Any]:
        result = self._report(Run.of(runtime_configuration).answer(self._own_request(), execution_engine))
        status = result["details"]["status"]
        # `meta` is kept even where the result format is BOOLEAN_ONLY.
        return {"success": status in ("pass", "warn"), "result": result, "meta": {STATUS_KEY: status}}

    @classmethod
    def _prescriptive_template(cls, renderer_configuration: Any) -> Any:
        configuration = (
            renderer_configuration.configuration or renderer_configuration.result.expectation_config
        )
        sentence = configuration.to_domain_obj().sentence()
        renderer_configuration.add_param("sentence", RendererValueType.STRING, value=sentence)
        renderer_configuration.template_str = "$sentence"
        return renderer_configuration

    @classmethod
    @renderer(renderer_type=LegacyRendererType.PRESCRIPTIVE)
    def _prescriptive_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> list[Any]:
        return [data_docs.text((configuration or result.expectation_config).to_domain_obj().sentence())]

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.STATUS_ICON)
    def _diagnostic_status_icon_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> Any:
        return data_docs.status_badge(result) or super()._diagnostic_status_icon_renderer(result=result)

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.UNEXPECTED_STATEMENT)
    def _diagnostic_unexpected_statement_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> list[Any]:
        return data_docs.explanation(result)

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.OBSERVED_VALUE)
    def _diagnostic_observed_value_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> str:
        return data_docs.observed(result)


def with_fields(base: type[FairsparkExpectation], *models: type[Settings], **defaults: Any) -> Any:
    """A base class that has the models' fields, flat, with their defaults and descriptions."""
    fields = {name: field for model in models for name, field in gx_fields(model, defaults).items()}
    name = "_" + "".join(model.__name__ for model in models)
    made = gx_pydantic.create_model(name, __base__=base, __module__=__name__, **fields)
    made.models, made.success_keys = models, tuple(fields)
    return made

"""Validating a DataFrame and building a checkpoint, with none of the GX defaults that let a gate pass."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import great_expectations as gx
import pandas as pd
from great_expectations.checkpoint.actions import UpdateDataDocsAction, ValidationAction
from great_expectations.checkpoint.checkpoint import CheckpointResult
from great_expectations.core import ExpectationSuiteValidationResult
from great_expectations.core.result_format import DEFAULT_RESULT_FORMAT, ResultFormatUnion
from great_expectations.data_context.data_context.abstract_data_context import AbstractDataContext
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.exceptions.exceptions import DataContextRequiredError
from great_expectations.expectations.expectation import Expectation

from fairspark.errors import ConfigError, GateError, InputError
from fairspark.expectations.base import FairsparkExpectation
from fairspark.expectations.outcome import each_result, lost_results
from fairspark.sources.frames import as_frame, is_pandas_on_spark, is_spark_frame

Expected = gx.ExpectationSuite | Expectation | Iterable[Expectation]
BatchKind = Literal["spark", "pandas"]

_LOST = "GX drops them from a suite that is loaded before `import fairspark.expectations`"


class RequireFairspark(ValidationAction):
    """Makes a stored checkpoint refuse to run without its fairspark expectations.

    GX skips an expectation that it does not know, but cannot load an action that it does not know. And if
    fewer than `at_least` of them ran, as after the suite was saved without the plugin, this raises. So
    it does if GX lost a batch's result.
    """

    # GX shows this text in its error, so it says what to do.
    type: Literal["import fairspark.expectations"] = "import fairspark.expectations"
    name: str = "require fairspark"
    at_least: int = 1

    def run(self, checkpoint_result: CheckpointResult, action_context: Any = None) -> dict[str, int]:
        if lost := lost_results(checkpoint_result):
            raise GateError(lost)
        ran = _ours(each.expectation_config.to_domain_obj() for each in each_result(checkpoint_result))
        if ran < self.at_least:
            raise GateError(
                f"checkpoint {checkpoint_result.name!r} ran {ran} of its {self.at_least} fairspark "
                f"expectations. {_LOST}, and saving that suite erases them. Restore the suite or, if they "
                "were removed on purpose, call `add_checkpoint` again."
            )
        return {"fairspark_expectations": ran}


def validate(
    data: Any,
    suite: Expected,
    *,
    expectation_parameters: Mapping[str, Any] | None = None,
    result_format: ResultFormatUnion = DEFAULT_RESULT_FORMAT,
) -> ExpectationSuiteValidationResult:
    """Validate a Spark or pandas DataFrame against a suite or some expectations, caching nothing."""
    data = as_frame(data) if is_pandas_on_spark(data) else data
    if not (is_spark_frame(data) or isinstance(data, pd.DataFrame)):
        raise InputError(f"GX validates a Spark or pandas DataFrame, not a {type(data).__name__}.")
    with _scratch_context() as context:
        definition = _batch_definition(context, "spark" if is_spark_frame(data) else "pandas")
        result: ExpectationSuiteValidationResult = definition.get_batch({"dataframe": data}).validate(
            _as_suite(suite),
            expectation_parameters=dict(expectation_parameters or {}),
            result_format=result_format,
        )
    return result


def add_checkpoint(
    context: AbstractDataContext,
    suite: Expected,
    *,
    name: str | None = None,
    batch: BatchKind = "spark",
    actions: Iterable[ValidationAction] = (),
    result_format: ResultFormatUnion = DEFAULT_RESULT_FORMAT,
) -> gx.Checkpoint:
    """Store a suite and a checkpoint, replacing any of the same names. `name` defaults to the suite's.

    Run it with `batch_parameters={"dataframe": df}`. It updates Data Docs, and then runs `actions`.
    """
    suite = _as_suite(suite, name)
    name = name or suite.name
    data = _batch_definition(context, batch)
    suite = context.suites.add_or_update(suite)
    definition = gx.ValidationDefinition(name=name, data=data, suite=suite)
    checkpoint = gx.Checkpoint(
        name=name,
        validation_definitions=[context.validation_definitions.add_or_update(definition)],
        actions=[
            UpdateDataDocsAction(name="update Data Docs"),
            RequireFairspark(at_least=_ours(suite.expectations)),
            *actions,
        ],
        result_format=result_format,
    )
    return context.checkpoints.add_or_update(checkpoint)


def new_suite(name: str, expectations: Iterable[Expectation]) -> gx.ExpectationSuite:
    """Of copies, as an expectation can belong to one suite only."""
    copies = []
    for each in expectations:
        if not isinstance(each, Expectation):
            raise ConfigError(f"{each!r} is not an expectation. `to_suite` makes a suite of checks.")
        copies.append(each.copy(update={"id": None}))
    return gx.ExpectationSuite(name=name, expectations=copies)


def _ours(expectations: Iterable[Expectation]) -> int:
    return sum(isinstance(each, FairsparkExpectation) for each in expectations)


def _as_suite(expected: Expected, name: str | None = None) -> gx.ExpectationSuite:
    if not isinstance(expected, gx.ExpectationSuite):
        expected = new_suite(
            name or "fairness", [expected] if isinstance(expected, Expectation) else expected
        )
    if not _ours(expected.expectations):
        raise ConfigError(f"suite {expected.name!r} has no fairspark expectation. {_LOST}.")
    return expected


def _batch_definition(context: AbstractDataContext, batch: BatchKind) -> Any:
    """One for all checkpoints, and never replaced, as stored checkpoints point to its id."""
    if batch not in ("spark", "pandas"):
        raise ConfigError(f"`batch` must be 'spark' or 'pandas', not {batch!r}.")
    name, sources = f"fairspark_{batch}", context.data_sources
    if name in sources.all():
        return sources.get(name).get_asset("table").get_batch_definition("whole")
    # By default GX caches every column, and answers from that cache after the files have been replaced.
    source = sources.add_spark(name=name, persist=False) if batch == "spark" else sources.add_pandas(name)
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")


@contextmanager
def _scratch_context() -> Iterator[AbstractDataContext]:
    """GX makes each new context the current one, so the caller's is put back."""
    try:
        callers = project_manager._project
    except DataContextRequiredError:
        callers = None
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    try:
        yield gx.get_context(project_config=config, mode="ephemeral")
    finally:
        project_manager.set_project(callers)

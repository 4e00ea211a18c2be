"""What a GX result means for the gate."""

from typing import Any

from great_expectations.checkpoint.checkpoint import CheckpointResult
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult

from fairspark.checks.evidence import Status, worst
from fairspark.errors import GateError, InputError
from fairspark.report.terminal import plain

STATUS_KEY = "fairspark_status"

AnyResult = CheckpointResult | ExpectationSuiteValidationResult | ExpectationValidationResult


def each_result(result: AnyResult) -> list[Any]:
    if isinstance(result, CheckpointResult):
        return [each for suite in result.run_results.values() for each in suite.results]
    return list(result.results) if isinstance(result, ExpectationSuiteValidationResult) else [result]


def lost_results(result: AnyResult) -> str:
    """GX keeps one result for each suite and batch id, and two files of one asset share an id."""
    if not isinstance(result, CheckpointResult):
        return ""
    ran, kept = len(result.checkpoint_config.validation_definitions), len(result.run_results)
    if kept >= ran:
        return ""
    return (
        f"GX kept the results of {kept} of the {ran} validations in checkpoint {result.name!r}, as the "
        "others have the same suite and batch id. Give each batch an asset or a suite of its own."
    )


def cause_of(result: Any) -> str | None:
    """Why an expectation could not be run. GX files that by metric if a metric was at fault."""
    info = result.exception_info
    causes = [info] if "raised_exception" in info else info.values()
    return next((str(each["exception_message"]) for each in causes if each["raised_exception"]), None)


def status_of(result: Any) -> Status:
    """The status of one expectation, ours or any other, whatever its severity."""
    status: Status = result.meta.get(STATUS_KEY, "pass" if result.success else "fail")
    return status


def _is_critical(result: Any) -> bool:
    return bool(result.expectation_config.severity == "critical")


def _line(result: Any) -> str:
    configuration, cause = result.expectation_config, cause_of(result)
    status: str = status_of(result) if cause is None else "error"
    if not _is_critical(result) and status != "pass":
        status += f" ({configuration.severity.value})"
    name = " of ".join(filter(None, [configuration.type, configuration.kwargs.get("column")]))
    found = result.result
    if STATUS_KEY in result.meta:
        about = found.get("details", {}).get("message")
    elif "unexpected_count" in found:
        about = f"{found['unexpected_count']:,} unexpected values."
    else:
        about = f"Observed {found['observed_value']}." if "observed_value" in found else None
    return plain(" ".join(filter(None, [f"{status}: {name}.", cause or about]))).plain


def summarize(result: AnyResult) -> str:
    """A line for each expectation and then one for each finding, for a log."""
    return "\n".join([*map(_line, each_result(result)), *_notes(result)])


def _notes(result: AnyResult) -> list[str]:
    ours = (each for each in each_result(result) if STATUS_KEY in each.meta)
    findings = [text for each in ours for text in each.result.get("details", {}).get("findings", ())]
    return [plain(f"Note: {text}").plain for text in dict.fromkeys([lost_results(result), *findings]) if text]


def gate_status(result: AnyResult) -> Status:
    """The worst status, where an expectation that is not critical counts as `warn` at worst.

    Built-in expectations count too. With no expectation, or with a batch's result lost, the status is
    `inconclusive` at best, though GX calls that a success. Raises `InputError` if a critical expectation
    could not be run.
    """
    results = each_result(result)
    if broken := [each for each in results if _is_critical(each) and cause_of(each) is not None]:
        raise InputError("a critical expectation could not be run.\n" + "\n".join(map(_line, broken)))
    status = worst(status_of(each) if _is_critical(each) or each.success else "warn" for each in results)
    return worst([status, "inconclusive"]) if lost_results(result) else status


def raise_for_status(result: AnyResult) -> None:
    """Raise `GateError`, naming the expectations that close the gate, unless it is open."""
    if (status := gate_status(result)) not in ("pass", "warn"):
        closing = [_line(each) for each in each_result(result) if _is_critical(each) and not each.success]
        closing = closing if each_result(result) else ["No expectation ran."]
        raise GateError("\n".join([f"The gate is closed: {status}.", *closing, *_notes(result)]))

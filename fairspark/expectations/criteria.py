"""An expectation for each check. Saved suites hold these names, so they never change."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import great_expectations as gx
from great_expectations.expectations.expectation import Expectation

from fairspark.checks.base import Check
from fairspark.checks.criteria import AucGap, Calibration, Independence, Separation, Sufficiency
from fairspark.checks.judged import as_checks
from fairspark.checks.wording import measure_title, tolerance_text
from fairspark.errors import ConfigError, listing
from fairspark.expectations.base import FairsparkExpectation, with_fields
from fairspark.expectations.details import result_of
from fairspark.expectations.fields import build, spelled
from fairspark.expectations.hiding import SharedSuppression, audit_together
from fairspark.expectations.running import new_suite
from fairspark.expectations.sharing import Request
from fairspark.model.settings import Settings
from fairspark.model.spec import Spec
from fairspark.privacy.options import DisclosureOptions
from fairspark.results import Audit


class _CheckExpectation(FairsparkExpectation):
    """Holds if the check passes or warns. The check is always critical: `severity` is left to GX."""

    demand: ClassVar[str]

    def _settings(self) -> tuple[Spec, Check]:
        check = build(self.models[1], vars(self))
        assert isinstance(check, Check)
        return build(Spec, vars(self)), check

    def _check_together(self, settled: Sequence[Settings]) -> None:
        if len(settled) == len(self.models):
            spec, check = self._settings()
            check.validate_for(spec)

    def _request(self, domain: dict[str, Any]) -> Request:
        return Request(audit_together, domain, self._settings(), takes_subsets=True)

    def _report(self, answer: tuple[Audit, SharedSuppression]) -> dict[str, Any]:
        audit, suppression = answer
        return result_of(suppression.disclosure(audit, build(DisclosureOptions, vars(self)).min_group_shown))

    def _demand(self) -> str:
        spec, check = self._settings()
        if check.judged_on(spec) == "score":
            subject = f"the score {spec.score}"
        else:
            subject = f"the decision {spec.decision or f'{spec.score} ≥ {spec.threshold:g}'}"
        measures = listing([f"{measure_title(name)}s" for name in check.measure_names(spec)])
        demand = self.demand.format(measures=measures, label=spec.label, groups=listing(spec.attributes))
        within = f" within each {listing(list(spec.segments))}" if spec.segments else ""
        text = f"{check.display_name}: {subject} must {demand}{within}, with {tolerance_text(check)}"
        terms = check.model_dump(
            exclude_defaults=True, include={"reference", "exclude", "rule", "pool_segments"}
        )
        return f"{text} ({spelled(terms)})" if terms else text


def _expecting(check: type[Check]) -> Any:
    return with_fields(_CheckExpectation, Spec, check, DisclosureOptions)


class ExpectTableToSatisfyIndependence(_expecting(Independence)):  # type: ignore[misc]
    """Expect groups to be accepted at similar rates. Takes the fields of `Spec` and `Independence`."""

    demand: ClassVar[str] = "give similar acceptance rates across {groups}"


class ExpectTableToSatisfySeparation(_expecting(Separation)):  # type: ignore[misc]
    """Expect groups to have similar error rates. Takes the fields of `Spec` and `Separation`."""

    demand: ClassVar[str] = "have similar {measures} for {label} across {groups}"


class ExpectTableToSatisfySufficiency(_expecting(Sufficiency)):  # type: ignore[misc]
    """Expect a score or decision to mean the same in every group. Takes those of `Spec` and `Sufficiency`."""

    demand: ClassVar[str] = "mean a similar rate of {label} across {groups}"


class ExpectTableToSatisfyCalibration(_expecting(Calibration)):  # type: ignore[misc]
    """Expect the score to be each group's outcome rate. Takes the fields of `Spec` and `Calibration`."""

    demand: ClassVar[str] = "match the rate of {label} in each group of {groups}"


class ExpectTableToSatisfyAucGap(_expecting(AucGap)):  # type: ignore[misc]
    """Expect the score to rank about as well in every group. Takes the fields of `Spec` and `AucGap`."""

    demand: ClassVar[str] = "predict {label} about equally well across {groups}"


_BY_CHECK = {
    each.models[1]: each
    for each in (
        ExpectTableToSatisfyIndependence,
        ExpectTableToSatisfySeparation,
        ExpectTableToSatisfySufficiency,
        ExpectTableToSatisfyCalibration,
        ExpectTableToSatisfyAucGap,
    )
}


def to_suite(
    checks: Check | Iterable[Check], spec: Spec | None = None, *, name: str = "fairness", **fields: Any
) -> gx.ExpectationSuite:
    """An expectation for each check, of the check's severity.

    Give a `Spec`, or its fields as keywords. Other keywords, such as `row_condition` or
    `min_group_shown`, go to every expectation too.
    """
    if not isinstance(spec, Spec | None):
        raise ConfigError("the second argument must be a Spec. Name the attributes with `groups=`.")
    shared = spec.model_dump(exclude_defaults=True) if spec else {}
    expectations: list[Expectation] = []
    for check in as_checks(checks):
        if type(check) not in _BY_CHECK:
            raise ConfigError(f"there is no expectation for {type(check).__name__}.")
        own = check.model_dump(exclude_unset=True, exclude={"criterion"})
        expectations.append(_BY_CHECK[type(check)](**(shared | own | fields)))
    return new_suite(name, expectations)

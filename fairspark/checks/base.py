"""What all checks share: their settings, and what each must say about how it compares groups."""

from abc import abstractmethod
from typing import ClassVar, Literal

from pydantic import Field, model_validator

from fairspark.checks.evidence import MIN_COVERAGE, Evidence
from fairspark.checks.names import Names, NamesSetting, ReferenceSetting, as_names, validate_names
from fairspark.checks.plan import ComparisonPlan
from fairspark.checks.rule import Rule
from fairspark.checks.tolerance import Tolerance
from fairspark.checks.weighing import Terms, Weighed, weigh
from fairspark.measures.catalog import MEASURES, SHARE
from fairspark.measures.comparisons import Comparisons
from fairspark.measures.intervals import ALPHA
from fairspark.measures.panel import require
from fairspark.model.settings import Settings
from fairspark.model.spec import Spec

On = Literal["decision", "score"]
Severity = Literal["critical", "warning", "info"]


class Check(Settings):
    """A tolerance on the gaps between groups. Tolerances have no defaults: they are policy."""

    criterion: str
    max_difference: float | None = Field(None, ge=0, lt=1, description="The largest gap allowed, as 0.05.")
    reference: ReferenceSetting = Field(
        None, description="Compare with this group only, or one for each attribute."
    )
    exclude: NamesSetting = Field(
        (), description="Groups to leave out of the verdict. They are still measured."
    )
    require_groups: NamesSetting = Field((), description="Groups without which the check is inconclusive.")
    rule: Rule = Field("significant", description="How sampling noise is treated.")
    min_coverage: float = Field(
        MIN_COVERAGE, ge=0, le=1, description="The share of people who must take part in a comparison."
    )
    max_missing: float = Field(0.05, ge=0, le=1, description="The share that may lack a decision or score.")
    alpha: float = Field(ALPHA, gt=0, lt=0.5, description="The chance of a false alarm in the whole check.")
    severity: Severity = Field("critical", description="Only a critical check closes the gate.")

    display_name: ClassVar[str]
    question: ClassVar[str]
    needs_label: ClassVar[bool] = True
    needs_rows: ClassVar[bool] = False  # Beyond what a tally keeps.
    needs_history: ClassVar[bool] = False
    settings_of_no_use: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="after")
    def _has_only_its_own_settings(self) -> "Check":
        for name in self.settings_of_no_use:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"`{name}` has no use in a {self.criterion} check")
        return self

    @abstractmethod
    def judged_on(self, spec: Spec) -> On:
        """Whether the check looks at decisions or at scores."""

    @abstractmethod
    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        """The measures that each get a verdict."""

    @abstractmethod
    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        """The pairs of shares that one measure rests on."""

    def weigh(self, plan: ComparisonPlan, measure: str, family: float) -> Weighed:
        """The evidence on one measure in one panel."""
        return weigh(self.compare(plan, measure), plan, self.terms(plan.panel.spec, measure, family))

    def comparison_count(self, plan: ComparisonPlan, measure: str) -> int:
        return 2 * plan.pair_count

    def can_pool(self, spec: Spec, measure: str) -> bool:
        """Whether the measure stays a comparison within segments when they are taken together."""
        if measure in ("outcome_rate", "calibration_error"):
            return True
        return self.judged_on(spec) == "decision" and MEASURES[measure].is_by_group

    def terms(self, spec: Spec, measure: str, family: float) -> Terms:
        if measure == "acceptance_rate":
            high_is_better = spec.favorable == "positive" or self.counts_negative_decisions(spec, measure)
        elif measure == "outcome_rate":  # The best-served group gets its scores with the worst outcomes.
            high_is_better = spec.favorable == "negative"
        else:
            high_is_better = MEASURES[measure].high_is_better
        return Terms(self.tolerance, self.alpha, family, high_is_better, measure)

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.max_difference)

    @property
    def pools_segments(self) -> bool:
        return False

    def needs(self, spec: Spec) -> list[str]:
        """What a row must have to take part."""
        return [self.judged_on(spec), "label"] if self.needs_label else [self.judged_on(spec)]

    def allowed(self) -> dict[str, tuple[float | None, float | None]]:
        """The largest gap and the least ratio, by the name of their unit."""
        return {SHARE.name: (self.tolerance.max_difference, self.tolerance.min_ratio)}

    def evidence_from_rows(self, attribute: str) -> tuple[Evidence, str]:
        """Of a check that `needs_rows`: what it found, and a note on that."""
        raise NotImplementedError

    def validate_for(self, spec: Spec) -> None:
        """Refuse, before any scan, a spec that this check cannot judge."""
        require(spec, type(self).__name__, *self.needs(spec))
        for setting, names in self.named_groups.items():
            validate_names(spec, setting, names)

    @property
    def named_groups(self) -> dict[str, Names]:
        return {name: as_names(getattr(self, name)) for name in ("reference", "exclude", "require_groups")}

    def counts_negative_decisions(self, spec: Spec, measure: str) -> bool:
        return (
            measure == "acceptance_rate"
            and spec.favorable == "negative"
            and self.judged_on(spec) == "decision"
        )

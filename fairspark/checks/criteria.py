"""The checks. A is the group, Y the label and R the score or decision."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fairspark.checks.base import Check, On
from fairspark.checks.evidence import Evidence, Gap, Problem
from fairspark.checks.plan import SMALL_GROUP, ComparisonPlan, undecided_unless_large
from fairspark.checks.tolerance import Tolerance
from fairspark.checks.weighing import Weighed
from fairspark.errors import ConfigError, InputError
from fairspark.measures import comparisons
from fairspark.measures.catalog import AUC, MUTUAL_INFORMATION
from fairspark.measures.comparisons import Comparisons, Strata
from fairspark.measures.information import Information, most_information, mutual_information
from fairspark.measures.outcomes import SCORE_RANGES, is_probability
from fairspark.measures.panel import ALL_SEGMENTS
from fairspark.measures.rates import unlabelled_decision
from fairspark.model.scarcity import is_next_to_none
from fairspark.model.settings import as_tuple, one_or_many
from fairspark.model.spec import Spec

_UNEVENLY_LABELLED = 0.5

ErrorRate = Literal["true_positive_rate", "false_positive_rate", "false_negative_rate", "true_negative_rate"]
PredictiveValue = Literal["positive_predictive_value", "negative_predictive_value"]
_ErrorRates = Annotated[
    tuple[ErrorRate, ...], BeforeValidator(as_tuple), one_or_many({"enum": list(get_args(ErrorRate))})
]
_PredictiveValues = Annotated[
    tuple[PredictiveValue, ...],
    BeforeValidator(as_tuple),
    one_or_many({"enum": list(get_args(PredictiveValue))}),
]


class _Criterion(Check):
    """One of the three criteria, which can each be judged on decisions or on scores."""

    min_ratio: float | None = Field(None, gt=0, le=1, description="The least ratio of two rates, as 0.8.")
    on: On | None = Field(None, description="Whether to judge the decision or the score.")
    pool_segments: bool = Field(False, description="Compare groups within segments, then pool the segments.")

    @model_validator(mode="after")
    def _has_a_tolerance(self) -> "_Criterion":
        names = [name for name in type(self).model_fields if name.startswith(("max_", "min_"))]
        tolerances = [name for name in names if name not in ("max_missing", "min_coverage")]
        if all(getattr(self, name) is None for name in tolerances):
            raise ValueError(f"give a tolerance: {' or '.join(f'`{name}`' for name in tolerances)}")
        return self

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.max_difference, self.min_ratio)

    @property
    def pools_segments(self) -> bool:
        return self.pool_segments

    def judged_on(self, spec: Spec) -> On:
        return self.on or ("decision" if spec.has_decision else "score")

    def validate_for(self, spec: Spec) -> None:
        super().validate_for(spec)
        if self.pool_segments and not spec.segments:
            raise ConfigError("`pool_segments` needs `segments`, which the spec lacks.")
        over_thresholds = self.judged_on(spec) == "score" and not isinstance(self, Sufficiency)
        if over_thresholds and (self.min_ratio is not None or self.pool_segments):
            setting = "pool_segments" if self.pool_segments else "min_ratio"
            raise ConfigError(
                f"`{setting}` judges decisions, and this {type(self).__name__} check judges the score at all "
                "thresholds. Give `threshold` or `decision`, or use `max_difference` alone."
            )

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        panel, pairs = plan.panel, plan.pairs()
        if self.judged_on(panel.spec) == "score":
            return comparisons.of_all_thresholds(panel, pairs, measure)
        return comparisons.of_rate(panel, pairs, measure, self.counts_negative_decisions(panel.spec, measure))


class Independence(_Criterion):
    """R ⊥ A: groups are accepted at similar rates. On scores, that holds at every threshold."""

    criterion: Literal["independence"] = "independence"
    display_name: ClassVar[str] = "Independence"
    question: ClassVar[str] = "Do groups get the favorable result equally often?"
    max_mutual_information: float | None = Field(
        None, gt=0, description="The most that R may tell about the group, in nats."
    )

    needs_label: ClassVar[bool] = False

    def validate_for(self, spec: Spec) -> None:
        super().validate_for(spec)
        if self.max_mutual_information and self.pool_segments:
            raise ConfigError("`max_mutual_information` cannot be used with `pool_segments`.")

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        rates = ("acceptance_rate",) if any(self.tolerance.contrasts()) else ()
        return (*rates, MUTUAL_INFORMATION.name) if self.max_mutual_information else rates

    def allowed(self) -> dict[str, tuple[float | None, float | None]]:
        return super().allowed() | {MUTUAL_INFORMATION.unit.name: (self.max_mutual_information, None)}

    def comparison_count(self, plan: ComparisonPlan, measure: str) -> int:
        if measure == MUTUAL_INFORMATION.name:
            return 1 if plan.is_named.all() else 2
        return super().comparison_count(plan, measure)

    def weigh(self, plan: ComparisonPlan, measure: str, family: float) -> Weighed:
        if self.max_mutual_information is None or measure != MUTUAL_INFORMATION.name:
            return super().weigh(plan, measure, family)
        panel, most, on = plan.panel, self.max_mutual_information, self.judged_on(plan.panel.spec)
        if most >= (highest := most_information(on)):
            text = (
                f"A {on} cannot tell more than {highest:.3f} nats, so this `max_mutual_information` "
                "could never fail. Set it far lower, as 0.005."
            )
            return Weighed.nothing(Problem(text, "blocking"))
        is_judged = np.arange(len(panel.values)) < plan.size
        named = mutual_information(panel.select(is_judged & panel.is_named), on)
        if np.isnan(named.estimate):
            return Weighed.nothing(Problem("Fewer than two named groups have it defined.", "undecided"))
        # Unknown groups are compared too, but must not dilute what the named ones show.
        found = [named] if plan.is_named.all() else [named, mutual_information(panel.select(is_judged), on)]

        def is_real(each: Information) -> bool:
            return each.corrected > most and each.p_value < self.alpha / family

        shown = max(found, key=lambda each: (is_real(each), each.corrected))
        evidence = Evidence(
            Gap(shown.corrected, shown.limits(self.alpha / family)[0], shown.limits(self.alpha)[1]),
            max(each.corrected for each in found),
            is_beyond=shown.corrected > most,
            is_real=is_real(shown),
            is_proven_within=all(each.limits(self.alpha)[1] <= most for each in found),
            is_too_small=replace(named, estimate=0.0).limits(self.alpha)[1] > most,
            problems=(plan.coarse_bins,) if plan.coarse_bins else (),
        )
        return Weighed(evidence, strata=Strata(np.ones((plan.size, 1), bool)))


class Separation(_Criterion):
    """R ⊥ A | Y: groups have similar error rates. `measures="true_positive_rate"` is equal opportunity."""

    criterion: Literal["separation"] = "separation"
    display_name: ClassVar[str] = "Separation"
    question: ClassVar[str] = "Are errors equally common in every group?"
    measures: _ErrorRates = Field(
        ("true_positive_rate", "false_positive_rate"), min_length=1, description="The rates to compare."
    )

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.measures))

    def weigh(self, plan: ComparisonPlan, measure: str, family: float) -> Weighed:
        # If only accepted rows have labels, every group's error rates are 100%: a pass by accident.
        if side := unlabelled_decision(plan.panel):
            text = f"Hardly any row with a {side} decision has a label, so error rates are not identified."
            return Weighed.nothing(undecided_unless_large(text, plan.panel))
        weighed, panel = super().weigh(plan, measure, family), plan.panel
        fewest = min(panel.people_in(panel.cells["decision"] == decision) for decision in (0, 1))
        if fewest >= SMALL_GROUP and (side := unlabelled_decision(panel, _UNEVENLY_LABELLED)):
            text = f"Rows with a {side} decision have a label far less often than the others"
            return weighed.with_problem(
                Problem(f"{text}, which distorts error rates and may hide a gap.", "warning")
            )
        return weighed


def _needing_both_outcomes(weighed: Weighed, plan: ComparisonPlan, on: On) -> Weighed:
    """With one class of label, every outcome rate is the same, whatever the score or decision."""
    panel = plan.panel
    is_compared = panel.has(on) & panel.is_named[panel.cells["group"]] & (panel.cells["group"] < plan.size)
    negatives, positives = (panel.people_in(is_compared & (panel.cells["label"] == y)) for y in (0, 1))
    rare, common = sorted((negatives, positives))
    # In one segment of many, a rare outcome may well be as rare as that.
    is_scarce = panel.segment == ALL_SEGMENTS and is_next_to_none(rare, common)
    if not common or (rare and not is_scarce):
        return weighed
    side = "positive" if positives > negatives else "negative"
    text = f"{'Nearly every' if rare else 'Every'} label is {side}, so nothing was measured."
    return weighed.with_problem(Problem(text, "undecided", tells_answers=True))


class Sufficiency(_Criterion):
    """Y ⊥ A | R: a score, or a decision, means the same outcome rate in every group."""

    criterion: Literal["sufficiency"] = "sufficiency"
    display_name: ClassVar[str] = "Sufficiency"
    question: ClassVar[str] = "Does a result mean the same in every group?"
    measures: _PredictiveValues = Field(
        (), description="The predictive values to compare. Naming any judges the decision."
    )

    @model_validator(mode="after")
    def _measures_are_of_decisions(self) -> "Sufficiency":
        if self.measures and self.on == "score":
            raise ValueError("`measures` names rates of decisions, but `on` is 'score'")
        return self

    def judged_on(self, spec: Spec) -> On:
        return self.on or ("score" if spec.score is not None and not self.measures else "decision")

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        if self.judged_on(spec) == "score":
            return ("outcome_rate",)
        return tuple(
            dict.fromkeys(self.measures or ("positive_predictive_value", "negative_predictive_value"))
        )

    def comparison_count(self, plan: ComparisonPlan, measure: str) -> int:
        return super().comparison_count(plan, measure) * (SCORE_RANGES if measure == "outcome_rate" else 1)

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        if measure == "outcome_rate":
            return comparisons.of_outcome_given_score(plan.panel, plan.pairs())
        return super().compare(plan, measure)

    def weigh(self, plan: ComparisonPlan, measure: str, family: float) -> Weighed:
        if plan.coarse_bins:  # Coarse bins invent gaps here as well as hide them.
            return Weighed.nothing(plan.coarse_bins)
        return _needing_both_outcomes(
            super().weigh(plan, measure, family), plan, self.judged_on(plan.panel.spec)
        )


class _ScoreCheck(Check):
    max_difference: float = Field(ge=0, lt=1, description="The largest gap allowed, as 0.05.")

    def judged_on(self, spec: Spec) -> On:
        return "score"


class Calibration(_ScoreCheck):
    """P(Y = 1 | R = r, A) = r: in every group, the score is the outcome rate. For probabilities only."""

    criterion: Literal["calibration"] = "calibration"
    display_name: ClassVar[str] = "Calibration"
    question: ClassVar[str] = "Is the score the outcome rate in every group?"

    @model_validator(mode="after")
    def _has_no_reference(self) -> "Calibration":
        if self.reference is not None:
            raise ValueError("`reference` has no use here: each group is compared with its own scores")
        return self

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        return ("calibration_error",)

    def comparison_count(self, plan: ComparisonPlan, measure: str) -> int:
        return 2 * SCORE_RANGES * len(plan.panel.values)

    def weigh(self, plan: ComparisonPlan, measure: str, family: float) -> Weighed:
        return _needing_both_outcomes(super().weigh(plan, measure, family), plan, "score")

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        panel = plan.panel
        if not is_probability(panel):
            lows, highs = panel.bin_edges
            raise InputError(
                f"Calibration needs probabilities, but score column {panel.spec.score!r} runs from "
                f"{lows[0]:g} to {highs[-1]:g}. Use Sufficiency, which takes any score."
            )
        return comparisons.of_calibration(panel)


class AucGap(_ScoreCheck):
    """The score ranks about as well in every group: the areas under their ROC curves are close."""

    criterion: Literal["auc_gap"] = "auc_gap"
    display_name: ClassVar[str] = "AUC gap"
    question: ClassVar[str] = "Does the score rank equally well in every group?"

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        return (AUC.name,)

    def allowed(self) -> dict[str, tuple[float | None, float | None]]:
        return {AUC.unit.name: (self.max_difference, None)}

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        return comparisons.of_auc(plan.panel, plan.pairs())


TallyCheck = Independence | Separation | Sufficiency | Calibration | AucGap

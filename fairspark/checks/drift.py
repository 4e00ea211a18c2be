"""A lasting change in a gap, within its tolerance too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from fairspark.checks.base import Check, On
from fairspark.checks.coverage import People, TableCoverage
from fairspark.checks.criteria import ErrorRate, PredictiveValue
from fairspark.checks.evidence import Breach, Change, Evidence, Gap, Problem, Side
from fairspark.checks.plan import ComparisonPlan, Planner
from fairspark.checks.rule import decide
from fairspark.checks.verdict import Scope, Verdict
from fairspark.errors import ConfigError
from fairspark.measures.catalog import AUC, MEASURES
from fairspark.measures.comparisons import Comparisons, Strata
from fairspark.measures.intervals import ALPHA, Shares
from fairspark.measures.panel import require
from fairspark.measures.rates import RATES, available_rates
from fairspark.measures.timeline import PERIODS_A_YEAR, Steps, Timeline, find_steps
from fairspark.model.periods import as_period, in_words
from fairspark.model.settings import as_tuple, one_or_many
from fairspark.model.spec import Spec

FEWEST_BEFORE, FEWEST_AFTER = 7, 3
_STARTS_TRIED = 10  # Of the starts that are tried each night, about this many are as good as independent.
_MOST_GROUPS_FOR_ALL_PAIRS = 100
_USUAL = ("acceptance_rate", "true_positive_rate", "false_positive_rate", "positive_predictive_value")

Drifting = Literal["acceptance_rate", ErrorRate, PredictiveValue, "base_rate", "accuracy", "auc"]
_Measures = Annotated[
    tuple[Drifting, ...], BeforeValidator(as_tuple), one_or_many({"enum": list(get_args(Drifting))})
]


class Drift(Check):
    """No gap between two groups has changed for good by more than `max_change`, in the latest 56 periods.

    It needs stored periods, so it is a check of a config with a store: give that to `run`.
    """

    criterion: Literal["drift"] = "drift"
    max_change: float = Field(ge=0, lt=1, description="The largest lasting change in a gap, as 0.02.")
    measures: _Measures = Field((), description="The rates to watch, if not the usual ones.")
    since: Annotated[str, BeforeValidator(as_period)] | None = Field(
        None, description="Ignore earlier periods, as after a change that was meant."
    )
    alpha: float = Field(ALPHA, gt=0, lt=0.5, description="The chance of a false alarm in 365 periods.")

    display_name: ClassVar[str] = "Drift"
    question: ClassVar[str] = "Has a gap changed for good?"
    needs_label: ClassVar[bool] = False
    needs_history: ClassVar[bool] = True
    settings_of_no_use: ClassVar[tuple[str, ...]] = (
        "max_difference",
        "rule",
        "require_groups",
        "max_missing",
    )

    def judged_on(self, spec: Spec) -> On:
        return "decision" if spec.has_decision else "score"

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        usual = [name for name in _USUAL if name in available_rates(spec)] or [AUC.name]
        return tuple(dict.fromkeys(self.measures or usual))

    def allowed(self) -> dict[str, tuple[float | None, float | None]]:
        return {MEASURES[name].unit.name: (self.max_change, None) for name in self.measures or _USUAL}

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        raise ConfigError("Drift compares periods, and not the groups of one table.")

    def validate_for(self, spec: Spec) -> None:
        super().validate_for(spec)
        for measure in self.measure_names(spec):
            require(spec, f"Drift in the {MEASURES[measure].title}", *needs_of(measure))


def needs_of(measure: str) -> tuple[str, ...]:
    return RATES[measure].needs if measure in RATES else ("score", "label")


def drift_verdicts(check: Drift, timeline: Timeline, measures: Sequence[str]) -> Iterator[Verdict]:
    """One for each segment, attribute and measure."""
    panels, count = timeline.panels, len(timeline.periods)
    planner = Planner(panels, _MOST_GROUPS_FOR_ALL_PAIRS, **check.named_groups)
    plans = [planner.plan(panel) for panel in panels.by_segment or panels.pooled]
    family = max(1, 2 * sum(plan.pair_count for plan in plans) * len(check.measure_names(panels.spec)))
    scope, problems = Scope(count, in_words(list(timeline.periods))), list[Problem]()
    needed = FEWEST_BEFORE + FEWEST_AFTER
    if count < needed and check.since:  # Accepting a change must not close the gate.
        text = f"It takes {needed} stored periods from `since` on to tell, and there are {count}."
        problems.append(Problem(text, "warning" if count else "blocking"))
    elif count < needed:
        problems.append(
            Problem(f"It takes {needed} stored periods to tell. Run some earlier ones.", "blocking")
        )
    for attribute in panels.spec.attributes:
        own = [plan for plan in plans if plan.panel.attribute == attribute]
        for measure in measures:
            table, found = TableCoverage(check.min_coverage), []
            for plan in own:
                series = timeline.series(plan.panel, measure)
                found.append(_weigh(check, plan, series, timeline, family))
                # Who takes part now matters, and not who did weeks ago.
                lately = replace(plan, panel=timeline.during(plan.panel, count - FEWEST_BEFORE, count))
                people = People(lately, needs_of(measure))
                is_defined = series.total[:, -FEWEST_BEFORE:].sum(1, keepdims=True) > 0
                table.add(
                    people, people.compared(Strata(is_defined)), False, found[-1] is None and not problems
                )
            for plan, evidence in zip(own, found, strict=True):
                blocking = (problem for problem in plan.problems if problem.effect == "blocking")
                if evidence or len(own) == 1 or not table.coverage.is_enough or problems:
                    evidence = replace(
                        evidence or Evidence(), problems=(*problems, *blocking), coverage=table.coverage
                    )
                    status = decide(evidence, check.rule)
                    yield Verdict(check, plan, measure, family, status, False, evidence, panels, scope=scope)


def _weigh(
    check: Drift, plan: ComparisonPlan, series: Shares, timeline: Timeline, family: float
) -> Evidence | None:
    """None where no two named groups have enough periods in common."""
    pairs = np.stack(plan.pairs())
    pairs = pairs[:, plan.panel.is_named[pairs].all(0)]
    if not pairs.size:
        return None
    steps = find_steps(series[pairs], timeline.turns, FEWEST_BEFORE, FEWEST_AFTER, len(timeline.periods))
    if np.isinf(steps.error).all():
        return None
    margin = steps.margin(check.alpha / family / PERIODS_A_YEAR / _STARTS_TRIED)
    size = np.abs(steps.size)
    is_lasting = (steps.moved >= FEWEST_AFTER) & (2 * steps.moved > steps.later)
    real = np.flatnonzero(is_lasting & (size > margin) & (size > check.max_change))
    if not len(real):
        return Evidence(is_too_small=False)
    real = real[np.argsort(-size[real], kind="stable")]
    # Of each pair, the group whose own rate moved more.
    movers = np.argmax(np.abs(steps.after.value - steps.before.value)[:, real], 0)
    people = np.minimum(steps.before.size, steps.after.size)
    breaches = {
        pairs[side, pair]: Breach(
            plan.panel.groups[pairs[side, pair]], people[side, pair], people[1 - side, pair]
        )
        for side, pair in zip(movers, real, strict=True)
    }
    widest = int(real[0])
    lower, upper = size[widest] - margin[widest], size[widest] + steps.margin(check.alpha)[widest]
    gap, change = _described(steps, widest, [plan.panel.groups[n] for n in pairs[:, widest]], timeline)
    return Evidence(
        Gap(float(size[widest]), float(lower), float(upper), sides=gap),
        float(size[widest]),
        is_beyond=True,
        is_real=True,
        is_too_small=False,
        beyond=tuple(breaches.values()),
        real=tuple(breaches.values()),
        change=change,
    )


def _described(
    steps: Steps, pair: int, names: Sequence[str], timeline: Timeline
) -> tuple[tuple[Side, Side], Change]:
    """The group that is now lower comes first."""
    before, after = steps.before[:, pair], steps.after[:, pair]
    low, high = np.argsort(after.value, kind="stable")

    def side(number: int) -> Side:
        people = float(min(before.size[number], after.size[number]))
        return Side(names[number], float(after.value[number]), np.nan, np.nan, people)

    since = timeline.periods[steps.start[pair]]
    return (side(low), side(high)), Change(since, (float(before.value[low]), float(before.value[high])))

"""The walk over segments, attributes and measures that turns one check into its verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.coverage import People, TableCoverage
from fairspark.checks.evidence import Evidence, Problem
from fairspark.checks.measurable import coarse_bins_problem, missing_value_problems, threshold_problems
from fairspark.checks.plan import ComparisonPlan, Planner
from fairspark.checks.rule import cannot_tell, decide, is_certified
from fairspark.checks.verdict import Verdict
from fairspark.checks.weighing import Weighed
from fairspark.errors import ConfigError, attempt
from fairspark.measures.panel import ALL_SEGMENTS, Panel, Panels
from fairspark.measures.resolution import coarse_panels
from fairspark.model.grouping import Array
from fairspark.model.marks import Skipped
from fairspark.model.spec import Spec

MOST_GROUPS_FOR_ALL_PAIRS = {"decision": 2_000, "score": 300}
# Fixed sizes, as a pool that grew with a tighter tolerance could dilute the gap that failed a looser one.
SMALL_SEGMENTS = (100, 1_000, 10_000)


def validate_for_one_table(check: Check, spec: Spec) -> None:
    if check.needs_history:
        raise ConfigError(
            f"{check.display_name} needs stored periods. Give it to `run`, in a config with a store."
        )
    check.validate_for(spec)


class Judging:
    """One check on one table. `verdicts` has one for each segment, attribute and measure."""

    def __init__(
        self, check: Check, panels: Panels, is_surely_beyond: Callable[[Any], Array] | None = None
    ) -> None:
        self.check, self._panels, spec = check, panels, panels.spec
        self._is_surely_beyond = is_surely_beyond
        validate_for_one_table(check, spec)
        undated = panels.tally.vocabulary.skipped.get(Skipped.UNDATED.rows, 0)
        self._undated = undated / (panels.tally.rows or 1) if undated else 0.0
        self._on, self._measures = check.judged_on(spec), check.measure_names(spec)
        coarse = coarse_panels(panels) if self._on == "score" else []
        self._coarse_bins = {panel.segment: coarse_bins_problem(panel) for panel in coarse}
        judged = panels.pooled if check.pools_segments else panels.by_segment or panels.pooled
        self.plans = self._plans(judged, check.pools_segments)

    def _plans(self, panels: Sequence[Panel], pools_segments: bool) -> list[ComparisonPlan]:
        most = MOST_GROUPS_FOR_ALL_PAIRS["score" if pools_segments else self._on]
        planner, coarse = Planner(self._panels, most, **self.check.named_groups), self._coarse_bins
        return [
            replace(
                planner.plan(panel),
                coarse_bins=coarse.get(panel.segment) or coarse.get(ALL_SEGMENTS),
                is_surely_beyond=self._is_surely_beyond,
            )
            for panel in panels
        ]

    def verdicts(self) -> list[Verdict]:
        check = self.check
        if check.needs_rows:
            return [self._from_rows(plan) for plan in self.plans]
        by_attribute: dict[str, list[int]] = defaultdict(list)
        for number, plan in enumerate(self.plans):
            by_attribute[plan.panel.attribute].append(number)
        pools = {
            name: self._pools([self.plans[n] for n in numbers]) for name, numbers in by_attribute.items()
        }
        # Each pool of small segments takes as much of `alpha` as an average segment does.
        shares = len(self.plans) + sum(map(len, pools.values()))
        family = max(1, sum(map(self._comparison_count, self.plans))) * shares / len(self.plans)

        people = [People(plan, check.needs(self._panels.spec)) for plan in self.plans]
        of_table = threshold_problems(self._panels.pooled[0]) if self._on == "decision" else []
        problems = [(*each.plan.problems, *of_table, *missing_value_problems(check, each)) for each in people]

        found: dict[tuple[int, str], Verdict] = {}
        together: list[Verdict] = []
        for attribute, numbers in by_attribute.items():
            for measure in self._measures:
                own = self._of_measure([(people[n], problems[n]) for n in numbers], measure, family)
                found.update(zip([(number, measure) for number in numbers], own, strict=True))
                together += self._of_pools(own, pools[attribute], shares)
        return [found[n, measure] for n in range(len(self.plans)) for measure in self._measures] + together

    def _from_rows(self, plan: ComparisonPlan) -> Verdict:
        evidence, note = self.check.evidence_from_rows(plan.panel.attribute)
        return self._verdict(replace(plan, notes=(note,)), self._measures[0], 1, Weighed(evidence))

    def _comparison_count(self, plan: ComparisonPlan) -> int:
        return sum(self.check.comparison_count(plan, measure) for measure in self._measures)

    def _of_measure(
        self, segments: Sequence[tuple[People, tuple[Problem, ...]]], measure: str, family: float
    ) -> list[Verdict]:
        """All segments are weighed before any is decided, as each verdict rests on the table's coverage."""
        table, weighed = TableCoverage(self.check.min_coverage, self._undated), []
        for people, problems in segments:
            own = (
                self.check.weigh(people.plan, measure, family)
                if people.plan.pair_count
                else Weighed.nothing()
            )
            evidence = _with_problems(own.evidence, problems)
            is_too_small = evidence.is_beyond and evidence.is_too_small
            is_undecided = cannot_tell(evidence, self.check.rule)
            table.add(people, people.compared(own.strata), is_too_small, is_undecided)
            weighed.append(own._replace(evidence=evidence))
        of_table, verdicts = table.problems(), []
        for place, ((people, _), own) in enumerate(zip(segments, weighed, strict=True)):
            problems = (*own.evidence.problems, *of_table, *table.warnings(place, own.evidence))
            evidence = replace(own.evidence, problems=problems, coverage=table.coverage)
            verdicts.append(self._verdict(people.plan, measure, family, own._replace(evidence=evidence)))
        return verdicts

    def _verdict(self, plan: ComparisonPlan, measure: str, family: float, weighed: Weighed) -> Verdict:
        evidence = weighed.evidence
        status, certified = decide(evidence, self.check.rule), is_certified(evidence)
        return Verdict(
            self.check, plan, measure, family, status, certified, evidence, self._panels, weighed.rates
        )

    def _pools(self, plans: Sequence[ComparisonPlan]) -> dict[int, list[int]]:
        """For each size that adds any, the places of the segments with fewer people."""
        pools: dict[int, list[int]] = {}
        people = np.array([plan.panel.people[: plan.size].sum() for plan in plans])
        for size in SMALL_SEGMENTS:
            members = np.flatnonzero(people < size).tolist()
            if len(members) > 1 and members not in pools.values():
                pools[size] = members
        return pools

    def _of_pools(
        self, verdicts: Sequence[Verdict], pools: dict[int, list[int]], shares: int
    ) -> Iterator[Verdict]:
        """Many small segments that all lean one way show only when taken together. This can only fail."""
        measure = verdicts[0].measure
        if not self.check.can_pool(self._panels.spec, measure):
            return
        for size, places in pools.items():
            members = [verdicts[place] for place in places]
            if any(member.status == "fail" for member in members):
                return
            if not any(member.evidence.is_beyond for member in members):  # Then neither is their mean.
                continue
            name = f"the segments under {size:,} people together"
            (plan,) = self._plans([self._panels.together([m.plan.panel for m in members], name)], True)
            family = max(1, self._comparison_count(plan)) * shares
            weighed = attempt(partial(self.check.weigh, plan, measure, family))  # It may be past a limit.
            if isinstance(weighed, Weighed) and weighed.evidence.is_real:
                evidence = replace(weighed.evidence, problems=(), coverage=members[0].evidence.coverage)
                verdict = self._verdict(plan, measure, family, weighed._replace(evidence=evidence))
                yield replace(verdict, is_of_small_segments=True)
                return


def _with_problems(evidence: Evidence, problems: tuple[Problem, ...]) -> Evidence:
    """One reason why nothing could be decided is enough."""
    is_explained = any(problem.effect == "undecided" for problem in problems)
    own = [problem for problem in evidence.problems if not (is_explained and problem.effect == "undecided")]
    return replace(evidence, problems=(*problems, *own))

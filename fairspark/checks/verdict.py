"""The result of one check on one measure, attribute and segment."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.evidence import STATUSES, Breach, Evidence, GroupRates, Status
from fairspark.checks.plan import ComparisonPlan
from fairspark.measures.catalog import MEASURES, Measure
from fairspark.measures.panel import Panels


class Scope(NamedTuple):
    """The periods that a verdict of a scheduled run is about: how many, and which in words."""

    size: int
    periods: str
    is_newest: bool = False


@dataclass(frozen=True, eq=False)
class Verdict:
    check: Check
    plan: ComparisonPlan
    measure: str
    family: float
    status: Status
    certified: bool
    evidence: Evidence
    panels: Panels
    rates: GroupRates | None = None
    is_of_small_segments: bool = False
    scope: Scope | None = None

    @property
    def measured(self) -> Measure:
        return MEASURES[self.measure]

    @property
    def segment(self) -> str:
        return self.plan.panel.segment

    @property
    def attribute(self) -> str:
        return self.plan.panel.attribute

    @property
    def pools_segments(self) -> bool:
        return self.check.pools_segments or self.is_of_small_segments

    @property
    def of_negative_decisions(self) -> bool:
        """Whether the acceptance rate is that of the favorable, negative decision."""
        return self.check.counts_negative_decisions(self.plan.panel.spec, self.measure)

    @property
    def breaches(self) -> tuple[Breach, ...]:
        """The groups that fail, widest gap first."""
        return self.evidence.beyond if self.check.rule == "observed" else self.evidence.real

    @property
    def is_of_newest(self) -> bool:
        return self.scope is not None and self.scope.is_newest

    @property
    def fewest_people(self) -> float:
        """In a group of its gap or, where segments are pooled, in any segment's part of one."""
        gap, panel = self.evidence.gap, self.plan.panel
        if not (gap and gap.sides):
            return np.nan
        if self.evidence.change:
            return min(side.people for side in gap.sides)
        numbers = [panel.groups.index(side.group) for side in gap.sides if side.group is not None]
        segments, people = panel.cells["segment"], panel.cells["rows" if panel.is_sampled else "weight"]
        parts = np.concatenate([np.bincount(segments, people * (panel.cells["group"] == n)) for n in numbers])
        return float(parts[parts > 0].min())

    @property
    def gate_status(self) -> Status:
        """Only a critical check can close the gate."""
        return self.status if self.check.severity == "critical" or self.status == "pass" else "warn"


def worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """What closes the gate leads. Among equals a window does, and then the gap surest to be wide."""

    def badness(verdict: Verdict) -> tuple[int, int, bool, float]:
        gap, is_aside = verdict.evidence.gap, verdict.is_of_newest or verdict.check.needs_history
        statuses = STATUSES.index(verdict.gate_status), STATUSES.index(verdict.status)
        return *statuses, not is_aside, gap.lower if gap else 1.0

    return sorted(verdicts, key=badness, reverse=True)

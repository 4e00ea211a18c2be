"""The result of one check on one measure, attribute and segment."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.evidence import STATUSES, Breach, Evidence, GroupRates, Status
from fairspark.checks.plan import ComparisonPlan
from fairspark.measures.catalog import MEASURES, Measure


@dataclass(frozen=True, eq=False)
class Verdict:
    check: Check
    plan: ComparisonPlan
    measure: str
    family: float
    status: Status
    certified: bool
    evidence: Evidence
    rates: GroupRates | None = None
    is_of_small_segments: bool = False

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
    def fewest_people(self) -> float:
        """In a group of its gap or, where segments are pooled, in any segment's part of one."""
        gap, panel = self.evidence.gap, self.plan.panel
        if not (gap and gap.sides):
            return np.nan
        numbers = [panel.groups.index(side.group) for side in gap.sides if side.group is not None]
        segments, people = panel.cells["segment"], panel.cells["rows" if panel.is_sampled else "weight"]
        parts = np.concatenate([np.bincount(segments, people * (panel.cells["group"] == n)) for n in numbers])
        return float(parts[parts > 0].min())

    @property
    def gate_status(self) -> Status:
        """Only a critical check can close the gate."""
        return self.status if self.check.severity == "critical" or self.status == "pass" else "warn"


def worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """What closes the gate leads. Among equals, the gap that is surest to be wide does."""

    def badness(verdict: Verdict) -> tuple[int, int, float]:
        gap = verdict.evidence.gap
        return STATUSES.index(verdict.gate_status), STATUSES.index(verdict.status), gap.lower if gap else 1.0

    return sorted(verdicts, key=badness, reverse=True)

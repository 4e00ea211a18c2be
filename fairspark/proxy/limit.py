"""A tolerance on how well features reveal the group, and the evidence that the decision rule takes."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from fairspark.checks.base import Severity
from fairspark.checks.evidence import MIN_COVERAGE, Breach, Cause, Coverage, Evidence, Gap, Problem
from fairspark.checks.rule import Rule
from fairspark.measures.intervals import ALPHA, Shares
from fairspark.model.grouping import Array
from fairspark.model.settings import Settings
from fairspark.proxy.areas import family, most_exposed

CHANCE = 0.5


@dataclass(frozen=True)
class Exposure:
    """How well the features together tell each named group from the rest."""

    attribute: str
    groups: list[str]
    rows: Array
    rows_without_group: int
    area: Shares
    problems: tuple[Problem, ...]


class ProxyLimit(Settings):
    """The features together may tell no group from the rest with an AUC above `max_auc`."""

    max_auc: float = Field(gt=CHANCE, lt=1, description="The largest AUC allowed, as 0.7. Chance gives 0.5.")
    rule: Rule = Field("significant", description="How sampling noise is treated.")
    min_coverage: float = Field(
        MIN_COVERAGE, ge=0, le=1, description="The share of rows that must be in a group with an AUC."
    )
    alpha: float = Field(ALPHA, gt=0, lt=0.5, description="The chance of a false alarm in the whole check.")
    severity: Severity = Field("critical", description="Only a critical check closes the gate.")

    def weigh(self, found: Exposure) -> tuple[Evidence, int | None]:
        """The evidence, whose gap is one group's AUC, and the number of that group."""
        area, problems, coverage = found.area, found.problems, self._coverage(found)
        if not (defined := ~np.isnan(area.value)).any():
            return Evidence(problems=problems, coverage=coverage), None
        lower, upper = area.limits(self.alpha / family(area))[0], area.limits(self.alpha)[1]
        beyond = area.value > self.max_auc
        real = beyond & (lower > CHANCE)
        at_chance = Shares.of_size(np.array(CHANCE), area.size.max()).limits(self.alpha)[1]
        if is_too_small := bool(at_chance > self.max_auc):
            # Unlike a gap, a proxy has to be learnt. From a few rows none is, and that must not pass.
            problems += (Problem("There are too few rows to tell a proxy from noise.", "blocking"),)
        telling, shown = next(kind for kind in (real, beyond, defined) if kind.any()), most_exposed(area)
        if not telling[shown]:
            shown = int(np.argmax(np.where(telling, lower, -1)))

        def breaches(among: Array) -> tuple[Breach, ...]:
            return tuple(Breach(found.groups[n], found.rows[n], np.inf) for n in np.flatnonzero(among))

        evidence = Evidence(
            Gap(float(area.value[shown]), float(lower[shown]), float(upper[shown])),
            largest_difference=float(np.nanmax(area.value)),
            is_beyond=bool(beyond.any()),
            is_real=bool(real.any()),
            is_proven_within=bool((upper[defined] <= self.max_auc).all()),
            is_too_small=is_too_small,
            problems=problems,
            beyond=breaches(beyond),
            real=breaches(real),
            coverage=coverage,
        )
        return evidence, shown

    def _coverage(self, found: Exposure) -> Coverage:
        covered = float(found.rows @ ~np.isnan(found.area.value))
        losses = {
            Cause("no_group", found.attribute): found.rows_without_group,
            Cause("not_compared"): found.rows.sum() - covered,
        }
        return Coverage.of(covered, found.rows.sum() + found.rows_without_group, losses, self.min_coverage)

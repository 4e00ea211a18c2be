"""Who took part in a comparison, and why the others did not."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairspark.checks.evidence import Cause, Coverage, Evidence, Problem
from fairspark.checks.plan import SMALL_GROUP, ComparisonPlan
from fairspark.errors import listing
from fairspark.measures.comparisons import Strata
from fairspark.measures.intervals import divide
from fairspark.model.grouping import Array, Floats
from fairspark.model.names import Name, join
from fairspark.model.scarcity import is_next_to_none
from fairspark.model.values import MISSING

_HARDLY = 0.1  # Of `min_coverage`.


class People:
    """The weight of each judged group of one panel, and how much of it has the values that a check needs."""

    def __init__(self, plan: ComparisonPlan, needs: Sequence[str]) -> None:
        self.plan, panel = plan, plan.panel
        self.total = panel.per_group()[: plan.size]
        self.lacking: dict[str, Floats] = {}  # A row counts under the first value that it lacks.
        is_complete = np.ones(len(panel.cells["group"]), bool)
        for need in needs:
            has_it = panel.has(need)
            self.lacking[need] = panel.per_group(where=is_complete & ~has_it)[: plan.size]
            is_complete &= has_it
        self.decided = self.total - self.lacking[needs[0]]  # `max_missing` speaks for the others.
        self.complete = panel.per_group(where=is_complete)[: plan.size]

    @cached_property
    def losses(self) -> dict[Cause, float]:
        """The weight that no measure of the check can use."""
        is_named, losses = self.plan.is_named, defaultdict[Cause, float](float)
        for need, weight in self.lacking.items():
            losses[Cause("no_value", need)] = weight[is_named].sum()
        for number in np.flatnonzero(~is_named).tolist():
            column = self.plan.panel.columns[self.plan.panel.values[number].index(MISSING)]
            losses[Cause("no_group", column)] += self.total[number]
        return losses

    def compared(self, strata: Strata | None) -> Floats:
        """The weight of each named group in the strata where it has somebody to be compared with."""
        plan = self.plan
        if strata is None:
            return np.zeros(plan.size)
        weight = self.complete[:, None] if strata.weight is None else strata.weight[: plan.size]
        weight = weight * (strata.is_defined[: plan.size] & plan.is_named[:, None])
        if not strata.needs_partners:
            return np.asarray(weight.sum(1))
        people = weight * divide(plan.panel.people[: plan.size], self.total, 0.0)[:, None]
        is_benchmark = plan.is_benchmark[:, None]
        partners = np.where(is_benchmark, people.sum(0) - people, (people * is_benchmark).sum(0))
        has_partners = ~is_next_to_none(partners, people)
        return np.asarray((weight * has_partners).sum(1))


class TableCoverage:
    """Adds up, over the segments of a table, who took part in one measure of one attribute."""

    def __init__(self, min_coverage: float, undated: float = 0.0) -> None:
        """`undated` is how many rows have no period for each that was counted. They may belong here."""
        self._least, self._undated = min_coverage, undated
        self._parts: list[tuple[People, Floats]] = []
        self._losses = defaultdict[Cause, float](float)

    def add(self, people: People, compared: Floats, is_too_small: bool, is_undecided: bool) -> None:
        covered = np.zeros_like(compared) if is_undecided else compared
        self._parts.append((people, covered))
        for cause, weight in people.losses.items():
            self._losses[cause] += weight
        self._losses[Cause("not_compared")] += people.complete @ people.plan.is_named - compared.sum()
        self._losses[Cause("too_small" if is_too_small else "undecided")] += (compared - covered).sum()

    @cached_property
    def coverage(self) -> Coverage:
        total = sum(people.total.sum() for people, _ in self._parts)
        covered = sum(covered.sum() for _, covered in self._parts)
        losses = {**self._losses, Cause("no_period"): total * self._undated}
        return Coverage.of(covered, total * (1 + self._undated), losses, self._least)

    def problems(self) -> list[Problem]:
        """A good share of the table is no evidence where it leaves out the very groups to be compared."""
        if not self.coverage.is_enough:
            return []
        problems = []
        names, covered, total = self._by_group()
        is_taking_part = (covered > 0) & (covered >= _HARDLY * self._least * total)
        if is_taking_part.sum() < 2:
            others = [join(names[number]) for number in np.flatnonzero(~is_taking_part)]
            text = f"Hardly anybody of {listing(others)} could be compared, which leaves one named group."
            problems.append(Problem(text, "blocking"))
        if thin := [name for name, share in self._required_shares().items() if not self._is_enough(share)]:
            text = f"Required, but under `min_coverage` of their rows could be compared: {listing(thin)}."
            problems.append(Problem(text, "blocking"))
        return problems

    def warnings(self, place: int, evidence: Evidence) -> list[Problem]:
        """Where the table has enough, but one of its segments or large groups has not."""
        if not self.coverage.is_enough:
            return []
        people, covered = self._parts[place]
        if not covered.any() and (evidence.problems or evidence.is_beyond):  # Those say why.
            return []
        if not self._is_enough(divide(covered.sum(), people.total.sum())):
            return [Problem("Under `min_coverage` of this segment's rows could be compared.", "warning")]
        plan = people.plan
        is_large = plan.is_named & (plan.panel.people[: plan.size] >= SMALL_GROUP)
        is_thin = is_large & (people.complete > 0) & ~self._is_enough(divide(covered, people.decided))
        if thin := [plan.panel.groups[number] for number in np.flatnonzero(is_thin)]:
            text = f"In {listing(thin)}, under `min_coverage` of rows could be compared."
            return [Problem(text, "warning", tuple(thin))]
        return []

    def _is_enough(self, share: Floats | float) -> Array:
        return np.asarray(Coverage.reaches(share, self._least))

    def _by_group(self) -> tuple[list[Name], Floats, Floats]:
        """The named groups, with their covered and their whole weight."""
        numbers: dict[Name, int] = {}
        places, sums = [], []
        for people, covered in self._parts:
            named, values = np.flatnonzero(people.plan.is_named), people.plan.panel.values
            places += [numbers.setdefault(values[number], len(numbers)) for number in named.tolist()]
            sums.append(np.stack([covered[named], people.total[named]]))
        covered, total = (np.bincount(places, each).astype(float) for each in np.concatenate(sums, axis=1))
        return list(numbers), covered, total

    def _required_shares(self) -> dict[str, float]:
        sums: dict[str, Floats] = {}
        for people, covered in self._parts:
            for name, matches in people.plan.required.items():
                weights = np.stack([covered, people.total])[:, matches]
                sums[name] = sums.get(name, 0.0) + weights.sum(1)
        return {
            name: covered / total for name, (covered, total) in sums.items() if total and MISSING not in name
        }

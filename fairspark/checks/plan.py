"""Who is compared with whom in a panel: exclusions, the reference, required groups and the small ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairspark.checks.evidence import Problem
from fairspark.checks.names import NamedGroups, Names
from fairspark.errors import listing, suggest
from fairspark.measures.comparisons import Pairs
from fairspark.measures.panel import Panel, Panels
from fairspark.measures.resolution import LARGE_TABLE
from fairspark.model.grouping import Array
from fairspark.model.scarcity import FEW
from fairspark.model.spec import JOINER

SMALL_GROUP = 100
POOLED_NAME = f"the groups under {SMALL_GROUP} people together"


@dataclass(frozen=True, eq=False)
class ComparisonPlan:
    """`panel` has the groups that are judged, and then perhaps one that pools the small ones.

    The masks have an item for each judged group. An intersection has several reference groups where only
    some of its columns have a reference.
    """

    panel: Panel
    is_reference: Array
    is_pooled: Array
    required: Mapping[str, Array]
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    coarse_bins: Problem | None = None
    # Given weighed pairs, those that stay beyond the tolerance under a stricter rule than the usual one.
    is_surely_beyond: Callable[[Any], Array] | None = None

    @property
    def size(self) -> int:
        return len(self.is_reference)

    @property
    def is_named(self) -> Array:
        return self.panel.is_named[: self.size]

    @cached_property
    def is_benchmark(self) -> Array:
        """The groups that others are measured against."""
        return self.is_reference if self.is_reference.any() else self.is_named

    @cached_property
    def _partners_of_pool(self) -> Array:
        is_partner = self.is_benchmark & ~self.is_pooled
        return np.flatnonzero(is_partner & self.is_pooled.any())

    def pairs(self) -> Pairs:
        """Each group with each benchmark, once."""
        groups, benchmarks = np.arange(self.size), np.flatnonzero(self.is_benchmark)
        first, place = (np.less.outer(groups, benchmarks) | ~self.is_benchmark[:, None]).nonzero()
        partners = self._partners_of_pool
        first, second = np.r_[first, np.full(len(partners), self.size)], np.r_[benchmarks[place], partners]
        return first.astype(np.int32), second.astype(np.int32)

    @cached_property
    def pair_count(self) -> int:
        benchmarks = int(self.is_benchmark.sum())
        among_benchmarks = benchmarks * (benchmarks - 1) // 2
        return among_benchmarks + (self.size - benchmarks) * benchmarks + len(self._partners_of_pool)


def undecided_unless_large(text: str, panel: Panel) -> Problem:
    """What chance does to a small segment is a fault of the data in a large one."""
    return Problem(text, "blocking" if panel.people.sum() >= LARGE_TABLE else "undecided")


class Planner:
    """Makes the plans of one check in one table."""

    def __init__(
        self,
        panels: Panels,
        most_for_all_pairs: int,
        reference: Names = (),
        exclude: Names = (),
        require_groups: Names = (),
    ) -> None:
        self._most_for_all_pairs = most_for_all_pairs
        self._references, self._required = NamedGroups(reference, panels), NamedGroups(require_groups, panels)
        self._excluded = NamedGroups(exclude, panels)

    def plan(self, whole: Panel) -> ComparisonPlan:
        is_excluded = np.zeros(len(whole.values), bool)
        for _, _, matches in self._excluded.in_panel(whole):
            is_excluded |= matches
        panel, notes = whole.select(~is_excluded), []
        if is_excluded.any():
            notes.append(f"Excluded: {listing([whole.groups[n] for n in np.flatnonzero(is_excluded)])}.")

        required = {name: matches for _, name, matches in self._required.in_panel(panel)}
        is_reference, problems = self._reference_in(panel)
        if is_reference.any() and panel.people[is_reference].sum() < FEW:
            # As where it is absent. Or one row of it would keep the other groups from being compared.
            if np.count_nonzero(panel.is_named & (panel.people >= FEW)) > 1:
                is_reference = np.zeros_like(is_reference)
                notes.append("The reference group is nearly absent, so every pair of groups is compared.")
            if panel.people.sum() >= LARGE_TABLE:
                problems.append(Problem("Next to nobody is in the reference group.", "blocking"))
        if panel.is_named.sum() < 2:
            problems = [_too_few_groups(whole, panel)]
        is_benchmark = is_reference if is_reference.any() else panel.is_named
        if is_benchmark.sum() * len(panel.values) > self._most_for_all_pairs**2 and is_benchmark.sum() > 1:
            is_reference = np.arange(len(panel.values)) == np.argmax(panel.people * is_benchmark)
            notes.append(
                f"With over {self._most_for_all_pairs:,} groups, each is compared with the largest only."
            )

        # Many small groups that are all a little worse off show only when taken together.
        is_pooled = panel.is_named & ~is_reference & (panel.people < SMALL_GROUP)
        if 1 < is_pooled.sum() < panel.is_named.sum():
            panel = panel.select(np.ones_like(is_pooled), is_pooled, POOLED_NAME)
        else:
            is_pooled = np.zeros_like(is_pooled)
        return ComparisonPlan(panel, is_reference, is_pooled, required, tuple(problems), tuple(notes))

    def _reference_in(self, panel: Panel) -> tuple[Array, list[Problem]]:
        """An intersection without a reference of its own takes those of its columns."""
        found = list(self._references.in_panel(panel))
        found = [each for each in found if each[0] == panel.attribute] or found
        if not found:
            return np.zeros(len(panel.values), bool), []
        matches = np.all([matches for _, _, matches in found], axis=0)
        is_reference, name = matches & panel.is_named, JOINER.join(name for _, name, _ in found)
        if is_reference.any():
            return is_reference, []
        if matches.any():
            return is_reference, [Problem(f"The reference must be a named group, not {name}.", "blocking")]
        text = f"The reference group {name} is absent. {suggest(name, panel.groups)}"
        return is_reference, [undecided_unless_large(text, panel)]


def _too_few_groups(whole: Panel, judged: Panel) -> Problem:
    if not whole.groups:
        return Problem("There are no rows.", "undecided")
    found = f"only {listing(judged.groups)}" if judged.groups else "none"
    return Problem(f"It takes two named groups to compare, and there is {found}.", "undecided")

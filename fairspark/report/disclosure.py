"""What may be passed on. Reports and expectation results take every figure about a group through here."""

import re
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairspark.checks import wording
from fairspark.checks.plan import POOLED_NAME
from fairspark.checks.verdict import Breach, Coverage, Gap, Problem, Verdict, worst_first
from fairspark.errors import ConfigError, some
from fairspark.measures.intervals import SHARE_COLUMNS
from fairspark.measures.panel import Panel, Panels
from fairspark.report.hidden_gaps import has_small_side, in_place_of
from fairspark.report.suppression import cells_of, hidden_cells
from fairspark.report.verdict_table import verdicts_frame
from fairspark.report.view import View

if TYPE_CHECKING:
    from fairspark.results import Audit

MIN_GROUP_SHOWN = 11


class Disclosure:
    """An audit without the figures of groups under `min_group_shown` people, nor any that give those away.

    Statuses never change. A limit of 0 hides nothing.
    """

    def __init__(
        self, audit: "Audit", min_group_shown: int = MIN_GROUP_SHOWN, panels: Panels | None = None
    ) -> None:
        """`panels` are of the same people by more attributes, where other results show those."""
        panels = panels or audit.panels
        if not isinstance(min_group_shown, int | np.integer) or min_group_shown < 0:
            raise ConfigError(f"`min_group_shown` must be a whole number from 0, not {min_group_shown!r}.")
        self.audit, self.min_group_shown = audit, min_group_shown
        self._hidden = hidden_cells(panels, min_group_shown)
        self.shows_total = () not in self._hidden
        self.pooled = [self._view(panel, False) for panel in panels.pooled]
        segments = panels.by_segment if audit.spec.segments else []
        self.by_segment = [self._view(panel, True) for panel in segments] or self.pooled
        self._views = {(view.source.segment, view.source.attribute): view for view in self.by_segment}
        self._anywhere = {view.source.attribute: self._in_any_segment(view) for view in self.pooled}

    def _in_any_segment(self, whole: View) -> View:
        """Hides each group that any segment hides, for figures that are sums over some segments."""
        views = [
            whole,
            *(view for view in self.by_segment if view.source.attribute == whole.source.attribute),
        ]
        hidden = frozenset[str]().union(*(view.hidden for view in views))
        return View(whole.source, hidden, whole.small, not hidden)

    def _view(self, panel: Panel, is_segment: bool) -> View:
        if not self._hidden:
            return View(panel, frozenset(), frozenset(), True)
        total, cells = cells_of(panel, is_segment)
        hidden = [number for number, cell in enumerate(cells) if cell in self._hidden]
        small = [number for number in hidden if panel.people[number] < self.min_group_shown]
        names = (frozenset(panel.groups[number] for number in each) for each in (hidden, small))
        return View(panel, next(names), next(names), total not in self._hidden)

    def narrowed_to(self, audit: "Audit") -> "Disclosure":
        """For an audit of the same people by some of these attributes, hiding all that this one does."""
        own, attributes = copy(self), audit.spec.attributes
        pooled = {view.source.attribute: view for view in self.pooled}
        own.audit, own.pooled = audit, [pooled[attribute] for attribute in attributes]
        own.by_segment = [view for view in self.by_segment if view.source.attribute in attributes]
        return own

    def view_of(self, verdict: Verdict) -> View:
        if verdict.is_of_small_segments:
            return self._anywhere[verdict.attribute]
        whole = self.pooled[self.audit.spec.attributes.index(verdict.attribute)]
        own = None if verdict.check.pools_segments else self._views.get((verdict.segment, verdict.attribute))
        return own or whole

    @property
    def note(self) -> str:
        """What was hidden and how to show it, or "" if nothing was."""
        views = dict.fromkeys([*self.pooled, *self.by_segment])
        small, hidden = sum(len(view.small) for view in views), sum(len(view.hidden) for view in views)
        if not hidden:
            return ""
        groups = some(small, "group")
        text = f"Figures are hidden for {groups} of fewer than {self.min_group_shown:,} people"
        if hidden > small:
            larger = some(hidden - small, "larger group")
            text += f", and for {larger} that would give them away by subtraction"
        text += ", counting each segment apart" * bool(self.audit.spec.segments)
        return f"{text}. Verdicts use every row. Set `min_group_shown` to 0 to show everything."

    @cached_property
    def ranked(self) -> list[Verdict]:
        """The audit's verdicts, worst first, in an order that owes nothing to a hidden figure."""

        def as_ranked(verdict: Verdict) -> Verdict:
            gap = verdict.evidence.gap
            if gap and self.view_of(verdict).hidden and not self._may_show(gap, verdict):
                return replace(verdict, evidence=replace(verdict.evidence, gap=replace(gap, lower=-np.inf)))
            return verdict

        originals = {as_ranked(verdict): verdict for verdict in self.audit.judged}
        return [originals[verdict] for verdict in worst_first(originals)]

    def verdicts(self) -> pd.DataFrame:
        """As `Audit.verdicts()`, with NaN and other words wherever a figure would tell too much."""
        return verdicts_frame(self.audit.checks, map(self.verdict, self.audit.judged))

    def verdict(self, verdict: Verdict) -> tuple[Verdict, str]:
        """The verdict with only the evidence that may be shown, and its message."""
        if self._anywhere[verdict.attribute].hidden:
            verdict = replace(verdict, evidence=replace(verdict.evidence, coverage=self.coverage(verdict)))
        view, evidence = self.view_of(verdict), verdict.evidence
        if not view.hidden:
            return verdict, wording.sentence(verdict)
        gap, surest = (
            each if each and self._may_show(each, verdict) else None
            for each in (evidence.gap, evidence.surest)
        )
        shown = gap or surest
        is_largest = shown is not None and shown.difference == evidence.largest_difference
        safe = replace(
            evidence,
            gap=shown,
            surest=surest if gap else None,
            largest_difference=evidence.largest_difference if is_largest else np.nan,
            problems=tuple(dict.fromkeys(self._problem(each, verdict) for each in evidence.problems)),
            beyond=self._breaches(evidence.beyond, verdict),
            real=self._breaches(evidence.real, verdict),
        )
        concealed = replace(verdict, evidence=safe, rates=None)
        if gap or not evidence.gap:
            return concealed, wording.sentence(concealed)
        if surest:
            return concealed, f"{wording.sentence(concealed)} A wider gap is hidden to protect a small group."
        return concealed, wording.sentence(
            concealed, *in_place_of(evidence.gap, verdict, view, self.min_group_shown)
        )

    def coverage(self, verdict: Verdict) -> Coverage:
        """Exact counts of who was left out could be those of a hidden group."""
        coverage, view = verdict.evidence.coverage, self._anywhere[verdict.attribute]
        if not (view.hidden and coverage.total > 0):
            return coverage
        people = view.source.people.sum() if view.source.is_sampled else coverage.total
        return coverage.rounded(self.min_group_shown / people)

    def _breaches(self, breaches: tuple[Breach, ...], verdict: Verdict) -> tuple[Breach, ...]:
        """Naming either side would tell which way a small group leans."""
        panel = verdict.plan.panel
        small = {panel.groups[number] for number in np.flatnonzero(panel.people < self.min_group_shown)}
        return tuple(breach for breach in breaches if small.isdisjoint(breach))

    def _may_show(self, gap: Gap, verdict: Verdict) -> bool:
        view = self.view_of(verdict)
        if gap.sides is None:  # Mutual information is a function of every group's counts.
            return False
        names = {side.group for side in gap.sides}
        if POOLED_NAME in names and not view.is_summed_by(verdict, in_pool=True):
            return False
        return names.isdisjoint(view.hidden)

    def _problem(self, problem: Problem, verdict: Verdict) -> Problem:
        """That a small group's rate is undefined says that it has nobody with some outcome."""
        view = self.view_of(verdict)
        if problem.tells_answers:
            return replace(problem, text="The groups could not be told apart.")
        if problem.effect == "warning" and _mentions(problem.text, view.small):
            return replace(problem, text="Some groups, a small one among them, could not be judged in full.")
        if not view.is_summed_by(verdict) and (verdict.check.exclude or not view.shows_total):
            return replace(problem, text=re.sub(r"^[\d.]+% of rows", "Many rows", problem.text))
        return problem

    def group_rates(self, verdict: Verdict) -> pd.DataFrame:
        """Each judged group's rate with a 95% interval, NaN if `hidden`. Empty where there are none.

        That is so too where the rates are taken at a score that a small group picked out.
        """
        rates, gap = verdict.rates, verdict.evidence.gap
        if rates is None or (
            gap and not np.isnan(gap.score_low) and has_small_side(gap, self.min_group_shown)
        ):
            types = {"group": object, **dict.fromkeys(SHARE_COLUMNS, float), "hidden": bool}
            return pd.DataFrame(columns=list(types)).astype(types)
        hidden = self.view_of(verdict).hides(rates.groups)
        figures = {name: np.where(hidden, np.nan, each) for name, each in rates.shares.columns().items()}
        if verdict.measure == "auc":  # An area is no count of people.
            figures["events"] = figures["total"] = np.full(len(hidden), np.nan)
        return pd.DataFrame({"group": np.array(rates.groups, object), **figures, "hidden": hidden})

    def findings(self) -> list[str]:
        """The messages of `Audit.findings()`, less any detail about a hidden group."""
        hidden = {view.source.attribute: view.hidden for view in self.pooled if view.hidden}

        def tells(attribute: str, message: str) -> bool:
            return attribute in hidden and _mentions(message, hidden[attribute] | {POOLED_NAME})

        return [
            found.headline if tells(found.attribute, found.message) else found.message
            for found in (self.audit.found if self.shows_total else ())
        ]


def _mentions(text: str, names: frozenset[str]) -> bool:
    return any(name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)

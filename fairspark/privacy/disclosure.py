"""What may be passed on. Reports and expectation results take every figure about a group through here."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairspark.checks import wording
from fairspark.checks.evidence import Breach, Coverage, Gap, Problem
from fairspark.checks.judged import JudgedTally
from fairspark.checks.plan import POOLED_NAME
from fairspark.checks.tables import verdicts_frame
from fairspark.checks.verdict import Verdict, worst_first
from fairspark.errors import some
from fairspark.measures.intervals import SHARE_COLUMNS
from fairspark.measures.panel import Panel, Panels
from fairspark.privacy.hidden_gaps import has_small_side, in_place_of, is_plain
from fairspark.privacy.options import MIN_GROUP_SHOWN, DisclosureOptions
from fairspark.privacy.rounding import FINE_STEP, rounded
from fairspark.privacy.suppression import Cell, cells_of, every_cell, hidden_cells
from fairspark.privacy.view import View


class Disclosure:
    """An audit without the figures of groups under `min_group_shown` people, nor any that give those away.

    Statuses never change. A limit of 0 hides nothing.
    """

    def __init__(
        self,
        audit: JudgedTally,
        min_group_shown: int = MIN_GROUP_SHOWN,
        panels: Panels | None = None,
        hides_all: bool = False,
    ) -> None:
        """`panels` are of the same people by more attributes, where other results show those.

        `hides_all` is for when other results divide them into other groups, which could be subtracted.
        """
        panels = panels or audit.panels
        self.audit, self._of_other_periods = audit, dict[int, Disclosure]()
        self.min_group_shown = DisclosureOptions(min_group_shown=min_group_shown).min_group_shown
        self._hides_all, hidden = hides_all, hidden_cells(panels, self.min_group_shown)
        self._hide(panels, hidden | (every_cell(panels) - {()}) if hides_all else hidden)

    def _hide(self, panels: Panels, hidden: set[Cell]) -> None:
        self._panels, self._hidden = panels, hidden
        self.shows_total = () not in self._hidden
        self.pooled = [self._view(panel, False) for panel in panels.pooled]
        segments = panels.by_segment if panels.spec.segments else []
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

    def narrowed_to(self, audit: JudgedTally) -> "Disclosure":
        """For an audit of the same people by some of these attributes, hiding all that this one does."""
        own, attributes = copy(self), audit.spec.attributes
        pooled = {view.source.attribute: view for view in self.pooled}
        own.audit, own.pooled = audit, [pooled[attribute] for attribute in attributes]
        own.by_segment = [view for view in self.by_segment if view.source.attribute in attributes]
        return own

    def _of(self, verdict: Verdict) -> "Disclosure":
        """A group that is large in a window may be small in one of its periods."""
        if verdict.panels is self.audit.panels or verdict.panels is self._panels:
            return self
        if id(verdict.panels) not in self._of_other_periods:
            own = copy(self)
            own._of_other_periods = {}
            # What the window hides stays hidden, or a part of it could be taken from its total.
            own._hide(verdict.panels, self._hidden | hidden_cells(verdict.panels, self.min_group_shown))
            self._of_other_periods[id(verdict.panels)] = own
        return self._of_other_periods[id(verdict.panels)]

    def view_of(self, verdict: Verdict) -> View:
        if (own_periods := self._of(verdict)) is not self:
            return own_periods.view_of(verdict)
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
        if self._hides_all:
            return (
                "Figures are hidden, as an earlier expectation has other `merge_groups`, `missing_values` or "
                "`bands` for one of these columns, and the two together could give a small group away. "
                "Verdicts use every row. Give both the same settings, or set `min_group_shown` to 0."
            )
        groups = some(small, "group")
        text = f"Figures are hidden for {groups} of fewer than {self.min_group_shown:,} people"
        if hidden > small:
            larger = some(hidden - small, "larger group")
            text += f", and for {larger} that would give them away by subtraction"
        if self.audit.spec.segments:
            text += ", counting each segment apart"
        return f"{text}. Verdicts use every row. Set `min_group_shown` to 0 to show everything."

    @cached_property
    def ranked(self) -> list[Verdict]:
        """The audit's verdicts, worst first, in an order that owes nothing to a hidden figure."""

        def as_ranked(verdict: Verdict) -> Verdict:
            gap = verdict.evidence.gap
            shown = gap and (self._shown(gap, verdict) or replace(gap, lower=-np.inf))
            return replace(verdict, evidence=replace(verdict.evidence, gap=shown))

        originals = {as_ranked(verdict): verdict for verdict in self.audit.judged}
        return [originals[verdict] for verdict in worst_first(originals)]

    def verdicts(self) -> pd.DataFrame:
        """As `Audit.verdicts()`, with NaN and other words wherever a figure would tell too much."""
        return verdicts_frame(self.audit.checks, map(self.verdict, self.audit.judged))

    def verdict(self, verdict: Verdict) -> tuple[Verdict, str]:
        """The verdict with only the evidence that may be shown, and its message."""
        view, evidence = self.view_of(verdict), verdict.evidence
        if evidence.change and evidence.gap:
            return self._change(verdict, evidence.gap)
        if not self._of(verdict)._anywhere[verdict.attribute].hidden:
            return verdict, wording.sentence(verdict)
        gap, surest = (each and self._shown(each, verdict) for each in (evidence.gap, evidence.surest))
        pairs = (evidence.gap, gap), (evidence.surest, surest)
        widest = (
            safe for own, safe in pairs if own and safe and own.difference == evidence.largest_difference
        )
        largest = next((each.difference for each in widest), np.nan)
        if not (view.hidden or verdict.pools_segments):
            largest = (
                evidence.largest_difference if gap is evidence.gap else round(evidence.largest_difference, 3)
            )
        safe = replace(
            evidence,
            gap=gap or surest,
            surest=surest if gap else None,
            largest_difference=largest,
            problems=tuple(dict.fromkeys(self._problem(each, verdict) for each in evidence.problems)),
            beyond=self._breaches(evidence.beyond),
            real=self._breaches(evidence.real),
            coverage=self.coverage(verdict),
        )
        concealed = replace(verdict, evidence=safe, rates=None)
        if evidence.gap and not safe.gap:
            words = in_place_of(evidence.gap, verdict, view, self.min_group_shown)
            return concealed, wording.sentence(concealed, *words)
        notes = ["A wider gap is hidden to protect a small group."] if evidence.gap and not gap else []
        if safe.gap and safe.gap.step > FINE_STEP:
            notes.append(f"Rates are rounded to steps of {safe.gap.step * 100:g}% to protect a small group.")
        return concealed, wording.sentence(concealed, addition=" ".join(notes))

    def _change(self, verdict: Verdict, gap: Gap) -> tuple[Verdict, str]:
        """It gives two groups' rates and no counts, so only those two need be large."""
        breaches = self._breaches(verdict.evidence.real)
        safe = replace(verdict.evidence, beyond=breaches, real=breaches, coverage=self.coverage(verdict))
        if self._shown(gap, verdict):
            return (shown := replace(verdict, evidence=safe)), wording.sentence(shown)
        concealed = replace(verdict, evidence=replace(safe, gap=None, change=None, largest_difference=np.nan))
        title = wording.measure_title(verdict.measure)
        words = f"a gap in the {title} has changed for good. Its figures are hidden to protect a small group"
        return concealed, wording.sentence(concealed, words)

    def withholds_gap(self, verdict: Verdict) -> bool:
        """Whether its gap is hidden, or shown only roughly."""
        gap = verdict.evidence.gap
        shown = gap and self._shown(gap, verdict)
        return gap is not None and (shown is None or shown.step > FINE_STEP)

    def coverage(self, verdict: Verdict) -> Coverage:
        """Exact counts of who was left out could be those of a hidden group."""
        coverage, view = verdict.evidence.coverage, self._of(verdict)._anywhere[verdict.attribute]
        if not (view.hidden and coverage.total > 0):
            return coverage
        people = view.source.people.sum() if view.source.is_sampled else coverage.total
        return coverage.rounded(self.min_group_shown / people)

    def _breaches(self, breaches: tuple[Breach, ...]) -> tuple[Breach, ...]:
        """Naming either side would tell which way a small group leans."""
        return tuple(each for each in breaches if min(each.people, each.other_people) >= self.min_group_shown)

    def _shown(self, gap: Gap, verdict: Verdict) -> Gap | None:
        view, anywhere = self.view_of(verdict), self._of(verdict)._anywhere[verdict.attribute]
        if verdict.evidence.change:
            is_told = view.hidden.isdisjoint(side.group for side in gap.sides or ())
            return gap if is_told and not has_small_side(gap, self.min_group_shown) else None
        if gap.sides is None:  # Mutual information is a function of every group's counts.
            return None if view.hidden else gap
        names = {side.group for side in gap.sides}
        is_partial_sum = POOLED_NAME in names and not view.is_summed_by(verdict, in_pool=True)
        if view.hidden and (is_partial_sum or names & view.hidden):
            return None
        if is_plain(gap) or not (anywhere if verdict.pools_segments else view).hidden:
            return gap
        has_hidden_people = verdict.pools_segments and bool(names & {*anywhere.hidden, POOLED_NAME})
        return rounded(gap, self.min_group_shown, has_hidden_people)

    def _problem(self, problem: Problem, verdict: Verdict) -> Problem:
        """That a small group's rate is undefined says that it has nobody with some outcome."""
        view = self.view_of(verdict)
        if not view.hidden:
            return problem
        if problem.tells_answers:
            return replace(problem, text="The groups could not be told apart.")
        if view.small.intersection(problem.groups):
            return replace(problem, text="Some groups, a small one among them, could not be judged in full.")
        if not view.is_summed_by(verdict) and (verdict.check.exclude or not view.shows_total):
            return replace(problem, text=problem.without_figures or problem.text)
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
        if not verdict.measured.unit.is_share:
            figures["events"] = figures["total"] = np.full(len(hidden), np.nan)
        return pd.DataFrame({"group": np.array(rates.groups, object), **figures, "hidden": hidden})

    def findings(self) -> list[str]:
        """The messages of `Audit.findings()`, less any detail about a hidden group."""
        hidden = {view.source.attribute: {*view.hidden, POOLED_NAME} for view in self.pooled if view.hidden}

        return [
            found.headline if hidden.get(found.attribute, set()) & set(found.groups) else found.message
            for found in (self.audit.found if self.shows_total else ())
        ]

"""The newest period on its own, as a window dilutes a new gap.

It is judged every night, so it speaks only when it is sure: it fails, or lacks evidence, or passes.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.evidence import Evidence, Problem
from fairspark.checks.judging import Judging
from fairspark.checks.rule import decide
from fairspark.checks.verdict import Scope, Verdict
from fairspark.checks.weighing import WeighedPairs
from fairspark.measures.catalog import AUC
from fairspark.measures.intervals import Shares
from fairspark.measures.margins import Margins
from fairspark.measures.panel import Panel, Panels
from fairspark.measures.rates import RATES
from fairspark.measures.timeline import PERIODS_A_YEAR, Timeline, find_steps
from fairspark.model.grouping import Array
from fairspark.model.values import fold_name

_CHECKS_A_GATE = 3  # So that a gate of a few checks keeps to `alpha` in a year, and not each of them.
_LONG_STANDING = 14  # Periods.
_SURELY_ANOTHER_COUNT = 8.0  # In standard deviations.


@dataclass(frozen=True)
class Newest:
    """`window` has it too. `timeline`, which ends with it, is loaded only if a gap is beyond the tolerance.

    `problems` are those of the period as a whole.
    """

    period: str
    panels: Panels
    window: Panels
    timeline: Callable[[bool], Timeline]  # With or without score bins.
    problems: Sequence[Problem]

    def verdicts(self, check: Check, hint: Sequence[Problem] = ()) -> Iterator[Verdict]:
        """None where chance alone may have left too little to compare. `hint` goes with any that lacks it."""
        for verdict in Judging(check, self.panels, partial(self._is_surely_beyond, check)).verdicts():
            evidence = verdict.evidence if verdict.measured.is_by_group else _of_one_figure(verdict)
            status = decide(evidence, "significant")
            problems = [problem for problem in evidence.problems if problem.effect != "warning"]
            if status == "inconclusive" and self._has_changed(verdict):
                problems += hint
            elif status == "inconclusive" and not self.problems:
                continue
            elif status != "fail":
                status, problems = "inconclusive" if self.problems else "pass", []
            evidence = replace(evidence, problems=(*self.problems, *problems))
            certified, scope = verdict.certified and status == "pass", Scope(1, self.period, is_newest=True)
            yield replace(verdict, status=status, certified=certified, evidence=evidence, scope=scope)

    def _is_surely_beyond(self, check: Check, pairs: WeighedPairs) -> Array:
        """A bound is beyond the tolerance, and either far beyond it or unlike the earlier periods."""
        alpha = pairs.terms.alpha / pairs.terms.family
        yearly = alpha / PERIODS_A_YEAR / _CHECKS_A_GATE
        # The fourth power allows for periods that vary twice as much as sampling explains.
        is_sure, is_beyond = (_bound_is_beyond(pairs, level) for level in (yearly**4, alpha))
        if len(doubtful := np.flatnonzero(is_beyond & ~is_sure & pairs.is_actual)):
            is_sure[doubtful] = self._is_new(check, pairs, doubtful, yearly)
        return is_sure

    def _is_new(self, check: Check, pairs: WeighedPairs, among: Array, alpha: float) -> Array:
        measure, panel = pairs.terms.measure, pairs.plan.panel
        is_of_decisions = measure in RATES and check.judged_on(panel.spec) == "decision"
        if not (is_of_decisions or measure == AUC.name):
            return np.zeros(len(among), bool)
        timeline = self.timeline(measure == AUC.name)
        earlier = _counterpart(timeline.panels, panel)
        series = timeline.series(earlier, measure)
        series = series.flipped() if check.counts_negative_decisions(panel.spec, measure) else series
        places = {_folded(name): place for place, name in enumerate(earlier.values)}
        groups = pairs.comparisons.group[np.stack([pairs.high[among], pairs.low[among]])]
        sides = series[np.array([[places[_folded(panel.values[n])] for n in side] for side in groups])]
        # A breach that began some periods ago must not become the usual that it is compared with.
        high, low = sides.value
        is_beyond = np.any([scale * high - low > most for scale, most in check.tolerance.contrasts()], axis=0)
        is_of_the_breach = np.logical_and.accumulate((is_beyond | np.isnan(high + low))[:, ::-1], 1)[:, ::-1]
        is_long_standing = is_of_the_breach[:, 0] & ((~np.isnan(high + low)).sum(1) >= _LONG_STANDING)
        is_of_the_breach[:, -1] = False
        steps = find_steps(
            Shares(*(part * ~is_of_the_breach for part in sides.parts)), timeline.turns, 1, 1, 1
        )
        return np.asarray(is_long_standing | (steps.size > steps.margin(alpha)))

    def _has_changed(self, verdict: Verdict) -> bool:
        """Whether its people differ from the window's, beyond any doubt, in their groups and their values."""
        own = _counterpart(self.panels, verdict.plan.panel)
        now, usual = (_make_up(each, verdict.check) for each in (own, _counterpart(self.window, own)))
        scale = now.total() / (usual.total() or 1)
        distances = (2 * abs(np.sqrt(now[kind]) - np.sqrt(usual[kind] * scale)) for kind in usual)
        return max(distances, default=0) > _SURELY_ANOTHER_COUNT


def _bound_is_beyond(pairs: WeighedPairs, alpha: float) -> Array:
    margins, among, found = Margins(pairs.shares, alpha), pairs.is_beyond, np.zeros_like(pairs.is_beyond)
    for scale, most in pairs.terms.tolerance.contrasts():
        found[among] |= -scale * margins.upper(pairs.low[among], pairs.high[among], 1 / scale) > most
    return np.asarray(found)


def _of_one_figure(verdict: Verdict) -> Evidence:
    """Mutual information has no pairs, and so no series of gaps."""
    check, evidence = verdict.check, verdict.evidence
    if not evidence.is_beyond:
        return evidence
    gap = check.weigh(
        verdict.plan, verdict.measure, (verdict.family * PERIODS_A_YEAR / check.alpha) ** 4
    ).evidence.gap
    is_sure = bool(gap and gap.lower > (check.allowed()[verdict.measured.unit.name][0] or 0))
    return replace(evidence, is_beyond=is_sure, is_real=is_sure)


def _folded(name: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(fold_name, name))


def _counterpart(panels: Panels, panel: Panel) -> Panel:
    """That of the same attribute and segment, or else of all segments."""
    alike = [each for each in (*panels.by_segment, *panels.pooled) if each.columns == panel.columns]
    return next((each for each in alike if fold_name(each.segment) == fold_name(panel.segment)), alike[-1])


def _make_up(panel: Panel, check: Check) -> Counter[tuple[object, ...]]:
    cells, found = panel.cells, Counter[tuple[object, ...]]()
    kinds = (cells["decision"] + 1) * 2 + panel.has("score") + 6 * (cells["label"] + 1) * check.needs_label
    for kind in np.unique(kinds).tolist():
        people = panel.per_group("rows" if panel.is_sampled else "weight", kinds == kind)
        found.update({(kind, *_folded(name)): each for name, each in zip(panel.values, people, strict=True)})
    return found

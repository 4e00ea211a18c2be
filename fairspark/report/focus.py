"""Which groups and rates of one attribute a page has room for, and the colour of each group."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairspark.checks.base import Check
from fairspark.checks.plan import SMALL_GROUP
from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import measure_title
from fairspark.measures.catalog import AUC, estimate, plain_measures
from fairspark.measures.intervals import ALPHA, Shares
from fairspark.measures.panel import Panel
from fairspark.measures.rates import RATES
from fairspark.model.grouping import Floats
from fairspark.privacy.disclosure import Disclosure
from fairspark.privacy.view import View

MOST_ROWS = 14
_USUAL_LANES, _MOST_LANES = 4, 5
_LANES = (
    "acceptance_rate",
    "true_positive_rate",
    "false_positive_rate",
    "positive_predictive_value",
    "base_rate",
    AUC.name,
)


@dataclass(frozen=True)
class Style:
    """`shape` is Vega's name for it, and `path` draws it around the origin."""

    colour: str
    shape: str
    path: str


_CIRCLE = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"
# Okabe and Ito's colours, which stay apart under the common colour blindnesses. Shapes do so in grey print.
STYLES = (
    Style("#0072b2", "circle", _CIRCLE),
    Style("#e69f00", "square", "M-4-4h8v8h-8z"),
    Style("#009e73", "triangle-up", "M0-4.5L5 4.5H-5z"),
    Style("#cc79a7", "diamond", "M0-5.5L5.5 0L0 5.5L-5.5 0z"),
    Style("#56b4e9", "triangle-down", "M0 4.5L5-4.5H-5z"),
    Style("#d55e00", "cross", "M-1.7-5h3.4v3.3H5v3.4H1.7V5h-3.4V1.7H-5v-3.4h3.3z"),
)
PLAIN = Style("#7b8491", "circle", _CIRCLE)


class Focus:
    """One attribute in the whole table, or in a segment, which takes the colours of the `whole`."""

    def __init__(self, disclosure: Disclosure, view: View, whole: "Focus | None" = None) -> None:
        self.disclosure, self.view, self._whole = disclosure, view, whole
        self.panel, self.spec, self.attribute = view.panel, view.source.spec, view.source.attribute
        self.all_verdicts = [verdict for verdict in disclosure.ranked if verdict.attribute == self.attribute]
        self.verdicts = [verdict for verdict in self.all_verdicts if disclosure.view_of(verdict) is view]

    @cached_property
    def checked(self) -> dict[str, Check]:
        """The check behind each rate that is judged as it is drawn: of the worst verdict, if several."""
        found: dict[str, Check] = {}
        for verdict in (*self.verdicts, *self.all_verdicts):
            is_of_decisions = verdict.measure in RATES and verdict.check.judged_on(self.spec) == "decision"
            if (is_of_decisions or verdict.measured is AUC) and not (
                verdict.pools_segments or verdict.check.needs_history
            ):
                found.setdefault(verdict.measure, verdict.check)
        return found

    def verdict_on(self, measure: str) -> Verdict | None:
        check = self.checked.get(measure)
        return next((v for v in self.verdicts if v.check is check and v.measure == measure), None)

    @cached_property
    def measures(self) -> list[str]:
        """Those that are checked, and then the usual ones while there is room."""
        possible = plain_measures(self.spec)
        usual = [measure for measure in _LANES if measure in possible]
        room = min(max(len(self.checked), _USUAL_LANES), _MOST_LANES)
        chosen = list(dict.fromkeys([*self.checked, *usual]))[:room]
        return [measure for measure in possible if measure in chosen]

    def title(self, measure: str) -> str:
        title = "favorable decisions" if self._is_flipped(measure) else measure_title(measure)
        return title[0].upper() + title[1:]

    def _is_flipped(self, measure: str) -> bool:
        return measure == "acceptance_rate" and self.spec.favorable == "negative"

    def shares(self, panel: Panel, measure: str) -> Shares:
        shares = estimate(panel, measure)
        return shares.flipped() if self._is_flipped(measure) else shares

    @cached_property
    def _ranked(self) -> list[str]:
        """The groups that verdicts name, the largest group, and then the others from the furthest out."""
        groups, people = self.panel.groups, self.panel.people
        notable = [verdict for verdict in (*self.verdicts, *self.all_verdicts) if verdict.status != "pass"]
        shown = [self.disclosure.verdict(verdict)[0].evidence for verdict in notable[: len(STYLES)]]
        gaps = [*(evidence.surest for evidence in shown), *(evidence.gap for evidence in shown)]
        named = [side.group for gap in gaps if gap for side in gap.sides or ()]
        distance = self._distance() if len(groups) > MOST_ROWS else np.zeros(len(groups))
        others = [groups[number] for number in np.lexsort((-people, -distance))]
        largest = [groups[int(np.argmax(people))]] if groups else []
        known = set(groups)
        ranked = dict.fromkeys([*named[:2], *largest, *named[2:], *others])
        return [name for name in ranked if name is not None and name in known]

    def _distance(self) -> Floats:
        """How far each group's interval is from the rate of all, on the measure where that is furthest."""
        distance = np.zeros(len(self.panel.groups))
        for measure in list(self.checked) or [each for each in self.measures[:1] if each in RATES]:
            shares = self.shares(self.panel, measure)
            if total := shares.total.sum():
                (lower, upper), usual = shares.limits(ALPHA / 2), shares.events.sum() / total
                distance = np.fmax(distance, np.fmax(lower - usual, usual - upper))
        return distance

    @cached_property
    def rows(self) -> Panel:
        """The groups that tables list."""
        return self.only(self._ranked[:MOST_ROWS])

    @cached_property
    def order(self) -> list[int]:
        """Of `rows`: by name if they are all there, and else by their first rate."""
        if len(self.panel.groups) <= MOST_ROWS or not self.measures:
            return list(range(len(self.rows.groups)))
        return [int(n) for n in np.argsort(self.shares(self.rows, self.lead).value, kind="stable")]

    @property
    def lead(self) -> str:
        """The measure that matters most."""
        return next(iter(self.checked), self.measures[0])

    @cached_property
    def styles(self) -> dict[str, Style]:
        """The groups that have a colour, which are those that get curves."""
        if self._whole:
            return self._whole.styles
        chosen = set(self._ranked[: len(STYLES)])
        return dict(zip([name for name in self.panel.groups if name in chosen], STYLES, strict=False))

    @cached_property
    def faint(self) -> list[str]:
        """The groups with a colour that are small beside others."""
        panel = self.only(self.styles)
        small = [panel.groups[number] for number in np.flatnonzero(panel.people < SMALL_GROUP)]
        return small if len(small) < len(panel.groups) else []

    def only(self, names: Container[str]) -> Panel:
        return self.panel.select(np.array([group in names for group in self.panel.groups], bool))

    @property
    def has_scores(self) -> bool:
        return self.spec.has_bins and bool(self.panel.scored.cells["weight"].any())

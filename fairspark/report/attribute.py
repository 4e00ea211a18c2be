"""The section on one attribute: its verdicts, rates and curves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fairspark.checks import wording
from fairspark.checks.plan import SMALL_GROUP
from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import count
from fairspark.errors import listing, some
from fairspark.measures.catalog import MEASURES, percent, plain_measures
from fairspark.measures.outcomes import is_probability, scores_frame
from fairspark.measures.rates import RATES
from fairspark.report import curve_charts, rate_charts
from fairspark.report.blocks import Cell, Figure, Row, Table, more
from fairspark.report.focus import PLAIN, Focus
from fairspark.report.summary import reason, status_counts

_MOST_SEGMENTS, _MOST_SEGMENT_CHARTS = 12, 2


class Section:
    def __init__(self, focus: Focus, has_charts: bool) -> None:
        self.focus, self.has_charts = focus, has_charts
        verdicts, view = focus.all_verdicts, focus.view
        self.status = verdicts[0].status if verdicts else ""
        self._by_measure: dict[tuple[int, str, object], list[Verdict]] = defaultdict(list)
        for verdict in verdicts:
            self._by_measure[id(verdict.check), verdict.measure, verdict.scope].append(verdict)
        told = (
            alike
            for alike in self._by_measure.values()
            if alike[0].status != "pass" or not alike[0].is_of_newest
        )
        self.reasons = [reason(focus.disclosure, alike) for alike in told]
        self.size = some(len(view.source.groups), "group")

    def segment_table(self) -> Table | None:
        """Every verdict of the worst segments at a glance."""
        columns = [
            each
            for each in self._by_measure.values()
            if not (each[0].check.pools_segments or each[0].is_of_newest or each[0].check.needs_history)
        ]
        if not (self.focus.spec.segments and self.focus.view.source.groups and columns):
            return None
        judged = {verdict for column in columns for verdict in column if not verdict.pools_segments}
        segments = list(dict.fromkeys(v.segment for v in self.focus.all_verdicts if v in judged))
        by_segment = [{verdict.segment: verdict for verdict in column} for column in columns]
        rows = [
            Row(segment, [self._verdict_cell(column.get(segment)) for column in by_segment])
            for segment in segments[:_MOST_SEGMENTS]
        ]
        notes = more(len(segments), len(rows), "segment", "verdicts()")
        if rest := [
            column[segment]
            for column in by_segment
            for segment in segments[_MOST_SEGMENTS:]
            if segment in column
        ]:
            notes.append(f"Their verdicts: {status_counts(rest)}.")
        headings = [self.focus.title(column[0].measure) for column in columns]
        if len({column[0].scope for column in columns}) > 1:
            headings = [
                f"{text}, {wording.periods_text(each[0])}"
                for text, each in zip(headings, columns, strict=True)
            ]
        return Table([" / ".join(self.focus.spec.segments), *headings], rows, "Segments, worst first", notes)

    def _verdict_cell(self, verdict: Verdict | None) -> Cell:
        if verdict is None:  # The segment has no rows in those periods.
            return Cell("")
        gap, text = self.focus.disclosure.verdict(verdict)[0].evidence.gap, ""
        if gap and gap.sides and verdict.check.max_difference is None:
            text = f"ratio {wording.apart_from(gap.ratio, verdict.check.tolerance.min_ratio, 2)}"
        elif gap:
            unit = verdict.measured.unit
            text = f"{gap.difference * unit.scale:.{unit.digits}f}{unit.suffix}"
        elif verdict.evidence.gap:
            text = "hidden"
        return Cell(text.replace("nan", "undefined"), status=verdict.status)

    def rate_figures(self) -> Iterator[Figure]:
        focus, disclosure = self.focus, self.focus.disclosure
        notable = [v for v in focus.all_verdicts if v.measure in focus.checked and v.status != "pass"]
        views = dict.fromkeys(
            disclosure.view_of(v)
            for v in notable
            if not v.pools_segments and v.panels is disclosure.audit.panels
        )
        segments = [view for view in views if view is not focus.view][:_MOST_SEGMENT_CHARTS]
        for view in segments:
            segment = Focus(disclosure, view, focus)
            if chart := rate_charts.rates(segment):
                yield Figure(f"Rates in {view.source.segment}", _rates_caption(segment), chart)
        if chart := rate_charts.spread(focus):
            caption = (
                "Each dot is a group; the marked ones are named below. Small groups scatter more by chance."
            )
            yield Figure(f"All {self.size}", caption, chart)
        if chart := rate_charts.rates(focus):
            title = "Rates over all segments" if focus.spec.segments else "Rates"
            yield Figure(title, _rates_caption(focus), chart)

    def curve_figures(self) -> Iterator[Figure]:
        focus = self.focus
        if chart := curve_charts.roc(focus):
            caption = "The errors at every threshold. A higher curve means a more accurate score."
            if focus.spec.has_decision:
                caption += " Markers show the actual decisions."
            yield Figure("ROC curves", caption, chart)
        if chart := curve_charts.outcomes(focus):
            caption = (
                "Where lines agree, a score means the same in each group. Bars are 95% intervals; "
                f"those over {curve_charts.WIDEST_INTERVAL * 100:g} points wide are left out."
            )
            if is_probability(focus.panel):
                caption += " On the dashes, the score equals the rate."
            yield Figure("Outcome rate by score", caption, chart)
        if chart := curve_charts.scores(focus):
            yield Figure(
                "Score distributions", "Where curves differ, one threshold treats groups differently.", chart
            )
        if chart := curve_charts.gaps(focus):
            is_all = curve_charts.steady_groups(focus) is focus.panel
            among = "" if is_all else f", among groups of {SMALL_GROUP} people or more"
            caption = f"The highest rate less the lowest, had another threshold been used{among}."
            measures = list(curve_charts.GAP_LINES)[: 3 if focus.spec.label else 1]
            if any(v.measure in measures and v.check.max_difference for v in focus.all_verdicts):
                caption += " The band is the tightest tolerance on a gap."
            key = tuple((wording.measure_title(each), *curve_charts.GAP_LINES[each]) for each in measures)
            yield Figure("Gaps across thresholds", caption, chart, key)

    @property
    def curve_note(self) -> str:
        focus, notes = self.focus, []
        if len(focus.styles) < len(focus.panel.groups):
            notes.append(f"Curves are drawn for these {len(focus.styles)} of the {self.size}.")
        if focus.faint:
            notes.append(f"Faint lines are groups under {SMALL_GROUP} people.")
        return " ".join(notes)

    def table(self) -> Table:
        focus, panel, view = self.focus, self.focus.rows, self.focus.view
        columns = {"Rows" if panel.is_sampled else "People": [Cell(count(people)) for people in panel.people]}
        of_score = [measure for measure in plain_measures(focus.spec) if measure not in RATES]
        for measure in dict.fromkeys([*focus.measures, *of_score] if panel.groups else ()):
            figures = focus.shares(panel, measure).columns().values()
            columns[focus.title(measure)] = [_cell(measure, *each) for each in zip(*figures, strict=True)]
        if focus.has_scores:
            columns["Mean score"] = [_mean_cell(mean) for mean in scores_frame([panel]).mean_score]
        rows = [
            Row(name, [cells[number] for cells in columns.values()], focus.styles.get(name, PLAIN))
            for number in focus.order
            for name in [panel.groups[number]]
        ]
        notes = more(len(focus.panel.groups), len(rows), "group", "rates()")
        if notes:
            notes.insert(
                0, "These are the groups that verdicts name, the largest, and those furthest from the rest."
            )
        if view.hidden:
            names = [name for name in view.source.groups if name in view.hidden]
            notes.append(f"Hidden to protect small groups: {listing(names, 8)}.")
        return Table(["Group", *columns], rows, notes=notes)


def _rates_caption(focus: Focus) -> str:
    caption = "Lines are 95% intervals."
    if any(map(focus.verdict_on, focus.checked)):
        caption += " The band holds the rates within the tolerance of the group at the vertical line."
    if len(focus.order) < len(focus.panel.groups):
        caption += f" Shown: {len(focus.order)} of {len(focus.view.source.groups):,} groups."
    return caption


def _mean_cell(mean: float) -> Cell:
    return Cell("undefined" if np.isnan(mean) else f"{mean:#.3g}" if abs(mean) < 99 else f"{mean:,.0f}")


def _cell(measure: str, events: float, total: float, estimate: float, lower: float, upper: float) -> Cell:
    if np.isnan(estimate):
        return Cell("undefined")
    if not MEASURES[measure].unit.is_share:
        return Cell(f"{estimate:.3f}", f"{lower:.2f} to {upper:.2f}")
    return Cell(percent(estimate), f"{count(events)} of {count(total)}")

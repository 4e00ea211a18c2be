"""Charts along the score: ROC curves, outcome rates, distributions and gaps across thresholds."""

import numpy as np
import pandas as pd

from fairspark.checks.plan import SMALL_GROUP
from fairspark.checks.wording import measure_title
from fairspark.measures.outcomes import is_probability, outcome_rates_frame
from fairspark.measures.panel import Panel
from fairspark.measures.profiles import score_distribution, threshold_gaps
from fairspark.measures.rates import rate
from fairspark.measures.roc import roc_frame
from fairspark.measures.thresholds import common_region
from fairspark.model.grouping import Array
from fairspark.report import vega
from fairspark.report.focus import PLAIN, Focus
from fairspark.report.vega import PLOT, Chart, by_group, layer

WIDEST_INTERVAL = 0.5
_CURVE_STEPS = 60
_GUIDE = {"color": PLAIN.colour, "strokeWidth": 1, "strokeDash": [3, 3]}
GAP_LINES = {
    "acceptance_rate": (vega.INK, [1, 0]),
    "true_positive_rate": ("#6240a8", [7, 3]),
    "false_positive_rate": (PLAIN.colour, [2, 2]),
}
_FPR = vega.share("false_positive_rate", "False positive rate", domain=[0, 1])
_TPR = vega.share("true_positive_rate", "True positive rate", domain=[0, 1])
_IN_ORDER = {"field": "step", "type": "quantitative"}


def _score(focus: Focus, field: str, title: str) -> Chart:
    column = vega.shorten(focus.spec.score or "")
    axis = vega.number(field, title if column == "score" else f"{title} ({column})", nice=False, padding=6)
    return axis | {"axis": {"tickCount": 8, "format": ",.9~g"}}


def _marks(focus: Focus) -> Chart:
    return {"color": by_group(focus.styles), "shape": by_group(focus.styles, "shape")}


def _faded(focus: Focus, frame: pd.DataFrame) -> pd.DataFrame:
    """Small groups are drawn faintly, or their noise would be the first thing that the eye finds."""
    return frame.assign(opacity=np.where(frame.group.isin(focus.faint), 0.35, 1.0))


def _lines(focus: Focus) -> Chart:
    return {
        "color": by_group(focus.styles),
        "opacity": {"field": "opacity", "type": "quantitative", "scale": None},
    }


def _threshold(focus: Focus, x: Chart, drawn: pd.Series) -> list[Chart]:
    threshold = focus.spec.threshold
    if threshold is None or not drawn.min() <= threshold <= drawn.max():
        return []
    frame, text = pd.DataFrame({x["field"]: [threshold]}), {"value": f"threshold {threshold:g}"}
    label = {"type": "text", "y": -4, "baseline": "bottom"}
    return [layer({"type": "rule", **_GUIDE}, frame, x=x), layer(label, frame, x=x, text=text)]


def _thin(x: Array, y: Array) -> Array:
    """The points of a rising curve that the eye can tell apart: both ends of each short stretch."""
    is_new = np.diff(np.floor((x + y) * _CURVE_STEPS), prepend=-1, append=np.inf) != 0
    return np.asarray(is_new[:-1] | is_new[1:])


def _roc_lines(focus: Focus, hull: bool) -> list[Chart]:
    frame = roc_frame([focus.only(focus.styles)], hull)[["group", _FPR["field"], _TPR["field"]]].dropna()
    if frame.empty:
        return []
    kept = [curve[_thin(*curve.iloc[:, 1:].to_numpy().T)] for _, curve in frame.groupby("group", sort=False)]
    frame = _faded(focus, pd.concat(kept).round(4).rename_axis("step").reset_index())
    chance = pd.DataFrame({_FPR["field"]: [0, 1], _TPR["field"]: [0, 1]})
    return [
        layer({"type": "line", **_GUIDE}, chance, x=_FPR, y=_TPR),
        layer("line", frame, x=_FPR, y=_TPR, order=_IN_ORDER, **_lines(focus)),
    ]


def roc(focus: Focus) -> Chart | None:
    if not (focus.has_scores and focus.spec.label and (layers := _roc_lines(focus, hull=False))):
        return None
    if focus.spec.has_decision:
        panel = focus.only(focus.styles)
        points = {axis["field"]: rate(panel, axis["field"]).value for axis in (_FPR, _TPR)}
        frame = pd.DataFrame({"group": panel.groups, **points}).dropna()
        layers.append(layer(vega.MARKER, frame, x=_FPR, y=_TPR, **_marks(focus)))
    return {**PLOT, "layer": layers}


def region(focus: Focus) -> Chart | None:
    """The error rates that every group can reach, under the hulls of their ROC curves."""
    if not (focus.has_scores and focus.spec.label and (layers := _roc_lines(focus, hull=True))):
        return None
    x, y = common_region(focus.panel)
    frame = pd.DataFrame({_FPR["field"]: x, _TPR["field"]: y})[_thin(x, y)].round(4)
    area = {"type": "area", "color": vega.BAND, "opacity": 0.8}
    return {**PLOT, "layer": [layer(area, frame, x=_FPR, y=_TPR, y2={"field": _FPR["field"]}), *layers]}


def outcomes(focus: Focus) -> Chart | None:
    if not (focus.has_scores and focus.spec.label):
        return None
    # The other groups stay in, as one, so that the bands are those of the verdicts.
    is_drawn = np.array([group in focus.styles for group in focus.panel.groups])
    frame = outcome_rates_frame([focus.panel.select(is_drawn, None if is_drawn.all() else ~is_drawn)])
    frame = frame[frame.group.isin(list(focus.styles)) & (frame.upper - frame.lower <= WIDEST_INTERVAL)]
    if frame.empty:
        return None
    frame = frame[["group", "mean_score", "estimate", "lower", "upper"]]
    # Groups share their scores where these are whole numbers, so each is set a little apart.
    places = {group: place - (len(focus.styles) - 1) / 2 for place, group in enumerate(focus.styles)}
    is_tied = frame.mean_score.round(9).duplicated().any()
    frame = frame.assign(
        score=frame.mean_score
        + np.where(is_tied, frame.group.map(places), 0) * np.ptp(frame.mean_score) / 130
    )
    x, y = _score(focus, "score", "Score"), vega.share("estimate", "Outcome rate", zero=True)
    colour = by_group(focus.styles)
    layers = [
        layer(
            {"type": "rule", "opacity": 0.5},
            x=x,
            y=y | {"field": "lower"},
            y2={"field": "upper"},
            color=colour,
        ),
        layer({"type": "line", "strokeWidth": 1.4}, x=x, y=y, color=colour),
        layer({"type": "point", "size": 34}, x=x, y=y, **_marks(focus)),
    ]
    if is_probability(focus.panel):
        ends = [frame.mean_score.min(), frame.mean_score.max()]
        layers.insert(
            0, layer({"type": "line", **_GUIDE}, pd.DataFrame({"score": ends, "estimate": ends}), x=x, y=y)
        )
    return {**PLOT, "data": vega.data(frame), "layer": layers}


def scores(focus: Focus) -> Chart | None:
    panel = focus.only(focus.styles)
    if not (focus.has_scores and panel.scored.cells["weight"].any()):
        return None
    at, shares, step = score_distribution(panel)
    columns = {"group": np.repeat(panel.groups, len(at)), "score": np.tile(at, len(shares))}
    frame = _faded(focus, pd.DataFrame(columns | {"share": shares.ravel().round(5)}).dropna())
    x = _score(focus, "score", "Score")
    y = vega.share("share", f"Share of the group, per {step:g}" if step else "Share of the group", zero=True)
    lines = layer("line", x=x, y=y, **_lines(focus))
    points = layer({"type": "point", "size": 26}, x=x, y=y, **_marks(focus) | _lines(focus))
    return {**PLOT, "data": vega.data(frame), "layer": [*_threshold(focus, x, frame.score), lines, points]}


def steady_groups(focus: Focus) -> Panel:
    """The widest gap between small groups is mostly noise, so they are left out where two others remain."""
    is_large = focus.panel.people >= SMALL_GROUP
    return focus.panel.select(is_large) if is_large.sum() > 1 else focus.panel


def gaps(focus: Focus) -> Chart | None:
    panel = steady_groups(focus)
    if not (focus.has_scores and panel.scored.cells["weight"].any()):
        return None
    frame = threshold_gaps(panel).melt("threshold", var_name="measure", value_name="gap")
    if frame.empty:
        return None
    drawn = {measure: GAP_LINES[measure] for measure in frame.measure.unique()}
    frame = frame.assign(measure=frame.measure.map(measure_title), gap=(frame.gap * 100).round(2))
    x, y = _score(focus, "threshold", "Threshold"), vega.number("gap", "Widest gap, in points", zero=True)

    def by_measure(part: int) -> Chart:
        scale = {"domain": list(map(measure_title, drawn)), "range": [line[part] for line in drawn.values()]}
        return {"field": "measure", "type": "nominal", "title": None, "scale": scale}

    layers = _threshold(focus, x, frame.threshold)
    if limits := [
        v.check.max_difference for v in focus.all_verdicts if v.measure in drawn and v.check.max_difference
    ]:
        limit = pd.DataFrame({"gap": [min(limits) * 100], "zero": [0]})
        layers.insert(
            0, layer({"type": "rect", "color": vega.BAND, "opacity": 0.7}, limit, y=y, y2={"field": "zero"})
        )
    lines = layer("line", frame, x=x, y=y, color=by_measure(0), strokeDash=by_measure(1))
    return {**PLOT, "layer": [*layers, lines]}

"""Each group's rates with their intervals, against the tolerance."""

import numpy as np
import pandas as pd
from rich.cells import cell_len

from fairspark.checks.verdict import Verdict
from fairspark.measures.catalog import MEASURES
from fairspark.measures.profiles import round_step
from fairspark.model.spec import JOINER
from fairspark.model.values import fold
from fairspark.report import vega
from fairspark.report.focus import MOST_ROWS, PLAIN, Focus
from fairspark.report.vega import Chart, as_given, layer

_WIDTH, _ROW_HEIGHT, _SPACING, _CELL_WIDTH = 915, 23, 30, 6.6
_MOST_DOTS = 1_200


def _other_side(focus: Focus, verdict: Verdict) -> str | None:
    """Of the gap that is shown. A hidden gap's other side is told only if the check names it anyway."""
    shown = focus.disclosure.verdict(verdict)[0].evidence.gap
    gap, reference = shown or verdict.evidence.gap, verdict.check.reference
    if not (gap and gap.sides and (other := gap.sides[1].group)):
        return None
    named = JOINER.join(reference.values()) if isinstance(reference, dict) else reference or ""
    is_named = reference and set(fold(other).split(JOINER)) <= set(fold(named).split(JOINER))
    return other if shown or is_named else None


def _band(focus: Focus, measure: str) -> tuple[str, float, float, float] | None:
    """A group to measure from, its rate, and the rates that are within the tolerance of it.

    That group is the other side of the verdict's gap, or else the highest that is listed.
    """
    values = dict(zip(focus.panel.groups, focus.shares(focus.panel, measure).value, strict=True))
    verdict = focus.verdict_on(measure)
    if verdict is None or verdict.rates is None:
        return None
    judged = {*verdict.rates.groups, focus.view.together}
    values = {group: value for group, value in values.items() if group in judged and not np.isnan(value)}
    listed = [group for group in focus.rows.groups if group in values]
    if not listed:
        return None
    other = _other_side(focus, verdict)
    anchor = other if other in values else max(listed, key=values.__getitem__)
    value, tolerance = values[anchor], verdict.check.tolerance
    low = max(scale * value - most for scale, most in tolerance.contrasts())
    high = min((value + most) / scale for scale, most in tolerance.contrasts())
    return anchor, value, max(low, 0.0), value if value == max(values.values()) else min(high, 1.0)


def _band_layers(band: tuple[str, float, float, float] | None, channel: str, axis: Chart) -> list[Chart]:
    if band is None:
        return []
    frame = pd.DataFrame([band[1:]], columns=["anchor", "low", "high"])
    ends = {channel: axis | {"field": "low"}, f"{channel}2": {"field": "high"}}
    return [
        layer({"type": "rect", "color": vega.BAND, "opacity": 0.7}, frame, **ends),
        layer({"type": "rule", "color": PLAIN.colour}, frame, **{channel: axis | {"field": "anchor"}}),
    ]


def _heading(title: str, verdict: Verdict | None, otherwise: str) -> list[Chart]:
    if verdict is None:
        return vega.heading(title, otherwise)
    status = verdict.status
    return vega.heading(title, f"{vega.STATUS_SIGNS[status]} {status}", vega.STATUS_COLOURS[status])


def _axis(measure: str, values: list[float], title: str | None = None) -> Chart:
    """Never so narrow that a trifling gap looks wide."""
    known = [value for value in values if not np.isnan(value)] or [0.0, 1.0]
    low, high = min(known), max(known)
    spare = max(min(0.1, high or 1) - (high - low), (high - low) * 0.1) / 2
    domain = [max(low - spare, 0.0), min(high + spare, 1.0)]
    step = round_step((domain[1] - domain[0]) / 4.5)
    ticks = np.arange(np.ceil(domain[0] / step), np.floor(domain[1] / step + 1e-9) + 1) * step
    axis = {
        "format": ".3~p" if MEASURES[measure].unit.is_share else ".3~f",
        "values": ticks.round(12).tolist(),
    }
    axis |= {"labelFlush": False, "labelSeparation": 0}
    return vega.number("estimate", title, domain=domain, nice=False) | {"axis": axis}


def rates(focus: Focus) -> Chart | None:
    if not (focus.measures and focus.order):
        return None
    groups = [focus.rows.groups[number] for number in focus.order]
    styles = [focus.styles.get(group, PLAIN) for group in groups]
    rows = pd.DataFrame({"row": range(len(groups)), "label": [vega.shorten(group) for group in groups]})
    rows = rows.assign(colour=[style.colour for style in styles], shape=[style.shape for style in styles])
    y = {"field": "row", "type": "ordinal", "axis": None, "scale": {"domain": list(range(len(groups)))}}
    height, lanes = _ROW_HEIGHT * len(groups) + 6, len(focus.measures)
    label_width = round(max(map(cell_len, rows.label)) * _CELL_WIDTH)
    width = min((_WIDTH - label_width) // lanes - _SPACING, 520)

    def lane(measure: str) -> Chart:
        figures = pd.DataFrame(focus.shares(focus.rows, measure).columns()).iloc[focus.order]
        frame = rows.join(figures[["estimate", "lower", "upper"]].reset_index(drop=True))
        band = _band(focus, measure) if measure in focus.checked else None
        x = _axis(measure, [*frame.lower, *frame.upper, *(band[1:] if band else ())])
        colour = as_given("colour")
        interval = {"x": x | {"field": "lower"}, "x2": {"field": "upper"}}
        unjudged = "judged by segment" if measure in focus.checked else "no tolerance"
        return {
            "view": {"stroke": vega.GRID},
            "width": width,
            "height": height,
            "data": vega.data(frame.dropna()),
            "layer": [
                *_heading(focus.title(measure), focus.verdict_on(measure), unjudged),
                *_band_layers(band, "x", x),
                layer({"type": "rule", "strokeWidth": 2}, y=y, color=colour, **interval),
                layer("point", x=x, y=y, color=colour, shape=as_given("shape")),
            ],
        }

    text = {"type": "text", "align": "right", "x": label_width, "color": vega.INK, "fontSize": 12.5}
    labels = layer(text, rows, y=y, text={"field": "label"}) | {"width": label_width, "height": height}
    return {"hconcat": [labels, *map(lane, focus.measures)], "spacing": _SPACING, "bounds": "flush"}


def spread(focus: Focus) -> Chart | None:
    """Every group as a dot, for where there are too many to list. Small groups scatter by chance alone."""
    panel = focus.panel
    if not focus.measures or len(panel.groups) <= MOST_ROWS:
        return None
    measure = focus.lead
    shares = focus.shares(panel, measure)
    frame = pd.DataFrame({"group": panel.groups, "people": panel.people, "estimate": shares.value})
    frame = frame.dropna().loc[lambda each: each.group != focus.view.together]
    if frame.empty:
        return None
    band = _band(focus, measure)
    y = _axis(measure, [*frame.estimate, *(band[1:] if band else ())], focus.title(measure))
    x = vega.number("people", "People in the group", type="log", nice=False, padding=10)
    x["axis"] = {"grid": False, "format": ",~r", "tickCount": 8}
    dots, steps = frame[["people", "estimate"]], 300
    while len(dots) > _MOST_DOTS:  # Of the dots that would overlap, one is drawn.
        places = [
            (each / (np.ptp(each) or 1) * steps).round() for each in (np.log(dots.people), dots.estimate)
        ]
        dots, steps = dots[~pd.concat(places, axis=1).duplicated()], steps * 3 // 4
    named = {"color": vega.by_group(focus.styles), "shape": vega.by_group(focus.styles, "shape")}
    return {
        "width": 840,
        "height": 220,
        "layer": [
            *_band_layers(band, "y", y),
            layer({"type": "circle", "size": 14, "opacity": 0.45, "color": PLAIN.colour}, dots, x=x, y=y),
            layer(vega.MARKER, frame[frame.group.isin(list(focus.styles))], x=x, y=y, **named),
        ],
    }

"""The look that all charts share. A chart is plain Vega-Lite, in which users' text is only ever data."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich.cells import cell_len

from fairspark.report.focus import Style
from fairspark.report.json import records

Chart = dict[str, Any]

INK, MUTED, GRID, BAND = "#1c2430", "#5b6573", "#e8ebef", "#dfe5ec"
STATUS_COLOURS = {"pass": "#1a6b3c", "warn": "#8a5a00", "inconclusive": "#6240a8", "fail": "#b3261e"}
STATUS_SIGNS = {"pass": "✓", "warn": "!", "inconclusive": "?", "fail": "✕"}
PLOT = {"width": 385, "height": 230}
MARKER = {"type": "point", "size": 130, "stroke": "white", "strokeWidth": 1}

# Vega would cut a long label in the middle of an emoji, and then fail on the half.
_TEXT = {
    "labelLimit": 0,
    "labelFontSize": 11.5,
    "labelColor": MUTED,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
}
THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {**_TEXT, "titleColor": MUTED, "gridColor": GRID, "domain": False, "ticks": False}
    | {"labelPadding": 6, "titlePadding": 8, "tickCount": 5, "labelSeparation": 6},
    "legend": {**_TEXT, "labelColor": INK, "symbolOpacity": 1},
    "line": {"strokeWidth": 1.8, "strokeJoin": "round"},
    "point": {"filled": True, "opacity": 1, "size": 70},
    "text": {"fontSize": 11.5, "color": MUTED},
}
# Controls, lone surrogates, characters that reverse the text after them, and the two that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def drawable(chart: Any) -> Any:
    """The chart with every text printable. On any other, the renderer would abort the whole process."""
    if isinstance(chart, dict):
        return {key: drawable(each) for key, each in chart.items()}
    if isinstance(chart, list | tuple):
        return [drawable(each) for each in chart]
    return printable(chart) if isinstance(chart, str) else chart


def shorten(text: str, cells: int = 32) -> str:
    """Cut in the middle, as long names tend to differ at one end or the other."""
    text = printable(text)
    keep = min(len(text), cells)
    short = text
    while cell_len(short) > cells:
        keep -= 1
        short = f"{text[: keep - keep // 2]}…{text[len(text) - keep // 2 :]}"
    return short


def data(frame: pd.DataFrame) -> Chart:
    return {"values": records(frame)}


def number(field: str, title: str | None = None, **scale: Any) -> Chart:
    return {"field": field, "type": "quantitative", "title": title, "scale": {"zero": False, **scale}}


def share(field: str, title: str | None = None, **scale: Any) -> Chart:
    return number(field, title, **scale) | {"axis": {"format": ".3~p"}}


def layer(mark: str | Chart, frame: pd.DataFrame | None = None, **encoding: Chart) -> Chart:
    return {"mark": mark, "encoding": encoding} | ({} if frame is None else {"data": data(frame)})


def heading(title: str, subtitle: str, colour: str = MUTED) -> list[Chart]:
    """Layers over a small chart. Unlike titles, they stay level with those of its neighbours."""
    text = {"type": "text", "align": "left", "baseline": "alphabetic", "x": 0}
    lines = [
        (title, {"y": -25, "fontSize": 12.5, "fontWeight": "bold", "color": INK}),
        (subtitle, {"y": -9, "color": colour}),
    ]
    return [
        layer(text | look, pd.DataFrame({"text": [line]}), text={"field": "text"}) for line, look in lines
    ]


def as_given(field: str) -> Chart:
    """A field that holds colours or shapes themselves."""
    return {"field": field, "type": "nominal", "scale": None, "legend": None}


def by_group(styles: Mapping[str, Style], channel: str = "color") -> Chart:
    values = [style.colour if channel == "color" else style.shape for style in styles.values()]
    scale = {"domain": list(styles), "range": values}
    return {"field": "group", "type": "nominal", "title": None, "scale": scale}


def to_svg(chart: Chart) -> str:
    """The page has one key for all of an attribute's charts, and describes each in its caption."""
    import vl_convert

    config = THEME | {"aria": False, "legend": {"disable": True}}
    svg = vl_convert.vegalite_to_svg(drawable(chart) | {"config": config}, allowed_base_urls=[])
    return re.sub(r' xmlns(:xlink)?="http://www.w3.org/[\w/]+"', "", svg, count=2)

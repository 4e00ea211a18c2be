"""The report's charts, one at a time, for Altair."""

from typing import TYPE_CHECKING, Literal

import pandas as pd

from fairspark.errors import ConfigError, suggest
from fairspark.measures.panel import require
from fairspark.model.settings import as_tuple
from fairspark.model.spec import JOINER
from fairspark.privacy.disclosure import Disclosure
from fairspark.report import curve_charts, rate_charts
from fairspark.report.focus import Focus
from fairspark.report.trend import Trend
from fairspark.report.vega import THEME, drawable

if TYPE_CHECKING:
    import altair as alt

ChartKind = Literal["rates", "spread", "roc", "outcomes", "scores", "gaps", "region", "trend"]

_CHARTS = {
    "rates": (rate_charts.rates, ()),
    "spread": (rate_charts.spread, ()),
    "roc": (curve_charts.roc, ("score", "label")),
    "outcomes": (curve_charts.outcomes, ("score", "label")),
    "scores": (curve_charts.scores, ("score",)),
    "gaps": (curve_charts.gaps, ("score",)),
    "region": (curve_charts.region, ("score", "label")),
}


def altair_chart(
    disclosure: Disclosure,
    kind: ChartKind,
    attribute: str | tuple[str, ...] | None,
    segment: str | None,
    history: pd.DataFrame | None,
) -> "alt.TopLevelMixin":
    import altair as alt

    spec = disclosure.audit.spec
    name = spec.attributes[0] if attribute is None else JOINER.join(as_tuple(attribute))
    if name not in spec.attributes:
        raise ConfigError(f"{name!r} is no attribute of this audit. {suggest(name, spec.attributes)}")
    if kind == "trend":
        if history is None:
            raise ConfigError("the trend chart needs `history`, the verdicts of earlier periods.")
        chart = Trend(disclosure, history, (attribute and name) or None).chart()
    elif kind in _CHARTS:
        draw, needs = _CHARTS[kind]
        require(spec, f"the {kind} chart", *needs)
        chart = draw(_focus(disclosure, name, segment))
    else:
        raise ConfigError(f"there is no {kind!r} chart. {suggest(str(kind), [*_CHARTS, 'trend'])}")
    if chart is None:
        raise ConfigError(
            f"the {kind} chart of {name!r} has too few groups or rows to draw. {disclosure.note}".strip()
        )
    return alt.Chart.from_dict(drawable(chart) | {"config": THEME})


def _focus(disclosure: Disclosure, attribute: str, segment: str | None) -> Focus:
    whole = Focus(disclosure, disclosure.pooled[disclosure.audit.spec.attributes.index(attribute)])
    if segment is None:
        return whole
    views = {
        view.source.segment: view for view in disclosure.by_segment if view.source.attribute == attribute
    }
    if segment not in views:
        raise ConfigError(f"{segment!r} is no segment of this audit. {suggest(str(segment), views)}")
    return Focus(disclosure, views[segment], whole)

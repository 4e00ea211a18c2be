"""The gaps of earlier periods, one small chart for each verdict."""

import numpy as np
import pandas as pd

from fairspark.checks.verdict import Verdict
from fairspark.checks.wording import measure_title, place
from fairspark.errors import ConfigError, listing
from fairspark.model.periods import in_order
from fairspark.privacy.disclosure import Disclosure
from fairspark.report import vega
from fairspark.report.vega import Chart, as_given, layer

MOST_SERIES, MOST_PERIODS = 9, 60
STATUS_SHAPES = {"pass": "circle", "warn": "triangle-up", "inconclusive": "diamond", "fail": "square"}
_KEYS = ["segment", "attribute", "criterion", "measure"]
_NEEDED = [*_KEYS, "check", "period", "status", "difference", "ratio", "fewest_people"]


class Trend:
    """`history` has the rows of `Audit.verdicts()` for each `period`, and each gap's `fewest_people`."""

    def __init__(self, disclosure: Disclosure, history: pd.DataFrame, attribute: str | None = None) -> None:
        if lacking := [name for name in _NEEDED if name not in history.columns]:
            raise ConfigError(f"`history` lacks the columns {listing(lacking, 12)}.")
        self._disclosure, audit = disclosure, disclosure.audit
        history = history.astype({"period": str, "fewest_people": float}).reset_index(drop=True)
        self.all_periods = in_order(set(history.period))
        history["window"] = history.get("window", np.nan)
        self.periods = self.all_periods[-MOST_PERIODS:]
        self._rows = history[history.period.isin(self.periods)]
        self._current = [audit.about.get("period"), *self.periods[-1:]]
        # One chart shows a check's longest window, with each period's own gap beside it.
        longest: dict[tuple[object, ...], Verdict] = {}
        for verdict in disclosure.ranked:
            if attribute in (None, verdict.attribute) and not verdict.check.needs_history:
                key = id(verdict.check), verdict.segment, verdict.attribute, verdict.measure
                longest[key] = max(longest.get(key, verdict), verdict, key=lambda each: each.scope or ())
        self.verdicts = list(longest.values())
        self.series = [(verdict, self._points(verdict)) for verdict in self.verdicts[:MOST_SERIES]]

    def _points(self, verdict: Verdict) -> pd.DataFrame:
        disclosure, check = self._disclosure, verdict.check
        number = [id(each) for each in disclosure.audit.checks].index(id(check))
        key = [verdict.segment, verdict.attribute, check.criterion, verdict.measure]
        rows = self._rows[(self._rows[_KEYS] == key).all(axis=1)]
        # A check's number changes when another is added before it, so it only tells like checks apart.
        rows = rows.assign(is_other=rows.check != number).sort_values(
            ["is_other", "window"], ascending=[True, False]
        )
        is_own = rows.duplicated("period") & (rows.window == 1)
        rows = rows.assign(is_own=is_own)
        rows = rows.drop_duplicates(["period", "is_own"])
        hidden = rows.fewest_people < disclosure.min_group_shown
        today = (
            each
            for each in disclosure.audit.judged
            if each.check is check and each.measure == verdict.measure
        )
        if any(disclosure.withholds_gap(each) for each in today if place(each) == place(verdict)):
            hidden |= rows.period.isin(self._current) | rows.fewest_people.isna()
        is_of_ratio = check.allowed()[verdict.measured.unit.name][0] is None
        value = rows.ratio if is_of_ratio else rows.difference * verdict.measured.unit.scale
        rounded = [float(f"{each:.3g}") for each in value.mask(hidden).astype(float)]
        points = pd.DataFrame(
            {
                "period": rows.period,
                "value": rounded,
                "status": rows.status,
                "hidden": hidden,
                "is_own": rows.is_own,
            }
        )
        return points.sort_values("period", key=lambda column: column.map(self.periods.index))

    @property
    def has_own_gaps(self) -> bool:
        return any(points.is_own.any() for _, points in self.series)

    @property
    def hides_points(self) -> bool:
        return any(points.hidden.any() for _, points in self.series)

    def chart(self) -> Chart | None:
        charts = [self._chart(verdict, points) for verdict, points in self.series if len(points)]
        return {"concat": charts, "columns": 3, "spacing": 28} if charts else None

    def _chart(self, verdict: Verdict, points: pd.DataFrame) -> Chart:
        unit = verdict.measured.unit
        most, least = verdict.check.allowed()[unit.name]
        allowed, axis_title = (
            ((least, 1.0), "Ratio") if most is None else ((0.0, most * unit.scale), unit.axis_title)
        )
        ticks = [
            self.periods[n] for n in np.unique(np.linspace(0, len(self.periods) - 1, 3).round().astype(int))
        ]
        x: Chart = {"field": "period", "type": "ordinal", "title": None, "scale": {"domain": self.periods}}
        x["axis"] = {
            "values": ticks,
            "labelAngle": 0,
            "labelFlush": True,
            "labelOverlap": True,
        }
        y = vega.number("value", axis_title) | {"axis": {"tickCount": 4}}
        band = pd.DataFrame([allowed], columns=["value", "end"])
        points = points.assign(
            colour=points.status.map(vega.STATUS_COLOURS), shape=points.status.map(STATUS_SHAPES)
        )
        own, title = points[points.is_own], measure_title(verdict.measure)
        marks = {"color": as_given("colour"), "shape": as_given("shape")}
        return {
            "width": 245,
            "height": 110,
            "data": vega.data(points[~points.is_own]),
            "layer": [
                *vega.heading(title[0].upper() + title[1:], vega.shorten(place(verdict), 40)),
                layer({"type": "rect", "color": vega.BAND, "opacity": 0.7}, band, y=y, y2={"field": "end"}),
                *(
                    [
                        layer(
                            {"type": "point", "size": 22, "filled": False, "strokeWidth": 1},
                            own,
                            x=x,
                            y=y,
                            **marks,
                        )
                    ]
                    if len(own)
                    else []
                ),
                layer({"type": "line", "color": vega.MUTED, "strokeWidth": 1}, x=x, y=y),
                layer({"type": "point", "size": 50 if len(self.periods) < 20 else 38}, x=x, y=y, **marks),
            ],
        }

"""Every measure that a check can judge or a report can show, and how to speak of it."""

from dataclasses import dataclass

import numpy as np

from fairspark.measures.intervals import Shares
from fairspark.measures.panel import Panel
from fairspark.measures.rates import RATES, available_rates, rate
from fairspark.measures.roc import area_under_curve
from fairspark.model.spec import Spec


@dataclass(frozen=True)
class Unit:
    """`name` is what results call a gap in it. People read a gap times `scale`, followed by `suffix`."""

    name: str
    scale: int
    suffix: str
    axis_title: str
    subject: str = "a gap"  # What a tolerance in it limits.
    is_share: bool = False  # Of people, so that it has counts and is written in percent.

    def figure(self, value: float) -> str:
        if self.is_share:
            return percent(value)
        return "undefined" if np.isnan(value) else f"{value:.3f}"

    @property
    def digits(self) -> int:
        return 1 if self.is_share else 3


SHARE = Unit("rate_gap", 100, " points", "Gap, in points", is_share=True)
AREA = Unit("auc_gap", 1, "", "Gap")
NATS = Unit("nats", 1, " nats", "Nats", "mutual information")
EXPOSURE = Unit("auc", 1, "", "AUC", "an AUC")
UNITS = {unit.name: unit for unit in (SHARE, AREA, NATS, EXPOSURE)}


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    unit: Unit = SHARE
    is_by_group: bool = True  # Or else it is one figure for all groups, with no pairs and no ratio.
    high_is_better: bool = True


AUC = Measure("auc", "AUC", AREA)
MUTUAL_INFORMATION = Measure("mutual_information", "mutual information", NATS, is_by_group=False)
PROXY_AUC = Measure("proxy_auc", "AUC of the features", EXPOSURE, is_by_group=False)
_ERRORS = ("false_positive_rate", "false_negative_rate")

MEASURES = {
    measure.name: measure
    for measure in (
        *(Measure(name, name.replace("_", " "), high_is_better=name not in _ERRORS) for name in RATES),
        Measure("outcome_rate", "outcome rate"),
        Measure("calibration_error", "outcome rate"),
        AUC,
        MUTUAL_INFORMATION,
        PROXY_AUC,
    )
}


def plain_measures(spec: Spec) -> list[str]:
    """Those that give each group one figure, as far as the spec's columns allow."""
    rates = available_rates(spec)
    return [*rates, AUC.name] if spec.has_bins and spec.label is not None else rates


def estimate(panel: Panel, measure: str) -> Shares:
    """One of the plain measures, for each group."""
    return rate(panel, measure) if measure in RATES else area_under_curve(panel)[0]


def percent(share: float) -> str:
    """With more digits for a rare event, which would otherwise show as 0.0%."""
    if np.isnan(share):
        return "undefined"
    if 0 < abs(share) < 0.001:
        return f"{share * 100:.2g}%"
    return f"{share:.2%}" if 0 < abs(share) < 0.01 else f"{share:.1%}"

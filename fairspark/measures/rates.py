"""Rates of decisions and outcomes. Each is NaN where its denominator is 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairspark.measures.intervals import SHARE_COLUMNS, Shares, divide
from fairspark.measures.panel import Panel, tidy_frame
from fairspark.model.grouping import Array
from fairspark.model.spec import Spec
from fairspark.model.tally import INFINITE_SCORE, NO_SCORE, UNKNOWN

_Picker = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Rate:
    """The share of rows with the `event` `among` some rows. Both pick by decision and label."""

    needs: tuple[str, ...]
    event: _Picker
    among: _Picker


_HARDLY_LABELLED = 0.05
_BOTH = ("decision", "label")
RATES = {
    "acceptance_rate": Rate(("decision",), lambda d, y: d == 1, lambda d, y: d != UNKNOWN),
    "base_rate": Rate(("label",), lambda d, y: y == 1, lambda d, y: y != UNKNOWN),
    "true_positive_rate": Rate(_BOTH, lambda d, y: d == 1, lambda d, y: (y == 1) & (d != UNKNOWN)),
    "false_positive_rate": Rate(_BOTH, lambda d, y: d == 1, lambda d, y: (y == 0) & (d != UNKNOWN)),
    "false_negative_rate": Rate(_BOTH, lambda d, y: d == 0, lambda d, y: (y == 1) & (d != UNKNOWN)),
    "true_negative_rate": Rate(_BOTH, lambda d, y: d == 0, lambda d, y: (y == 0) & (d != UNKNOWN)),
    "positive_predictive_value": Rate(_BOTH, lambda d, y: y == 1, lambda d, y: (d == 1) & (y != UNKNOWN)),
    "negative_predictive_value": Rate(_BOTH, lambda d, y: y == 0, lambda d, y: (d == 0) & (y != UNKNOWN)),
    "accuracy": Rate(_BOTH, lambda d, y: d == y, lambda d, y: (d != UNKNOWN) & (y != UNKNOWN)),
}


def rate(panel: Panel, measure: str, by: Array | None = None, levels: int = 1) -> Shares:
    answers = panel.cells["decision"], panel.cells["label"]
    event, among = RATES[measure].event(*answers), RATES[measure].among(*answers)
    return panel.shares(event & among, ~event & among, by, levels)


def unlabelled_decision(panel: Panel, least_ratio: float = _HARDLY_LABELLED) -> str | None:
    """The side, "positive" or "negative", whose rows have a label far less often than the other's."""
    cells, labelled = panel.cells, np.zeros(2)
    for decision in (0, 1):
        weight = cells["weight"] * (cells["decision"] == decision)
        labelled[decision] = divide(weight[panel.has("label")].sum(), weight.sum())
    if labelled.min() < least_ratio * labelled.max():
        return ("negative", "positive")[labelled.argmin()]
    return None


def available_rates(spec: Spec) -> list[str]:
    has = {"decision": spec.has_decision, "label": spec.label is not None}
    return [measure for measure, each in RATES.items() if all(has[need] for need in each.needs)]


def rates_frame(panels: Sequence[Panel], measures: Sequence[str]) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        parts = zip(*(rate(panel, measure).parts for measure in measures), strict=True)
        return {
            "group": np.repeat(np.arange(len(panel.groups)), len(measures)),
            "measure": np.tile(np.array(measures, object), len(panel.groups)),
            **Shares(*(np.column_stack(part).ravel() for part in parts)).columns(),
        }

    return tidy_frame(panels, ["measure", *SHARE_COLUMNS], of_panel)


def coverage_frame(panels: Sequence[Panel]) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        spec, cells = panel.spec, panel.cells
        picked = {
            "rows": np.True_,
            "missing_decision": (cells["decision"] == UNKNOWN) & spec.has_decision,
            "missing_label": (cells["label"] == UNKNOWN) & (spec.label is not None),
            "missing_score": cells["bin"] == NO_SCORE,
            "infinite_score": cells["bin"] == INFINITE_SCORE,
        }
        counts = {name: panel.per_group("rows", where).astype(np.int64) for name, where in picked.items()}
        return {"group": np.arange(len(panel.groups)), "weight": panel.per_group(), **counts}

    columns = ["rows", "weight", "missing_decision", "missing_label", "missing_score", "infinite_score"]
    return tidy_frame(panels, columns, of_panel)

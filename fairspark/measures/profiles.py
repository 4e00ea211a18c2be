"""How groups differ along the range of the score: their distributions, and their gaps at each threshold."""

import numpy as np
import pandas as pd

from fairspark.measures.intervals import divide
from fairspark.measures.panel import Panel
from fairspark.measures.sweep import rate_sweep, sweep
from fairspark.model.grouping import Floats

_MOST_STEPS = 30
_MOST_THRESHOLDS = 100
_TAIL = 0.002


def round_step(least: float) -> float:
    """The next of 1, 2 and 5 times a power of ten."""
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    return float(steps[steps >= least * (1 - 1e-9)][0])


def usual_range(panel: Panel) -> tuple[float, float]:
    """Where the scores lie, less the outliers at either end."""
    cells, (lows, highs) = panel.scored.cells, panel.bin_edges
    below = np.cumsum(np.bincount(cells["bin"], cells["weight"]))
    first, last = np.minimum(np.searchsorted(below, below[-1] * np.array([_TAIL, 1 - _TAIL])), len(lows) - 1)
    return float(lows[first]), float(highs[last])


def score_distribution(panel: Panel) -> tuple[Floats, Floats, float]:
    """Scores, each group's share of rows at each, and the width of a step: 0 for exact scores."""
    lows, highs = panel.bin_edges
    shares = np.diff(-sweep(panel).value)
    if len(lows) <= _MOST_STEPS and (lows == highs).all():
        return lows, shares, 0.0
    low, high = usual_range(panel)
    # Round steps hold equally many whole numbers each, so that such scores draw no false peaks.
    step = round_step((high - low or abs(low) or 1.0) / _MOST_STEPS)
    first = np.floor(low / step)
    edges = (first + np.arange(max(np.ceil(high / step) - first, 1) + 1)) * step
    nudged = edges + np.r_[np.full(len(edges) - 1, -1e-9), 1e-9] * step  # Only the last step is closed.
    inside = divide(nudged - lows[:, None], (highs - lows)[:, None])
    below = np.where(np.isnan(inside), lows[:, None] < nudged, np.clip(inside, 0, 1))
    return edges[:-1] + step / 2, np.diff(shares @ below), step


def threshold_gaps(panel: Panel) -> pd.DataFrame:
    """The highest less the lowest group's rate, had the decision been `score >= threshold`."""
    lows = panel.bin_edges[0]
    starts = np.arange(len(lows))
    if len(lows) > _MOST_THRESHOLDS:
        wanted = np.linspace(*usual_range(panel), _MOST_THRESHOLDS)
        starts = np.unique(np.minimum(np.searchsorted(lows, wanted), len(lows) - 1))
    gaps = {"threshold": lows[starts]}
    error_rates = ("true_positive_rate", "false_positive_rate") if panel.spec.label else ()
    for measure in ("acceptance_rate", *error_rates):
        shares = rate_sweep(panel, measure, lows[starts])
        rates = shares.value[shares.total.any(1)]
        if len(rates) > 1:
            gaps[measure] = np.ptp(rates, axis=0)
    return pd.DataFrame(gaps)

"""The exact median of the scores, where a tally's bins settle it."""

from dataclasses import dataclass

import numpy as np

from fairspark.measures.panel import Panel
from fairspark.model.bins import Splits

_PARTS = 16_000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Median:
    """The two middle scores, which are the same one unless exactly half the weight is on each side."""

    lower: float
    upper: float

    @property
    def value(self) -> float:
        return self.lower / 2 + self.upper / 2


def find_median(whole: Panel) -> Median | Splits:
    """The median, NaN without scores. If it lies inside a bin of unequal scores, finer bins to count by."""
    cells, (lows, highs) = whole.scored.cells, whole.bin_edges
    below = np.cumsum(np.bincount(cells["bin"], cells["weight"]))
    if not below.any():
        return Median(np.nan, np.nan)
    first, second = np.searchsorted(below, below[-1] / 2 * np.array([1 - _ROUNDING, 1 + _ROUNDING]))
    if first < second or lows[first] == highs[first]:
        return Median(float(highs[first]), float(lows[second]))
    low, high = lows[first], highs[first]
    width = max(high / _PARTS - low / _PARTS, np.spacing(max(abs(low), abs(high))))
    # One run of parts for all scores. The spare parts at its ends take those outside the bin.
    return Splits(0, np.array([_PARTS + 6]), np.array([low - 2 * width]), np.array([width]))

"""Whether a tally's bins are fine enough for its scores, and how to cut them if not."""

import numpy as np

from fairspark.measures.intervals import divide
from fairspark.measures.panel import Panel, Panels
from fairspark.model.bins import Splits
from fairspark.model.grouping import Floats
from fairspark.model.tally import INFINITE_SCORE, Tally

MAX_AUC_BOUND = 0.005
MAX_BIN_SHARE = 0.05
LARGE_TABLE = 1_000
_EXTRA_BINS = 4_000


def binning_error(panel: Panel) -> Floats:
    """How much each bin of unequal scores hides. All 0 where the bins are fine enough."""
    cells, is_mixed = panel.scored.cells, np.less(*panel.bin_edges)

    def shares(weight: Floats) -> Floats:
        return divide(np.bincount(cells["bin"], weight, len(is_mixed)), weight.sum(), 0.0) * is_mixed

    everyone = shares(cells["weight"])
    positive, negative = (shares(cells["weight"] * (cells["label"] == label)) for label in (1, 0))
    if panel.spec.label is None:
        positive = negative = everyone
    is_heavy = (everyone > MAX_BIN_SHARE) & (cells["rows"].sum() >= LARGE_TABLE)
    if positive @ negative / 2 <= MAX_AUC_BOUND and not is_heavy.any():
        return np.zeros(len(is_mixed))
    return np.where(is_heavy, everyone, np.sqrt(positive * negative))


def coarse_panels(panels: Panels) -> list[Panel]:
    """The whole table, and each large segment, whose bins are too coarse. Any one attribute shows that."""
    whole = panels.pooled[0]
    segments = [
        panel
        for panel in panels.by_segment
        if panel is not whole and panel.columns == whole.columns and panel.cells["rows"].sum() >= LARGE_TABLE
    ]
    return [panel for panel in (whole, *segments) if binning_error(panel).any()]


def plan_splits(tally: Tally, coarse: list[Panel]) -> Splits:
    """Share out the extra bins of a second pass in proportion to what each bin hides."""
    scored = tally.cells["bin"] > INFINITE_SCORE
    bins = tally.cells["bin"][scored]
    first, span = int(bins.min()), int(np.ptp(bins)) + 1
    low, high, need = np.full(span, np.inf), np.full(span, -np.inf), np.zeros(span)
    np.minimum.at(low, bins - first, tally.cells["score_low"][scored])
    np.maximum.at(high, bins - first, tally.cells["score_high"][scored])
    for panel in coarse:
        own_bins = np.unique(panel.cells["bin"])
        need[own_bins[own_bins > INFINITE_SCORE] - first] += binning_error(panel)
    parts = np.maximum(np.round(_EXTRA_BINS * need / need.sum()), 1).astype(np.int64)
    width = np.where(parts > 1, high - low, 0.0) / parts
    return Splits(first, parts, np.where(parts > 1, low, 0.0), np.where(width > 0, width, 1.0))

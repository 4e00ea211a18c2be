"""Outcomes given the score, and summaries of the score itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairspark.measures.intervals import SHARE_COLUMNS, Shares, divide
from fairspark.measures.panel import Panel, tidy_frame
from fairspark.model.grouping import Array, Floats, Grouping
from fairspark.model.tally import UNKNOWN

SCORE_RANGES = 10
_ROWS_FOR_MORE_STRATA = 250
_MOST_STRATA_A_RANGE = 100


def equal_parts(mass: Array, parts: int) -> Array:
    """Which of some parts of about equal mass each bin falls in. A bin is never cut."""
    if len(mass) <= parts:
        return np.arange(len(mass))
    middle = divide(np.cumsum(mass) - mass / 2, mass.sum(), 0.0)
    return np.minimum(middle * parts, parts - 1).astype(np.intp)


@dataclass(frozen=True)
class ScoreRanges:
    """Up to ten ranges of the score, and the fine strata within them, as the level of each scored cell."""

    number: Array
    stratum: Array
    range_of_stratum: Array
    low: Floats
    high: Floats


def score_ranges(panel: Panel) -> ScoreRanges:
    """Positives and negatives weigh half each, so that the few scores near a rare outcome get ranges too."""
    cells, (lows, highs) = panel.scored.cells, panel.bin_edges
    weights = (np.bincount(cells["bin"], cells["weight"] * (cells["label"] == y), len(lows)) for y in (0, 1))
    mass = np.sum([divide(weight, weight.sum(), 0.0) for weight in weights], axis=0)
    people = panel.scored.per_group("rows" if panel.is_sampled else "weight", cells["label"] != UNKNOWN).sum()
    per_segment = people / max(len(Grouping([cells["segment"]])), 1)
    strata = SCORE_RANGES * int(np.clip(per_segment // _ROWS_FOR_MORE_STRATA, 1, _MOST_STRATA_A_RANGE))
    ranges = Grouping([equal_parts(mass, SCORE_RANGES)])
    number = ranges.spread(np.arange(len(ranges)))[cells["bin"]]
    fine = Grouping([number, cells["segment"], equal_parts(mass, strata)[cells["bin"]]])
    edges = ranges.reduce(np.minimum, lows, np.inf), ranges.reduce(np.maximum, highs, -np.inf)
    return ScoreRanges(number, fine.spread(np.arange(len(fine))), fine.keys[0], *edges)


def outcomes_in(panel: Panel, level: Array, levels: int) -> Shares:
    labels = panel.scored.cells["label"]
    return panel.scored.shares(labels == 1, labels == 0, level, levels)


def mean_scores(panel: Panel, ranges: ScoreRanges, outcomes: Shares) -> Floats:
    """Of the labelled rows, by group and range."""
    cells = panel.scored.cells
    slots = cells["group"].astype(np.intp) * len(ranges.low) + ranges.number
    sums = np.bincount(slots, cells["score_sum"] * (cells["label"] != UNKNOWN), outcomes.total.size)
    return np.clip(divide(sums.reshape(outcomes.total.shape), outcomes.total), ranges.low, ranges.high)


def outcome_rates_frame(panels: Sequence[Panel]) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        ranges = score_ranges(panel)
        outcomes = outcomes_in(panel, ranges.number, len(ranges.low))
        group, number = np.nonzero(outcomes.total)
        return {
            "group": group,
            "score_low": ranges.low[number],
            "score_high": ranges.high[number],
            "mean_score": mean_scores(panel, ranges, outcomes)[group, number],
            **outcomes[group, number].columns(),
        }

    return tidy_frame(panels, ["score_low", "score_high", "mean_score", *SHARE_COLUMNS], of_panel)


def is_probability(panel: Panel) -> bool:
    lows, highs = panel.bin_edges
    return bool(np.all(lows >= 0) and np.all(highs <= 1))


def scores_frame(panels: Sequence[Panel]) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        scored = panel.scored
        cells, total = scored.cells, scored.per_group()
        # Each cell stands at its mean score. That leaves out a variance of at most (bin width / 2)².
        score = divide(cells["score_sum"], cells["weight"], 0.0)
        mean = divide(scored.per_group("score_sum"), total)
        variance = divide(scored.per_group("weight", np.nan_to_num(score - mean[cells["group"]]) ** 2), total)
        labelled = cells["label"] != UNKNOWN
        errors = scored.per_group("weight", labelled * (score - cells["label"]) ** 2)
        largest = np.argmax(total)
        return {
            "group": np.arange(len(total)),
            "total": total,
            "mean_score": mean,
            "standard_deviation": np.sqrt(variance),
            "standardized_mean_difference": divide(
                mean - mean[largest], np.sqrt((variance + variance[largest]) / 2)
            ),
            "brier_score": divide(errors, scored.per_group("weight", labelled) * is_probability(panel)),
        }

    columns = ["total", "mean_score", "standard_deviation", "standardized_mean_difference", "brier_score"]
    return tidy_frame(panels, columns, of_panel)

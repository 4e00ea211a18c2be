"""ROC curves, their convex hulls and the area under them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairspark.measures.intervals import ALPHA, Shares, divide
from fairspark.measures.panel import Panel, tidy_frame
from fairspark.measures.sweep import steps_of, sweep
from fairspark.model.grouping import Array, Floats


@dataclass(frozen=True)
class Curve:
    """The positives and negatives with `score >= threshold`, from accepting nobody to everybody."""

    threshold: Floats
    true_positives: Floats
    false_positives: Floats

    def hull(self) -> "Curve":
        """The corners of the convex hull. Randomising between two reaches the line between them."""
        x, y = self.false_positives.tolist(), self.true_positives.tolist()
        corners: list[int] = []
        for point in range(len(x)):
            while len(corners) > 1:
                start, middle = corners[-2:]
                if (y[middle] - y[start]) * (x[point] - x[start]) > (y[point] - y[start]) * (
                    x[middle] - x[start]
                ):
                    break
                corners.pop()
            corners.append(point)
        return Curve(self.threshold[corners], self.true_positives[corners], self.false_positives[corners])


def curves(panel: Panel) -> list[Curve]:
    """One for each group. Every point is exact at its threshold, which is a bin's lowest score."""
    labels, thresholds = panel.scored.cells["label"], np.r_[panel.bin_edges[0], np.inf]
    by_label = (sweep(panel, labels == label).events for label in (1, 0))
    found = []
    for positives, negatives in zip(*by_label, strict=True):
        steps = steps_of(positives + negatives)
        found.append(Curve(thresholds[steps], positives[steps], negatives[steps]))
    return found


def roc_frame(panels: Sequence[Panel], hull: bool) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        each = [curve.hull() if hull else curve for curve in curves(panel)]
        return {
            "group": np.repeat(np.arange(len(each)), [len(curve.threshold) for curve in each]),
            "threshold": np.concatenate([curve.threshold for curve in each]),
            "false_positive_rate": np.concatenate(
                [divide(c.false_positives, c.false_positives[-1]) for c in each]
            ),
            "true_positive_rate": np.concatenate(
                [divide(c.true_positives, c.true_positives[-1]) for c in each]
            ),
        }

    return tidy_frame(panels, ["threshold", "false_positive_rate", "true_positive_rate"], of_panel)


def area_under_curve(panel: Panel) -> tuple[Shares, Floats]:
    """Each group's AUC, NaN without both outcomes, and the most that binning can have moved it."""
    return area_of(panel.outcomes_by_bin(), np.less(*panel.bin_edges))


def area_of(outcomes: Shares, is_mixed: Array) -> tuple[Shares, Floats]:
    """From the outcomes by group and bin, and whether each bin holds several scores."""
    positives, negatives = outcomes.events.sum(1), outcomes.others.sum(1)
    positive, negative = (
        divide(outcomes.events, positives[:, None]),
        divide(outcomes.others, negatives[:, None]),
    )
    # For a row in each bin, the share of the other class that it is ranked correctly against.
    of_positive = np.cumsum(negative, 1) - negative / 2
    of_negative = 1 - np.cumsum(positive, 1) + positive / 2
    has_both = positives * negatives > 0
    area = np.where(has_both, np.clip((positive * of_positive).sum(1), 0, 1), np.nan)
    bound = np.where(has_both, (positive * negative) @ is_mixed / 2, np.nan)

    # DeLong's variance collapses in small groups, so Newcombe's model-based one is its floor.
    observed, sizes = np.zeros(len(area)), []
    for squares, placement, total in (
        (outcomes.event_squares, of_positive, positives),
        (outcomes.other_squares, of_negative, negatives),
    ):
        observed += divide((squares * (placement - area[:, None]) ** 2).sum(1), total**2)
        sizes.append(divide(total**2, squares.sum(1)))
    shape = (1 - area) / (2 - area) + area / (1 + area)
    modelled_size = sizes[0] * sizes[1] / (1 + np.maximum((sizes[0] + sizes[1]) / 2 - 1, 0) * shape)
    observed_size = np.where((area > 0) & (area < 1), divide(area * (1 - area), observed), np.nan)
    return Shares.of_size(area, np.fmin(modelled_size, observed_size)), bound


def auc_frame(panels: Sequence[Panel]) -> pd.DataFrame:
    def of_panel(panel: Panel) -> dict[str, Array]:
        area, bound = area_under_curve(panel)
        lower, upper = area.limits(ALPHA / 2)
        group = np.arange(len(bound))
        return {"group": group, "estimate": area.value, "error_bound": bound, "lower": lower, "upper": upper}

    return tidy_frame(panels, ["estimate", "error_bound", "lower", "upper"], of_panel)

"""Mutual information between the group and the decision or score, in nats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaincc, ndtri, xlogy

from fairspark.measures.intervals import ALPHA, divide
from fairspark.measures.outcomes import equal_parts
from fairspark.measures.panel import Panel
from fairspark.model.grouping import Floats
from fairspark.model.tally import UNKNOWN

SCORE_LEVELS = 10
_DRAWS = 400
_DRAWN_CELLS = 4_000_000


@dataclass(frozen=True)
class Information:
    """`estimate` is the plain figure. It is positive by chance alone, by `bias` on average."""

    estimate: float
    bias: float
    chance_variance: float
    variance_per_nat: float  # What a real dependence adds to the variance grows in step with it.

    @property
    def corrected(self) -> float:
        return float(np.maximum(self.estimate - self.bias, 0.0))

    @property
    def p_value(self) -> float:
        """Of a gamma distribution with the mean and variance that chance alone gives."""
        if not self.chance_variance > 0:
            return 1.0
        scale = self.chance_variance / self.bias
        return float(gammaincc(self.bias / scale, self.estimate / scale))

    def limits(self, alpha: float) -> tuple[float, float]:
        """Score limits: each uses the variance that would hold at that limit."""
        z_squared = ndtri(alpha) ** 2
        shift = z_squared * self.variance_per_nat / 2
        margin = np.sqrt(z_squared * self.chance_variance + 2 * shift * self.estimate + shift**2)
        # The bias shrinks as the dependence grows, so the upper limit does not count on it.
        return float(np.maximum(self.corrected + shift - margin, 0.0)), float(self.estimate + shift + margin)


def plain_information(table: Floats) -> Floats:
    """Of tables of counts, along their last two axes."""
    joint = table / table.sum((-2, -1), keepdims=True)
    independent = joint.sum(-1, keepdims=True) * joint.sum(-2, keepdims=True)
    return np.maximum(xlogy(joint, divide(joint, independent, 1.0)).sum((-2, -1)), 0.0)  # type: ignore[no-any-return]


def most_information(on: str) -> float:
    return float(np.log(SCORE_LEVELS if on == "score" else 2))


def mutual_information(panel: Panel, on: str) -> Information:
    """NaN with fewer than two groups. A score is cut into ten levels of about equal size."""
    if on == "score":
        panel = panel.scored
        bins = panel.cells["bin"]
        level, levels = (
            equal_parts(np.bincount(bins, panel.cells["weight"]), SCORE_LEVELS)[bins],
            SCORE_LEVELS,
        )
        counted = np.ones(len(level), bool)
    else:
        level, levels, counted = panel.cells["decision"] == 1, 2, panel.cells["decision"] != UNKNOWN
    shares = panel.shares(counted, np.zeros_like(counted), level, levels)
    shares = shares[shares.total.sum(1) > 0]
    table, totals = shares.events, shares.events.sum(1)
    if len(table) < 2:
        return Information(np.nan, np.nan, np.nan, np.nan)

    # The chi-squared formula for the bias fails where groups are small, so draw tables instead.
    sizes = np.maximum(np.round(totals**2 / shares.event_squares.sum(1)), 1).astype(np.int64)
    pooled = table.sum(0) / totals.sum()
    draws = int(np.clip(_DRAWN_CELLS // table.size, 20, _DRAWS))
    drawn = np.random.default_rng(0).multinomial(sizes, pooled, (draws, len(sizes)))
    by_chance = plain_information(drawn * (totals / sizes)[:, None])

    estimate = float(plain_information(table))
    surprise = np.log(divide(table, np.outer(totals, pooled) * (table > 0), 1.0))
    effect_variance = (shares.event_squares * (surprise - estimate) ** 2).sum() / totals.sum() ** 2
    per_nat = effect_variance / estimate if estimate > 1e-12 else 2 / sizes.sum()
    return Information(estimate, float(by_chance.mean()), float(by_chance.var()), float(per_nat))


def information_frame(panels: Sequence[Panel], sides: Sequence[str]) -> pd.DataFrame:
    rows = [
        (panel.segment, panel.attribute, on, each.estimate, each.corrected, *each.limits(ALPHA / 2))
        for panel in panels
        for on in sides
        for each in [mutual_information(panel, on)]
    ]
    return pd.DataFrame(
        rows, columns=["segment", "attribute", "on", "estimate", "corrected", "lower", "upper"]
    )

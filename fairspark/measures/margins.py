"""Bounds on the difference and the ratio of two estimates, by the method of variance estimates recovery."""

from typing import Any

import numpy as np

from fairspark.measures.intervals import Estimate, divide
from fairspark.model.grouping import Floats

_FEW_FIGURES = 32


class Margins:
    """One-sided bounds at `alpha`. Of many figures, only the limits of those in use are worked out."""

    def __init__(self, estimate: Estimate, alpha: float) -> None:
        self._estimate, self._alpha = estimate, alpha
        self._below, self._above = np.full((2, len(estimate.value)), np.nan)
        self._has_all = len(estimate.value) <= _FEW_FIGURES
        if self._has_all:
            self._work_out(...)

    def _work_out(self, of: Any) -> None:
        value, (lower, upper) = self._estimate.value[of], self._estimate.limits(self._alpha, of)
        self._below[of], self._above[of] = value - lower, upper - value

    def _require(self, one: Any, other: Any) -> None:
        if not self._has_all:
            in_use = np.flatnonzero(np.bincount(np.r_[one, other]))
            self._work_out(in_use[np.isnan(self._below[in_use])])

    def upper(self, one: Any, other: Any, scale: float = 1.0) -> Floats:
        """Of `scale·one − other`."""
        self._require(one, other)
        value = self._estimate.value
        margin = np.hypot(scale * self._above[one], self._below[other])
        return np.asarray(scale * value[one] - value[other] + margin)

    def lower(self, one: Any, other: Any) -> Floats:
        return -self.upper(other, one)

    def lower_ratio(self, one: Any, other: Any) -> Floats:
        """Of `one / other`: the `c` at which the upper bound of `c·other − one` is 0."""
        self._require(one, other)
        top, bottom = self._estimate.value[one], self._estimate.value[other]
        constant = np.maximum(top**2 - self._below[one] ** 2, 0.0)
        root = np.sqrt((top * bottom) ** 2 - constant * (bottom**2 - self._above[other] ** 2))
        return divide(constant, top * bottom + root, 0.0)

    def upper_ratio(self, one: Any, other: Any) -> Floats:
        return divide(1.0, self.lower_ratio(other, one), np.inf)

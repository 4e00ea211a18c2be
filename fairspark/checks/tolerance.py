"""A tolerance on the gap between two shares, decided exactly at its boundary."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from fairspark.measures.intervals import Shares
from fairspark.measures.margins import Margins
from fairspark.model.grouping import Array, Floats

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Tolerance:
    max_difference: float | None = None
    min_ratio: float | None = None

    def contrasts(self) -> Iterator[tuple[float, float]]:
        """Each tolerance as `(c, most)`: a pair is within it when `c·higher − lower <= most`."""
        if self.max_difference is not None:
            yield 1.0, self.max_difference
        if self.min_ratio is not None:
            yield self.min_ratio, 0.0

    def is_exceeded(self, shares: Shares, high: Array, low: Array) -> Array:
        return np.asarray(np.any([_exceeds(shares, high, low, *each) for each in self.contrasts()], axis=0))

    def is_proven(self, margins: Margins, one: Any, other: Any, hidden: Floats | float = 0.0) -> Array:
        """For each pair. All bounds must hold at once, so they need no correction for their number."""
        within = [
            margins.upper(*order, scale) + hidden <= most
            for scale, most in self.contrasts()
            for order in ((one, other), (other, one))
        ]
        return np.asarray(np.all(within, axis=0))


def _exceeds(shares: Shares, high: Array, low: Array, scale: float, most: float) -> Array:
    """In floats 0.8 − 0.7 exceeds 0.1, so counts near the boundary are compared as fractions."""
    excess = scale * shares.value[high] - shares.value[low] - most
    beyond = excess > _ROUNDING
    near = np.flatnonzero(np.abs(excess) <= _ROUNDING)
    if not len(near):
        return np.asarray(beyond)
    counts = np.array([part[side[near]] for side in (high, low) for part in (shares.events, shares.total)])
    whole = (counts % 1 == 0).all(0) & (counts[0] > 0) & (counts[1::2].max(0, initial=0) < 2**49)
    a, n, b, m = counts[:, whole].astype(np.int64).astype(object)
    c, t = Fraction(repr(scale)), Fraction(repr(most))
    gap = (c.numerator * a * m - c.denominator * b * n) * t.denominator
    beyond[near[whole]] = gap > t.numerator * c.denominator * n * m
    return np.asarray(beyond)

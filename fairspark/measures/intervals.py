"""Estimated shares and their confidence limits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.special import betaincinv

from fairspark.model.grouping import Floats

ALPHA = 0.05
EXACT = 1e15  # The size of a share that has no sampling error.


def divide(numerator: Any, denominator: Any, otherwise: float = np.nan) -> Floats:
    """`numerator / denominator`, and `otherwise` where the denominator is 0."""
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise)
    return np.divide(numerator, denominator, out=result, where=denominator != 0)  # type: ignore[no-any-return]


class Estimate(Protocol):
    """Some figures with their limits: all that bounds on a difference or a ratio need."""

    @property
    def value(self) -> Floats: ...

    def limits(self, alpha: float, of: Any = ...) -> tuple[Floats, Floats]:
        """The lower and upper limits of the figures `of`, each one-sided at `alpha`."""


@dataclass(frozen=True, eq=False)
class Shares:
    """Shares `events / (events + others)`, as arrays of any shape. NaN where both are 0.

    The squares are sums of squared sampling weights. Where a weight counts people, they equal the sums.
    """

    events: Floats
    others: Floats
    event_squares: Floats
    other_squares: Floats

    @classmethod
    def of_size(cls, value: Floats, size: Floats) -> "Shares":
        """Estimates as precise as a share of `size` independent rows."""
        events, others = np.fmax(value * size, 0.0), np.fmax((1 - value) * size, 0.0)
        return cls(events, others, events, others)

    @property
    def parts(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.events, self.others, self.event_squares, self.other_squares

    def __getitem__(self, index: Any) -> "Shares":
        return type(self)(*(part[index] for part in self.parts))

    def flipped(self) -> "Shares":
        return type(self)(self.others, self.events, self.other_squares, self.event_squares)

    @cached_property
    def total(self) -> Floats:
        return self.events + self.others

    @cached_property
    def value(self) -> Floats:
        return divide(self.events, self.total)

    @cached_property
    def size(self) -> Floats:
        """The number of equally weighted rows that would be as precise.

        Kish's size is too large when the events are the heavy rows, so the size that the linearised
        variance implies caps it.
        """
        if self.event_squares is self.events:
            return self.total
        p, squared_total = self.value, self.total**2
        kish = divide(squared_total, self.event_squares + self.other_squares, 0.0)
        variance = (1 - p) ** 2 * self.event_squares + p**2 * self.other_squares
        return np.fmin(kish, divide(p * (1 - p) * squared_total, variance))

    def limits(self, alpha: float, of: Any = ...) -> tuple[Floats, Floats]:
        """Clopper–Pearson limits, each one-sided at `alpha`. They hold in the far tails, unlike Wilson's."""
        value, is_exact = self.value[of], self.size[of] > EXACT / 2
        size = np.where(is_exact, 1.0, self.size[of])  # The beta quantile is slow for a huge size.
        events, others = value * size, (1 - value) * size
        lower = np.where(is_exact | (value == 0), value, betaincinv(events, others + 1, alpha))
        upper = np.where(is_exact | (value == 1), value, 1 - betaincinv(others, events + 1, alpha))
        return lower, upper

    def columns(self) -> dict[str, Floats]:
        """As result tables show shares, with a two-sided 95% interval."""
        lower, upper = self.limits(ALPHA / 2)
        return {
            "events": self.events,
            "total": self.total,
            "estimate": self.value,
            "lower": lower,
            "upper": upper,
        }


SHARE_COLUMNS = ("events", "total", "estimate", "lower", "upper")


class CurveShares(Shares):
    """Points picked from cumulative curves. Their limits hold at all thresholds at once (the DKW bound).

    Combined as any other limits are, they give the two-sample Kolmogorov–Smirnov bound.
    """

    def limits(self, alpha: float, of: Any = ...) -> tuple[Floats, Floats]:
        margin = np.sqrt(divide(np.log(1 / alpha), 2 * self.size[of]))
        return self.value[of] - margin, self.value[of] + margin

"""Score bins. They never depend on the data, so tallies add.

The rules are written against `Operations`, so Spark and numpy run the same lines. They use only
correctly rounded arithmetic, so the two agree to the bit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fairspark.model.grouping import Array
from fairspark.model.spec import Spec

LARGEST_EXACT_INTEGER = 1024.0
# Every bin, refined ones too, is within plus or minus this.
BIN_BOUND = 1 << 17
_CACHED_ROWS = 1 << 15

Numbers = Any  # A numpy array or a Spark SQL expression.
Formula = Callable[[Numbers], Numbers]


class Operations(Protocol):
    """What a row rule needs beyond arithmetic, comparison, `&`, `|` and `abs`."""

    def sqrt(self, x: Numbers) -> Numbers: ...
    def truncate(self, x: Numbers) -> Numbers: ...
    def clip(self, x: Numbers, low: Numbers, high: Numbers) -> Numbers: ...
    def where(self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Numbers: ...
    def take(self, table: Array, index: Numbers) -> Numbers: ...
    def shortcut(self, condition: Numbers, x: Numbers, quick: Formula, general: Formula) -> Numbers:
        """`general(x)`, which equals the cheaper `quick(x)` wherever the condition holds."""


class NumpyOperations:
    def sqrt(self, x: Numbers) -> Numbers:
        return np.sqrt(x)

    def truncate(self, x: Numbers) -> Numbers:
        return x.astype(np.int32)

    def clip(self, x: Numbers, low: Numbers, high: Numbers) -> Numbers:
        return np.clip(x, low, high)

    def where(self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Numbers:
        if condition.all():
            return np.broadcast_to(then, condition.shape)
        return (
            np.where(condition, then, otherwise)
            if condition.any()
            else np.broadcast_to(otherwise, condition.shape)
        )

    def take(self, table: Array, index: Numbers) -> Numbers:
        return table[index]

    def shortcut(self, condition: Numbers, x: Numbers, quick: Formula, general: Formula) -> Numbers:
        # A rule makes many temporary arrays. In pieces, those stay in the processor's cache.
        pieces = [slice(start, start + _CACHED_ROWS) for start in range(0, len(x) or 1, _CACHED_ROWS)]
        return np.concatenate([(quick if condition[piece].all() else general)(x[piece]) for piece in pieces])


def score_bin(ops: Operations, spec: Spec, score: Numbers) -> Numbers:
    """The bin of a finite score. A higher score never has a lower bin.

    Default bins need no known range: they are finest near 0 and 1, where probabilities pile up,
    and keep all integers up to 1024 apart.
    """
    resolution = float(spec.resolution)
    if spec.score_range:
        low, high = spec.score_range
        position = (score - low) * (resolution / (high - low)) + 1.0
        return ops.truncate(ops.clip(position, 0.0, resolution + 1.0))

    def eighth_root(x: Numbers) -> Numbers:
        return ops.sqrt(ops.sqrt(ops.sqrt(x)))

    def of_probability(p: Numbers) -> Numbers:
        return ops.truncate((eighth_root(p) - eighth_root(1.0 - p) + 1.0) * resolution) + 1

    def of_any(x: Numbers) -> Numbers:
        beyond_one = ops.clip(abs(x), 1.0, np.inf)
        size = (
            of_probability(ops.clip(abs(x), 0.0, 1.0))
            + ops.truncate((1.0 - 1.0 / eighth_root(beyond_one)) * (2 * resolution))
            + ops.truncate(ops.clip(abs(x), 1.0, LARGEST_EXACT_INTEGER) - 1.0)
        )
        return size * (ops.truncate(x > 0.0) - ops.truncate(x < 0.0))

    return ops.shortcut((score > 0.0) & (score <= 1.0), score, of_probability, of_any)


@dataclass(frozen=True)
class Splits:
    """Cuts each bin, from `first_bin` on, into equal parts between its lowest and highest score."""

    first_bin: int
    parts: Array
    low: Array
    width: Array

    def refine(self, ops: Operations, bins: Numbers, score: Numbers) -> Numbers:
        index = ops.clip(bins - self.first_bin, 0, len(self.parts) - 1)
        part = (score - ops.take(self.low, index)) / ops.take(self.width, index)
        last_part = ops.take(self.parts - 1.0, index)
        first_part = ops.take(np.cumsum(self.parts) - self.parts, index)
        return first_part + ops.truncate(ops.clip(part, 0.0, last_part))

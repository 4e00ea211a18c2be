"""GROUP BY for integer arrays: the one counting primitive behind the Arrow engine and every merge."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

Array = npt.NDArray[Any]
Floats = npt.NDArray[np.float64]

_ALWAYS_DENSE = 1 << 18


def end_to_end(arrays: Sequence[Array]) -> Array:
    """Unlike `np.concatenate`, this does not copy a lone array."""
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


class Grouping:
    """The distinct rows of some integer keys, in ascending order.

    The keys become one mixed-radix number that indexes a dense array, several times as fast as
    hashing. Only a key space too large for that is hashed down first.
    """

    def __init__(self, keys: Sequence[Array]) -> None:
        length = len(keys[0])
        room = max(2 * length, _ALWAYS_DENSE)
        self._slots: Array = np.zeros(length, np.int32)
        self._space = 1
        self._steps: list[tuple[Array | None, Array]] = []
        types = [np.promote_types(key.dtype, np.int8) for key in keys]
        for key in keys:
            low, high = (int(key.min()), int(key.max())) if length else (0, 0)
            if high - low < room:
                values = np.arange(low, high + 1)
            else:
                (key, values), low = pd.factorize(key, sort=True), 0
            earlier = self._squeeze() if self._space * len(values) >= 1 << 62 else None
            if self._space * len(values) + max(-low, high) >= 1 << 31:  # Until then, half the memory will do.
                self._slots = self._slots.astype(np.intp, copy=False)
            if len(values) > 1:
                self._slots *= len(values)
                self._slots += key
                if low:
                    self._slots -= low
            self._space *= len(values)
            self._steps.append((earlier, values))
        squeezed = self._squeeze() if self._space > room else None
        self._slots = self._slots.astype(np.intp, copy=False)
        counts = np.bincount(self._slots, minlength=self._space)
        self._used = np.flatnonzero(counts)
        self.counts: Array = counts[self._used]
        self.keys = self._decode(self._used if squeezed is None else squeezed[self._used], types)

    def _squeeze(self) -> Array:
        self._slots, distinct = pd.factorize(self._slots, sort=True)
        self._space = len(distinct)
        return np.asarray(distinct)

    def _decode(self, slots: Array, types: Sequence[np.dtype[Any]]) -> list[Array]:
        keys = []
        for (earlier, values), kind in zip(reversed(self._steps), reversed(types), strict=True):
            slots, digits = np.divmod(slots, len(values))
            keys.append(values.astype(kind)[digits])
            if earlier is not None:
                slots = earlier[slots]
        return keys[::-1]

    def __len__(self) -> int:
        return len(self._used)

    def sum(self, values: Array) -> Array:
        return self.reduce(np.add, values, 0)

    def reduce(self, operation: np.ufunc, values: Array, start: float) -> Array:
        totals = np.full(self._space, start, values.dtype)
        operation.at(totals, self._slots, values)
        return totals[self._used]

    def spread(self, per_group: Array) -> Array:
        """Give each input row the value of its group."""
        dense = np.empty(self._space, per_group.dtype)
        dense[self._used] = per_group
        return dense[self._slots]

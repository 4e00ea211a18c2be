"""What one feature tells about the group: the groups' shares at each of its levels, from other rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, xlogy

from fairspark.measures.intervals import Shares
from fairspark.measures.outcomes import equal_parts
from fairspark.model.grouping import Array, Floats
from fairspark.proxy.areas import areas
from fairspark.proxy.features import RANKS
from fairspark.proxy.sampling import TESTING, Sample

_SMOOTHINGS = (1.0, 8.0, 64.0)  # In rows of the overall mix, added to every level.


@dataclass(frozen=True)
class Encoding:
    """`counts` and `lift` are by fold, level and group. `lift` is how much likelier a level makes a group.

    No fold's lift comes from its own rows, and none from the test rows.
    """

    sample: Sample
    level: Array
    counts: Array
    lift: Floats

    @classmethod
    def best(cls, sample: Sample, place: int) -> "Encoding":
        """The way of reading a feature that predicts best, as judged without the test rows."""
        return max(_encodings(sample, place), key=lambda each: each.information(slice(TESTING)))

    def chances(self, folds: slice = slice(None)) -> Floats:
        joint = self.lift[folds] * self.sample.rows
        return np.asarray(joint / joint.sum(-1, keepdims=True))

    def information(self, folds: slice) -> float:
        """In nats a row, how much better the groups are predicted with the feature than without."""
        weight, rows = self.counts[folds] * self.sample.weights, self.sample.rows
        return float(xlogy(weight, self.chances(folds) * (rows.sum() / rows)).sum() / (weight.sum() or 1.0))

    def area(self, folds: slice) -> Shares:
        fold, level, group = np.nonzero(self.counts[folds])
        scores, rows = self.chances(folds)[fold, level].T, self.counts[folds][fold, level, group]
        return areas(scores, group, self.sample.weights, rows)

    def log_odds(self) -> Floats:
        """With a line for each group, and a column for each fold and level."""
        odds = logit(np.clip(self.chances(), 1e-12, 1 - 1e-12))
        return np.ascontiguousarray(odds.reshape(-1, odds.shape[-1]).T, np.float32)


def _encodings(sample: Sample, place: int) -> Iterator[Encoding]:
    groups = len(sample.groups)
    for level, unsampled in _levels(sample, place):
        shape = TESTING + 1, int(level.max()) + 1, groups
        slots = np.ravel_multi_index((sample.fold, level, sample.group), shape)
        counts = np.bincount(slots, minlength=np.prod(shape)).reshape(shape)
        known = counts[:TESTING].sum(0, dtype=float)
        others = np.stack([*(known - own for own in counts[:TESTING]), known])
        totals = others.sum(1, keepdims=True) + 0.5
        if unsampled is not None:
            # Values that occur once were counted in the sample only, so theirs is scaled to the table.
            others[:, :1] *= 1 + (sample.rows - sample.sampled) / totals
            others[:, 1:] += unsampled
            totals += sample.rows - sample.sampled
        mix = totals / totals.sum(2, keepdims=True)
        for smoothing in _SMOOTHINGS:
            yield Encoding(sample, level, counts, others / mix + smoothing)


def _levels(sample: Sample, place: int) -> Iterator[tuple[Array, Floats | None]]:
    """Each row's level, and any counts from outside the sample, for each level but the first."""
    feature = sample.features[place]
    if feature.rank is not None:
        parts = int(np.clip(len(feature.rank) ** (1 / 3) * 0.7, 3, 32))
        part = equal_parts(np.bincount(feature.rank, minlength=RANKS)[:RANKS], parts)
        yield np.r_[part, parts][feature.rank], None
    if feature.value is not None:
        unsampled = sample.unsampled.get(place)
        # A value that only one row has can tell nothing about another, so all those share a level.
        repeats = np.bincount(feature.value) + (0 if unsampled is None else unsampled.sum(1)) > 1
        level = (np.cumsum(repeats) * repeats)[feature.value]
        yield level, None if unsampled is None else unsampled[repeats]

"""Each group's AUC against all other groups, by the same arithmetic as an audit's."""

import numpy as np

from fairspark.measures.intervals import ALPHA, Shares
from fairspark.measures.roc import area_of
from fairspark.model.grouping import Array, Floats

_BINS = 1024


def areas(scores: Floats, group: Array, weights: Floats, rows: Array | None = None) -> Shares:
    """`scores` has a line for each group and a column for each entry, which is `rows` rows of `group`.

    `weights` are those of a row of each group, so that "all others" are mixed as in the whole table.
    """
    groups, bins = len(scores), min(_BINS, max(len(group), 1))
    rows = np.ones(len(group)) if rows is None else rows
    weight, sums = rows * weights[group], np.zeros((2, groups, 2 * bins))
    for own, score in enumerate(scores):
        distinct, rank = np.unique(score, return_inverse=True)
        slots = 2 * (rank * bins // max(len(distinct), 1)) + (group == own)
        sums[:, own] = [np.bincount(slots, each, 2 * bins) for each in (weight, weight * weights[group])]
    outcomes = Shares(sums[0, :, 1::2], sums[0, :, ::2], sums[1, :, 1::2], sums[1, :, ::2])
    return area_of(outcomes, np.zeros(bins, bool))[0]


def family(area: Shares) -> int:
    """How many claims these are. Of two groups, each is as exposed as the other."""
    return len(area.value) if len(area.value) > 2 else 1


def lower_bounds(area: Shares) -> Floats:
    """Lower limits that hold for all groups at once. Ranked by these, a tiny group's luck does not lead."""
    return np.nan_to_num(area.limits(ALPHA / family(area))[0], nan=-1.0)


def most_exposed(area: Shares) -> int:
    return int(np.argmax(lower_bounds(area)[: family(area)])) if len(area.value) else 0

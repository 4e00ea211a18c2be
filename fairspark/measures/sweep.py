"""Who would be accepted at every threshold of the score."""

import numpy as np

from fairspark.measures.intervals import Shares
from fairspark.measures.panel import Panel
from fairspark.measures.rates import RATES
from fairspark.model.grouping import Array, Floats


def sweep(panel: Panel, among: Array | None = None, thresholds: Floats | None = None) -> Shares:
    """By group and threshold, the share with `score >= threshold` among some cells of `panel.scored`.

    The thresholds rise, and are the lowest scores of some bins, by default of all. One more column ends
    the result, in which nobody is accepted.
    """
    cells, lows = panel.scored.cells, panel.bin_edges[0]
    reached = cells["bin"] + 1  # How many of the thresholds each cell meets.
    if thresholds is not None:
        reached = np.searchsorted(thresholds, lows, "right")[cells["bin"]]
    count = len(lows if thresholds is None else thresholds)
    among = np.ones(len(reached), bool) if among is None else among
    by_step = panel.scored.shares(among, np.zeros_like(among), reached, count + 2)

    def above_and_below(weights: Floats) -> tuple[Floats, Floats]:
        return np.cumsum(weights[:, :0:-1], 1)[:, ::-1], np.cumsum(weights[:, :-1], 1)

    sums = above_and_below(by_step.events)
    squares = above_and_below(by_step.event_squares) if panel.is_sampled else sums
    return Shares(*sums, *squares)


def rate_sweep(panel: Panel, measure: str, thresholds: Floats) -> Shares:
    """Any rate of decisions by group and threshold, had the decision been `score >= threshold`."""
    rate, labels = RATES[measure], panel.scored.cells["label"]

    def counted(is_event: bool) -> tuple[Floats, Floats]:
        if_refused, if_accepted = (
            rate.among(decisions, labels) & (rate.event(decisions, labels) == is_event)
            for decisions in (np.zeros_like(labels), np.ones_like(labels))
        )
        refused, accepted = sweep(panel, if_refused, thresholds), sweep(panel, if_accepted, thresholds)
        return accepted.events + refused.others, accepted.event_squares + refused.other_squares

    (events, event_squares), (others, other_squares) = counted(True), counted(False)
    return Shares(events, others, event_squares, other_squares)[:, :-1]


def steps_of(accepted: Floats) -> Array:
    """Of one group's row of a sweep: the column with nobody, and then each that accepts somebody more."""
    return np.append(len(accepted) - 1, np.flatnonzero(np.diff(accepted))[::-1])

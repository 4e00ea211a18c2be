"""Which single thresholds would meet some checks' tolerances."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairspark.checks.base import Check
from fairspark.checks.judging import Judging
from fairspark.checks.plan import ComparisonPlan
from fairspark.checks.weighing import Terms
from fairspark.errors import ConfigError, InputError
from fairspark.measures.intervals import Shares, divide
from fairspark.measures.panel import ALL_SEGMENTS, Panels, require
from fairspark.measures.rates import RATES, unlabelled_decision
from fairspark.measures.sweep import rate_sweep, sweep
from fairspark.model.grouping import Array, Floats
from fairspark.model.tally import INFINITE_SCORE, UNKNOWN, Tally


def passing_thresholds(tally: Tally, checks: Sequence[Check]) -> pd.DataFrame:
    """Runs of thresholds at which every observed gap, in every segment and attribute, is within tolerance.

    Each score bin's lowest score is tried. Checks of the score itself do not depend on a threshold, and
    are left out. The acceptance rates, over all scored rows, are those at the two ends of a run.
    """
    require(tally.spec, "passing_thresholds()", "score")
    audited = Panels(tally).pooled[0]
    thresholds = audited.bin_edges[0]
    panels = Panels(_cut_at(tally, -np.inf))
    checks = [
        check
        for check in checks
        if check.judged_on(panels.spec) == "decision" and not (check.needs_rows or check.needs_history)
    ]
    if not checks:
        raise ConfigError("passing_thresholds() needs a check of decisions, as Independence(min_ratio=0.8).")
    if any(check.needs_label for check in checks) and (side := unlabelled_decision(audited)):
        raise InputError(
            f"hardly any row with a {side} decision has a label, so error rates at other thresholds are "
            "unknown. Ask about Independence alone."
        )
    passes = np.ones(len(thresholds), bool)
    for check in checks:
        is_within, runs = _plain_gaps(check, panels, thresholds)
        passes &= is_within
        for run in np.unique(runs[passes]):
            places = np.flatnonzero(passes & (runs == run))
            passes[places] = _opens_the_gate(
                check, _cut_at(tally, thresholds[places[len(places) // 2]], False)
            )

    first, after = np.flatnonzero(np.diff(np.r_[False, passes, False])).reshape(-1, 2).T
    swept = sweep(audited)
    accepted = divide(swept.events.sum(0), swept.total.sum(0))
    return pd.DataFrame(
        {
            **{name: np.full(len(first), ALL_SEGMENTS, object) for name in ("segment", "attribute")},
            "threshold_low": thresholds[first],
            "threshold_high": thresholds[after - 1],
            "acceptance_rate_high": accepted[first],
            "acceptance_rate_low": accepted[after - 1],
        }
    )


def _cut_at(tally: Tally, threshold: float, keep_bins: bool = True) -> Tally:
    """The tally as if the decision had been `score >= threshold`."""
    unset = dict.fromkeys(["decision", "positive_decision", "negative_decision"])
    spec = tally.spec.narrowed(**unset, threshold=0.0)
    cells = dict(tally.cells)
    is_scored = cells["bin"] > INFINITE_SCORE
    cells["decision"] = np.where(is_scored, cells["score_low"] >= threshold, UNKNOWN).astype(np.int8)
    cut = Tally(spec, tally.segments, tally.groups, cells)
    return cut if keep_bins else cut.with_cells(cells | {"bin": np.where(is_scored, 0, cells["bin"])})


def _takes_more_than_plain_gaps(check: Check) -> bool:
    has_information = getattr(check, "max_mutual_information", None) is not None
    return check.rule == "certified" or check.pools_segments or has_information


def _opens_the_gate(check: Check, tally: Tally) -> bool:
    verdicts = Judging(check, Panels(tally)).verdicts()
    return all(each.status in ("pass", "warn") and not each.evidence.is_beyond for each in verdicts)


def _plain_gaps(check: Check, panels: Panels, thresholds: Floats) -> tuple[Array, Array]:
    """At all thresholds at once: whether every gap is within the tolerance, and a number for each run.

    Within a run the same rates are defined, so one verdict stands for all its thresholds.
    """
    is_within = np.ones(len(thresholds), bool)
    starts_a_run = np.arange(len(thresholds)) < 2  # The lowest threshold accepts everybody.
    measures = [measure for measure in check.measure_names(panels.spec) if measure in RATES]
    for plan in () if check.pools_segments else Judging(check, panels).plans:
        for measure in measures if plan.pair_count else ():
            shares = rate_sweep(plan.panel, measure, thresholds)[: plan.size]
            if check.counts_negative_decisions(panels.spec, measure):
                shares = shares.flipped()
            is_within &= ~_is_beyond(shares, plan, check.terms(panels.spec, measure, 1))
            state = np.vstack([shares.total > 0, shares.events[plan.is_named].any(0)])
            starts_a_run[1:] |= np.diff(state).any(0)
    return is_within, np.cumsum(starts_a_run | _takes_more_than_plain_gaps(check))


def _is_beyond(shares: Shares, plan: ComparisonPlan, terms: Terms) -> Array:
    """At each threshold: the best benchmark against the worst group, and the best named against the worst."""
    count = shares.value.shape[1]
    goodness = shares.value if terms.high_is_better else -shares.value
    flat = Shares(*(part.ravel() for part in shares.parts))

    def extreme(values: Floats, among: Array) -> tuple[Array, Array]:
        values = np.where(among[:, None] & ~np.isnan(values), values, -np.inf)
        return values.argmax(0) * count + np.arange(count), np.isfinite(values.max(0))

    is_beyond = np.zeros(count, bool)
    for better, worse in ((plan.is_benchmark, np.ones(plan.size, bool)), (plan.is_named, plan.is_benchmark)):
        (best, has_best), (worst, has_worst) = extreme(goodness, better), extreme(-goodness, worse)
        high, low = (best, worst) if terms.high_is_better else (worst, best)
        is_beyond |= has_best & has_worst & terms.tolerance.is_exceeded(flat, high, low)
    return is_beyond

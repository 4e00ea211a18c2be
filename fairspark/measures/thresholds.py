"""The decision rule of least expected cost under each criterion, from a tally alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from fairspark.errors import FairsparkError, InputError, attempt, listing
from fairspark.measures.intervals import divide
from fairspark.measures.mixtures import CLOSE, Mixture, cheapest, simplest
from fairspark.measures.panel import ALL_SEGMENTS, Panel
from fairspark.measures.rates import unlabelled_decision
from fairspark.measures.roc import Curve, curves
from fairspark.measures.sweep import steps_of, sweep
from fairspark.model.grouping import Array, Floats
from fairspark.model.settings import Settings

Criterion = Literal["unconstrained", "single", "equal_opportunity", "separation", "independence"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
RULE_RATES = ("acceptance_rate", "true_positive_rate", "false_positive_rate")
COST_COLUMNS = (
    "cost",
    "extra_cost",
    "cost_per_person",
    *RULE_RATES,
    *(f"{rate}_difference" for rate in RULE_RATES),
)

_EQUALISED = {"independence": [0], "equal_opportunity": [1], "separation": [1, 2]}  # Places in RULE_RATES.
_DENOMINATORS = ("a score", "a score and a positive label", "a score and a negative label")


class Goal(Settings):
    """What a rule must meet, and what its errors cost."""

    criterion: Criterion
    false_positive_cost: float = Field(ge=0)
    false_negative_cost: float = Field(ge=0)
    max_difference: float = Field(ge=0, lt=1)

    @model_validator(mode="after")
    def _errors_cost_something(self) -> "Goal":
        if not self.false_positive_cost + self.false_negative_cost:
            raise ValueError("`false_positive_cost` and `false_negative_cost` cannot both be 0")
        return self

    @classmethod
    def of(cls, criterion: Criterion, costs: tuple[float, float], max_difference: float) -> "Goal":
        return cls(
            criterion=criterion,
            false_positive_cost=costs[0],
            false_negative_cost=costs[1],
            max_difference=max_difference,
        )


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """A group's thresholds, from accepting nobody to everybody.

    `accepted` has a column for each of RULE_RATES: the weight of all rows, of positives and of negatives
    with `score >= threshold`. Unlike an ROC curve, it steps at unlabelled rows too.
    """

    threshold: Floats
    accepted: Floats
    cost: Floats

    @classmethod
    def of(cls, thresholds: Floats, swept: Floats, goal: Goal) -> "ThresholdCurve":
        """From each score bin's lowest score, and the three weights that each column of a sweep accepts."""
        steps = steps_of(swept[:, 0])
        accepted = swept[steps]
        missed = accepted[-1, 1] - accepted[:, 1]
        cost = goal.false_positive_cost * accepted[:, 2] + goal.false_negative_cost * missed
        # "Everybody" also holds for a score below any seen so far.
        return cls(np.r_[np.inf, thresholds[steps[1:-1]], -np.inf][: len(accepted)], accepted, cost)

    @cached_property
    def rates(self) -> Floats:
        return divide(self.accepted, self.accepted[-1])

    def corners(self, criterion: Criterion) -> Array:
        """The steps that an optimum can need."""
        everyone, positives, negatives = self.accepted.T
        planes = {
            "independence": [(-self.cost, everyone)],
            "equal_opportunity": [(positives, negatives)],
            # A group may have to be treated worse than its scores allow, even worse than by a coin.
            "separation": [(positives, negatives), (negatives, positives)],
        }[criterion]
        steps = np.arange(len(everyone), dtype=float)
        return np.unique(np.concatenate([Curve(steps, *plane).hull().threshold for plane in planes])).astype(
            int
        )


@dataclass(frozen=True, eq=False)
class GroupRule:
    """Thresholds from high to low with their chances, and what is expected of them."""

    thresholds: Floats
    chances: Floats
    accepted: Floats  # As in a `ThresholdCurve`, and out of `totals`.
    totals: Floats
    cost: float


def best_rules(panel: Panel, goal: Goal, simplify: bool = True) -> list[GroupRule]:
    """One for each group. Costs are those of labelled rows, and acceptance is among all scored rows."""
    labels, thresholds = panel.scored.cells["label"], panel.bin_edges[0]
    swept = np.stack([sweep(panel, among).events for among in (None, labels == 1, labels == 0)], axis=-1)
    _refuse_unsolvable(panel, swept[:, 0], goal.criterion)
    favors_positive = panel.spec.favorable == "positive"

    by_group = [ThresholdCurve.of(thresholds, own, goal) for own in swept]
    if goal.criterion == "single":
        whole = ThresholdCurve.of(thresholds, swept.sum(0), goal)
        cut = whole.threshold[_cheapest_step(whole.cost, favors_positive)]
        steps = [np.count_nonzero(np.diff(own[:, 0])[thresholds >= cut]) for own in swept]
        return [
            GroupRule(np.array([cut]), np.ones(1), own.accepted[step], own.accepted[-1], own.cost[step])
            for own, step in zip(by_group, steps, strict=True)
        ]

    mixtures = [Mixture.of(_cheapest_step(curve.cost, favors_positive)) for curve in by_group]
    equalised = _EQUALISED.get(goal.criterion, [])
    rates = [curve.rates[:, equalised] for curve in by_group]
    if (np.ptp(_reached(mixtures, rates), axis=0) > goal.max_difference + CLOSE).any():
        corners = [curve.corners(goal.criterion) for curve in by_group]
        mixtures = cheapest(corners, [curve.cost for curve in by_group], rates, goal.max_difference)
        if simplify:
            mixtures = _simplified(mixtures, by_group, rates, goal.max_difference)
    return [
        GroupRule(
            curve.threshold[mixture.steps],
            mixture.chances,
            mixture.mean(curve.accepted),
            curve.accepted[-1],
            float(mixture.mean(curve.cost)),
        )
        for curve, mixture in zip(by_group, mixtures, strict=True)
    ]


def _cheapest_step(cost: Floats, favors_positive: bool) -> int:
    """A tie goes to the decision that people want."""
    return int(np.flatnonzero(cost <= cost.min() * (1 + 1e-12))[-1 if favors_positive else 0])


def _reached(mixtures: Sequence[Mixture], rates: Sequence[Floats]) -> Floats:
    return np.array([mixture.mean(own) for mixture, own in zip(mixtures, rates, strict=True)])


def _simplified(
    mixtures: Sequence[Mixture],
    by_group: Sequence[ThresholdCurve],
    rates: Sequence[Floats],
    max_difference: float,
) -> list[Mixture]:
    """Rules of the same cost with fewer thresholds, where there are any."""
    reached, simpler = _reached(mixtures, rates), []
    for group, (mixture, curve, own) in enumerate(zip(mixtures, by_group, rates, strict=True)):
        others, cost = np.delete(reached, group, 0), curve.cost / (curve.cost.max() or 1.0)
        gap = np.maximum(others.max(0) - own, own - others.min(0)).max(1)
        as_good = np.flatnonzero((gap <= max_difference + CLOSE) & (cost <= mixture.mean(cost) + CLOSE))
        if len(mixture.steps) > 1 and len(as_good):
            simpler.append(Mixture.of(as_good[np.argmin(gap[as_good])]))
        else:  # Two rates fix the cost, so the plane is that of the two, or of one and the cost.
            simpler.append(simplest(mixture, np.column_stack([own, cost])[:, :2], curve.rates[:, 0]))
        reached[group] = simpler[-1].mean(own)
    return simpler


def _refuse_unsolvable(panel: Panel, totals: Floats, criterion: Criterion) -> None:
    place = panel.attribute + ("" if panel.segment == ALL_SEGMENTS else f" in {panel.segment}")
    opening = f"No {criterion!r} rule can be found for {place}"
    labelled = totals[:, 1:].sum(1)
    if not labelled.any():
        raise InputError(f"{opening}: no row has both a score and a label.")
    if side := unlabelled_decision(panel):
        raise InputError(
            f"{opening}: hardly any row with a {side} decision has a label, so what another threshold "
            "would cost is unknown. It takes labels on both sides, as from a random holdout."
        )
    needs = {_DENOMINATORS[rate]: totals[:, rate] for rate in _EQUALISED.get(criterion, [])}
    for what, total in ({"a score and a label": labelled} if criterion == "unconstrained" else needs).items():
        if lacking := [panel.groups[group] for group in np.flatnonzero(total == 0)]:
            raise InputError(
                f"{opening}: no row of {listing(lacking)} has {what}. Merge such groups or filter them out."
            )


def costs_frame(panels: Sequence[Panel], costs: tuple[float, float], max_difference: float) -> pd.DataFrame:
    """A row for each panel and criterion. Where there is no rule, figures are NaN and `reason` says why.

    `costs` are those of a false positive and a false negative. `extra_cost` is over the unconstrained
    rule, `cost_per_person` is by labelled row, and each rate comes overall and as its widest gap.
    """
    goals, rows = [Goal.of(criterion, costs, max_difference) for criterion in CRITERIA], []
    for panel in panels:
        for goal in goals:
            rules = attempt(partial(best_rules, panel, goal, simplify=False))
            row: dict[str, object] = {
                "segment": panel.segment,
                "attribute": panel.attribute,
                "criterion": goal.criterion,
            }
            if isinstance(rules, FairsparkError):
                rows.append({**row, "reason": str(rules)})
            else:
                rows.append({**row, **_summary(rules), "reason": ""})
    frame = pd.DataFrame(rows, columns=["segment", "attribute", "criterion", *COST_COLUMNS, "reason"])
    frame = frame.astype(dict.fromkeys(COST_COLUMNS, float))
    unconstrained = np.repeat(frame["cost"].to_numpy()[:: len(goals)], len(goals))
    return frame.assign(extra_cost=np.maximum(frame["cost"] - unconstrained, 0.0))


def _summary(rules: Sequence[GroupRule]) -> dict[str, float]:
    accepted, totals = np.array([(rule.accepted, rule.totals) for rule in rules]).swapaxes(0, 1)
    cost, rates = sum(rule.cost for rule in rules), divide(accepted, totals)
    overall, gaps = divide(accepted.sum(0), totals.sum(0)), np.fmax.reduce(rates) - np.fmin.reduce(rates)
    return dict(zip(COST_COLUMNS, [cost, np.nan, cost / totals[:, 1:].sum(), *overall, *gaps], strict=True))


def common_region(panel: Panel) -> tuple[Floats, Floats]:
    """False and true positive rates along the upper edge of the region under every group's ROC hull.

    Groups without both outcomes have no curve and are left out. If none has one, the edge is empty.
    """
    edges = []
    for curve in curves(panel):
        hull = curve.hull()
        x, y = hull.false_positives, hull.true_positives
        if x[-1] and y[-1]:
            is_top = np.r_[np.diff(x) > 0, True]  # Of a vertical stretch.
            edges.append((x[is_top] / x[-1], y[is_top] / y[-1]))
    if not edges:
        return np.empty(0), np.empty(0)
    x, y = reduce(_lower_edge, edges)
    return (np.r_[0.0, x], np.r_[0.0, y]) if y[0] else (x, y)


def _lower_edge(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    x = np.union1d(one[0], other[0])
    lead = np.interp(x, *one) - np.interp(x, *other)
    cross = np.flatnonzero(lead[:-1] * lead[1:] < 0)
    x = np.union1d(x, x[cross] + np.diff(x)[cross] * lead[cross] / (lead[cross] - lead[cross + 1]))
    corners = Curve(x, np.minimum(np.interp(x, *one), np.interp(x, *other)), x).hull()
    return corners.false_positives, corners.true_positives

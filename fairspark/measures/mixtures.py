"""Randomised thresholds: linear programs over what each group's thresholds can reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairspark.model.grouping import Array, Floats

CLOSE = 1e-10  # Rates this near are equal.
_COST_SCALE = 1e4  # Keeps a small group's costs well above the solver's tolerances.


@dataclass(frozen=True)
class Mixture:
    """Some of a group's thresholds, by number, and the chance that each is the one used."""

    steps: Array
    chances: Floats

    @classmethod
    def of(cls, steps: Any, chances: Any = 1.0) -> "Mixture":
        steps, chances = np.atleast_1d(steps, chances)
        used = np.flatnonzero(chances > CLOSE)
        used = used[np.argsort(steps[used])]
        return cls(steps[used], chances[used] / chances[used].sum())

    def mean(self, values: Floats) -> Floats:
        return np.asarray(self.chances @ values[self.steps])


def _solve(costs: Floats, **constraints: Any) -> Any:
    from scipy.optimize import linprog

    precision = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
    # The simplex method ends on a vertex, where a group mixes one threshold more than it has rates, at most.
    return linprog(costs, method="highs-ds", options=precision, **constraints)


def cheapest(
    corners: Sequence[Array], costs: Sequence[Floats], rates: Sequence[Floats], max_difference: float
) -> list[Mixture]:
    """For each group a mixture of its `corners`, so that no rate differs by more than `max_difference`.

    `rates` have a row for each threshold and a column for each rate. Beside the chances, the program
    has one variable a rate: the floor of a band that every group must lie in.
    """
    from scipy import sparse

    groups, bands = len(corners), rates[0].shape[1]
    cost = np.concatenate([own[steps] - own.min() for own, steps in zip(costs, corners, strict=True)])
    reached = sparse.block_diag([own[steps].T for own, steps in zip(rates, corners, strict=True)])
    above_floor = sparse.hstack([reached, -np.tile(np.eye(bands), (groups, 1))])
    totals = sparse.block_diag([np.ones((1, len(steps))) for steps in corners])
    solved = _solve(
        np.r_[cost * (_COST_SCALE / (cost.max() or 1.0)), np.zeros(bands)],
        A_ub=sparse.vstack([above_floor, -above_floor]),
        b_ub=np.repeat([max_difference, 0.0], groups * bands),
        A_eq=sparse.hstack([totals, sparse.csr_matrix((groups, bands))]),
        b_eq=np.ones(groups),
    )
    if not solved.success:  # Accepting nobody is always a solution, so this is no fault of the input.
        raise ArithmeticError(f"the linear program was not solved: {solved.message}")
    chances = np.split(solved.x[:-bands], np.cumsum([len(steps) for steps in corners])[:-1])
    return [Mixture.of(*each) for each in zip(corners, chances, strict=True)]


def simplest(mixture: Mixture, points: Floats, accepted: Floats) -> Mixture:
    """The fewest thresholds, and of those the closest together, that reach the same point of a plane."""
    if len(mixture.steps) == 1:
        return mixture
    offsets = points - mixture.mean(points)
    distance = np.hypot(*offsets.T)
    if distance.min() <= CLOSE:
        return Mixture.of(distance.argmin())
    if pair := _on_a_chord(offsets, distance, accepted):
        return pair
    solved = _solve(accepted**2, A_eq=np.vstack([offsets.T, np.ones(len(points))]), b_eq=[0.0, 0.0, 1.0])
    closest = Mixture.of(np.arange(len(points)), solved.x) if solved.success else mixture
    return closest if len(closest.steps) <= len(mixture.steps) else mixture


def _on_a_chord(offsets: Floats, distance: Floats, accepted: Floats) -> Mixture | None:
    """Two points on opposite sides of the origin, if there are any."""
    angle = np.arctan2(offsets[:, 1], offsets[:, 0])
    order = np.argsort(angle)
    opposite = np.searchsorted(angle[order], np.where(angle > 0, angle - np.pi, angle + np.pi))
    one, other = np.tile(np.arange(len(order)), 2), order[np.r_[opposite - 1, opposite] % len(order)]
    between = offsets[one] * distance[other, None] + offsets[other] * distance[one, None]
    hits = np.flatnonzero(np.hypot(*between.T) <= CLOSE * (distance[one] + distance[other]))
    if not len(hits):
        return None
    best = hits[np.argmin(np.abs(accepted[one[hits]] - accepted[other[hits]]))]
    # Of several points in one direction, the nearest leaves the least to chance.
    heading = offsets / distance[:, None]
    ends = [
        np.argmin(np.where(np.hypot(*(heading - heading[end]).T) <= CLOSE, distance, np.inf))
        for end in (one[best], other[best])
    ]
    return Mixture.of(ends, distance[ends[::-1]] / distance[ends].sum())

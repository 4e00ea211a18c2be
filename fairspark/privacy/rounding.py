"""Figures that sum over hidden people, rounded so that they cannot be solved for them."""

from dataclasses import replace

import numpy as np

from fairspark.checks.evidence import Gap
from fairspark.measures.profiles import round_step

FINE_STEP = 0.001
_COARSEST_STEP = 0.05


def rounded(gap: Gap, fewest: int, has_hidden_people: bool) -> Gap | None:
    """A gap between adjusted rates, or None if it would have to be rounded past use.

    Where its own groups have hidden people, one step holds at least `fewest` of them. Otherwise those
    people are in its weights alone, and three decimals are enough.
    """
    assert gap.sides is not None
    step = round_step(max(fewest / min(side.weight for side in gap.sides), 1e-9))
    step = step if has_hidden_people else min(step, FINE_STEP)
    if step > _COARSEST_STEP:
        return None
    one, other = (replace(side, value=_to(step, side.value)) for side in gap.sides)
    ratio_step = round_step(step / other.value) if other.value else np.nan
    return replace(
        gap,
        sides=(one, other),
        difference=_to(step, abs(one.value - other.value)),
        lower=_to(step, gap.lower, np.floor),
        upper=_to(step, gap.upper, np.ceil),
        ratio=round(one.value / other.value, 3) if other.value else np.nan,
        ratio_lower=_to(ratio_step, gap.ratio_lower, np.floor),
        ratio_upper=_to(ratio_step, gap.ratio_upper, np.ceil),
        step=step,
    )


def _to(step: float, figure: float, whole: np.ufunc = np.rint) -> float:
    return round(float(whole(figure / step) * step), 10)

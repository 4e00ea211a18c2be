"""Further passes over a table, with finer bins: where the usual ones hide too much, or to find the median."""

import numpy as np

from fairspark.engines.table import Table
from fairspark.errors import InputError, LimitError
from fairspark.measures.median import find_median
from fairspark.measures.panel import Panels
from fairspark.measures.resolution import coarse_panels, plan_splits
from fairspark.model.bins import Splits
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally

# Each pass narrows the range 16,000-fold, so this many reach from the largest double to the smallest.
_MOST_PASSES = 160


def with_fine_bins(table: Table, tally: Tally) -> Tally:
    """The tally itself, or one from a second pass that splits the bins that hide too much."""
    coarse = coarse_panels(Panels(tally)) if tally.spec.has_bins else []
    try:
        return table.tally(tally.spec, plan_splits(tally, coarse)) if coarse else tally
    except LimitError:
        return tally


def split_at_median(table: Table, tally: Tally) -> Panels:
    """Panels of the same rows whose bins settle the median. It rarely takes over two passes."""
    spec = tally.spec.replace(resolution=tally.spec.resolution or Spec.model_fields["resolution"].default)
    first = tally if tally.spec.has_bins else table.tally(spec)
    latest = first
    for _ in range(_MOST_PASSES):
        if not (_agree(latest, tally, "weight") and _agree(latest, first, "score_sum")):
            break
        panels = Panels(latest)
        splits = find_median(panels.pooled[0])
        if not isinstance(splits, Splits):
            return panels
        with np.errstate(over="ignore"):
            latest = table.tally(spec, splits)
    raise InputError("the table has changed since it was audited, so its median is unknown. Audit it again.")


def _agree(one: Tally, other: Tally, field: str) -> bool:
    if one.groups != other.groups:
        return False
    mine, theirs = (np.bincount(each.cells["group"], each.cells[field]) for each in (one, other))
    return np.allclose(mine, theirs, rtol=0, atol=1e-10 * np.abs(other.cells[field]).sum())

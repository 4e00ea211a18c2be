"""A plan's rules on batches of Arrow arrays, and their counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fairspark.engines.counts import Coded, Counts, add_counts, encode, plan_crosses
from fairspark.model.bins import NumpyOperations
from fairspark.model.plan import EXTREMES, Input, Key, Rows, ScanPlan
from fairspark.sources.arrow_columns import as_category, as_number
from fairspark.sources.columns import find_columns
from fairspark.sources.parts import ColumnPath, Part, Wanted


def wanted_columns(inputs: Sequence[Input], available: Sequence[ColumnPath]) -> list[Wanted]:
    paths = find_columns(inputs, available)
    return [Wanted(paths[each], each.is_numeric) for each in inputs]


def apply_plan(plan: ScanPlan, batch: Sequence[pa.Array]) -> tuple[Rows, Mapping[Key, Coded]]:
    """The batch starts with the plan's inputs."""
    columns: dict[Input, Any] = {
        each: as_number(each, array) if each.is_numeric else as_category(each, array)
        for each, array in zip(plan.inputs, batch, strict=False)
    }
    with np.errstate(over="ignore"):
        rows = plan.apply(NumpyOperations(), columns)
    arrays = {
        key: pa.array(each) if isinstance(each, np.ndarray) else each for key, each in rows.keys.items()
    }
    return rows, {key: encode(plan, key, array) for key, array in arrays.items()}


def count_batch(plan: ScanPlan, batch: Sequence[pa.Array]) -> list[Counts]:
    rows, keys = apply_plan(plan, batch)
    nothing = np.zeros(len(batch[0]), np.int8)
    bins, states = (nothing if each is None else each for each in (rows.bin, rows.state))
    counts, sums = [], rows.sums
    for cross in plan_crosses(plan, is_small=lambda _: False):
        own_keys = {key: keys[key] for key in plan.keys_of(cross, keys)}
        counts.append(Counts(cross, own_keys, bins, states, sums).added_up())
        # A bin's score range is the same for every attribute, so the first cross alone finds it.
        sums = {name: each for name, each in sums.items() if name not in EXTREMES}
    return counts


def count_parts(plan: ScanPlan, wanted: Sequence[Wanted], parts: Sequence[Part]) -> list[Counts]:
    """On this thread. Spark tasks run this too."""
    return add_counts(plan, (count_batch(plan, batch) for part in parts for batch in part.read(wanted)))

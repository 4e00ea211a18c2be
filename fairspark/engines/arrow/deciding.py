"""Randomised thresholds on a table in memory."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fairspark.engines.arrow.counting import apply_plan
from fairspark.engines.members import Members
from fairspark.engines.protocol import DRAW_DIGITS, RandomisedThresholds
from fairspark.model.plan import ScanPlan
from fairspark.sources.columns import wrong_type
from fairspark.sources.parts import Part, Wanted


def decide(
    parts: Sequence[Part],
    plan: ScanPlan,
    wanted: Sequence[Wanted],
    members: Members,
    rule: RandomisedThresholds,
) -> pa.ChunkedArray:
    """`wanted` has the plan's inputs, and then the key."""
    if nulls := sum(keys.null_count for part in parts for (keys,) in part.read(wanted[-1:])):
        raise rule.null_keys(nulls)
    batches = (batch for part in parts for batch in part.read(wanted))
    return pa.chunked_array([_of_batch(plan, batch, members, rule) for batch in batches], pa.bool_())


def _of_batch(
    plan: ScanPlan, batch: Sequence[pa.Array], members: Members, rule: RandomisedThresholds
) -> pa.Array:
    (rows, keys), draw_keys = apply_plan(plan, batch), _as_text(batch[-1], rule)
    group, score = members.of(keys), rows.numbers[rule.score]
    thresholds, limits = rule.steps(members, score)
    accepted = score.values >= thresholds[group, 0]
    # Only a score between a group's thresholds needs its draw.
    drawn = np.flatnonzero(~accepted & (score.values >= thresholds[group, -1]))
    digests = (
        hashlib.sha256(f"{rule.seed}:{text}".encode()).hexdigest()
        for text in draw_keys.take(drawn).to_pylist()
    )
    draws, group = np.array([int(digest[:DRAW_DIGITS], 16) for digest in digests], float), group[drawn]
    accepted[drawn] = score.values[drawn] >= thresholds[group, (draws[:, None] >= limits[group]).sum(1)]
    return pa.array(accepted, mask=~np.isfinite(score.values))


def _as_text(keys: pa.Array, rule: RandomisedThresholds) -> pa.Array:
    kind = keys.type.value_type if pa.types.is_dictionary(keys.type) else keys.type
    is_whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
    if not is_whole and kind not in (pa.string(), pa.large_string(), pa.string_view()):
        raise wrong_type(rule.key, str(kind))
    return keys.cast(pa.large_string())

"""A policy's decisions on a table in memory."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engines.arrow import columns_of
from fairspark.engines.columns import find_column
from fairspark.engines.frames import from_pandas
from fairspark.engines.members import members_of
from fairspark.files.typed import leaves
from fairspark.policy.rules import DRAW_DIGITS, Rules, null_keys, unfit_key


def decide(rules: Rules, table: pd.DataFrame | pa.Table, key: str, seed: int) -> pa.Array:
    spec = rules.spec
    if isinstance(table, pd.DataFrame):
        table = from_pandas(table, [*spec.columns, key])
    columns, keys = columns_of(table, spec), _keys(table, key)
    members, numbers = members_of(spec, [column.combine_chunks() for column in columns])
    score = numbers[rules.score]
    thresholds, limits = rules.steps(members, score)

    accepted = score.values >= thresholds[members.group, 0]
    # Only a score between a group's thresholds needs its draw.
    rows = np.flatnonzero(~accepted & (score.values >= thresholds[members.group, -1]))
    digests = (hashlib.sha256(f"{seed}:{text}".encode()).hexdigest() for text in keys.take(rows).to_pylist())
    draws = np.array([int(digest[:DRAW_DIGITS], 16) for digest in digests], float)
    group = members.group[rows]
    accepted[rows] = score.values[rows] >= thresholds[group, (draws[:, None] >= limits[group]).sum(1)]
    return pa.array(accepted, mask=~np.isfinite(score.values))


def _keys(table: pa.Table, key: str) -> pa.ChunkedArray:
    name, *rest = find_column(key, leaves(table.schema), "key")
    keys = pc.struct_field(table[name], rest) if rest else table[name]
    if keys.null_count:
        raise null_keys(key, keys.null_count)
    kind = keys.type.value_type if pa.types.is_dictionary(keys.type) else keys.type
    is_whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
    if len(keys) and not is_whole and kind not in (pa.string(), pa.large_string(), pa.string_view()):
        raise unfit_key(key, str(kind))
    return keys.cast(pa.large_string())

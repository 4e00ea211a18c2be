"""Which group each row is in, for work that goes row by row. Values mean what they mean in a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fairspark.bins import NumpyOperations
from fairspark.engines.arrow_columns import as_category, as_number
from fairspark.engines.counts import Coded, Counts, encode
from fairspark.engines.rows import KeyColumn, NumberColumn, apply_rules, number_columns, value_columns
from fairspark.engines.settle import settle
from fairspark.grouping import Array, Grouping
from fairspark.measures.panel import Name, Panels
from fairspark.spec import Spec


@dataclass(frozen=True)
class Members:
    """The groups that were found, their numbers of rows, and the group of each entry."""

    names: Sequence[Name]
    rows: Array
    group: Array


def identify(spec: Spec, keys: Mapping[KeyColumn, Coded], rows: Array) -> Members:
    """Name some combinations of raw values. The spec has one attribute and no segments."""
    # Each combination gets a bin of its own, by which it is found again once spellings are merged.
    counts = Counts((0,), keys, np.arange(len(rows)), np.zeros(len(rows), np.int8), {"rows": rows})
    panel = Panels(settle(spec, [counts])).pooled[0]
    group = panel.cells["group"][np.argsort(panel.cells["bin"])]
    return Members(panel.values, panel.per_group("rows").astype(np.int64), group)


def members_of(spec: Spec, batch: Sequence[pa.Array]) -> tuple[Members, Mapping[str, NumberColumn]]:
    """The group of each row, and the spec's numeric columns. The batch is in `wanted_columns` order."""
    columns = dict(zip([*enumerate(value_columns(spec)), *number_columns(spec)], batch, strict=True))
    numbers = {name: as_number(spec, name, columns[name]) for name in number_columns(spec)}
    raw = {
        KeyColumn("value", name): as_category(spec, name, columns[place, name])
        for place, name in enumerate(value_columns(spec))
    }
    rows = apply_rules(NumpyOperations(), spec, numbers, None)
    for name, band in rows.bands.items():
        raw[KeyColumn("band", name)] = pa.array(band)
    for name, number in numbers.items():
        if number.unread is not None:
            raw[KeyColumn("unread", name)] = number.unread
    coded = [encode(spec, key, column) for key, column in raw.items()]
    distinct = Grouping([each.codes for each in coded])
    keys = {
        key: replace(each, codes=codes) for key, codes, each in zip(raw, distinct.keys, coded, strict=True)
    }
    found = identify(spec, keys, distinct.counts)
    return Members(found.names, found.rows, distinct.spread(found.group)), rows.numbers

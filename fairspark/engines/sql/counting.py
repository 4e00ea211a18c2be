"""One grouped query that counts a database's rows for some plans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from fairspark.engines import counts as limits
from fairspark.engines.counts import Counted, Counts, encode, has_few_columns, plan_crosses
from fairspark.engines.sql.cells import count_by
from fairspark.engines.sql.columns import Field, Selection
from fairspark.errors import attempt
from fairspark.model.bins import BIN_BOUND
from fairspark.model.plan import EXTREMES, Key, ScanPlan
from fairspark.sources.sql.dialect import Kind
from fairspark.sources.sql.rows import SqlRows

_STATE_STEP = 2 * BIN_BOUND


@dataclass(frozen=True)
class _Cross:
    """`slot` holds a row's state and bin. Each sum is a function and an expression."""

    plan: ScanPlan
    attributes: tuple[int, ...]
    keys: Mapping[Key, Field]
    slot: Field | None
    sums: Mapping[str, tuple[str, str]]

    @property
    def fields(self) -> list[Field]:
        return [*self.keys.values(), *([self.slot] if self.slot else [])]


def count_rows(rows: SqlRows, plans: Sequence[ScanPlan], may_join: bool = True) -> list[Counted]:
    selection = Selection(rows)
    planned = [attempt(partial(_crosses, selection, plan, may_join)) for plan in plans]
    crosses = [cross for own in planned if isinstance(own, list) for cross in own]
    tables = _aggregate(rows, selection, crosses) if crosses else []
    is_too_large = sum(map(len, tables)) > limits.MAX_CELLS
    if is_too_large:
        # Counting jointly was a guess, and must not be the reason for a refusal.
        if len(plans) > 1:
            return [counted for plan in plans for counted in count_rows(rows, [plan])]
        if len(_crosses(Selection(rows), plans[0], may_join=False)) > len(crosses):
            return count_rows(rows, plans, may_join=False)
    cells = iter(tables)
    return [
        attempt(partial(_decode, own, [next(cells) for _ in own], is_too_large))
        if isinstance(own, list)
        else own
        for own in planned
    ]


def _crosses(selection: Selection, plan: ScanPlan, may_join: bool) -> list[_Cross]:
    rows, keys = selection.apply(plan)
    slot = None
    if rows.state is not None:
        bins = "" if rows.bin is None else f" + {rows.bin}"
        slot = Field(f"{rows.state} * {_STATE_STEP}{bins}", Kind.FLOAT64)
    sums = {name: (EXTREMES.get(name, "sum").upper(), str(sql)) for name, sql in rows.sums.items()}
    return [
        _Cross(plan, attributes, {key: keys[key] for key in plan.keys_of(attributes, keys)}, slot, sums)
        for attributes in plan_crosses(plan, lambda columns: may_join and has_few_columns(plan, columns))
    ]


def _aggregate(rows: SqlRows, selection: Selection, crosses: Sequence[_Cross]) -> list[pa.Table]:
    """Each cross's cells, with its keys in turn, then any slot, its rows and its sums.

    Each row is counted once for each set of keys, with null in those that only other sets have.
    GROUPING SETS would do the same, but not every database has them.
    """
    sets = list(dict.fromkeys(frozenset(cross.fields) for cross in crosses))
    names = {
        field: f"fs_key{n}" for n, field in enumerate(dict.fromkeys(f for c in crosses for f in c.fields))
    }
    sums = {
        each: f"fs_sum{n}"
        for n, each in enumerate(dict.fromkeys(s for c in crosses for s in c.sums.values()))
    }
    keys, relation = {}, selection.relation
    for field, name in names.items():
        users = ", ".join(str(number) for number, own in enumerate(sets) if field in own)
        is_shared = all(field in own for own in sets)
        keys[name] = (
            field if is_shared else Field(f"CASE WHEN fs_set IN ({users}) THEN {field.sql} END", field.kind)
        )
    source: Any = relation
    if len(sets) > 1:
        numbers: list[Any] = [
            sa.select(sa.literal_column(str(number)).label("fs_set")) for number in range(len(sets))
        ]
        source = relation.join(sa.union_all(*numbers).subquery(), sa.literal_column("1 = 1"))
        keys["fs_of_set"] = Field("fs_set", Kind.FLOAT64)
    cells = count_by(rows, source, keys, [(name, *each) for each, name in sums.items()])

    def cells_of(cross: _Cross) -> pa.Table:
        own = cells
        if len(sets) > 1:
            own = cells.filter(pc.equal(cells["fs_of_set"], sets.index(frozenset(cross.fields))))
        return own.select([*map(names.get, cross.fields), "fs_rows", *map(sums.get, cross.sums.values())])

    return list(map(cells_of, crosses))


def _decode(crosses: Sequence[_Cross], tables: Sequence[pa.Table], is_too_large: bool) -> list[Counts]:
    plan, counts = crosses[0].plan, []
    for cross, cells in zip(crosses, tables, strict=True):
        columns = iter(cells.columns)
        keys = {key: encode(plan, key, next(columns)) for key in cross.keys}
        slots = next(columns).to_numpy() if cross.slot else np.zeros(len(cells))
        states, bins = np.divmod(slots.astype(np.int32) + BIN_BOUND, _STATE_STEP)
        sums = {"rows": next(columns).to_numpy().astype(np.int64)}
        sums |= {name: next(columns).to_numpy() for name in cross.sums}
        counts.append(Counts(cross.attributes, keys, bins - BIN_BOUND, states.astype(np.int8), sums))
    if is_too_large:
        raise limits.too_many_cells(plan, counts)
    return counts

"""Running a query of the SQL engine, within the limits on what comes back."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from fairspark.engines import counts as limits
from fairspark.engines.sql.columns import Field, to_arrow
from fairspark.sources.sql.dialect import Kind
from fairspark.sources.sql.rows import SqlRows, limited, select


def fetch(rows: SqlRows, query: sa.Select[Any], kinds: Mapping[str, Kind]) -> pa.Table:
    """`kinds` has each of the query's columns in turn."""
    schema = pa.schema({name: to_arrow([], kind).type for name, kind in kinds.items()})
    batches = []
    for columns in rows.database.batches(query):
        arrays = [to_arrow(values, kind) for values, kind in zip(columns, kinds.values(), strict=True)]
        batches.append(pa.record_batch(arrays, schema=schema))
    return pa.Table.from_batches(batches, schema).combine_chunks()


def count_by(
    rows: SqlRows, relation: Any, keys: Mapping[str, Field], sums: Sequence[tuple[str, str, str]] = ()
) -> pa.Table:
    """The keys, `fs_rows`, and each sum, given as its name, function and expression.

    There is one cell over the limit where there are too many.
    """
    inputs = {sql: f"fs_value{place}" for place, sql in enumerate(dict.fromkeys(sql for *_, sql in sums))}
    keyed: Any = select(
        relation,
        {name: field.sql for name, field in keys.items()}
        | {alias: sql for sql, alias in inputs.items()}
        | {alias: alias for alias in rows.faults},
    )
    if rows.database.dialect.overestimates_cells:
        # It takes each score for a cell of its own, and so counts on one core. A union hides its statistics.
        keyed = sa.union_all(keyed, keyed.where(sa.false()))
    totals = {"fs_rows": "COUNT(*)"} | {name: f"{function}({inputs[sql]})" for name, function, sql in sums}
    faults = {f"{alias}_found": f"MAX({alias})" for alias in rows.faults}
    query = select(keyed.subquery(), {name: name for name in keys} | totals | faults)
    query = limited(query.group_by(*map(sa.literal_column, keys)), limits.MAX_CELLS + 1)
    kinds = {name: field.kind for name, field in keys.items()} | dict.fromkeys(
        [*totals, *faults], Kind.FLOAT64
    )
    cells = fetch(rows, query, kinds)
    rows.refuse_faults([cells[name].to_numpy().any() for name in faults])
    return cells

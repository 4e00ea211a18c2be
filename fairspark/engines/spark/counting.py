"""One aggregation that counts a DataFrame for some plans."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairspark.engines import counts as limits
from fairspark.engines.counts import Counted, Counts, dividers_of, encode, has_few_columns, plan_crosses
from fairspark.engines.spark.keys import (
    NUMBER_STEP,
    PEEK_ROWS,
    STATE_STEP,
    HashedKeys,
    Peek,
    hash_of,
    is_worth_a_peek,
)
from fairspark.engines.spark.rows import SparkRows, prepare
from fairspark.errors import attempt
from fairspark.model.bins import BIN_BOUND
from fairspark.model.plan import Key, ScanPlan
from fairspark.spark.columns import by_position
from fairspark.spark.session import collect, readable_errors, tuned

# How large one cross may get before a second is cheaper.
_CROSS_COMBINATIONS_WITH_BINS, _CROSS_COMBINATIONS = 160, 4_000

_FEW_COMBINATIONS, _PIECES = 500, 16
_CELLS_TO_BLAME, _TEXTS_TO_BLAME = 250_000, 100
_PEEKED_LETTERS = 200
_MOST_TEXT_BYTES = 200 << 20  # Each cell brings its own copy of its names to the driver.


@dataclass(frozen=True)
class _Cross:
    rows: SparkRows
    attributes: tuple[int, ...]
    plain: Mapping[Key, str]
    hashed: HashedKeys | None


@dataclass(frozen=True)
class _Cells:
    """With an `excess` of "cells" or of "text", there are only enough of them to find the column to blame."""

    by_cross: Sequence[pa.Table]
    excess: str = ""


def count_frame(frame: DataFrame, plans: Sequence[ScanPlan]) -> list[Counted]:
    schema = frame.schema
    prepared = [attempt(partial(prepare, schema, plan, f"s{n}_")) for n, plan in enumerate(plans)]
    usable = [rows for rows in prepared if isinstance(rows, SparkRows)]
    with readable_errors():
        counted = iter(_count(frame, usable) if usable else ())
    return [next(counted) if isinstance(rows, SparkRows) else rows for rows in prepared]


def _count(source: DataFrame, scans: Sequence[SparkRows]) -> list[Counted]:
    selected = by_position(source).select(*(column for rows in scans for column in rows.selected))
    frame = selected.selectExpr(*(f"{sql} AS {name}" for rows in scans for name, sql in rows.derived.items()))
    first_rows = _first_rows(frame, scans) if is_worth_a_peek(selected) else None
    joint = [attempt(partial(_crosses, rows, first_rows, may_join=True)) for rows in scans]
    crosses = [cross for own in joint if isinstance(own, list) for cross in own]
    cells = _aggregate(frame, crosses) if crosses else _Cells([])
    if cells.excess:
        # Counting jointly was a guess, and must not be the reason for a refusal.
        if len(scans) > 1:
            return [counted for rows in scans for counted in _count(source, [rows])]
        apart = _crosses(scans[0], first_rows, may_join=False)
        if len(apart) > len(crosses):
            joint, cells = [apart], _aggregate(frame, apart)
    tables = iter(cells.by_cross)
    return [
        attempt(partial(_decode, own, [next(tables) for _ in own], cells.excess))
        if isinstance(own, list)
        else own
        for own in joint
    ]


def _first_rows(frame: DataFrame, scans: Sequence[SparkRows]) -> pa.Table:
    """A long text is cut short. Its rows then match no known combination, and carry it whole."""
    keys = [
        f"left({name}, {_PEEKED_LETTERS}) AS {name}" if rows.is_text(key) else name
        for rows in scans
        for key, name in rows.key_names.items()
    ]
    hashes = [
        f"{hash_of(rows.key_names[key])} AS hash_{rows.key_names[key]}"
        for rows in scans
        for key in rows.hashable
    ]
    return collect(frame.selectExpr(*keys).selectExpr("*", *hashes).limit(PEEK_ROWS))


def _crosses(rows: SparkRows, first_rows: pa.Table | None, may_join: bool) -> list[_Cross]:
    plan, peek = rows.plan, None
    if first_rows:
        peek = Peek(
            {key: encode(plan, key, first_rows[name]) for key, name in rows.key_names.items()},
            {key: first_rows[f"hash_{rows.key_names[key]}"].to_numpy() for key in rows.hashable},
            plan.naming.categories,
        )
    crosses = []
    for attributes in plan_crosses(plan, _smallness(plan, peek) if may_join else lambda _: False):
        names = {key: rows.key_names[key] for key in plan.keys_of(attributes, rows.key_names)}
        hashed = HashedKeys.learn(peek, names) if peek else None
        plain = {key: name for key, name in names.items() if not hashed or key not in hashed.names}
        crosses.append(_Cross(rows, attributes, plain, hashed))
    return crosses


def _smallness(plan: ScanPlan, peek: Peek | None) -> Callable[[set[str]], bool]:
    dividers = dividers_of(plan)

    def is_small(columns: set[str]) -> bool:
        keys = [plan.category_key(column) for column in (*dividers, *columns)]
        if peek is None or not all(peek.is_typical([key]) for key in keys):
            return has_few_columns(plan, columns)
        return peek.count(keys) <= (_CROSS_COMBINATIONS_WITH_BINS if plan.has_bins else _CROSS_COMBINATIONS)

    return is_small


def _aggregate(frame: DataFrame, crosses: Sequence[_Cross]) -> _Cells:
    """Each cross has a range of codes of its own."""
    numberings = [cross.hashed.numbering_sql(f"known{n}") for n, cross in enumerate(crosses) if cross.hashed]
    for step in zip(*numberings, strict=True):
        frame = frame.selectExpr("*", *(sql for projection in step for sql in projection))
    sizes = (NUMBER_STEP * (1 + (len(cross.hashed.hashes) if cross.hashed else 0)) for cross in crosses)
    starts = list(accumulate(sizes, initial=0))
    codes = [
        f"{start}L + {cross.rows.prefix}slot" + (f" + known{n} * {NUMBER_STEP}" if cross.hashed else "")
        for n, (start, cross) in enumerate(zip(starts, crosses, strict=False))
    ]
    # Exploding the codes themselves works each out once a row, and not once for every cross.
    code = f"explode(array({', '.join(codes)}))" if len(codes) > 1 else codes[0]
    frame = frame.selectExpr("*", f"{code} AS code")

    keys = _by_cross([{name: name for name in cross.plain.values()} for cross in crosses], starts[1:])
    if unknown := [
        f"WHEN code >= {start} AND code < {start + NUMBER_STEP} THEN {cross.hashed.spelled_sql()}"
        for start, cross in zip(starts, crosses, strict=False)
        if cross.hashed
    ]:
        keys["spelled"] = f"CASE {' '.join(unknown)} ELSE '' END"
    keys["code"] = "code"  # Last, so that Spark's hash keeps its order.
    inputs = [{name: cross.rows.prefix + name for name in cross.rows.inputs} for cross in crosses]
    aggregates = {name: sql for cross in crosses for name, sql in cross.rows.aggregates.items()}
    cells = (
        frame.selectExpr(
            *(f"{sql} AS {name}" for name, sql in (keys | _by_cross(inputs, starts[1:])).items())
        )
        .groupBy(*keys)
        .agg(*(F.expr(f"{sql} AS `{name}`") for name, sql in aggregates.items()))
    )
    texts = [name for cross in crosses for key, name in cross.plain.items() if cross.rows.is_text(key)]
    texts = list(dict.fromkeys([*texts, *(["spelled"] if unknown else [])]))
    may_be_large = any(cross.plain for cross in crosses) or starts[-1] > _FEW_COMBINATIONS * NUMBER_STEP
    with tuned(frame.sparkSession, is_small_query=len(numberings) == len(crosses) == 1):
        table = None if may_be_large else _if_small(cells)
        if table is None:
            # A limit leaves one partition, and millions of cells in one piece would fill a small driver.
            table = collect(_within_limits(cells, texts).repartition(_PIECES, *keys))
    excess = ("", "cells", "text")[table["excess"][0].as_py() if len(table) else 0]
    if len(crosses) == 1:
        return _Cells([table], excess)
    found, place = table["code"].to_numpy(), table.column_names.index("code")
    by_cross = [
        table.set_column(place, "code", pa.array(found - start)).filter((found >= start) & (found < end))
        for start, end in pairwise(starts)
    ]
    return _Cells(by_cross, excess)


def _if_small(cells: DataFrame) -> pa.Table | None:
    """Spares Spark the measuring where a peek found few combinations. None if the peek was far wrong."""
    most = limits.MAX_CELLS // 2
    # A text is too long if all the cells so far, at its length, would be a good part of the limit.
    is_long = f"octet_length(spelled) * monotonically_increasing_id() > {_MOST_TEXT_BYTES // 4}"
    marked = cells.limit(most + 1).selectExpr("*", f"tinyint({is_long}) AS excess")
    table = collect(marked.withColumn("spelled", F.expr("if(excess > 0, '', spelled)")))
    return table if len(table) <= most and not table["excess"].to_numpy().any() else None


def _within_limits(cells: DataFrame, texts: Sequence[str]) -> DataFrame:
    """All cells or, past a limit, a few. Spark measures them, so that too many never reach the driver."""
    size = " + ".join(f"coalesce(octet_length({name}), 0)" for name in texts) or "0"
    # All cells are in one partition. Without a key that says so, Spark would log a warning.
    whole = "OVER (PARTITION BY code < 0)"
    excess = (
        f"tinyint(CASE WHEN sum({size}) {whole} > {_MOST_TEXT_BYTES} THEN 2 "
        f"WHEN count(*) {whole} > {limits.MAX_CELLS} THEN 1 ELSE 0 END) AS excess"
    )
    measured = cells.limit(limits.MAX_CELLS + 1).selectExpr("*", excess)
    most = (
        f"CASE excess WHEN 1 THEN {_CELLS_TO_BLAME} WHEN 2 THEN {_TEXTS_TO_BLAME} ELSE {limits.MAX_CELLS} END"
    )
    return (
        measured.selectExpr("*", "monotonically_increasing_id() AS place")
        .where(f"place < {most}")
        .drop("place")
    )


def _by_cross(columns: Sequence[Mapping[str, str]], ends: Sequence[int]) -> dict[str, str]:
    """Each row is counted once in each cross, with null in the columns that only others have."""
    merged = {}
    for name in dict.fromkeys(name for each in columns for name in each):
        values = [each.get(name, "NULL") for each in columns]
        cases = " ".join(f"WHEN code < {end} THEN {value}" for end, value in zip(ends, values, strict=True))
        merged[name] = values[0] if len(set(values)) == 1 else f"CASE {cases} END"
    return merged


def _decode(crosses: Sequence[_Cross], tables: Sequence[pa.Table], excess: str) -> list[Counts]:
    rows, counts = crosses[0].rows, []
    for cross, cells in zip(crosses, tables, strict=True):
        known, slots = np.divmod(cells["code"].to_numpy(), NUMBER_STEP)
        keys = {key: encode(rows.plan, key, cells[name]) for key, name in cross.plain.items()}
        if cross.hashed:
            keys |= cross.hashed.decode(rows.plan, known, cells["spelled"].combine_chunks())
        states, bins = np.divmod(slots.astype(np.int32), STATE_STEP)
        sums = {name: cells[name].to_numpy() for name in rows.aggregates}
        counts.append(Counts(cross.attributes, keys, bins - BIN_BOUND, states.astype(np.int8), sums))
    if excess == "cells":
        raise limits.too_many_cells(rows.plan, counts)
    if excess:
        longest = {
            key: max(len(text or "") for text in coded.texts)
            for each in counts
            for key, coded in each.keys.items()
        }
        raise limits.too_much_text(rows.plan, max(longest, key=longest.__getitem__))
    return [rows.unfold_label(each) for each in counts]

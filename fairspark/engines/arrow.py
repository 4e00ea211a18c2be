"""The Arrow engine: counts pandas, Polars and Arrow tables and local files, batch by batch, with no JVM."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.bins import NumpyOperations, Splits
from fairspark.engines.arrow_columns import as_category, as_number
from fairspark.engines.columns import find_columns
from fairspark.engines.counts import Coded, Counts, add_counts, encode, keys_of, plan_crosses
from fairspark.engines.frames import from_pandas
from fairspark.engines.rows import KeyColumn, apply_rules, number_columns, summed, value_columns
from fairspark.files import ColumnPath, Files, Part, Wanted
from fairspark.files.typed import leaves
from fairspark.grouping import Array
from fairspark.spec import Spec

Progress = Callable[[float], None]

_BATCH_ROWS = 1 << 20
_FEWEST_BATCH_ROWS = 1 << 17
_MAX_THREADS = 8


def wanted_columns(spec: Spec, available: Sequence[ColumnPath]) -> list[Wanted]:
    """The columns of a batch, in the order that `count_batch` takes them."""
    paths = find_columns(spec, available)
    return [
        *(Wanted(paths[name], numeric=False) for name in value_columns(spec)),
        *(Wanted(paths[name], numeric=True) for name in number_columns(spec)),
    ]


def count_batch(spec: Spec, splits: Splits | None, batch: Sequence[pa.Array]) -> list[Counts]:
    columns, length = iter(batch), len(batch[0])
    raw = {KeyColumn("value", name): as_category(spec, name, next(columns)) for name in value_columns(spec)}
    numbers = {name: as_number(spec, name, next(columns)) for name in number_columns(spec)}
    with np.errstate(over="ignore"):
        rows = apply_rules(NumpyOperations(), spec, numbers, splits)
    raw |= {KeyColumn("band", name): pa.array(band) for name, band in rows.bands.items()}
    raw |= {KeyColumn("unread", name): n.unread for name, n in numbers.items() if n.unread is not None}
    keys: Mapping[KeyColumn, Coded] = {key: encode(spec, key, column) for key, column in raw.items()}
    nothing = np.zeros(length, np.int8)
    bins: Array = nothing if rows.bin is None else rows.bin
    states: Array = nothing if rows.state is None else rows.state
    sums = summed(rows)
    # A bin's score range is the same for every attribute, so the first cross alone finds it.
    extremes = {} if rows.score is None else {"score_low": rows.score, "score_high": rows.score}
    counts = []
    for cross in plan_crosses(spec, is_small=lambda _: False):
        own_keys = {key: keys[key] for key in keys_of(spec, cross, keys)}
        counts.append(Counts(cross, own_keys, bins, states, sums | extremes).added_up())
        extremes = {}
    return counts


def count_parts(
    spec: Spec, splits: Splits | None, wanted: Sequence[Wanted], parts: Sequence[Part]
) -> list[Counts]:
    """Count parts of files on this thread. Spark tasks run this too."""
    batches = (batch for part in parts for batch in part.read(wanted))
    return add_counts(spec, (count_batch(spec, splits, batch) for batch in batches))


def count_files(files: Files, spec: Spec, splits: Splits | None, progress: Progress) -> list[Counts]:
    wanted = wanted_columns(spec, files.columns)
    work = [partial(count_parts, spec, splits, wanted, [part]) for part in files.parts]
    return _run(spec, work, progress)


def count_table(
    table: pd.DataFrame | pa.Table, spec: Spec, splits: Splits | None, progress: Progress
) -> list[Counts]:
    columns = columns_of(table, spec)

    def count_from(start: int) -> list[Counts]:
        return count_batch(spec, splits, [column.slice(start, rows).combine_chunks() for column in columns])

    length = len(columns[0])
    rows = min(_BATCH_ROWS, max(_FEWEST_BATCH_ROWS, -(-length // _threads())))
    return _run(spec, [partial(count_from, start) for start in range(0, length, rows)], progress)


def columns_of(table: pd.DataFrame | pa.Table, spec: Spec) -> list[pa.ChunkedArray]:
    if isinstance(table, pd.DataFrame):
        table = from_pandas(table, spec.columns)
    paths = [wanted.path for wanted in wanted_columns(spec, leaves(table.schema))]
    return [pc.struct_field(table[name], list(rest)) if rest else table[name] for name, *rest in paths]


def _threads() -> int:
    return min(pa.cpu_count(), _MAX_THREADS)


def _run(spec: Spec, work: Sequence[Callable[[], list[Counts]]], progress: Progress) -> list[Counts]:
    def results(pool: ThreadPoolExecutor) -> Iterator[list[Counts]]:
        # Unlike pool.map, this holds few results at a time, and stops soon after an error.
        running: deque[Future[list[Counts]]] = deque()
        for done in range(len(work)):
            ahead = work[done + len(running) : done + 2 * _threads()]
            running.extend(pool.submit(job) for job in ahead)
            yield running.popleft().result()
            progress((done + 1) / len(work))

    with ThreadPoolExecutor(_threads()) as pool:
        return add_counts(spec, results(pool))

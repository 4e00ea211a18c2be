"""Counting files inside Spark tasks with the Arrow engine, at about the cost of reading them."""

import os
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from fairspark.engines.arrow.counting import count_parts, wanted_columns
from fairspark.engines.arrow.engine import ArrowEngine
from fairspark.engines.counts import Counts, add_counts
from fairspark.errors import FairsparkError, unwrap
from fairspark.model.plan import ScanPlan
from fairspark.sources.parts import ArrowRows, File, Wanted, reading
from fairspark.sources.s3 import is_s3, kind_of
from fairspark.spark.pandas_warning import without_pandas_warning
from fairspark.spark.session import collect, get_session, plan_of
from fairspark.version import __version__

_TASK_BYTES = 512 << 20
_FEWEST_TASK_BYTES = 16 << 20
_MERGED_AT_ONCE = 16
_RESULT = "result binary"


class ExecutorsCannotRead(FairsparkError):
    """The executors lack this version of fairspark, or do not see the driver's files."""


class ArrowInTasks(ArrowEngine):
    def _count(self, plan: ScanPlan) -> list[Counts]:
        wanted = wanted_columns(plan.inputs, self.columns)  # A wrong name should not wait for Spark to start.
        try:
            self.route = "the Arrow engine in Spark tasks"
            return _count_in_tasks(get_session(), self._rows, plan, wanted)
        except ExecutorsCannotRead as reason:
            self.route = f"the Arrow engine on the driver, as {reason}"
            return super()._count(plan)


def _count_in_tasks(
    session: SparkSession, rows: ArrowRows, plan: ScanPlan, wanted: Sequence[Wanted]
) -> list[Counts]:
    tasks = _task_count(session, rows.files)
    with reading("a file of the source"):
        sizes = {file.path: os.path.getsize(file.path) for file in rows.files if not is_s3(file.path)}
    count = partial(_count, plan, wanted, rows, sizes, tasks)
    with without_pandas_warning():
        results = session.range(0, tasks, 1, tasks).mapInArrow(_shipped(count), _RESULT)
        while tasks > _MERGED_AT_ONCE:
            tasks = -(-tasks // _MERGED_AT_ONCE)
            results = results.repartition(tasks).mapInArrow(_shipped(partial(_merge, plan)), _RESULT)
    return _merge(plan, collect(results)["result"].to_pylist())


def _task_count(session: SparkSession, parts: Sequence[File]) -> int:
    """One for each core, unless that makes tasks tiny, or too long to retry cheaply."""
    # Unlike the SparkContext, a plan tells the number of cores on Connect too.
    cores = re.search(r"splits=(\d+)", plan_of(session.range(1 << 30)))
    size = sum(part.size for part in parts)
    tasks = max(size // _TASK_BYTES, min(int(cores[1]) if cores else 1, size // _FEWEST_TASK_BYTES))
    return max(1, min(tasks, len(parts)))


def _shipped(work: Callable[[list[Any]], list[Counts]]) -> Callable[..., Iterator[pa.RecordBatch]]:
    """A task that answers with counts, an expected error, or null where this fairspark is not installed."""
    packed, version = pickle.dumps(work), __version__

    # Nested and using no name of this package, so that it travels by value and runs anywhere.
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        inputs = [value for batch in batches for value in batch.column(0).to_pylist()]
        try:
            from fairspark.errors import attempt
            from fairspark.version import __version__ as installed

            run = pickle.loads(packed) if installed == version else None
        except ImportError:
            run = None
        result = run and pickle.dumps(attempt(partial(run, inputs)))
        yield pa.record_batch({"result": pa.array([result], pa.binary())})

    return task


def _count(
    plan: ScanPlan,
    wanted: Sequence[Wanted],
    rows: ArrowRows,
    sizes: Mapping[str, int],
    tasks: int,
    numbers: list[int],
) -> list[Counts]:
    paths = {file.path for number in numbers for file in rows.files[number::tasks]}
    # One object is enough to show that the executors can reach S3.
    for path in [*(paths & sizes.keys()), *sorted(paths - sizes.keys())[:1]]:
        if not _is_seen(path, sizes.get(path)):
            raise ExecutorsCannotRead(f"the executors do not see {path} as the driver does")
    return count_parts(plan, wanted, [part for number in numbers for part in rows.parts[number::tasks]])


def _is_seen(path: str, size: int | None) -> bool:
    with suppress(OSError):
        return kind_of(path) == "File" if is_s3(path) else os.path.getsize(path) == size
    return False


def _merge(plan: ScanPlan, results: list[bytes | None]) -> list[Counts]:
    def unpack(result: bytes | None) -> list[Counts]:
        if result is None:
            raise ExecutorsCannotRead(f"the executors lack fairspark {__version__}")
        answer: list[Counts] | FairsparkError = pickle.loads(result)
        return unwrap(answer)

    return add_counts(plan, map(unpack, results))

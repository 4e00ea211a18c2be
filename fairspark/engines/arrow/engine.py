"""The Arrow engine on this machine's threads."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from fairspark.engines.arrow.counting import apply_plan, count_parts, wanted_columns
from fairspark.engines.arrow.deciding import decide
from fairspark.engines.arrow.members import ArrowGroupedRows
from fairspark.engines.counts import Counted, Counts, add_counts
from fairspark.engines.members import Members
from fairspark.engines.protocol import GroupedRows, Progress, RandomisedThresholds
from fairspark.errors import attempt
from fairspark.model.plan import Input, ScanPlan
from fairspark.sources.arrow_columns import require_single_values
from fairspark.sources.parts import ArrowRows, Wanted

_MAX_THREADS = 8
_CELLS_AHEAD = 1_000_000


class ArrowEngine:
    def __init__(self, rows: ArrowRows, progress: Progress | None) -> None:
        self._rows, self._progress = rows, progress or (lambda _: None)
        self.columns, self.route = rows.columns, "the Arrow engine"

    def validate(self, plan: ScanPlan, features: Sequence[Input] = ()) -> None:
        wanted, checked = wanted_columns([*plan.inputs, *features], self.columns), set()
        for part in self._rows.parts:
            batch = part.read_none(wanted)
            if (types := tuple(array.type for array in batch)) not in checked:
                apply_plan(plan, batch)
                for feature, kind in zip(features, types[len(plan.inputs) :], strict=True):
                    require_single_values(feature, kind)
                checked.add(types)

    def count(self, plans: Sequence[ScanPlan]) -> list[Counted]:
        return [attempt(partial(self._count, plan)) for plan in plans]

    def grouped(self, plan: ScanPlan, features: Sequence[Input]) -> GroupedRows:
        wanted = wanted_columns([*plan.inputs, *features], self.columns)
        return ArrowGroupedRows(self._rows.parts, plan, wanted, Members(plan, self._count(plan)))

    def decide(self, plan: ScanPlan, rule: RandomisedThresholds) -> pa.ChunkedArray:
        wanted = wanted_columns([*plan.inputs, rule.key], self.columns)
        return decide(self._rows.parts, plan, wanted, Members(plan, self._count(plan)), rule)

    def _count(self, plan: ScanPlan) -> list[Counts]:
        wanted = wanted_columns(plan.inputs, self.columns)
        if len(self._rows.parts) == 1:
            counts = count_parts(plan, wanted, self._rows.parts)
            self._progress(1.0)
            return counts
        threads = min(pa.cpu_count(), _MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            return add_counts(plan, self._in_turn(pool, threads, plan, wanted))

    def _in_turn(
        self, pool: ThreadPoolExecutor, threads: int, plan: ScanPlan, wanted: Sequence[Wanted]
    ) -> Iterator[list[Counts]]:
        """Unlike `pool.map`, this holds few results at a time, and stops soon after an error."""
        parts, running = self._rows.parts, dict[int, Future[list[Counts]]]()
        ahead = 1  # Until a result shows how much memory a part takes.
        for number, part in enumerate(parts):
            for later in range(number + 1, min(number + 1 + ahead, len(parts))):
                if later not in running:
                    running[later] = pool.submit(count_parts, plan, wanted, [parts[later]])
            # Each thread keeps the memory that it once took, so heavy parts stay on this one.
            counts = running.pop(number).result() if number in running else count_parts(plan, wanted, [part])
            ahead = min(_CELLS_AHEAD // max(sum(map(len, counts)), 1), threads)
            yield counts
            self._progress((number + 1) / len(parts))

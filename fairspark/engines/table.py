"""Choosing how a table is counted, whatever form it comes in."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from fairspark.bins import Splits
from fairspark.engines import arrow
from fairspark.engines.counts import Counted, Counts
from fairspark.engines.frames import as_frame, is_spark_frame
from fairspark.engines.rows import KeyColumn
from fairspark.engines.settle import settle
from fairspark.errors import ConfigError, FairsparkError, attempt, unwrap
from fairspark.files import Files, open_files
from fairspark.spec import Spec
from fairspark.tally import Tally

Engine = Literal["spark", "arrow"]

log = logging.getLogger("fairspark")


class Table:
    """A Spark DataFrame, a table in memory, or files. After a count, `route` says how it was done."""

    def __init__(self, data: Any, engine: Engine | None, progress: arrow.Progress | None) -> None:
        if engine not in (None, "spark", "arrow"):
            raise ConfigError(f"engine must be 'spark' or 'arrow', not {engine!r}.")
        data = os.fspath(data) if isinstance(data, os.PathLike) else data
        self._data: Any = data if isinstance(data, Files | str) else as_frame(data)
        self._progress = progress or (lambda _: None)
        self.route = ""
        is_remote = isinstance(self._data, str) and "://" in self._data
        natural = "spark" if is_spark_frame(self._data) or is_remote else "arrow"
        self._engine = engine or natural
        if isinstance(self._data, Files | str) and not is_remote:
            return
        if self._engine != natural:
            raise ConfigError(f"this table can only be counted by the {natural} engine. Leave out `engine`.")

    def validate(self, spec: Spec) -> None:
        """Refuse a spec whose columns the table lacks, without reading a row."""
        if is_spark_frame(self._data):
            from fairspark.engines.spark_columns import select

            select(self._data.schema, spec)
        elif isinstance(self._data, Files | str):
            arrow.wanted_columns(spec, self._files(spec).columns)
        else:
            arrow.columns_of(self._data[:0], spec)

    def tallies(self, specs: Sequence[Spec], splits: Splits | None = None) -> list[Tally | FairsparkError]:
        """A Spark DataFrame is scanned once for all the specs."""
        return [
            attempt(partial(settle, spec, counts, splits is not None)) if isinstance(counts, list) else counts
            for spec, counts in zip(specs, self._counts(specs, splits), strict=True)
        ]

    def tallies_by(self, column: str, spec: Spec) -> dict[str | None, Tally]:
        """From one scan, the tally that the rows of each value of a column would give on their own."""
        crosses = unwrap(self._counts([spec.replace(segments=[column, *spec.segments])], None)[0])
        parts = [counts.split_by(KeyColumn("value", column)) for counts in crosses]
        return {value: settle(spec, [part[value] for part in parts]) for value in (parts[0] if parts else ())}

    def _counts(self, specs: Sequence[Spec], splits: Splits | None) -> list[Counted]:
        if is_spark_frame(self._data):
            counted = self._count_frame(self._data, specs, splits)
        else:
            counted = [attempt(partial(self._count, spec, splits)) for spec in specs]
        log.info("Counted by %s.", self.route or "no engine")
        return counted

    def _count_frame(self, frame: Any, specs: Sequence[Spec], splits: Splits | None) -> list[Counted]:
        from fairspark.engines.spark import count_frame

        self.route = "one Spark aggregation"
        return count_frame(frame, specs, splits)

    def _count(self, spec: Spec, splits: Splits | None) -> list[Counts]:
        data = self._data
        if self._engine == "spark":
            return self._count_files_on_spark(spec, splits)
        self.route = "the Arrow engine"
        if isinstance(data, Files | str):
            return arrow.count_files(self._files(spec), spec, splits, self._progress)
        return arrow.count_table(data, spec, splits, self._progress)

    def _files(self, spec: Spec) -> Files:
        return self._data if isinstance(self._data, Files) else open_files(self._data, spec.columns)

    def _count_files_on_spark(self, spec: Spec, splits: Splits | None) -> list[Counts]:
        from fairspark.engines.spark_reader import read_with_spark
        from fairspark.engines.spark_session import get_session
        from fairspark.engines.spark_tasks import ExecutorsCannotRead, count_in_tasks

        if isinstance(self._data, str) and "://" in self._data:
            frame = read_with_spark(get_session(), self._data, expected=spec.columns)
            return unwrap(self._count_frame(frame, [spec], splits)[0])
        files = self._files(spec)
        arrow.wanted_columns(spec, files.columns)  # A wrong name should not wait for Spark to start.
        try:
            self.route = "the Arrow engine in Spark tasks"
            return count_in_tasks(get_session(), files, spec, splits)
        except ExecutorsCannotRead as reason:
            self.route = f"the Arrow engine on the driver, as {reason}"
            return arrow.count_files(files, spec, splits, self._progress)

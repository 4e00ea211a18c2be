"""A table on the engine that suits it, and its tallies."""

import logging
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

from fairspark.engines.arrow.engine import ArrowEngine
from fairspark.engines.counts import Counted, Counts
from fairspark.engines.interpreting import interpret_values
from fairspark.engines.protocol import Engine, Progress
from fairspark.errors import ConfigError, FairsparkError, attempt, unwrap
from fairspark.model.bins import Splits
from fairspark.model.marks import PERIOD, SKIPPED
from fairspark.model.plan import Input, Key, ScanPlan
from fairspark.model.spec import GroupSpec, Spec
from fairspark.model.tally import Tally
from fairspark.sources.dating import Dating
from fairspark.sources.frames import is_instance
from fairspark.sources.opening import Opened, open_source
from fairspark.sources.parts import ArrowRows

EngineName = Literal["spark", "arrow"]

log = logging.getLogger("fairspark")


_PERIODS = ScanPlan(GroupSpec(groups=[PERIOD]), marks=(PERIOD,))


class PeriodCounts(NamedTuple):
    """A period's values are interpreted only once its tally is asked for."""

    plan: ScanPlan
    crosses: Sequence[Counts]

    @property
    def rows(self) -> int:
        return int(self.crosses[0].sums["rows"].sum())

    def tally(self) -> Tally:
        return interpret_values(self.plan, self.crosses)


class Table:
    """`inputs` are the columns that will be used. `dating` picks the rows of some periods."""

    def __init__(
        self,
        data: Any,
        inputs: Sequence[Input],
        engine: EngineName | None = None,
        progress: Progress | None = None,
        dating: Dating | None = None,
    ) -> None:
        if engine not in (None, "spark", "arrow"):
            raise ConfigError(f"engine must be 'spark' or 'arrow', not {engine!r}.")
        opened = open_source(data, inputs, engine, dating)
        self._subset: tuple[str, ...] = ()
        self.engine, self.versions = _engine_for(opened, engine, progress), opened.about()

    def within(self, subset: str | None) -> "Table":
        """The rows that the source has marked as of a subset. Plans of several subsets can share a scan."""
        view = copy(self)
        view._subset = (subset,) if subset else ()
        return view

    def marked(self, plan: ScanPlan, *marks: str) -> ScanPlan:
        """The plan, keyed by what the source says of its rows."""
        skipped = [SKIPPED] if (SKIPPED,) in self.engine.columns else []
        return replace(plan, marks=tuple(dict.fromkeys([*plan.marks, *marks, *self._subset, *skipped])))

    def validate(self, spec: Spec) -> None:
        self.engine.validate(self.marked(ScanPlan.of(spec)))

    def tally(self, spec: Spec, splits: Splits | None = None) -> Tally:
        return unwrap(self.tallies([ScanPlan.of(spec, splits)])[0])

    def tallies(self, plans: Sequence[ScanPlan]) -> list[Tally | FairsparkError]:
        """A Spark DataFrame is scanned once for all the plans."""
        plans = [self.marked(plan) for plan in plans]
        return [
            attempt(partial(interpret_values, plan, counts)) if isinstance(counts, list) else counts
            for plan, counts in zip(plans, self._count(plans), strict=True)
        ]

    def by_period(self, spec: Spec) -> dict[str | None, PeriodCounts]:
        """From one scan, and as the source writes each period."""
        plan = self.marked(ScanPlan.of(spec), PERIOD)
        parts = [counts.split_by(Key("value", PERIOD)) for counts in unwrap(self._count([plan])[0])]
        return {
            period: PeriodCounts(plan, [part[period] for part in parts])
            for period in (parts[0] if parts else ())
        }

    def periods(self) -> set[str]:
        """As the source writes them."""
        return _periods_in(self._count([_PERIODS])[0])

    def with_periods(self, spec: Spec) -> tuple[set[str], Callable[[], Tally]]:
        """The periods that have rows, and the tally of them all, from one query."""
        plan = self.marked(ScanPlan.of(spec))
        periods, counts = self._count([_PERIODS, plan])
        return _periods_in(periods), lambda: interpret_values(plan, unwrap(counts))

    def _count(self, plans: Sequence[ScanPlan]) -> list[Counted]:
        counted = self.engine.count(plans)
        log.info("Counted by %s.", self.engine.route)
        return [
            [counts.of_its_subset() for counts in each] if isinstance(each, list) else each
            for each in counted
        ]


def _periods_in(counted: Counted) -> set[str]:
    return {text for counts in unwrap(counted) for text in counts.rows_by_value(Key("value", PERIOD)) if text}


def _engine_for(opened: Opened, asked: EngineName | None, progress: Progress | None) -> Engine:
    rows = opened.rows
    if is_instance(rows, "fairspark", "SqlRows"):  # A job asks for Spark whatever its source.
        from fairspark.engines.sql.engine import SqlEngine

        return SqlEngine(rows)
    is_arrow = isinstance(rows, ArrowRows)
    is_empty_lake = is_arrow and opened.versions and not rows.files
    if is_arrow and (asked != "spark" or is_empty_lake):
        return ArrowEngine(rows, progress)
    if is_arrow and rows.files:
        from fairspark.engines.arrow.tasks import ArrowInTasks

        return ArrowInTasks(rows, progress)
    if is_arrow or asked == "arrow":
        natural = "arrow" if is_arrow else "spark"
        raise ConfigError(f"this table can only be counted by the {natural} engine. Leave out `engine`.")
    from fairspark.engines.spark.engine import SparkEngine

    return SparkEngine(rows)

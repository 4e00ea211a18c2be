"""A config's source, period by period."""

from collections import Counter
from collections.abc import Iterator

from fairspark.api import audit_table, inputs_of, validate_table
from fairspark.engines.protocol import Progress
from fairspark.engines.table import EngineName, Table
from fairspark.errors import LimitError
from fairspark.model.tally import Tally
from fairspark.pipeline.config import Config
from fairspark.results import Audit
from fairspark.sources.dating import Dating


class PeriodSource:
    """The rows of the `chosen` periods or else of all, with their columns checked and none counted yet.

    Once they are, `skipped` has the rows that are in no period's tally.
    """

    def __init__(
        self,
        config: Config,
        chosen: list[str] | None,
        engine: EngineName | None,
        progress: Progress | None = None,
    ) -> None:
        self._config, self._chosen, self._options = config, chosen, (engine, progress)
        self.skipped = Counter[str]()
        self._table = self._open(chosen, is_dated=True)
        validate_table(self._table, config.spec, config.checks)

    @property
    def route(self) -> str:
        return self._table.engine.route

    @property
    def versions(self) -> dict[str, str]:
        return self._table.versions

    def _open(self, chosen: list[str] | None, is_dated: bool) -> Table:
        source, dating = self._config.source, None
        if source.period_column and is_dated:
            dating = Dating(source.period_column, source.time_zone, chosen)
        return Table(source, inputs_of(self._config.spec, self._config.checks), *self._options, dating)

    def audit(self) -> Audit:
        """The chosen periods as one table, or else the whole source, with any rows that have no period."""
        if self._chosen is None and self._config.source.period_column:
            self._table = self._open(None, is_dated=False)
        audit = audit_table(self._table, self._config.spec, self._config.checks)
        self.skipped.update(audit.tally.vocabulary.skipped)
        return audit

    def tallies(self) -> Iterator[tuple[str, Tally]]:
        """Each period that has rows, in order. A source with no periods is all of the one that was chosen."""
        if self._config.source.period_column:
            yield from self._by_period(self._chosen)
        elif self._chosen and (tally := self._table.tally(self._config.spec)).rows:
            yield self._chosen[0], tally

    def _by_period(self, chosen: list[str] | None) -> Iterator[tuple[str, Tally]]:
        """From one scan if their cells fit in one tally, and else in halves."""
        try:
            by_period = self._table.tallies_by_period(self._config.spec)
        except LimitError as error:
            if chosen is None:
                raise LimitError(f"{error} If there are many periods, give a start and an end.") from None
            if len(chosen) == 1:
                raise
            for half in (chosen[: len(chosen) // 2], chosen[len(chosen) // 2 :]):
                self._table = self._open(half, is_dated=True)
                yield from self._by_period(half)
            return
        if None in by_period:  # Every scan sees these, so they are not added up.
            self.skipped = Counter(by_period.pop(None).vocabulary.skipped)
        yield from sorted((str(period), tally) for period, tally in by_period.items() if tally.rows)

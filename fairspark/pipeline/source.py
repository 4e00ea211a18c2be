"""A config's source, period by period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from fairspark.api import audit_table, inputs_of, validate_table
from fairspark.engines.protocol import Progress
from fairspark.engines.table import EngineName, Table
from fairspark.errors import LimitError
from fairspark.model.marks import Skipped
from fairspark.model.periods import in_order
from fairspark.model.spellings import ANOTHER_SPELLING, periods_meant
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
        self._config, self.chosen, self._options = config, chosen, (engine, progress)
        self._spellings: dict[str, str | None] | None = None
        self.skipped = Counter[str]()
        self._table = self._open(chosen)
        validate_table(self._table, config.spec, config.checks)

    @property
    def route(self) -> str:
        return self._table.engine.route

    @property
    def versions(self) -> dict[str, str]:
        return self._table.versions

    @property
    def undated(self) -> int:
        return self.skipped[Skipped.UNDATED.rows]

    def _open(self, chosen: list[str] | None, is_dated: bool = True) -> Table:
        source, dating = self._config.source, None
        if source.period_column and is_dated:
            dating = Dating(source.period_column, source.time_zone, chosen, self._spellings)
        return Table(source, inputs_of(self._config.spec, self._config.checks), *self._options, dating)

    def _meant(self, texts: Collection[str], like: str | None) -> dict[str, str | None]:
        source = self._config.source
        return periods_meant(texts, like, str(source.period_column), source.time_zone)

    def _learn_spellings(self, chosen: list[str]) -> None:
        """From the whole column, as a date of another period may show that the day comes first."""
        self._spellings = self._meant(self._open(None).periods(), chosen[0])
        self._table = self._open(chosen)

    def audit(self) -> tuple[Audit, set[str]]:
        """The chosen periods as one table, and those that have rows. Or else all rows, dated or not."""
        spec, tally, found = self._config.spec, None, set[str]()
        if self.chosen:
            texts, counted = self._table.with_periods(spec)
            if ANOTHER_SPELLING in texts:
                self._learn_spellings(self.chosen)
                texts, counted = self._table.with_periods(spec)
            tally, found = counted(), {str((self._spellings or {}).get(text, text)) for text in texts}
        elif self._config.source.period_column:
            self._table = self._open(None, is_dated=False)
        audit = audit_table(self._table, spec, self._config.checks, tally)
        self.skipped.update(audit.tally.vocabulary.skipped)
        return audit, found

    def tallies(self) -> Iterator[tuple[str, Tally]]:
        """Each period that has rows, in order. A source with no periods is all of the one that was chosen."""
        if self._config.source.period_column:
            yield from self._by_period(self.chosen)
        elif self.chosen and (tally := self._table.tally(self._config.spec)).rows:
            yield self.chosen[0], tally

    def _by_period(self, chosen: list[str] | None) -> Iterator[tuple[str, Tally]]:
        """From one scan if their cells fit in one tally, and else in halves."""
        try:
            counted = self._table.by_period(self._config.spec)
        except LimitError as error:
            if chosen is None:
                raise LimitError(f"{error} If there are many periods, give a start and an end.") from None
            if len(chosen) == 1:
                raise
            for half in (chosen[: len(chosen) // 2], chosen[len(chosen) // 2 :]):
                self._table = self._open(half)
                yield from self._by_period(half)
            return
        if chosen and ANOTHER_SPELLING in counted and self._spellings is None:
            self._learn_spellings(chosen)
            yield from self._by_period(chosen)
            return
        # Every scan sees the rows with no period, so they are not added up.
        self.skipped = Counter(counted.pop(None).tally().vocabulary.skipped if None in counted else {})
        meant = (self._spellings or {}) if chosen else self._meant(list(map(str, counted)), None)
        parts: dict[str, list[Tally]] = defaultdict(list)
        for text, counts in counted.items():
            if period := meant.get(str(text), text):
                parts[period].append(counts.tally())
            else:
                self.skipped[Skipped.UNDATED.rows] += counts.rows
        for period in in_order(parts):
            first, *others = parts.pop(period)
            if (tally := sum(others, first)).rows:
                yield period, tally

"""A config's source: which route reads it, and its tallies period by period."""

from collections.abc import Iterator
from typing import Any

from fairspark import api
from fairspark.engines.arrow import Progress
from fairspark.engines.table import Engine, Table
from fairspark.errors import ConfigError, LimitError, unwrap
from fairspark.files import Files
from fairspark.pipeline import periods
from fairspark.pipeline.config import Config, Relation
from fairspark.pipeline.environment import filled
from fairspark.pipeline.file_periods import Chosen, in_periods
from fairspark.pipeline.local_files import exists_here, is_local, is_typed, open_local
from fairspark.results import Audit
from fairspark.spec import Spec
from fairspark.tally import Tally


def describe(relation: Relation) -> str:
    """As the config has it, so with the names of variables and not their values."""
    options = {key.lower(): value for key, value in relation.options.items()}
    place = relation.table or relation.query or relation.path
    place = place or f"{relation.format} {options.get('dbtable') or options.get('query') or 'source'}"
    return " ".join([place, *(["where", relation.where] if relation.where else [])])


class OpenSource:
    """The source, with its columns checked and no row counted yet."""

    def __init__(self, config: Config, engine: Engine | None, progress: Progress | None = None) -> None:
        self._config, self._progress, self._engine = config, progress, engine
        self.route = ""
        self.undated_rows = 0
        source = filled(config.source.replace(join=config.source.join and filled(config.source.join)))
        names = [*config.spec.columns, *filter(None, [source.period_column])]
        self._data: Any
        # A path that is not here may be on the cluster's own file system.
        is_here = is_local(source) and (engine != "spark" or exists_here(str(source.path)))
        if is_here and not (source.where or source.join or (source.options and is_typed(source))):
            self._data = open_local(source, names)
        elif engine == "arrow":
            raise ConfigError(
                "the arrow engine reads local files with no `where`, `join` or Spark option. "
                "This source needs Spark."
            )
        else:
            from fairspark.pipeline.spark_source import open_frame

            self._data = open_frame(source, config.spec, names)
        Table(self._rows_of(None), engine, None).validate(config.spec)

    def audit(self, chosen: list[str] | None) -> Audit:
        """The chosen periods as one table, or else the whole source."""
        config = self._config
        if chosen:
            self.undated_rows = self._scan([None], config.spec.replace(resolution=0)).rows
        rows = self._rows_of(chosen) if chosen else self._data
        audit = api.audit(rows, config.spec, config.checks, engine=self._engine, progress=self._progress)
        self.route = audit.about["engine"]
        return audit

    def tally(self) -> Tally:
        return self._scan(None, self._config.spec)

    def tallies(self, chosen: list[str] | None, undated: bool = True) -> Iterator[tuple[str, Tally]]:
        """Each period that has rows, in order, from one scan if their cells fit in one tally."""
        table = Table(self._rows_of(chosen and [*chosen, *[None] * undated]), self._engine, self._progress)
        try:
            by_period = table.tallies_by(periods.COLUMN, self._config.spec)
        except LimitError as error:
            if chosen is None:
                raise LimitError(f"{error} If there are many periods, give a start and an end.") from None
            if len(chosen) == 1:
                raise
            yield from self.tallies(chosen[: len(chosen) // 2], undated)
            yield from self.tallies(chosen[len(chosen) // 2 :], undated=False)
            return
        self.route = table.route
        if None in by_period:
            self.undated_rows = by_period.pop(None).rows
        yield from sorted((str(period), tally) for period, tally in by_period.items())

    def _scan(self, chosen: Chosen, spec: Spec) -> Tally:
        table = Table(self._rows_of(chosen), self._engine, self._progress)
        tally = unwrap(table.tallies([spec])[0])
        self.route = table.route
        return tally

    def _rows_of(self, chosen: Chosen) -> Any:
        source = self._config.source
        if source.period_column is None:
            return self._data
        if isinstance(self._data, Files):
            return in_periods(self._data, source.period_column, source.time_zone, chosen)
        from fairspark.pipeline import spark_periods

        return spark_periods.in_periods(self._data, source.period_column, source.time_zone, chosen)

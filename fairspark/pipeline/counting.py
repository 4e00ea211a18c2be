"""A run that has a store: each period is counted, judged as its own night would judge it, and saved."""

import logging
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from fairspark.errors import FairsparkError, attempt, listing, unwrap
from fairspark.measures.timeline import LOOK_BACK
from fairspark.model import periods
from fairspark.model.tally import Tally
from fairspark.pipeline.config import Config
from fairspark.pipeline.history import History
from fairspark.pipeline.night import Night, withdrawn_text
from fairspark.pipeline.source import PeriodSource
from fairspark.results import Audit
from fairspark.store.entries import Entry
from fairspark.store.layout import PERIODS_AT_ONCE
from fairspark.store.store import Store, added_up

log = logging.getLogger("fairspark")


def with_late_labels(config: Config, chosen: list[str] | None, stored: Collection[str]) -> list[str] | None:
    """The periods to count. After missed nights, they go back to all that were left without labels."""
    if not (chosen and config.label_delay):
        return chosen
    *earlier, _ = periods.ending_at(chosen[0], config.label_delay + max(LOOK_BACK, *config.window, 0))
    last_run = max(
        (place for place, period in enumerate(earlier) if period in stored), default=len(earlier) - 1
    )
    return [*earlier[max(last_run + 1 - config.label_delay, 0) :], *chosen]


class Counting:
    """`chosen` are the periods that were asked for, or None for all of the source's.

    `late` gets the audit of each earlier period that its own night did not save.
    """

    def __init__(self, config: Config, store: Store, source: PeriodSource, chosen: list[str] | None) -> None:
        self._config, self._store, self._source, self._chosen = config, store, source, chosen
        self._runs = store.current(config.name)
        self._history = History(config.spec, self._runs, partial(store.tallies, config.name, runs=self._runs))
        self._first_stored = next(iter(self._runs), None)
        self.late: dict[str, Audit] = {}
        self._unseen = set(self._runs).intersection(source.chosen or self._runs)
        self._counted: list[str] = []
        self._latest: Audit | FairsparkError | None = None

    def run(self) -> tuple[Audit, str | None]:
        """The audit of all that was asked for, and its last period."""
        config, entries = self._config, self._entries()
        while batch := list(islice(entries, PERIODS_AT_ONCE)):
            if not self._runs and len(self._counted) == len(batch):
                # Mending such a column takes another spec, which a name that has periods would refuse.
                added_up(each.tally for each in batch).refuse_lone_classes(
                    ["decision"] if config.label_delay else None
                )
            self._store.save_all(config.name, batch)
            for each in batch:
                self._runs.pop(each.period, None)  # So that it is looked up anew.
            log.info("Saved %s.", periods.in_words([each.period for each in batch]))
        asked = self._chosen or self._counted
        if not asked:
            return Audit(Tally.empty(config.spec), config.checks_of_one_table), None
        is_one_night = config.window or len(asked) == 1
        if is_one_night and asked[-1] in self._counted[-1:] and self._latest:
            audit = unwrap(self._latest)
        else:
            whole = periods.in_order({*asked, *periods.gaps_in(asked)})
            audit = self._night(asked[-1], None if config.window else whole).audit()
        audit.about = {"period": periods.in_words(asked), **audit.about}
        if empty := periods.in_order(set(asked) - set(self._counted)):
            audit.about["periods with no rows, not saved"] = periods.in_words(empty)
        if self.late:
            told = [f"{period} ({each.status})" for period, each in self.late.items()]
            audit.about["earlier periods, judged only now"] = listing(told, 30)
        if withdrawn := periods.in_order(self._unseen):
            audit.about["stored periods that the source no longer has"] = periods.in_words(withdrawn)
            # A whole source may just keep few periods, but it does not drop its newest.
            if self._chosen or periods.order_of(withdrawn[-1]) > periods.order_of(asked[-1]):
                audit.obstacles = [withdrawn_text(withdrawn)]
        return audit, asked[-1]

    def _night(self, period: str, span: Sequence[str] | None = None) -> Night:
        return Night(self._config, self._history, period, span, self._source.undated, self._unseen)

    def _entries(self) -> Iterator[Entry]:
        config, source = self._config, self._source
        for period, tally in source.tallies():
            is_earlier = self._chosen is not None and period not in self._chosen
            is_late = is_earlier and self._is_missed(period)
            self._unseen.discard(period)
            self._counted.append(period)
            self._history.add(period, tally)
            self._history.keep_only(self._worth_keeping(period))
            is_recounted = is_earlier and not is_late
            # A period whose window cannot be judged is saved all the same: it adds to the windows that can.
            self._latest = None if is_recounted else attempt(self._night(period).audit)
            audit = self._latest if isinstance(self._latest, Audit) else None
            if is_late and audit:
                self.late[period] = audit
            yield Entry(
                period,
                tally,
                audit,
                source.versions,
                config.dating,
                source.undated,
                is_recounted,
                config.output.min_group_shown,
            )

    def _is_missed(self, period: str) -> bool:
        """Whether the gate was running by then, and saved nothing for it."""
        first = self._first_stored
        return (
            first is not None
            and period not in self._history.known
            and periods.order_of(first) < periods.order_of(period)
        )

    def _worth_keeping(self, period: str) -> list[str]:
        """Those that are not saved yet or are used again. One night adds up a long window as it reads."""
        config, is_one_night = self._config, len(self._chosen or ()) == 1
        reach = config.label_delay + max(LOOK_BACK, 0 if is_one_night else max(config.window, default=0))
        return [*periods.latest(self._history.known, period, reach), *self._counted[-PERIODS_AT_ONCE:]]

"""Tallies and verdicts kept period by period, so that any span can be judged without reading a row."""

import logging
import os
import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import pandas as pd
import pyarrow as pa

from fairspark.errors import ConfigError, InputError, MergeError
from fairspark.model import periods as calendar
from fairspark.model.periods import Period, as_period, in_words, is_within
from fairspark.model.spec import Spec
from fairspark.model.spellings import as_usual
from fairspark.model.tally import SCHEMA, Tally
from fairspark.results import Audit
from fairspark.sources.listing import is_uri
from fairspark.sources.s3 import is_s3
from fairspark.store import runs as rules
from fairspark.store.entries import Entry, keyed, record
from fairspark.store.folders import FolderBackend
from fairspark.store.layout import OF_A_RUN, TABLES, VERDICT_FIELDS, Backend
from fairspark.store.pruning import prune
from fairspark.store.runs import Run, Runs
from fairspark.store.shelves import LocalShelf, S3Shelf

_MERGED_CELLS = 1_000_000
_ATTEMPTS = 5
_SHOWN = ("period", "rows", "status", "window", "saved_at", "run_id", "fingerprint", "versions")

log = logging.getLogger("fairspark")


class Store:
    """A local or s3:// folder, a URI that Spark can write, or catalog tables, as `table:schema.prefix`.

    Each name has one spec. Saving a period again replaces it, and a save that is cut short changes nothing.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._backend = _backend_for(os.fspath(location))

    def save(self, name: str, tally: Tally | Audit, *, period: Period) -> None:
        """Keep a tally as one period. Of an audit, the verdicts are kept too."""
        if not isinstance(tally, Tally | Audit):
            raise ConfigError(f"a store keeps a Tally or an Audit, not a {type(tally).__name__}.")
        counts, audit = (tally.tally, tally) if isinstance(tally, Audit) else (tally, None)
        versions = {
            key: text for key, text in (audit.about if audit else {}).items() if key.startswith("version")
        }
        self.save_all(name, [Entry(as_period(period), counts, audit, versions)])

    def save_all(self, name: str, entries: Sequence[Entry]) -> None:
        """Keep several periods at once."""
        for attempt in range(_ATTEMPTS):
            newest = self._newest(name)
            self._write(name, newest, entries)
            if _stored(newest):
                return None
            # Two first writers cannot refuse each other beforehand. Whoever then sees the other withdraws.
            with suppress(MergeError):
                runs = self.current(name)
                rules.spec_of(name, runs)
                return rules.refuse_other_dating(name, runs, None)
            self._forget(name, [entry.period for entry in entries])
            time.sleep(random.uniform(0, 0.2 * 3**attempt))
        raise MergeError(f"another job is saving {name!r} under another spec. Nothing was saved.")

    def load(self, name: str, start: Period | None = None, end: Period | None = None) -> Tally:
        """The sum of the periods from `start` to `end`, with both. It is an error if there is none.

        Any that are missing are logged as a warning.
        """
        runs = self._required(name, start, end)
        first, *_, last = [*runs, *list(runs)[-1:]]
        bounds = [as_usual(as_period(each)) for each in (start, end) if each is not None]
        edges = calendar.in_order(
            [first, last, *(each for each in bounds if calendar.are_alike(each, first))]
        )
        if missing := [each for each in calendar.gaps_in([edges[0], edges[-1]]) + edges if each not in runs]:
            log.warning("%r has no stored tally for %s.", name, in_words(calendar.in_order(set(missing))))
        return added_up(tally for _, tally in self._tallies(name, runs))

    def tallies(
        self, name: str, periods: Sequence[str], runs: Runs | None = None
    ) -> Iterator[tuple[str, Tally]]:
        """Those of the periods that are stored, one at a time. `runs` spares a new look at `current`."""
        runs = self.current(name) if runs is None or not runs.keys() >= set(periods) else runs
        return self._tallies(name, {period: runs[period] for period in periods if period in runs})

    def history(self, name: str, start: Period | None = None, end: Period | None = None) -> pd.DataFrame:
        """The saved verdicts: `period`, the columns of `Audit.verdicts()`, and `fewest_people`."""
        found = self._verdicts(name, _within(self.current(name), start, end))
        table = pa.concat_tables([TABLES["verdicts"].empty_table(), *found.values()]).select(
            ["period", *VERDICT_FIELDS]
        )
        # As in `Audit.verdicts()`, whatever the version of pandas: text is `object`, and null is None.
        texts = [each.name for each in table.schema if each.type == pa.string()]
        return table.to_pandas().assign(
            **{text: pd.Series(table[text].to_pylist(), dtype=object) for text in texts}
        )

    def periods(self, name: str) -> pd.DataFrame:
        """Each stored period with its rows, its gate's status (null if not judged) and when it was saved.

        `first_status`, `first_message` and `first_judged_at` keep what its first run said.
        """
        columns = [*_SHOWN, "first_status", "first_message", "first_judged_at"]
        return pd.DataFrame(list(self.current(name).values()), columns=columns)

    def delete(
        self,
        name: str,
        period: Period | None = None,
        *,
        start: Period | None = None,
        end: Period | None = None,
    ) -> list[str]:
        """Forget one period, or those from `start` to `end`, with their verdicts. Returns them."""
        if (period is None) == (start is None and end is None):
            raise ConfigError("give either a period to forget, or a start or an end.")
        runs = self.current(name)
        if period is not None and as_period(period) not in runs:
            raise InputError(
                f"{name!r} has no stored period {as_period(period)!r}. It has {in_words(list(runs))}."
            )
        found = list(self._required(name, start, end)) if period is None else [as_period(period)]
        self._forget(name, found)
        return found

    def prune(self, name: str, *, older_than: timedelta = timedelta(hours=1)) -> int:
        """Remove the runs that were replaced or deleted longer ago than `older_than`. Returns how many."""
        self.current(name)
        return prune(self._backend, name, older_than)

    def validate(self, name: str, spec: Spec, dating: Mapping[str, str | None] | None = None) -> None:
        """Refuse a spec, or a period column or zone, other than that which the name is stored under."""
        runs = self.current(name)
        rules.refuse_other_spec(name, rules.spec_of(name, runs) or spec, spec)
        rules.refuse_other_dating(name, runs, dating)

    def require(self, name: str, start: Period | None = None, end: Period | None = None) -> list[str]:
        """The stored periods from `start` to `end`. It is an error if there is none."""
        return list(self._required(name, start, end))

    def current(self, name: str) -> Runs:
        """The run that holds for each stored period, in the order of periods."""
        return _stored(self._newest(name))

    def last_alerts(self, name: str) -> dict[str, str]:
        """What each destination was last told."""
        return {
            key: row["state"]
            for key, row in rules.holding(name, self._backend.records("alerts", name)).items()
        }

    def note_alerts(self, name: str, states: Mapping[str, str]) -> None:
        now = datetime.now(timezone.utc)
        run_id = rules.new_run_id(now, self._backend.records("alerts", name))
        fields = {"name": name, "run_id": run_id, "sent_at": now}
        rows = {
            key: keyed(record("alerts", fields | {"state": states[key]}), "alerts", period=key)
            for key in states
        }
        self._backend.write(name, run_id, {"alerts": rows})

    def _newest(self, name: str) -> Runs:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ConfigError(f"a name in the store is a line of text, not {name!r}.")
        return rules.holding(name, self._backend.records("runs", name))

    def _required(self, name: str, start: Period | None, end: Period | None) -> Runs:
        runs = self.current(name)
        if wanted := _within(runs, start, end):
            return wanted
        if runs:
            raise InputError(f"{name!r} has no stored period in that range. It has {in_words(list(runs))}.")
        raise InputError(f"nothing is stored under the name {name!r}. Check it, and the store's location.")

    def _write(self, name: str, newest: Runs, entries: Sequence[Entry]) -> None:
        runs, now = _stored(newest), datetime.now(timezone.utc)
        known = rules.spec_of(name, runs) or entries[0].tally.spec
        for spec in {id(entry.tally.spec): entry.tally.spec for entry in entries}.values():
            rules.refuse_other_spec(name, known, spec)
        rules.refuse_other_dating(name, runs, entries[0].dating)
        rules.refuse_other_spelling(name, runs, entries[0].period)
        rules.refuse_other_negatives(name, runs, [(entry.period, entry.tally) for entry in entries])
        recounted = {
            each.period: runs[each.period] for each in entries if each.is_recounted and each.period in runs
        }
        kept, run_id = self._verdicts(name, recounted), rules.new_run_id(now, newest.values())
        tables: dict[str, dict[str, pa.Table]] = {table: {} for table in OF_A_RUN}
        for entry in entries:
            keys = {
                "name": name,
                "period": entry.period,
                "run_id": run_id,
                "fingerprint": entry.tally.spec.fingerprint,
            }
            for table, rows in entry.tables(now, runs.get(entry.period), kept.get(entry.period)).items():
                tables[table][entry.period] = keyed(rows, table, **keys)
        self._backend.write(name, run_id, tables)

    def _forget(self, name: str, periods: Sequence[str]) -> None:
        """By a run that says so, as some stores cannot change or remove a row."""
        now = datetime.now(timezone.utc)
        run_id = rules.new_run_id(now, self._newest(name).values())
        deletion = record("runs", {"name": name, "run_id": run_id, "saved_at": now, "deleted": True})
        self._backend.write(
            name, run_id, {"runs": {each: keyed(deletion, "runs", period=each) for each in periods}}
        )

    def _tallies(self, name: str, runs: Runs) -> Iterator[tuple[str, Tally]]:
        spec = rules.spec_of(name, runs)
        for period, run, cells in self._read("tallies", name, runs):
            yield (
                period,
                Tally.from_arrow(cells.select(SCHEMA.names), rules.spec_in(run)).under(
                    spec or rules.spec_in(run)
                ),
            )

    def _verdicts(self, name: str, runs: Runs) -> dict[str, pa.Table]:
        judged = {period: run for period, run in runs.items() if run["status"]}
        return {period: rows for period, _, rows in self._read("verdicts", name, judged)}

    def _read(self, table: str, name: str, runs: Runs) -> Iterator[tuple[str, Run, pa.Table]]:
        """A run that is replaced and cleared while it is being read gives way to its successor."""
        found = self._backend.read(table, name, {period: run["run_id"] for period, run in runs.items()})
        for (period, run), rows in zip(runs.items(), found, strict=True):
            if len(rows) == run["cells"] if table == "tallies" else len(rows) or not run["status"]:
                yield period, run, rows
                continue
            newer = self.current(name).get(period)
            if newer is None or newer["run_id"] == run["run_id"]:
                lacks = (
                    f"{len(rows):,} of the {run['cells']:,} cells"
                    if table == "tallies"
                    else "none of the verdicts"
                )
                raise InputError(
                    f"the store has {lacks} of {name!r} in period {period!r}. "
                    "Were files removed or copied? Run that period again."
                )
            yield from self._read(table, name, {period: newer})


def added_up(tallies: Iterable[Tally]) -> Tally:
    """The sum of one or more tallies, holding few of them at a time."""
    held: list[Tally] = []
    waiting = 0
    for tally in tallies:
        waiting += len(tally.cells["rows"]) if held else 0
        held.append(tally)
        if waiting > _MERGED_CELLS:
            held, waiting = [Tally.merge(held)], 0
    return Tally.merge(held)


def _backend_for(location: str) -> Backend:
    if not location.strip():
        raise ConfigError("a store needs a location: a folder, a URI, or table:SCHEMA.PREFIX.")
    if is_s3(location):
        return FolderBackend(S3Shelf(location))
    if location.startswith("table:") or is_uri(location):
        from fairspark.store.spark import CatalogBackend, UriBackend

        prefix = location.removeprefix("table:")
        return UriBackend(location) if prefix == location else CatalogBackend(prefix)
    return FolderBackend(LocalShelf(location))


def _stored(newest: Runs) -> Runs:
    return {period: run for period, run in newest.items() if not run["deleted"]}


def _within(runs: Runs, start: Period | None, end: Period | None) -> Runs:
    first, last = (None if bound is None else as_period(bound) for bound in (start, end))
    first, last = (bound if bound is None or bound in runs else as_usual(bound) for bound in (first, last))
    return {period: run for period, run in runs.items() if is_within(period, first, last)}

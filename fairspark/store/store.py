"""Tallies and verdicts kept period by period, so that any span can be judged without reading a row."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa

from fairspark.errors import ConfigError, InputError, MergeError, listing
from fairspark.model.identity import differences
from fairspark.model.periods import Period, as_period, in_words, is_within
from fairspark.model.spec import ANSWER_ROLES, Spec
from fairspark.model.tally import SCHEMA, Tally
from fairspark.model.values import fold_answer
from fairspark.results import Audit
from fairspark.sources.listing import is_uri
from fairspark.sources.s3 import is_s3
from fairspark.store.folders import FolderBackend
from fairspark.store.layout import FORMAT_VERSION, TABLES, VERDICT_FIELDS, Backend
from fairspark.store.shelves import LocalShelf, S3Shelf
from fairspark.version import __version__

Run = dict[str, Any]

_MERGED_CELLS = 1_000_000
_STAMP = "%Y%m%dT%H%M%S%fZ"


class Entry(NamedTuple):
    """A period to save, with any audit of it, and the versions of the tables that were read."""

    period: str
    tally: Tally
    audit: Audit | None
    versions: Mapping[str, str]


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
        self.save_all(
            name, [Entry(as_period(period), counts, audit, _versions_in(audit.about if audit else {}))]
        )

    def save_all(self, name: str, entries: Sequence[Entry]) -> None:
        """Keep several periods at once."""
        runs = self._current(name)
        known = _spec_of(name, runs) or entries[0].tally.spec
        for entry in entries:
            _refuse_change(name, known, entry.tally.spec)
        _refuse_other_negatives(name, runs, [(entry.period, entry.tally) for entry in entries])
        now = datetime.now(timezone.utc)
        run_id = _run_id(now, [run["run_id"] for run in runs.values()])
        tables: dict[str, dict[str, pa.Table]] = {table: {} for table in TABLES}
        for period, tally, audit, versions in entries:
            keys = {"format_version": FORMAT_VERSION, "name": name, "period": period, "run_id": run_id}
            keys["fingerprint"] = tally.spec.fingerprint
            cells = tally.to_arrow()
            run = {"saved_at": now, "rows": tally.rows, "cells": len(cells), "version": __version__}
            run |= {"spec": tally.spec.model_dump_json(), "negatives": json.dumps(tally.negatives)}
            run |= {"versions": json.dumps(versions) if versions else None, **_judgement(audit)}
            rows = {"tallies": cells, "verdicts": _verdicts(audit), "runs": pa.Table.from_pylist([run])}
            for table, own in rows.items():
                for key, value in keys.items():
                    own = own.append_column(key, pa.repeat(value, len(own)))
                tables[table][period] = own.select(TABLES[table].names).cast(TABLES[table])
        self._backend.write(name, run_id, tables)

    def load(self, name: str, start: Period | None = None, end: Period | None = None) -> Tally:
        """The sum of the periods from `start` to `end`, with both. It is an error if there is none."""
        return added_up(tally for _, tally in self._tallies(name, self._required(name, start, end)))

    def tallies(self, name: str, periods: Sequence[str]) -> Iterator[tuple[str, Tally]]:
        """Those of the periods that are stored, one at a time."""
        runs = self._current(name) if periods else {}
        return self._tallies(name, {period: runs[period] for period in periods if period in runs})

    def history(self, name: str, start: Period | None = None, end: Period | None = None) -> pd.DataFrame:
        """The saved verdicts: `period`, the columns of `Audit.verdicts()`, and `fewest_people`."""
        runs = self._current(name)
        judged = {period: runs[period]["run_id"] for period in _within(runs, start, end)}
        found = pa.concat_tables(
            [TABLES["verdicts"].empty_table(), *self._backend.read("verdicts", name, judged)]
        )
        frame = found.select(["period", *VERDICT_FIELDS]).to_pandas()
        # As in `Audit.verdicts()`, whatever the version of pandas: text is `object`, and null is None.
        texts = [column for column in frame if found[column].type == pa.string()]
        return frame.assign(**{text: pd.Series(found[text].to_pylist(), dtype=object) for text in texts})

    def periods(self, name: str) -> pd.DataFrame:
        """Each stored period with its rows, its gate's status (null if not judged) and when it was saved."""
        columns = ["period", "rows", "status", "window", "saved_at", "run_id", "fingerprint", "versions"]
        return pd.DataFrame(list(self._current(name).values()), columns=columns)

    def validate(self, name: str, spec: Spec) -> None:
        """Refuse a spec other than that which the name is stored under."""
        _refuse_change(name, _spec_of(name, self._current(name)) or spec, spec)

    def require(self, name: str, start: Period | None = None, end: Period | None = None) -> list[str]:
        """The stored periods from `start` to `end`. It is an error if there is none."""
        return list(self._required(name, start, end))

    def _required(self, name: str, start: Period | None, end: Period | None) -> dict[str, Run]:
        runs = self._current(name)
        if wanted := _within(runs, start, end):
            return {period: runs[period] for period in wanted}
        if runs:
            raise InputError(f"{name!r} has no stored period in that range. It has {in_words(list(runs))}.")
        raise InputError(f"nothing is stored under the name {name!r}. Check it, and the store's location.")

    def _current(self, name: str) -> dict[str, Run]:
        """The run that holds for each period, in the order of periods."""
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ConfigError(f"a name in the store is a line of text, not {name!r}.")
        runs = self._backend.runs(name).to_pylist()
        if (newest := max((run["format_version"] or 0 for run in runs), default=0)) > FORMAT_VERSION:
            raise InputError(
                f"{name!r} is stored in format {newest}, and fairspark {__version__} reads "
                f"up to format {FORMAT_VERSION}. Upgrade fairspark."
            )
        return {run["period"]: run for run in sorted(runs, key=lambda run: (run["period"], run["run_id"]))}

    def _tallies(self, name: str, runs: dict[str, Run]) -> Iterator[tuple[str, Tally]]:
        spec = _spec_of(name, runs)
        tables = self._backend.read("tallies", name, {period: run["run_id"] for period, run in runs.items()})
        for (period, run), cells in zip(runs.items(), tables, strict=True):
            if spec and len(cells) == run["cells"]:
                yield period, Tally.from_arrow(cells.select(SCHEMA.names), _spec_in(run)).under(spec)
                continue
            newer = self._current(name).get(period, run)
            if newer["run_id"] == run["run_id"]:
                raise InputError(
                    f"the store has {len(cells):,} of the {run['cells']:,} cells of {name!r} in period "
                    f"{period!r}. Were files removed or copied? Run that period again."
                )
            yield from self._tallies(name, {period: newer})  # It was replaced while it was being read.


def added_up(tallies: Iterable[Tally]) -> Tally:
    """The sum of one or more tallies, holding few of them at a time."""
    held: list[Tally] = []
    for tally in tallies:
        held.append(tally)
        if sum(len(each.cells["rows"]) for each in held[1:]) > _MERGED_CELLS:
            held = [Tally.merge(held)]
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


def _run_id(now: datetime, earlier: list[str]) -> str:
    """Greater than every earlier one, even if this machine's clock is behind."""
    stamps = [datetime.strptime(run_id.partition("-")[0], _STAMP) for run_id in sorted(earlier)[-1:]]
    moment = max([now.replace(tzinfo=None), *(stamp + timedelta(microseconds=1) for stamp in stamps)])
    return f"{moment.strftime(_STAMP)}-{uuid4().hex[:12]}"


def _within(periods: Iterable[str], start: Period | None, end: Period | None) -> list[str]:
    first, last = (None if bound is None else as_period(bound) for bound in (start, end))
    return [period for period in periods if is_within(period, first, last)]


def _spec_of(name: str, runs: dict[str, Run]) -> Spec | None:
    """That of the latest save. Earlier ones may differ from it in what changes no count."""
    try:
        specs = [_spec_in(run) for run in sorted(runs.values(), key=lambda run: run["run_id"])]
    except ConfigError as error:
        raise InputError(
            f"{name!r} is stored with a spec of a later release. Upgrade fairspark. {error}"
        ) from None
    for other in {id(spec): spec for spec in specs}.values():
        _refuse_change(name, other, specs[-1])
    return specs[-1] if specs else None


def _spec_in(run: Run) -> Spec:
    return _parsed_spec(run["spec"])


@lru_cache(maxsize=64)
def _parsed_spec(text: str) -> Spec:
    return Spec(**json.loads(text))


def _refuse_change(name: str, stored: Spec, new: Spec) -> None:
    if found := differences(stored, new):
        raise MergeError(
            f"{name!r} is stored under another spec, so the counts would not add: {'; '.join(found)}. "
            "Use a new name and backfill it. A change of checks needs neither."
        )


def _refuse_other_negatives(name: str, runs: dict[str, Run], new: Sequence[tuple[str, Tally]]) -> None:
    """Periods that do not add must not be stored together, whether or not one window holds them."""
    negatives = {period: json.loads(run["negatives"] or "{}") for period, run in runs.items()}
    negatives |= {period: tally.negatives for period, tally in new}
    for role in ANSWER_ROLES:
        taken = {
            fold_answer(own[role]): (own[role], period) for period, own in negatives.items() if role in own
        }
        if len(taken) > 1:
            found = listing([f"{value!r} in period {period}" for value, period in taken.values()])
            raise MergeError(
                f"the periods of {name!r} would take different values for the negative {role}: {found}. "
                f"List those that count as 0 in `negative_{role}`, "
                "and those that mean unknown in `missing_values`."
            )


def _versions_in(about: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in about.items() if name.startswith("version")}


def _judgement(audit: Audit | None) -> Run:
    if audit is None or not audit.checks:
        return dict.fromkeys(["status", "window", "checks"])
    checks = json.dumps([check.model_dump(mode="json") for check in audit.checks])
    return {"status": audit.status, "window": audit.about.get("window"), "checks": checks}


def _verdicts(audit: Audit | None) -> pa.Table:
    schema = pa.schema(VERDICT_FIELDS)
    if audit is None:
        return schema.empty_table()
    fewest = [verdict.fewest_people for verdict in audit.judged]
    frame = audit.verdicts().assign(fewest_people=np.array(fewest, float))
    return pa.table([pa.array(frame[f.name], f.type, from_pandas=True) for f in schema], schema=schema)

"""Clearing replaced runs. What a reader may just have chosen stays until it has been replaced for a while."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from itertools import chain

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.store.entries import keyed
from fairspark.store.layout import OF_A_RUN, PERIODS_AT_ONCE, TABLES, Backend
from fairspark.store.runs import Run, Runs, holding, rewritten_id, written_at

# No save takes as long, so an older run that is not committed never will be.
_LONGEST_SAVE = timedelta(hours=6)


def prune(backend: Backend, name: str, grace: timedelta) -> int:
    """Returns how many runs were removed."""
    records = backend.records("runs", name)
    for group in _to_rewrite(records, holding(name, records), backend.has_a_file_a_period):
        _rewrite(backend, name, group)
    # Listed first, so that a save which is committed meanwhile is not taken for an abandoned one.
    written, records = backend.run_ids(name), backend.records("runs", name)
    current, now = holding(name, records), datetime.now(timezone.utc)
    by_period: dict[str, list[str]] = defaultdict(list)
    for run in records:
        by_period[run["period"]].append(run["run_id"])
    in_use = {
        run_id
        for period, ids in by_period.items()
        for run_id in ids
        if run_id == current[period]["run_id"]
        or min(written_at(each) for each in ids if each > run_id) > now - grace
    }
    committed = set(chain.from_iterable(by_period.values()))
    abandoned = {run_id for run_id in written - committed if written_at(run_id) < now - _LONGEST_SAVE}
    if unused := sorted((committed - in_use) | abandoned):
        backend.remove(name, unused)
    return len(unused)


def _to_rewrite(records: Sequence[Run], current: Runs, has_a_file_a_period: bool) -> Iterator[list[Run]]:
    """The periods that hold of each partly replaced run, and those of small, settled runs together."""
    by_run: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(records, key=lambda run: run["run_id"]):
        by_run[run["run_id"]].append(run)
    settled: list[list[Run]] = []
    for run_id, own in by_run.items():
        live = [run for run in own if current[run["period"]] is run]
        # A copy of several runs has the ID of the newest, and would outrank a save that is under way.
        is_settled = written_at(run_id) < datetime.now(timezone.utc) - _LONGEST_SAVE
        if live and is_settled and not has_a_file_a_period and 2 * len(live) <= PERIODS_AT_ONCE:
            if not settled or len(settled[-1]) + len(live) > PERIODS_AT_ONCE:
                settled.append([])
            settled[-1] += live
        elif 0 < len(live) < len(own):
            yield live
    yield from (group for group in settled if group != by_run[group[0]["run_id"]])


def _rewrite(backend: Backend, name: str, runs: Sequence[Run]) -> None:
    run_id = rewritten_id(max(run["run_id"] for run in runs), datetime.now(timezone.utc))
    wanted = {run["period"]: run["run_id"] for run in runs}
    found = {table: list(backend.read(table, name, wanted)) for table in OF_A_RUN[:-1]}
    found["runs"] = [pa.Table.from_pylist([run], TABLES["runs"]) for run in runs]
    if [len(cells) for cells in found["tallies"]] != [run["cells"] or 0 for run in runs]:
        raise InputError(
            f"the store lacks some cells of {name!r}, or it has just changed. Nothing was removed."
        )
    tables = {
        table: {period: keyed(rows, table, run_id=run_id) for period, rows in zip(wanted, own, strict=True)}
        for table, own in found.items()
    }
    backend.write(name, run_id, tables)

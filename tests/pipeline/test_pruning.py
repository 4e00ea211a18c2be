"""Deleting periods and clearing replaced runs, in every kind of store."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import fairspark as fs
from fairspark.store import pruning
from fairspark.store.entries import Entry
from tests.pipeline.gates import DAYS, exit_code
from tests.pipeline.nights import day, days, gate_file
from tests.pipeline.test_store import location  # noqa: F401 (It is a fixture.)

NOW = timedelta(0)
OLD, NEW = (
    fs.audit(day("x", rows=rows), groups="g", decision="d", checks=fs.Independence(min_ratio=0.8))
    for rows in (10, 100)
)


def save(store, audit, periods):
    store.save_all("gate", [Entry(period, audit.tally, audit) for period in periods])


def stored_cells(location, request):  # noqa: F811
    if str(location).startswith("table:"):
        return request.getfixturevalue("spark").table(f"{location[6:]}_tallies_log").count()
    import pyarrow.dataset

    return pyarrow.dataset.dataset(Path(str(location).removeprefix("file://"), "tallies")).count_rows()


def test_only_what_holds_is_left(location, request):  # noqa: F811
    store = fs.Store(location)
    save(store, OLD, DAYS[:3])
    save(store, NEW, DAYS[1:3])
    store.save("other", OLD, period=DAYS[0])
    assert store.delete("gate", start=DAYS[2]) == [DAYS[2]]
    history, expected = store.history("gate"), OLD.tally + NEW.tally
    assert store.prune("gate") == 0
    reader = store.tallies("gate", DAYS[:2])  # It has chosen its runs, and read none yet.
    store.prune("gate", older_than=NOW)
    assert sum(tally for _, tally in reader) == store.load("gate") == expected
    assert store.history("gate").equals(history)
    assert stored_cells(location, request) == 3 * len(OLD.tally.cells["rows"])
    save(store, NEW, DAYS[:1])
    assert store.load("gate") == NEW.tally + NEW.tally


@pytest.mark.spark
def test_settled_runs_are_merged_beside_a_reader(spark, tmp_path, monkeypatch):
    store = fs.Store(f"file://{tmp_path}")
    for period in DAYS[:3]:
        save(store, OLD, [period])
    monkeypatch.setattr(pruning, "_LONGEST_SAVE", NOW)
    with ThreadPoolExecutor(1) as pool:
        pruned = pool.submit(store.prune, "gate", older_than=NOW)
        while not pruned.done():
            assert fs.Store(tmp_path).load("gate").rows == store.load("gate").rows == 60
    assert (pruned.result(), store.prune("gate", older_than=NOW)) == (3, 0)
    assert len(list(tmp_path.glob("*/gate=*/run=*"))) == 3


def test_an_abandoned_save_goes_once_it_is_old(tmp_path, monkeypatch, capsys):
    file = gate_file(tmp_path, days(2))
    fs.run(file, DAYS[0]), fs.run(file, DAYS[1])
    max((tmp_path / "store/runs").glob("*/*/*.parquet")).unlink()
    assert fs.Store(tmp_path / "store").prune("gate", older_than=NOW) == 0
    monkeypatch.setattr(pruning, "_LONGEST_SAVE", NOW)
    assert exit_code("prune", file) == 0
    assert "removed 1 run." in capsys.readouterr().out
    assert len(list((tmp_path / "store/tallies").rglob("*.parquet"))) == 1

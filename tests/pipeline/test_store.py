import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fairspark as fs
from fairspark.store import entries, pruning, runs
from fairspark.store import store as store_module
from tests.pipeline.gates import DAYS, SPEC, daily_table, direct

TABLE = daily_table()
CHECKS = [fs.Independence(min_ratio=0.8), fs.Sufficiency(max_difference=0.1, severity="warning")]
OLD, NEW = (fs.Audit(direct(TABLE, [day]), CHECKS) for day in DAYS[:2])
FIXTURES = [Path(__file__).with_name(f"store_format_{version}") for version in (1, 2, 3)]


@pytest.fixture(params=["folder", *(pytest.param(k, marks=pytest.mark.spark) for k in ("uri", "tables"))])
def location(request, tmp_path):
    if request.param == "folder":
        return tmp_path / "store"
    request.getfixturevalue("spark")
    return f"file://{tmp_path}/store" if request.param == "uri" else f"table:default.{tmp_path.name}"


def test_periods_are_kept_added_and_replaced(location):
    store, name = fs.Store(location), "../it's `a`; name"
    with pytest.raises(fs.InputError, match="nothing is stored"):
        store.load(name)
    store.save(name, direct(TABLE), period=date(2027, 1, 1))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda day, audit: store.save(name, audit, period=day), DAYS, [OLD, NEW]))
    store = fs.Store(location)
    assert store.load(name) == direct(TABLE, DAYS[:2])
    assert store.load(name, start=DAYS[1], end="2027-01") == NEW.tally
    history = store.history(name, end=DAYS[0])
    pd.testing.assert_frame_equal(history[list(OLD.verdicts())], OLD.verdicts())
    assert set(history.period) == {DAYS[0]}
    gap = OLD.judged[0].evidence.gap
    assert history.fewest_people[0] == min(side.people for side in gap.sides)
    with pytest.raises(fs.MergeError, match=r"`threshold` is 0\.5 in one and 0\.6"):
        store.save(name, direct(TABLE, spec=SPEC.replace(threshold=0.6)), period=DAYS[2])


def test_spark_failing_before_its_commit_changes_nothing(spark, tmp_path, monkeypatch):
    from fairspark.store.spark import UriBackend

    def add(backend, table, *others, add=UriBackend._add):
        if table == "runs":
            raise ConnectionError
        add(backend, table, *others)

    fs.Store(tmp_path).save("gate", OLD, period="p")
    monkeypatch.setattr(UriBackend, "_add", add)
    store = fs.Store(f"file://{tmp_path}")
    with pytest.raises(ConnectionError):
        store.save("gate", NEW, period="p")
    assert store.load("gate") == OLD.tally


def test_spark_and_arrow_read_each_others_folders(spark, tmp_path):
    local, remote = fs.Store(tmp_path), fs.Store(f"file://{tmp_path}")
    local.save("gate", OLD, period=DAYS[0])
    remote.save("gate", NEW.tally, period=DAYS[1])
    assert local.load("gate") == remote.load("gate") == direct(TABLE, DAYS[:2])


def test_a_rerun_leaves_plain_tables_with_each_period_once(tmp_path):
    for audit in (OLD, NEW):
        fs.Store(tmp_path).save("gate", audit, period="p")
    tallies, verdicts, runs = (ds.dataset(tmp_path / t).to_table() for t in ("tallies", "verdicts", "runs"))
    assert pc.sum(tallies["rows"]).as_py() == len(SPEC.groups) * NEW.tally.rows
    assert verdicts["message"].to_pylist() == list(NEW.verdicts().message)
    assert runs.select(["format_version", "fingerprint", "status"]).to_pylist() == [
        {"format_version": 3, "fingerprint": SPEC.fingerprint, "status": NEW.status}
    ]


def test_names_and_periods_stay_in_the_folder_and_apart(tmp_path):
    store, texts = fs.Store(tmp_path / "[a]"), ["..", "../../x", "/etc", "A", "a", "a=b/*", "é" * 300]
    for text in texts:
        store.save(text, OLD.tally, period=text)
        store.save("all", OLD.tally, period=text)
    assert os.listdir(tmp_path) == ["[a]"]
    assert [list(store.periods(text).period) for text in texts] == [[text] for text in texts]
    assert store.load("all").rows == len(texts) * OLD.tally.rows
    for bad in ("", "a\nb", None, datetime(2027, 1, 1)):
        with pytest.raises(fs.ConfigError, match="a period is"):
            store.save("all", OLD.tally, period=bad)
    with pytest.raises(fs.ConfigError, match="plain names"):
        fs.Store("table:a; DROP TABLE b")


def test_an_empty_tally_is_a_period_too(tmp_path):
    fs.Store(tmp_path).save("gate", direct(TABLE, []), period=1)
    assert fs.Store(tmp_path).load("gate").rows == 0
    assert list(fs.Store(tmp_path).history("gate"))[:2] == ["period", "segment"]


def save_until_killed(folder, last_step):
    """Dies at one of the steps that change the folder, with half a file on the disk."""
    steps = iter(range(100))

    def or_die(step):
        def run(*arguments, **settings):
            if next(steps) == last_step:
                if step is write:
                    arguments[1].write(b"PAR1")
                    arguments[1].flush()
                os.kill(os.getpid(), signal.SIGKILL)
            return step(*arguments, **settings)

        return run

    write = pq.write_table
    pq.write_table, Path.replace, Path.unlink = map(or_die, (write, Path.replace, Path.unlink))
    fs.Store(folder).save("gate", NEW, period="p")


def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    return context


def test_a_kill_at_any_step_leaves_the_old_or_the_new_period(tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "_LONGEST_SAVE", timedelta(0))
    outcomes = []
    for step in range(10):
        store = fs.Store(folder := tmp_path / str(step))
        store.save("gate", OLD, period="p")
        writer = processes().Process(target=save_until_killed, args=(folder, step))
        writer.start()
        writer.join()
        held = NEW if store.load("gate") == NEW.tally else OLD
        assert store.load("gate") == held.tally
        assert list(store.history("gate").message) == list(held.verdicts().message)
        outcomes.append((writer.exitcode, held is NEW))
        store.save("gate", NEW, period="p")
        store.prune("gate")
        assert len([path for path in folder.rglob("*") if path.is_file()]) == 3
    assert outcomes == [(-signal.SIGKILL, False)] * 6 + [(-signal.SIGKILL, True)] * 3 + [(0, True)]


def save_often(folder, number):
    store = fs.Store(folder)
    for _ in range(8):
        store.save("gate", OLD, period=f"own {number}")
        store.save("gate", (OLD, NEW)[number % 2], period="shared")
        assert store.load("gate", start="shared") in (OLD.tally, NEW.tally)


def test_writers_at_once_lose_nothing(tmp_path):
    with processes().Pool(3) as pool:
        pool.starmap(save_often, [(tmp_path, number) for number in range(3)])
    assert fs.Store(tmp_path).load("gate", end="own 2") == OLD.tally + OLD.tally + OLD.tally


def test_a_slow_clock_still_replaces(tmp_path, monkeypatch):
    class Slow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2001, 1, 1, tzinfo=zone)

    fs.Store(tmp_path).save("gate", OLD, period="p")
    monkeypatch.setattr(store_module, "datetime", Slow)
    fs.Store(tmp_path).save("gate", NEW, period="p")
    assert fs.Store(tmp_path).load("gate") == NEW.tally


def test_a_newer_format_and_a_lost_file_are_refused(tmp_path, monkeypatch):
    store = fs.Store(tmp_path)
    store.save("lost", OLD, period="p")
    next(tmp_path.glob("tallies/*/*/*.parquet")).unlink()
    with pytest.raises(fs.InputError, match="Run that period again"):
        store.load("lost")
    with monkeypatch.context() as later:
        for module in (entries, runs):
            later.setattr(module, "FORMAT_VERSION", 99)
        store.save("gate", OLD, period="p")
    for use in (store.load, store.history, lambda name: store.save(name, OLD, period="q")):
        with pytest.raises(fs.InputError, match=r"format 99.*Upgrade"):
            use("gate")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_each_format_still_opens_and_adds(fixture, tmp_path):
    """Never write these stores again: they stand for those that users have."""
    rows = pd.read_csv(FIXTURES[0] / "rows.csv")
    store = fs.Store(shutil.copytree(fixture, tmp_path / "store"))
    stored = store.load("fixture")
    assert stored == fs.scan(rows, stored.spec)
    assert stored.spec.fingerprint == store.periods("fixture").fingerprint[0]
    assert store.load("fixture", end="2027-01-01").rows == (rows.day == "2027-01-01").sum()
    assert set(store.history("fixture").criterion) == {"independence"}
    store.save("fixture", fs.audit(rows, stored.spec, CHECKS[0]), period="2027-02-01")
    assert store.load("fixture") == fs.scan(pd.concat([rows, rows]), stored.spec)


def test_tables_of_the_first_format_gain_the_new_columns(spark, tmp_path):
    prefix, rows = f"default.{tmp_path.name}", pd.read_csv(FIXTURES[0] / "rows.csv")
    for table in ("runs", "tallies", "verdicts"):
        old = spark.read.parquet(str(FIXTURES[0] / table)).drop("run").selectExpr("*", "run_id AS run")
        old.write.partitionBy("run", "gate").option("partitionOverwriteMode", "dynamic").saveAsTable(
            f"{prefix}_{table}_log"
        )
        spark.sql(f"CREATE VIEW {prefix}_{table} AS SELECT * FROM {prefix}_{table}_log")
    store = fs.Store(f"table:{prefix}")
    spec = store.load("fixture").spec
    store.save("fixture", fs.audit(rows, spec, CHECKS[0]), period="2027-02-01")
    assert store.load("fixture") == fs.scan(pd.concat([rows, rows]), spec)
    coverage = spark.sql(f"SELECT DISTINCT format_version, coverage IS NULL FROM {prefix}_verdicts").collect()
    assert sorted(map(tuple, coverage)) == [(1, True), (3, False)]

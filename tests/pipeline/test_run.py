"""Runs on local files, which need no Java."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import fairspark as fs
from fairspark.engines import counts
from fairspark.pipeline.runner import run
from fairspark.sources.readers.parquet_files import RowGroups
from tests.conftest import ROOT
from tests.pipeline.gates import DAYS, STRICT, config, config_file, daily_table, direct, exit_code, with_dates

TABLE = daily_table().fillna({"race": "", "sex": ""})  # As a CSV file spells them.


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["folders", "dates", "csv"])
def source(request):
    if request.param == "csv":
        TABLE.to_csv("rows", index=False, sep=";", decimal=",")
        return {"path": "rows", "format": "csv", "options": {"header": True}, "period_column": "day"}
    with_dates(TABLE).to_parquet("rows", partition_cols=["day"] if request.param == "folders" else None)
    return {"path": "rows", "period_column": "DAY"}


@pytest.fixture
def nightly():
    TABLE.to_parquet("rows", partition_cols=["day"])
    return {"path": "rows", "period_column": "day"}


@pytest.fixture
def files_read(monkeypatch):
    read, original = [], RowGroups._batches
    monkeypatch.setattr(
        RowGroups, "_batches", lambda part, c: read.append(part.file.path) or original(part, c)
    )
    return read


def test_the_demo_needs_no_spark():
    script = (
        "import sys; from fairspark.cli import main; main(['sample', 'output/lending.parquet']);"
        f"main(['run', {str(ROOT / 'conf/lending.yaml')!r}]); assert 'pyspark' not in sys.modules"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "200,000 rows, counted by the Arrow engine" in shown
    assert "The gate is open: warn" in shown
    assert "\x1b" not in shown
    with open("output/lending.html", encoding="utf-8") as page:
        assert "output/lending.parquet" in page.read()


def test_a_window_equals_a_direct_scan_and_names_what_is_missing(source):
    gate = config(source, window=4, output={"store": "store"})
    for day in (DAYS[0], DAYS[1], DAYS[3], DAYS[3], DAYS[4]):
        audit = run(gate, day)
    assert audit.tally == direct(TABLE, [DAYS[1], DAYS[3], DAYS[4]])
    assert audit.about["window"] == "2027-01-02 to 2027-01-05 (3 of 4 periods)"
    assert audit.about["missing periods"] == DAYS[2]


def test_without_a_store_periods_choose_rows(source):
    assert run(config(source), start=DAYS[1], end=DAYS[2]).tally == direct(TABLE, DAYS[1:3])
    assert run(config(source)).tally.rows == len(TABLE)


def test_a_backfill_reads_its_own_files_once_and_equals_nightly_runs(nightly, files_read):
    spec = {"groups": ["race"], "decision": "d", "segments": "region"}
    stores = [config(nightly, spec=spec, window=2, output={"store": name}) for name in ("all", "each")]
    for gate in stores:
        run(gate, DAYS[0])
    files_read.clear()
    run(stores[0], start=DAYS[1], end=DAYS[4])
    assert [file.split("day=")[1][:10] for file in sorted(files_read)] == DAYS[1:5]
    for day in DAYS[1:5]:
        run(stores[1], day)
        assert fs.Store("all").load("gate", day, day) == direct(TABLE, [day], fs.Spec(**spec))
    pd.testing.assert_frame_equal(fs.Store("all").history("gate"), fs.Store("each").history("gate"))


def test_a_backfill_too_large_for_one_tally_is_split(nightly, monkeypatch):
    whole = direct(TABLE)
    monkeypatch.setattr(counts, "MAX_CELLS", 2 * len(direct(TABLE, DAYS[:1]).cells["rows"]))
    gate = config(nightly, output={"store": "store"})
    with pytest.raises(fs.LimitError, match="give a start and an end"):
        run(gate)
    assert run(gate, start=DAYS[0], end=DAYS[-1]).tally == whole


def test_late_labels_replace_their_periods(nightly):
    TABLE.assign(y=pd.NA).astype({"y": "Int64"}).to_parquet("early.parquet")
    run(config({**nightly, "path": "early.parquet"}, output={"store": "store"}))
    run(config(nightly, output={"store": "store"}))
    assert fs.Store("store").load("gate") == direct(TABLE)


def test_a_period_with_no_rows_closes_the_gate_and_erases_nothing(nightly):
    gate = config(nightly, window=30, output={"store": "store"})
    assert run(gate).success
    TABLE[TABLE.day != DAYS[-1]].to_parquet("late.parquet")
    audit = run(gate.replace(source=gate.source.replace(path="late.parquet")), DAYS[-1])
    assert audit.status == "inconclusive"
    assert audit.about["periods with no rows, not saved"] == DAYS[-1]
    assert fs.Store("store").load("gate") == direct(TABLE)
    assert run(gate, "2027-01-07").status == run(gate, "2027-01-07", from_store=True).status == "inconclusive"


@pytest.mark.parametrize("output", [{}, {"store": "store"}])
@pytest.mark.parametrize("folders", [None, ["day"]])
def test_rows_without_a_period_are_counted(output, folders):
    table = TABLE.assign(day=TABLE.day.mask(TABLE.id < 7))
    table.to_parquet("rows", partition_cols=folders)
    audit = run(config({"path": "rows", "period_column": "day"}, output=output), DAYS[0])
    assert audit.tally == direct(table, DAYS[:1])
    assert audit.about["rows with no period, left out"] == "7"


def test_a_run_saves_and_reports_before_it_fails(nightly, tmp_path, capsys, files_read):
    output = {"store": "store", "json": "out/{period}.json", "html": "out/{period}.html"}
    strict = config_file(tmp_path, nightly, checks=STRICT, window=3, output=output)
    assert [exit_code("run", strict, "--period", day) for day in (DAYS[0], DAYS[2])] == [3, 3]
    assert json.loads((tmp_path / "out/2027-01-03.json").read_text())["about"]["missing periods"] == DAYS[1]
    assert DAYS[0] in (tmp_path / "out/2027-01-03.html").read_text("utf-8")
    assert exit_code("run", strict, "--period", "2027-02-01") == 4
    capsys.readouterr()
    assert exit_code("history", strict) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[:2] for line in lines[2:4]] == [[DAYS[0], "fail"], [DAYS[2], "fail"]]
    assert lines[-1] == f"Missing periods: {DAYS[1]}"

    files_read.clear()
    lenient = config_file(tmp_path, nightly, window=3, output={"store": "store"})
    assert exit_code("run", lenient, "--from-store") == 0
    assert run(lenient, start=DAYS[0], end=DAYS[1], from_store=True).tally == direct(TABLE, DAYS[:1])
    changed = config_file(tmp_path, nightly, spec={"groups": "sex", "decision": "d"}, output=output)
    assert exit_code("run", changed) == 2
    assert not files_read


def test_a_source_without_periods_is_saved_under_the_one_given(nightly, tmp_path):
    gate = config({"path": "rows"}, output={"store": "store", "json": "out/{period}.json"})
    assert run(gate, "../v2").tally == fs.Store("store").load("gate") == direct(TABLE)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["_._v2.json"]
    with pytest.raises(fs.ConfigError, match="the store needs periods"):
        run(gate)


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"period_column": None}, {"period": DAYS[0]}, "needs `source.period_column`"),
        ({}, {"start": DAYS[0]}, "both a start and an end"),
        ({}, {"period": "2027-01"}, "holds dates, so a period is a day"),
        ({}, {"from_store": True}, "no `output.store`"),
        ({"period_column": "s"}, {"period": "1"}, "has type double"),
        ({"where": "true"}, {"engine": "arrow"}, "needs Spark"),
        ({"path": "${FAIRSPARK_A}/${FAIRSPARK_B}"}, {}, "not set: FAIRSPARK_A and FAIRSPARK_B"),
    ],
)
def test_bad_runs_are_refused(changes, arguments, message):
    with_dates(TABLE).to_parquet("rows")
    with pytest.raises(fs.FairsparkError, match=message):
        run(config({"path": "rows", "period_column": "day", **changes}), **arguments)


def test_variables_reach_no_output(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FAIRSPARK_PLACE", "hunter2")
    TABLE.to_parquet("hunter2.parquet")
    output = {"store": "store", "json": "out.json", "html": "out.html"}
    source = {"path": "${FAIRSPARK_PLACE}.parquet", "period_column": "day"}
    assert exit_code("run", config_file(tmp_path, source, output=output)) == 0
    assert exit_code("run", config_file(tmp_path, {"path": "${FAIRSPARK_PLACE}.csv"})) == 2
    shown = capsys.readouterr()
    assert "${FAIRSPARK_PLACE}.csv" in shown.err
    kept = [pd.read_parquet(file).to_csv() for file in tmp_path.glob("store/*/*/*/*")]
    kept += [file.read_text("utf-8") for file in tmp_path.glob("out.*")]
    assert "hunter2" not in "".join([*shown, *kept])

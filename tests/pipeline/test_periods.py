"""The store matches its source."""

import os
import threading
from datetime import date

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairspark as fs
from fairspark.errors import attempt
from fairspark.model import periods
from fairspark.model.spellings import periods_meant
from tests.pipeline.gates import exit_code
from tests.pipeline.nights import CALENDAR, day, days, gate, gate_file
from tests.pipeline.spellings import JANUARY_2, NO_DATES, OTHER_DAYS, spelled_table
from tests.tables import stacked


@pytest.fixture(params=["arrow", pytest.param("spark", marks=pytest.mark.spark)])
def route(request):
    """What a source needs to take that route."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return {"time_zone": "America/New_York", **({"where": "d >= 0"} if request.param == "spark" else {})}


@pytest.mark.parametrize("output", [{}, {"store": None}], ids=["store", "no store"])
def test_a_date_in_any_spelling_is_that_date(tmp_path, route, output):
    audit = fs.run(gate(tmp_path, spelled_table(), route, output=output), "2027/1/2")
    assert audit.tally.rows == 4 * len(JANUARY_2)
    assert audit.about["rows with no period, left out"] == str(4 * len(NO_DATES))


def test_a_whole_source_and_its_partitions_too(tmp_path, route):
    spelled_table().to_parquet(tmp_path / "folders", partition_cols=["day"])
    config = gate(tmp_path, source={**route, "path": tmp_path / "folders"})
    assert fs.run(config).tally.rows == 4 * len([*JANUARY_2, *OTHER_DAYS])
    assert (
        fs.Store(tmp_path / "store").load("gate", "2027-01-02", "2027-01-02")
        == fs.run(config, "2027-01-02").tally
    )


@pytest.mark.parametrize("texts", [["01/02/2027"], ["13/01/2027", "01/13/2027"], ["31/01/27"]], ids=str)
def test_an_ambiguous_date_is_refused(tmp_path, texts):
    config = gate(tmp_path, stacked(*map(day, ["2027-01-02", *texts])))
    for period in ("2027-01-02", None):
        with pytest.raises(fs.InputError, match="ambiguous"):
            fs.run(config, period)
    assert not (tmp_path / "store").exists()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%Y/%m/%d", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y", "%d.%m.%Y"]),
)
def test_any_day_is_read_back(moment, form):
    text = moment.strftime(form)
    assert periods_meant([text, "31.01.2027"], "2027-01-02", "day", "UTC")[text] == str(moment)


def test_months_in_another_spelling(tmp_path, route):
    rows = stacked(*map(day, ["2027-01", "2027/1", "2027-02", "soon"]))
    audit = fs.run(gate(tmp_path, rows, route), "2027-01")
    assert (audit.tally.rows, audit.verdicts().coverage[0]) == (4000, pytest.approx(2 / 3))


@pytest.mark.parametrize("output", [{}, {"store": None}], ids=["store", "no store"])
def test_rows_with_no_period_lower_the_coverage(tmp_path, output):
    config = gate(tmp_path, stacked(day(CALENDAR[0]), day(None, 0.9, 0.1, 3000)), output=output)
    audits = [
        fs.run(config, CALENDAR[0]),
        *([] if output else [fs.run(config, CALENDAR[0], from_store=True)]),
    ]
    for audit in audits:
        assert (audit.status, audit.verdicts().coverage[0]) == ("inconclusive", 0.25)
        assert "the source has no period for 75% of rows (6,000 of 8,000)" in audit.summary()


def test_ranges_follow_the_calendar_or_the_number(tmp_path):
    store, tally = fs.Store(tmp_path), fs.scan(day("x", rows=2), groups="g", decision="d")
    names = {
        "numbers": [1, 2, 10, 999, 1000, 2027],
        "days": ["2027-01-03", "2027-01-04", "2027-04-01"],
        "models": ["v2", "v10"],
    }
    for name, each in names.items():
        [store.save(name, tally, period=period) for period in reversed(each)]
        assert store.periods(name).period.tolist() == list(map(str, each))
    assert store.require("numbers", 2, 1000) == ["2", "10", "999", "1000"]
    assert (
        store.require("days", "2027-W01", "2027-Q1")
        == store.require("days", "2027/1/4", 202703)
        == ["2027-01-04"]
    )
    with pytest.raises(fs.ConfigError, match="no period of a calendar"):
        store.load("days", end="2027-1")
    assert periods.between("9", "11") == periods.ending_at("11", 3) == ["9", "10", "11"]


@pytest.mark.parametrize("changes", [{"time_zone": "Asia/Tokyo"}, {"period_column": "paid"}], ids=str)
def test_what_makes_a_period_is_pinned(tmp_path, changes):
    fs.run(gate(tmp_path, days(2).assign(paid=CALENDAR[5])))
    with pytest.raises(fs.MergeError, match=f"`{next(iter(changes))}`.*a new name"):
        fs.run(gate(tmp_path, source=changes), CALENDAR[1])
    assert fs.run(gate(tmp_path, source={"period_column": "DAY"}), CALENDAR[1]).success


@pytest.mark.parametrize("asked", [{}, {"start": CALENDAR[0], "end": CALENDAR[2]}], ids=["all", "a range"])
def test_a_withdrawn_period_is_neither_erased_nor_passed_over(tmp_path, asked, capsys):
    fs.run(gate(tmp_path, days(3), window=3))
    file = gate_file(tmp_path, days(2, start=1), window=3)
    audit = fs.run(file, **asked)
    assert audit.status == "inconclusive"
    assert all(
        word in audit.summary() for word in (CALENDAR[0], "fairspark forget", "Store.delete", "--from-store")
    )
    assert fs.run(file, from_store=True).tally.rows == 6000
    assert exit_code("forget", file) == 2
    assert exit_code("forget", file, "--period", CALENDAR[0]) == 0
    assert f"forgot {CALENDAR[0]}" in capsys.readouterr().out
    audit = fs.run(file, **asked)
    assert (audit.status, audit.tally.rows, audit.about["missing periods"]) == ("pass", 4000, CALENDAR[0])


def test_a_source_that_keeps_only_its_window_passes(tmp_path):
    fs.run(gate(tmp_path, days(5), window=2))
    audit = fs.run(gate(tmp_path, days(3, start=3), window=2))
    assert audit.success
    assert audit.about["stored periods that the source no longer has"] == f"{CALENDAR[0]} to {CALENDAR[2]}"


@pytest.mark.parametrize("severity", ["critical", "warning"])
@pytest.mark.parametrize("how", ["window", "range", "no store", "from the store"])
def test_a_missing_last_period_opens_no_route(tmp_path, how, severity):
    checks = [{"criterion": "independence", "min_ratio": 0.8, "severity": severity}]
    more = {"window": {"window": 4}, "no store": {"output": {"store": None}}}.get(how, {})
    config = gate(tmp_path, stacked(day(CALENDAR[0]), day(CALENDAR[2])), checks=checks, **more)
    assert fs.run(config, start=CALENDAR[0], end=CALENDAR[2]).success
    audit = fs.run(config, start=CALENDAR[0], end=CALENDAR[3], from_store=how == "from the store")
    assert (audit.status, set(audit.verdicts().status)) == ("inconclusive", {"inconclusive"})
    assert audit.about["missing periods"] == f"{CALENDAR[1]} and {CALENDAR[3]}"


def test_loading_names_what_is_missing(tmp_path, caplog):
    fs.run(gate(tmp_path, stacked(day(CALENDAR[0]), day(CALENDAR[2]))))
    fs.Store(tmp_path / "store").load("gate", end=CALENDAR[3])
    assert f"no stored tally for {CALENDAR[1]} and {CALENDAR[3]}" in caplog.text


def test_unreadable_is_not_missing(tmp_path):
    config = gate(tmp_path, days(2), window=2)
    fs.run(config, CALENDAR[0]), fs.run(config, CALENDAR[1])
    run = min((tmp_path / "store/runs").glob("*/run=*"))
    run.rename(tmp_path / "elsewhere")
    os.symlink(tmp_path / "unmounted", run)
    with pytest.raises(fs.InputError, match="cannot read the store"):
        fs.run(config, CALENDAR[1], from_store=True)


@pytest.mark.parametrize("round", range(3))
def test_of_two_first_writers_with_unlike_specs_one_is_refused(tmp_path, round):
    ready, outcomes = threading.Barrier(2), {}

    def save(number):
        tally = fs.scan(day("x").assign(s=0.6), groups="g", score="s", threshold=0.5 + number / 10)
        ready.wait()
        outcomes[CALENDAR[number]] = attempt(
            lambda: fs.Store(tmp_path).save("n", tally, period=CALENDAR[number])
        )

    threads = [threading.Thread(target=save, args=(number,)) for number in (0, 1)]
    [each.start() for each in threads], [each.join() for each in threads]
    (saved,) = (period for period, error in outcomes.items() if error is None)
    assert fs.Store(tmp_path).periods("n").period.tolist() == [saved]
    assert fs.Store(tmp_path).load("n").rows == 2000


def test_a_long_history_is_read_through_its_index_and_without_it(tmp_path):
    fs.run(gate(tmp_path, days(40, rows=10)))
    expected = fs.Store(tmp_path / "store").periods("gate")
    (index,) = (tmp_path / "store/_index").iterdir()
    fs.Store(tmp_path / "store").delete("gate", end=CALENDAR[1])
    pd.testing.assert_frame_equal(
        fs.Store(tmp_path / "store").periods("gate"), expected[2:].reset_index(drop=True)
    )
    index.write_text("spoilt")
    pd.testing.assert_frame_equal(
        fs.Store(tmp_path / "store").periods("gate"), expected[2:].reset_index(drop=True)
    )


def test_a_day_is_never_stored_in_two_spellings(tmp_path):
    rows = days(3)
    config = gate(tmp_path, rows.assign(day=rows.day.str.replace("-", "/")))
    fs.run(config, CALENDAR[0])
    with pytest.raises(fs.MergeError, match="could be stored twice"):
        fs.run(config, "20270102")
    assert fs.Store(tmp_path / "store").periods("gate").period.tolist() == CALENDAR[:1]


def test_a_failed_day_that_leaves_the_source_does_not_open_the_gate(tmp_path):
    assert fs.run(gate(tmp_path, stacked(days(3), day(CALENDAR[3], b=0.1)), window=2)).status == "fail"
    audit = fs.run(gate(tmp_path, days(3), window=2))
    assert audit.status == "inconclusive"
    assert "fairspark forget" in audit.summary()

"""The newest period beside its window, and late labels."""

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from fairspark.sources.readers.parquet_files import RowGroups
from tests.pipeline.gates import exit_code
from tests.pipeline.nights import CALENDAR, FOUR_FIFTHS, day, days, gate, gate_file, statuses
from tests.report.pages import points
from tests.tables import block, stacked

TONIGHT = CALENDAR[20]
EQUAL_OPPORTUNITY = {"criterion": "separation", "measures": "true_positive_rate", "max_difference": 0.1}


def tonight(folder, rows, earlier=None, **more):
    return fs.run(
        gate(folder, stacked(days(20) if earlier is None else earlier, rows), **{"window": 30, **more})
    )


def test_a_bad_day_closes_the_gate_and_says_so(tmp_path):
    audit = tonight(tmp_path, day(TONIGHT, b=0.34, rows=2000), window=[30, 7])
    assert statuses(audit) == {
        ("independence", 30): "pass",
        ("independence", 7): "pass",
        ("independence", 1): "fail",
    }
    assert audit.tally.rows == 44_000
    assert f"fails for g ({TONIGHT} alone): the acceptance rate is 34.0% for B (680 of 2,000)" in " ".join(
        str(audit).split()
    )
    assert audit.gaps().query("window == 1 and status == 'fail'").group.tolist() == ["B"]
    assert tonight(tmp_path, day(TONIGHT, b=0.34, rows=2000), newest_period=False).status == "pass"


def test_a_breach_that_goes_on_keeps_the_gate_closed(tmp_path):
    tonight(tmp_path, days(30, start=20, b=0.34, rows=2000))
    assert fs.Store(tmp_path / "store").periods("gate").status.tolist() == ["pass"] * 20 + ["fail"] * 30


def test_an_estimate_beyond_the_tolerance_is_not_enough(tmp_path):
    audit = tonight(tmp_path, day(TONIGHT, b=0.38))
    assert audit.status == "pass"
    assert audit.verdicts().query("window == 1").ratio.item() == pytest.approx(0.76)
    assert tonight(tmp_path, day(TONIGHT, b=0.38), window=[1, 30]).status == "fail"


def test_days_that_always_swing_are_no_news_but_a_blatant_one_is(tmp_path):
    swinging = stacked(*(day(period, b=(0.35, 0.65, 0.5)[n % 3]) for n, period in enumerate(CALENDAR[:20])))
    assert tonight(tmp_path, day(TONIGHT, b=0.35), swinging).status == "pass"
    assert tonight(tmp_path, day(TONIGHT, b=0.2), swinging).status == "fail"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (day(TONIGHT).assign(d=np.nan), "no decision"),
        (day(TONIGHT).assign(g=None), "g is unknown"),
        (day(TONIGHT).query("g == 'A'"), "there is only A"),
        (day(TONIGHT, 0, 0), "0 in every group"),
        (day(TONIGHT).assign(d=lambda rows: rows.d.mask(rows.index % 5 == 0)), "`max_missing`"),
        (day(TONIGHT, rows=99), "under a tenth of the rows"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_day_that_lacks_evidence_is_inconclusive(tmp_path, rows, cause):
    audit = tonight(tmp_path, rows)
    assert statuses(audit) == {("independence", 30): "pass", ("independence", 1): "inconclusive"}
    assert cause in audit.summary()


def test_quiet_sundays_and_tiny_days_raise_no_alarm(tmp_path):
    weekly = stacked(
        *(day(period, rows=20 if n % 7 == 6 else 1000) for n, period in enumerate(CALENDAR[:21]))
    )
    assert fs.run(gate(tmp_path, weekly, window=30)).status == "pass"
    (tmp_path / "tiny").mkdir()
    assert tonight(tmp_path / "tiny", block(5, 1, g="A", day=TONIGHT), days(20, rows=20)).status == "pass"


def test_every_kind_of_check_judges_the_newest_period(tmp_path):
    random = np.random.default_rng(0)
    rows = days(8, rows=6000).assign(s=lambda rows: random.random(len(rows)))
    rows = rows.assign(y=random.random(len(rows)) < rows.s).drop(columns="d")
    rows.loc[(rows.day == CALENDAR[7]) & (rows.g == "B"), "s"] *= random.random(6000) * 0.6
    checks = [
        {"criterion": name, "max_difference": 0.08}
        for name in ("separation", "sufficiency", "calibration", "auc_gap")
    ]
    checks += [{"criterion": "independence", "max_mutual_information": 0.02}]
    spec = {"decision": None, "score": "s", "threshold": 0.5, "label": "y"}
    fs.run(gate(tmp_path, rows, spec=spec, checks=checks, window=7))
    alone = fs.Store(tmp_path / "store").history("gate").query("window == 1")
    assert set(alone[alone.period < CALENDAR[7]].status) == {"pass"}
    assert set(alone[alone.status == "fail"].criterion) == {check["criterion"] for check in checks}


def test_a_group_that_is_small_in_one_day_is_hidden_there(tmp_path):
    earlier = stacked(
        days(20, a=0.99, b=0.99), *(block(8, 1, g="Rare", day=period) for period in CALENDAR[:20])
    )
    audit = tonight(
        tmp_path, stacked(day(TONIGHT, 0.99, 0.99), block(7, 1 / 7, g="Rare", day=TONIGHT)), earlier
    )
    assert "(1 of 7)" in audit.verdicts().query("window == 1").message.item()
    assert audit.status == "fail"
    for text in (audit.summary(), audit.to_html(history=fs.Store(tmp_path / "store").history("gate"))):
        assert "1 of 7" not in text
        assert "fewer than 11 people" in text


def test_history_and_the_page_show_both_gaps(tmp_path, capsys):
    rows = stacked(days(20), day(TONIGHT, b=0.3)).assign(region=lambda rows: rows.index % 2)
    checks = [FOUR_FIFTHS, {"criterion": "drift", "max_change": 0.02, "severity": "warning"}]
    file = gate_file(
        tmp_path,
        rows,
        spec={"segments": "region"},
        checks=checks,
        window=[7, 30],
        output={"html": tmp_path / "a.html"},
    )
    assert exit_code("run", file) == 3
    assert "a hollow mark that period alone" in (tmp_path / "a.html").read_text("utf-8")
    capsys.readouterr()
    assert exit_code("history", file, "--start", TONIGHT) == 0
    heading, _, line = capsys.readouterr().out.splitlines()
    assert "independence alone" in heading
    assert line.split()[:6] == [TONIGHT, "fail", "0.029", "pass", "0.200", "fail"]


def labelled_until(rows, last):
    """B's good loans are accepted less often on the fifth day."""
    is_good = np.where((rows.day == CALENDAR[4]) & (rows.g == "B"), rows.index % 1000 >= 400, rows.index % 2)
    return rows.assign(y=pd.Series(is_good, dtype="Int64").where(rows.day <= last))


def test_late_labels_are_counted_in_the_same_scan_and_judged_when_due(tmp_path, monkeypatch):
    terms = {
        "spec": {"label": "y"},
        "checks": [FOUR_FIFTHS, EQUAL_OPPORTUNITY],
        "window": 30,
        "label_delay": 3,
    }
    reads, read = [], RowGroups._batches
    monkeypatch.setattr(RowGroups, "_batches", lambda *arguments: reads.append(1) or read(*arguments))
    store, told = fs.Store(tmp_path / "store"), {}
    for night in range(3, 9):
        rows = labelled_until(days(night + 1), CALENDAR[night - 3])
        audit = fs.run(gate(tmp_path, rows, **terms), CALENDAR[night])
        told[CALENDAR[night]] = audit.status, audit.verdicts().message.tolist()
        assert store.load("gate") == fs.scan(rows, audit.spec)
        due = audit.verdicts().query("criterion == 'separation'")
        assert all(periods.endswith(CALENDAR[night - 3]) for periods in due.periods)
    assert len(reads) == 6
    assert [status for status, _ in told.values()] == ["pass"] * 4 + ["fail", "pass"]
    assert audit.about["checks that need labels judge"].endswith(f"to {CALENDAR[5]} (6 of 30 periods)")
    on_record = store.periods("gate").set_index("period").status.dropna()
    assert {
        period: (on_record[period], own.message.tolist())
        for period, own in store.history("gate").groupby("period")
    } == told


def test_without_a_delay_late_labels_point_to_it(tmp_path):
    rows = labelled_until(days(21), CALENDAR[18])
    audit = fs.run(gate(tmp_path, rows, spec={"label": "y"}, checks=[EQUAL_OPPORTUNITY], window=30))
    assert audit.status == "inconclusive"
    assert "set `label_delay`" in audit.summary()


def test_a_rerun_keeps_what_the_night_first_said(tmp_path):
    assert tonight(tmp_path, day(TONIGHT, b=0.3)).status == "fail"
    for _ in range(2):
        assert fs.run(gate(tmp_path, days(21), window=30), TONIGHT).status == "pass"
    last = fs.Store(tmp_path / "store").periods("gate").iloc[-1]
    assert (last.status, last.first_status) == ("pass", "fail")
    assert "30.0% for B" in last.first_message


def test_a_missed_night_loses_no_labels(tmp_path):
    terms = {"spec": {"label": "y"}, "checks": [EQUAL_OPPORTUNITY], "window": 2, "label_delay": 2}
    for night in (2, 3, 4, 5, 7):
        rows = labelled_until(days(night + 1), CALENDAR[night - 2])
        audit = fs.run(gate(tmp_path, rows, **terms), CALENDAR[night])
    assert fs.Store(tmp_path / "store").load("gate") == fs.scan(rows, audit.spec)
    assert audit.status == "fail"
    assert audit.about["earlier periods, judged only now"] == f"{CALENDAR[6]} (fail)"


def test_labels_are_not_due_for_a_weekend_with_no_rows(tmp_path):
    weekdays = [period for period in CALENDAR[5:20] if pd.Timestamp(period).day_of_week < 5]
    terms = {"spec": {"label": "y"}, "checks": [EQUAL_OPPORTUNITY], "window": 7, "label_delay": 3}
    for period in weekdays[3:]:
        due = CALENDAR[CALENDAR.index(period) - 3]
        rows = labelled_until(stacked(*(day(each) for each in weekdays if each <= period)), due)
        audit = fs.run(
            gate(tmp_path, rows, **terms), start=weekdays[0] if period == weekdays[3] else period, end=period
        )
        assert audit.status == "pass"


def test_a_gap_that_its_night_hid_stays_out_of_the_trend(tmp_path):
    rows = stacked(
        day(CALENDAR[0], b=0.47), block(3, 2 / 3, g="C", day=CALENDAR[0]), day(CALENDAR[1], b=0.45)
    )
    audit = fs.run(gate(tmp_path, rows, checks=[FOUR_FIFTHS | {"exclude": "C"}], window=1))
    history = fs.Store(tmp_path / "store").history("gate")
    for limit, shown in ((11, {0.9}), (0, {0.94, 0.9})):
        drawn = points(audit.chart("trend", history=history, min_group_shown=limit), "period", "value")
        assert {point["value"] for point in drawn} == shown

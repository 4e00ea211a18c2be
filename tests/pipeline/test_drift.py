import numpy as np
import pytest

import fairspark as fs
from fairspark.measures.intervals import Shares
from fairspark.measures.timeline import find_steps
from tests.pipeline.nights import CALENDAR, FOUR_FIFTHS, day, days, gate
from tests.tables import block, stacked

DRIFT = {"criterion": "drift", "max_change": 0.02}
SHIFTED = stacked(days(20, b=0.49, rows=5000), days(4, start=20, b=0.44, rows=5000))


def drift(folder, rows, check=None, **more):
    audit = fs.run(gate(folder, rows, checks=[FOUR_FIFTHS, DRIFT | (check or {})], **{"window": 30, **more}))
    return audit, audit.verdicts().query("criterion == 'drift'")


def test_it_says_which_groups_since_when_and_from_what_to_what(tmp_path):
    audit, verdicts = drift(tmp_path, SHIFTED)
    (found,) = verdicts.itertuples()
    assert (audit.status, set(audit.verdicts().query("criterion != 'drift'").status)) == ("fail", {"pass"})
    assert (found.group, found.other_group, found.since) == ("B", "A", CALENDAR[20])
    assert (found.gap_before, found.gap_after, found.difference) == pytest.approx((0.01, 0.06, 0.05))
    assert "between B and A has gone from 1.0 to 6.0 points. B went from 49.0% to 44.0%" in audit.summary()
    assert "A gap has changed for good" in audit.to_html()
    history = fs.Store(tmp_path / "store").history("gate").query("criterion == 'drift'")
    assert history.status.tolist() == ["inconclusive"] * 9 + ["pass"] * 13 + ["fail"] * 2


def test_from_the_store_with_objects_and_its_settings(tmp_path):
    drift(tmp_path, SHIFTED)

    def status(**settings):
        return fs.run(
            gate(tmp_path) | {"checks": [fs.Drift(**settings)]}, CALENDAR[23], from_store=True
        ).status

    assert status(max_change=0.02) == "fail"
    assert status(max_change=0.06) == "pass"
    assert status(max_change=0.02, severity="warning") == "warn"
    assert status(max_change=0.02, since=CALENDAR[20]) == "warn"
    assert status(max_change=0.02, since=CALENDAR[90]) == "inconclusive"
    with pytest.raises(fs.ConfigError, match="`since` is 'spring'"):
        status(max_change=0.02, since="spring")
    with pytest.raises(fs.ConfigError, match="needs stored periods"):
        fs.audit(SHIFTED, groups="g", decision="d", checks=fs.Drift(max_change=0.02))
    with pytest.raises(fs.ConfigError, match=r"needs `output\.store`"):
        fs.run(gate(tmp_path, checks=[DRIFT], output={"store": None}))


@pytest.mark.parametrize(
    "rate_of_b",
    [
        lambda n: 0.3 if n in (30, 31) else 0.5,
        lambda n: 0.4 if n % 7 > 3 else 0.5,
        lambda n: 0.5 + 0.01 * (n > 30),
    ],
    ids=["two odd days", "every long weekend", "under max_change"],
)
def test_what_is_no_lasting_change(tmp_path, rate_of_b):
    rows = stacked(
        *(day(period, b=rate_of_b(n), rows=100).assign(n=10_000) for n, period in enumerate(CALENDAR[:45]))
    )
    drift(tmp_path, rows, spec={"weight": "n", "weight_kind": "frequency"})
    assert "fail" not in set(
        fs.Store(tmp_path / "store").history("gate").query("criterion == 'drift'").status
    )


def test_a_change_shows_through_a_strong_rhythm_and_in_one_segment(tmp_path):
    def rate_of_b(n):
        return (0.4 if n % 7 > 4 else 0.5) - 0.04 * (n >= 35)

    north = stacked(*(day(period, b=rate_of_b(n), rows=100) for n, period in enumerate(CALENDAR[:38])))
    rows = stacked(north.assign(region="north"), days(38, rows=100).assign(region="south")).assign(n=10_000)
    _, verdicts = drift(
        tmp_path, rows, spec={"weight": "n", "weight_kind": "frequency", "segments": "region"}
    )
    assert verdicts[["segment", "status"]].to_numpy().tolist() == [["north", "fail"], ["south", "pass"]]


def test_error_rates_and_auc_drift_too(tmp_path):
    random = np.random.default_rng(0)
    rows = days(24, rows=3000).drop(columns="d").assign(s=lambda rows: random.random(len(rows)))
    is_blind = (rows.g == "B") & (rows.day >= CALENDAR[16])
    rows["y"] = random.random(len(rows)) < rows.s.mask(is_blind, 0.5)
    spec = {"decision": None, "score": "s", "threshold": 0.5, "label": "y"}
    measures = ["acceptance_rate", "true_positive_rate", "auc"]
    _, verdicts = drift(tmp_path, rows, {"measures": measures}, spec=spec, label_delay=2)
    assert verdicts.status.tolist() == ["pass", "fail", "fail"]
    assert verdicts.since.tolist() == [None, CALENDAR[16], CALENDAR[16]]
    assert [periods[-10:] for periods in verdicts.periods] == [CALENDAR[23], CALENDAR[21], CALENDAR[21]]


def test_the_figures_of_a_small_group_are_hidden(tmp_path):
    rare = (block(10, n < 20, g="Rare", day=period) for n, period in enumerate(CALENDAR[:24]))
    audit, verdicts = drift(tmp_path, stacked(days(24), *rare))
    assert "Rare went from 100.0% to 0.0%" in verdicts.message.item()
    assert "Rare went" not in audit.summary(min_group_shown=50) + audit.to_html(min_group_shown=50)


@pytest.mark.parametrize("seed", range(5))
def test_a_step_is_that_of_least_squares(seed):
    random = np.random.default_rng(seed)
    turns, sizes = np.arange(42) % 7, random.integers(20_000, 40_000, (2, 1, 42)).astype(float)
    rates = 0.5 + np.array([1, 0])[:, None, None] * (0.05 * (turns > 4) + 0.03 * (np.arange(42) >= 30))
    sides = Shares.of_size(random.binomial(sizes.astype(int), rates) / sizes, sizes)
    steps = find_steps(sides, turns, 7, 3, 42)
    design = np.c_[np.eye(7)[turns], np.arange(42) >= 30]
    root = (1 / sizes).sum(0)[0] ** -0.5
    fitted = np.linalg.lstsq(
        design * root[:, None], (sides.value[0, 0] - sides.value[1, 0]) * root, rcond=None
    )[0]
    assert (steps.start[0], steps.size[0]) == (30, pytest.approx(fitted[-1], rel=1e-3))


def test_weekly_batches_that_are_stored_by_date(tmp_path):
    rows = stacked(
        *(day(period, b=0.5 if n < 13 else 0.41, rows=5000) for n, period in enumerate(CALENDAR[::7]))
    )
    assert drift(tmp_path, rows)[1].since.tolist() == [CALENDAR[13 * 7]]

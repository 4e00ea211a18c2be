"""Quick, seeded versions of the simulations behind the error rates in the manual."""

import pytest

from benchmarks import experiments as sim


@pytest.mark.parametrize(
    "shape",
    [sim.Shape(20, 5_000), sim.Shape(10, 20_000, rare=True), sim.Shape(4, 20_000, segments=5)],
    ids=str,
)
def test_equal_groups_are_rarely_blocked_though_the_plain_gate_blocks_them(shape):
    rates = sim.false_alarms(shape, runs=25)
    assert rates.blocked.max() <= 0.12
    assert rates.blocked.mean() <= 0.05
    assert rates.plain.max() > 0.9


@pytest.mark.parametrize("name", ["Independence", "Separation"])
def test_a_gap_of_twice_the_tolerance_fails(name):
    assert sim.power(sim.Shape(50, 10_000), sim.CHECKS[name], runs=20)[1] >= 0.9


def test_ordinary_untidy_tables_stay_open_unless_they_have_a_gap():
    assert sim.untidy_closed("All three", runs=12).mean() <= 0.05
    assert sim.untidy_closed("All three", runs=3, gap=0.2)[["Independence", "Separation"]].all()


def test_small_segments_fail_together_only_on_a_gap_within_them():
    assert sim.small_segments_failed(60, runs=12, gap=0.0) <= 0.1
    assert sim.small_segments_failed(60, runs=12, gap=0.2) >= 0.9


def test_a_sufficiency_gap_whose_sign_flips_fails():
    assert sim.flipping_power(5_000, runs=20) >= 0.9


@pytest.mark.parametrize("name", sim.BOUNDARIES)
def test_a_gap_at_the_boundary_is_rarely_certified(name):
    assert sim.wrongly_certified(name, 4_000, runs=60) <= 0.12


@pytest.mark.parametrize("kind", sim.SCORE_KINDS)
def test_bins_invent_no_gap_and_keep_the_auc_within_its_bound(kind):
    assert sim.spurious_gap(kind, 40_000) <= 0.002
    _, bound, is_within = sim.auc_error(kind, 100_000)
    assert is_within
    assert bound <= (0 if kind == "300 to 850" else 0.005)

"""Every group against its benchmark, with bounds worked out apart from the product."""

import numpy as np
import pytest
from scipy import optimize, stats

import fairspark as fs
from fairspark.checks.evidence import STATUSES
from tests.report.pages import words
from tests.tables import COUNTS, from_counts, only_verdict, random_table

GROUPS = {"A": (600, 1000), "B": (300, 1000), "C": (420, 1000), "D": (550, 1000), "E": (4, 10)}
RATIO = fs.Independence(min_ratio=0.8)


def audit(groups=GROUPS, check=RATIO, **fields):
    return fs.audit(from_counts(**groups), **COUNTS, **fields, checks=check)


def ratio_limit(one, other, alpha, is_upper):
    """Where the bound on `one − ratio·other` crosses 0, from scipy's exact binomial limits."""
    (p, p_limits), (q, q_limits) = (
        (k / n, stats.binomtest(k, n).proportion_ci(1 - 2 * alpha)) for k, n in (one, other)
    )
    sign, near, far = (1, p_limits.high, q_limits.low) if is_upper else (-1, p_limits.low, q_limits.high)
    ends = (p / q, 100) if is_upper else (0, p / q)
    return optimize.brentq(lambda c: p - c * q + sign * np.hypot(p - near, c * (q - far)), *ends)


def test_each_group_against_the_best_served():
    gaps = audit().gaps().set_index("group")
    assert dict(gaps.status) == {"A": "pass", "B": "fail", "C": "fail", "D": "pass", "E": "warn"}
    assert set(gaps.other_group) == {"A"}
    assert list(gaps.difference) == pytest.approx([0, -0.3, -0.18, -0.05, -0.2])
    assert list(gaps.ratio) == pytest.approx(list(audit().impact_ratios().impact_ratio))
    for name in "BCDE":
        expected = [ratio_limit(GROUPS[name], GROUPS["A"], 0.025, is_upper) for is_upper in (False, True)]
        assert list(gaps.loc[name, ["ratio_lower", "ratio_upper"]]) == pytest.approx(expected)
        assert gaps.lower[name] < gaps.difference[name] < gaps.upper[name]


def test_a_verdict_names_every_group_in_breach_and_bounds_its_ratio():
    verdict = only_verdict(audit())
    assert "In breach: B and C." in verdict.message
    assert verdict.ratio_lower == pytest.approx(ratio_limit(GROUPS["B"], GROUPS["A"], 0.05, False))
    assert verdict.ratio_upper == pytest.approx(ratio_limit(GROUPS["B"], GROUPS["A"], 0.05 / 20, True))
    assert (
        f"ratio 0.50 (95% bounds {verdict.ratio_lower:.2f} to {verdict.ratio_upper:.2f})" in verdict.message
    )
    assert "In breach: B, E and C." in only_verdict(audit(check=RATIO.replace(rule="observed"))).message


def test_ratio_intervals_hold_their_level():
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        groups = {"A": (random.binomial(300, 0.2), 300), "B": (random.binomial(80, 0.12), 80)}
        row = audit(groups, RATIO.replace(reference="A")).gaps().iloc[1]
        covered.append(row.ratio_lower <= 0.6 <= row.ratio_upper)
    assert 0.93 <= np.mean(covered) < 1


def test_a_reference_is_judged_in_both_directions():
    result = audit(check=RATIO.replace(reference="C"))
    assert list(result.gaps().status) == ["fail", "fail", "pass", "fail", "pass"]
    assert result.gaps().ratio[0] == pytest.approx(60 / 42)
    assert "or 0.70 the other way round" in only_verdict(result).message


def test_a_lucky_small_group_does_not_hide_who_fails():
    gaps = audit({"A": (600, 1000), "B": (300, 1000), "C": (2, 2)}).gaps()
    assert list(zip(gaps.other_group, gaps.status, strict=True)) == [
        ("C", "warn"),
        ("A", "fail"),
        ("C", "pass"),
    ]


def test_the_best_served_group_has_the_fewest_errors():
    table = from_counts(A=(100, 1000), B=(300, 1000)).assign(y=0)
    check = fs.Separation(max_difference=0.1, measures="false_positive_rate")
    result = fs.audit(table, **COUNTS, label="y", checks=check)
    assert list(result.gaps().difference) == pytest.approx([0, 0.2])
    assert "In breach: B." in only_verdict(result).message


@pytest.mark.parametrize("rule", ["significant", "observed", "certified"])
@pytest.mark.parametrize("seed", range(3))
def test_gaps_agree_with_their_verdicts(seed, rule):
    table = random_table(seed, 4000, holes=True)
    table["s"] *= np.where(table.race == "B", 0.8, 1)
    terms = {"max_difference": 0.08, "rule": rule, "max_missing": 0.2}
    kinds = fs.Independence, fs.Separation, fs.Sufficiency, fs.Calibration, fs.AucGap
    checks = [kind(**terms) for kind in kinds]
    checks += [
        fs.Independence(**terms, on="score"),
        fs.Separation(**terms, pool_segments=True, reference="A"),
    ]
    fields = {"score": "s", "threshold": 0.5, "label": "y", "segments": "region"}
    result = fs.audit(table, groups=["race", ("race", "sex")], **fields, checks=checks)
    rows = result.gaps().groupby(["check", "segment", "attribute", "measure"])
    for verdict, row in zip(result.judged, result.verdicts().itertuples(), strict=True):
        own = rows.get_group((row.check, row.segment, row.attribute, row.measure))
        assert set(own.group[own.status == "fail"]) == {breach.group for breach in verdict.breaches}
        assert max(map(STATUSES.index, own.status)) <= STATUSES.index(verdict.status)
        assert own.group.is_unique


@pytest.mark.parametrize(
    ("groups", "check", "options", "told"),
    [
        (GROUPS, RATIO, {}, None),
        ({**GROUPS, "": (900, 1000)}, RATIO, {}, None),
        (GROUPS, RATIO.replace(reference="C"), {}, "measures against its reference"),
        (GROUPS, RATIO.replace(exclude="B"), {}, "excludes groups that have a ratio here"),
        ({**GROUPS, "E": (0, 40)}, RATIO, {"exclude_under": 0.02}, "groups that have no ratio here"),
        ({**GROUPS, "E": (0, 2)}, RATIO, {}, "the widest gap that noise cannot explain"),
    ],
)
def test_headline_and_impact_table_agree_or_say_why_not(groups, check, options, told):
    result = audit(groups, check)
    page = words(result.to_html(impact_ratios=True, min_group_shown=0, **options))
    is_same = only_verdict(result).ratio == result.impact_ratios(**options).impact_ratio.min()
    assert is_same == (told is None) == ("The verdict for g gives" not in page)
    assert (told or "") in page

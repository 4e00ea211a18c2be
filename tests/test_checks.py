"""The decision rule and each setting of a check."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import fairspark as fs
from tests.tables import COUNTS, from_counts, only_verdict, random_table
from tests.test_score_checks import SCORED


def judge(groups, spec=None, **check):
    return only_verdict(
        fs.audit(from_counts(**groups), **COUNTS, **(spec or {}), checks=fs.Independence(**check))
    )


LARGE = {"A": (5000, 10000), "B": (5010, 10000)}


@pytest.mark.parametrize(
    ("groups", "significant", "observed", "certified"),
    [
        (LARGE, "pass", "pass", "pass"),
        ({"A": (5, 10), "B": (5, 10)}, "pass", "pass", "inconclusive"),
        ({"A": (7, 10), "B": (5, 10)}, "inconclusive", "fail", "inconclusive"),
        ({**LARGE, "C": (0, 5)}, "warn", "fail", "inconclusive"),
        ({**LARGE, "C": (0, 20)}, "fail", "fail", "fail"),
        ({"A": (5, 10)}, "inconclusive", "inconclusive", "inconclusive"),
    ],
)
def test_rules(groups, significant, observed, certified):
    for rule, status in {"significant": significant, "observed": observed, "certified": certified}.items():
        verdict = judge(groups, max_difference=0.1, rule=rule)
        assert (verdict.status, verdict.certified) == (status, certified == "pass")


def test_too_small_to_tell_ends_at_148_rows_a_group():
    statuses = [
        judge({"A": (n // 2, n), "B": (n // 2, n), "C": (0, 2)}, max_difference=0.1).status
        for n in (146, 148)
    ]
    assert statuses == ["inconclusive", "warn"]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(1, 10), st.sampled_from([10, 20, 25])), min_size=2, max_size=4),
    st.integers(1, 9),
)
def test_boundary_is_decided_in_exact_fractions(counts, tenths):
    groups = {f"g{number}": each for number, each in enumerate(counts)}
    rates, tolerance = [Fraction(*each) for each in counts], Fraction(tenths, 10)
    by_difference = judge(groups, max_difference=tenths / 10, rule="observed")
    assert (by_difference.status == "pass") == (max(rates) - min(rates) <= tolerance)
    by_ratio = judge(groups, min_ratio=tenths / 10, rule="observed")
    assert (by_ratio.status == "pass") == (min(rates) / max(rates) >= tolerance)


def test_a_hair_past_the_boundary_fails_and_is_not_rounded_onto_it():
    assert judge({"A": (32, 100), "B": (40, 100)}, min_ratio=0.8).status == "pass"
    verdict = judge({"A": (3_199_999, 10**7), "B": (4 * 10**6, 10**7)}, min_ratio=0.8)
    assert verdict.status == "fail"
    assert "ratio 0.7999997" in verdict.message or "ratio 0.7999998" in verdict.message


def test_many_small_groups_that_are_all_worse_off_fail_together():
    verdict = judge({**LARGE, **{f"s{n}": (3, 10) for n in range(40)}}, max_difference=0.1)
    assert (verdict.status, verdict.group) == ("fail", "the groups under 100 people together")


def test_reference_judges_both_directions_and_only_its_pairs():
    groups = {"low": (4300, 10000), "mid": (5000, 10000), "high": (5700, 10000)}
    assert judge(groups, max_difference=0.1).status == "fail"
    assert judge(groups, max_difference=0.1, reference="MID").status == "pass"
    verdict = judge(groups, min_ratio=0.8, reference={"g": "low"})
    assert (verdict.status, verdict.group, verdict.other_group) == ("fail", "high", "low")
    assert verdict.ratio == pytest.approx(57 / 43)
    absent = judge(LARGE, max_difference=0.1, reference="Z")
    assert (absent.status, "reference group Z is absent" in absent.message) == ("inconclusive", True)


def test_names_apply_to_intersections():
    table, spec = random_table(0), fs.Spec(groups=["race", "sex", ("race", "sex")], decision="d")
    by_reference = fs.audit(
        table, spec, fs.Independence(max_difference=0.9, reference={"race": "B", "sex": "M"})
    )
    assert list(by_reference.verdicts().other_group) == ["B", "M", "B / M"]
    excluding = fs.audit(table, spec, fs.Independence(max_difference=0.9, exclude=["C", "D"]))
    assert excluding.judged[2].rates.groups == ["A / F", "A / M", "B / F", "B / M"]
    with pytest.raises(fs.ConfigError, match="Did you mean 'race'"):
        fs.audit(table, spec, fs.Independence(max_difference=0.1, reference={"rase": "B"}))


def test_excluded_and_required_groups():
    groups = {**LARGE, "C": (0, 500)}
    verdict = judge(groups, max_difference=0.1, exclude="C")
    assert (verdict.status, "Excluded: C" in verdict.message) == ("pass", True)
    assert judge(LARGE, max_difference=0.1, exclude="B").status == "inconclusive"
    assert judge(LARGE, max_difference=0.1, require_groups=["A", "B"]).status == "pass"
    assert judge(LARGE, max_difference=0.1, require_groups=["A", "C"]).status == "inconclusive"
    assert judge({"A": (50, 100), "": (50, 100)}, max_difference=0.1).status == "inconclusive"


def test_ratio_is_of_the_favorable_side():
    flagged = {"A": (100, 10000), "B": (300, 10000)}
    assert judge(flagged, min_ratio=0.8).status == "fail"
    verdict = judge(flagged, {"favorable": "negative"}, min_ratio=0.8)
    assert (verdict.status, verdict.ratio) == ("pass", pytest.approx(97 / 99))


@pytest.mark.parametrize(("missing", "status"), [(5, "pass"), (100, "warn"), (2000, "inconclusive")])
def test_missing_decisions(missing, status):
    table = from_counts(**LARGE, C=(250, 500))
    table.loc[len(table)] = ["C", None, missing]
    assert fs.audit(table, **COUNTS, checks=fs.Independence(max_difference=0.1)).status == status
    assert (
        fs.audit(table, **COUNTS, checks=fs.Independence(max_difference=0.1, max_missing=1)).status == "pass"
    )


def in_segments(**segments):
    return pd.concat([from_counts(**groups).assign(place=name) for name, groups in segments.items()])


def test_small_segment_warns_only_while_another_is_decided():
    tiny, lone = {"A": (1, 1), "B": (0, 2)}, {"A": (400, 800)}
    spec, check = fs.Spec(**COUNTS, segments="place"), fs.Independence(max_difference=0.1)
    assert list(fs.audit(in_segments(a=LARGE, b=tiny, c=lone), spec, check).verdicts().status) == [
        "pass",
        "warn",
        "warn",
    ]
    assert fs.audit(in_segments(b=tiny, c=lone), spec, check).status == "inconclusive"
    assert (
        fs.audit(in_segments(a=LARGE, c=lone), spec, check.replace(require_groups="B")).status
        == "inconclusive"
    )


def test_more_segments_demand_more_evidence():
    borderline = {"A": (250, 500), "B": (195, 500)}
    spec, check = fs.Spec(**COUNTS, segments="place"), fs.Independence(max_difference=0.1)
    assert fs.audit(in_segments(a=borderline), spec, check).status == "fail"
    assert (
        fs.audit(in_segments(a=borderline, **{f"s{n}": LARGE for n in range(100)}), spec, check).status
        == "warn"
    )


def test_berkeley_reversal():
    # Bickel, Hammel and O'Connell (1975): admitted and rejected in the six largest departments.
    men = [(512, 313), (353, 207), (120, 205), (138, 279), (53, 138), (22, 351)]
    women = [(89, 19), (17, 8), (202, 391), (131, 244), (94, 299), (24, 317)]
    pairs = zip("ABCDEF", men, women, strict=True)
    table = in_segments(**{name: {"men": (m[0], sum(m)), "women": (w[0], sum(w))} for name, m, w in pairs})
    overall = only_verdict(fs.audit(table, **COUNTS, checks=fs.Independence(max_difference=0.05)))
    assert (overall.status, overall.group) == ("fail", "women")
    assert (overall.estimate, overall.other_estimate) == pytest.approx((0.304, 0.445), abs=5e-4)

    check = fs.Independence(max_difference=0.05, pool_segments=True)
    within = only_verdict(fs.audit(table, **COUNTS, segments="place", checks=check))
    weights = [sum(m) * sum(w) / (sum(m) + sum(w)) for m, w in zip(men, women, strict=True)]
    gaps = [w[0] / sum(w) - m[0] / sum(m) for m, w in zip(men, women, strict=True)]
    assert (within.status, within.group, within.lower < 0) == ("pass", "men", True)
    assert within.difference == pytest.approx(np.average(gaps, weights=weights))


def test_mutual_information_is_not_misled_by_small_groups():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": random.integers(300, size=3000), "d": random.random(3000) < 0.5})
    check = fs.Independence(max_mutual_information=0.02)
    audit = fs.audit(table, groups="g", decision="d", checks=check)
    plain = audit.mutual_information().estimate[0]
    assert plain == pytest.approx(mutual_info_score(table.g, table.d))
    assert (plain > 0.04, audit.status) == (True, "pass")
    table["d"] = random.random(3000) < np.where(table.g % 2, 0.3, 0.7)
    assert fs.audit(table, groups="g", decision="d", checks=check).status == "fail"


def test_beyond_all_pairs_groups_are_compared_with_the_largest():
    groups = {f"g{n}": (100, 200) for n in range(2001)} | {"largest": (4000, 5000)}
    verdict = judge(groups, max_difference=0.1)
    assert (verdict.status, verdict.other_group) == ("fail", "largest")
    assert "compared with the largest only" in verdict.message


def test_severity_and_the_exception():
    table, check = from_counts(A=(500, 1000), B=(200, 1000)), fs.Independence(min_ratio=0.8)
    lenient = fs.audit(table, **COUNTS, checks=check.replace(severity="warning"))
    assert (lenient.status, lenient.success, only_verdict(lenient).status) == ("warn", True, "fail")
    lenient.raise_for_status()
    with pytest.raises(
        fs.GateError, match=r"(?s)fail +Independence +g.*20.0% for B \(200 of 1,000\)"
    ) as raised:
        fs.audit(table, **COUNTS, checks=check).raise_for_status()
    assert pickle.loads(pickle.dumps(raised.value)).audit.status == "fail"
    assert not fs.audit(table[:0], **COUNTS, checks=check.replace(severity="info")).success


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fs.Independence(), "give a tolerance"),
        (lambda: fs.Separation(max_difference=5), "max_difference: Input should be less than 1"),
        (lambda: fs.Separation(max_difference=float("nan")), "max_difference"),
        (lambda: fs.Independence(min_ration=0.8), "Did you mean 'min_ratio'"),
        (lambda: fs.Spec(groups="g"), "give `decision` or `score`"),
        (lambda: fs.Spec(groups=[], decision="d"), "groups"),
        (lambda: fs.Spec(groups="g", decision="d", weight="w"), "`weight_kind`"),
        (lambda: fs.Spec(groups="g", decision="d", score="s", threshold=1), "not both"),
        (lambda: fs.audit(None, SCORED, fs.Independence), "is not a check"),
        (lambda: fs.audit(None, SCORED, fs.Separation(min_ratio=0.8, on="score")), "judges decisions"),
        (
            lambda: fs.audit(None, SCORED, fs.Separation(min_ratio=0.8), label=None),
            "Separation needs `label`",
        ),
    ],
)
def test_mistakes_are_named_before_any_scan(make, message):
    with pytest.raises(fs.ConfigError, match=message):
        make()

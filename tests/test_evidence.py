"""A gate opens only where enough people took part in a comparison, and something was measured."""

import json

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from tests.report.pages import words
from tests.tables import block, only_verdict, stacked

RATIO = fs.Independence(min_ratio=0.8)
ALIKE = stacked(block(3500, 0.5, g="A"), block(3500, 0.5, g="B"))


def audit(table, check=RATIO, **fields):
    decision = {} if "threshold" in fields else {"decision": "d"}
    return fs.audit(table, checks=check, **{"groups": "g", **decision, **fields})


@pytest.mark.parametrize(
    ("unknown", "status", "told"),
    [
        (0, "pass", ""),
        (200, "pass", ""),
        (3000, "pass", "covers 70% of rows: g is unknown for 30% of rows (3,000 of 10,000)."),
        (7000, "pass", "covers 50% of rows"),
        (7002, "inconclusive", "covers 49.99% of rows, and `min_coverage` is 50%"),
        (93_000, "inconclusive", "g is unknown for 93% of rows (93,000 of 100,000). Check the join"),
    ],
)
def test_unknown_groups_lower_the_coverage(unknown, status, told):
    table = stacked(ALIKE, block(unknown, 0.5, g=None))
    verdict = only_verdict(audit(table))
    assert (verdict.status, verdict.coverage) == (status, pytest.approx(7000 / len(table)))
    assert told in verdict.message if told else "covers" not in verdict.message
    assert verdict.certified == (status == "pass")
    assert audit(table, RATIO.replace(min_coverage=0.05)).status == "pass"
    assert only_verdict(audit(table, RATIO.replace(exclude="(missing)"))).coverage == 1


def test_a_fail_stays_a_fail_under_low_coverage():
    table = stacked(block(500, 0.6, g="A"), block(500, 0.2, g="B"), block(9000, 0.5, g=None))
    verdict = only_verdict(audit(table))
    assert (verdict.status, verdict.group, verdict.other_group) == ("fail", "B", "A")


def test_an_intersection_needs_every_column():
    verdict = only_verdict(audit(ALIKE.assign(race=None), groups=[("g", "race")]))
    assert (verdict.status, verdict.coverage) == ("inconclusive", 0)
    assert "race is unknown for 100% of rows" in verdict.message
    assert not audit(ALIKE.assign(race=None), RATIO.replace(min_coverage=0), groups=[("g", "race")]).success


def labelled(share_of_a, share_of_b):
    labels = np.arange(len(ALIKE)) % 2
    is_kept = np.arange(len(ALIKE)) // 2 % 50 < np.where(ALIKE.g == "A", share_of_a, share_of_b) * 50
    return ALIKE.assign(y=np.where(is_kept, labels, np.nan))


def test_labels_count_only_for_the_checks_that_need_them():
    checks = [RATIO, fs.Separation(max_difference=0.1)]
    verdicts = audit(labelled(0.04, 0.04), checks, label="y").verdicts()
    assert list(verdicts.status) == ["pass", "inconclusive", "inconclusive"]
    assert list(verdicts.coverage) == pytest.approx([1, 0.04, 0.04])
    assert "labels are missing for 96% of rows" in verdicts.message[1]
    assert "lower `min_coverage`" in verdicts.message[1]
    assert audit(labelled(0.04, 0.04), checks[1].replace(min_coverage=0.04), label="y").status == "pass"


@pytest.mark.parametrize(("share", "status"), [(0.6, "pass"), (0.2, "warn"), (0.02, "inconclusive")])
def test_one_group_cannot_supply_the_coverage_alone(share, status):
    result = audit(labelled(1, share), fs.Separation(max_difference=0.2), label="y")
    assert (result.status, result.verdicts().coverage[0]) == (status, pytest.approx((1 + share) / 2))


def test_sampling_weights_are_shares_of_the_population():
    table = stacked(ALIKE.assign(w=0.1), block(500, 0.5, g=None, w=9.0))
    verdict = only_verdict(audit(table, weight="w", weight_kind="sampling"))
    assert (verdict.status, verdict.coverage) == ("inconclusive", pytest.approx(700 / 5200))


def tiny_segments(count, a=0.8, b=0.2):
    return stacked(*(block(10, rate, g=g, seg=n) for n in range(count) for g, rate in (("A", a), ("B", b))))


@pytest.mark.parametrize("other", [ALIKE.iloc[[0, 3500]], ALIKE], ids=["two rows", "a large segment"])
def test_small_segments_that_lean_one_way_fail_together(other):
    result = audit(stacked(tiny_segments(100), other.assign(seg=-1)), segments="seg")
    together = result.verdicts().iloc[-1]
    assert (result.status, together.segment) == ("fail", "the segments under 100 people together")
    assert (together.group, together.ratio) == ("B", pytest.approx(0.25, abs=0.002))
    assert list(result.gaps().query("status == 'fail'").group) == ["B"]


def test_small_segments_cover_nobody_where_their_gaps_cancel():
    both_ways = stacked(tiny_segments(50), tiny_segments(50, 0.2, 0.8).assign(seg=lambda t: t.seg + 50))
    closed = audit(stacked(both_ways, ALIKE.iloc[[0, 3500]].assign(seg=-1)), segments="seg").verdicts()
    assert (set(closed.status), set(closed.coverage)) == ({"inconclusive"}, {2 / 2002})
    opened = audit(stacked(both_ways, ALIKE.assign(seg=-1)), segments="seg")
    assert (opened.status, set(opened.verdicts().coverage)) == ("warn", {7000 / 9000})


@pytest.mark.parametrize("strays", [0, 1])
@pytest.mark.parametrize("pool_segments", [False, True])
def test_groups_that_live_in_different_segments_are_not_compared(pool_segments, strays):
    north = block(10_000, 0.9, g="A", seg="north"), block(strays, 1, g="B", seg="north")
    south = block(10_000, 0.0, g="B", seg="south"), block(strays, 0, g="A", seg="south")
    table = stacked(*north, *south, block(300, 0.5, g="A", seg="mid"), block(300, 0.5, g="B", seg="mid"))
    check = fs.Independence(max_difference=0.15, pool_segments=pool_segments)
    result = audit(table, check, segments="seg")
    assert result.status == "inconclusive"
    assert result.verdicts().coverage[0] == pytest.approx((600 + 2 * strays) / len(table))
    assert audit(table, check.replace(min_coverage=0.02), segments="seg").success


def scored(rows=20_000):
    random = np.random.default_rng(0)
    score = random.random(rows)
    return pd.DataFrame({"g": ["A", "B"] * (rows // 2), "s": score, "y": random.random(rows) < score})


def test_sufficiency_covers_the_scores_that_groups_share():
    check, table = fs.Sufficiency(max_difference=0.2), scored()
    apart = table[(table.s > 0.5) == (table.g == "A")]
    assert not audit(
        stacked(apart, table[table.s.between(0.45, 0.55)]), check, score="s", label="y", threshold=0.5
    ).success
    rare = table.assign(g=np.where(table.index % 50, "A", "B"))
    verdict = only_verdict(audit(rare, check, score="s", label="y", threshold=0.5))
    assert (verdict.coverage, verdict.status != "inconclusive") == (1, True)


@pytest.mark.parametrize(
    ("scale", "threshold", "told"),
    [(1, 50, "Every score is below"), (1, -1, "Every score meets"), (100, 0.5, "suits a probability")],
)
def test_a_threshold_on_another_scale_measures_nothing(scale, threshold, told):
    table = scored().assign(s=lambda t: t.s * scale)
    verdict = only_verdict(audit(table, fs.Independence(max_difference=0.1), score="s", threshold=threshold))
    assert (verdict.status, told in verdict.message) == ("inconclusive", True)
    assert audit(table[:60], fs.Independence(max_difference=0.1), score="s", threshold=threshold).success


@pytest.mark.parametrize(
    "check",
    [
        fs.Sufficiency(max_difference=0.05),
        fs.Sufficiency(max_difference=0.05, on="decision"),
        fs.Calibration(max_difference=0.05),
    ],
)
def test_one_class_of_label_measures_nothing(check):
    table = scored().assign(s=lambda t: t.s / 50, y=0)
    result = audit(table, check, score="s", label="y", threshold=0.01)
    assert (result.status, "Every label is negative" in result.verdicts().message[0]) == (
        "inconclusive",
        True,
    )


def test_coarse_bins_close_the_gate_at_every_tolerance():
    table = pd.DataFrame({"g": ["A"] * 2000 + ["B"] * 2000, "s": 0.5001 + np.arange(4000) * 1e-9})
    tally = fs.scan(table, groups="g", score="s")
    assert not any(fs.Audit(tally, fs.Independence(max_difference=most)).success for most in (0, 0.01, 0.2))


@pytest.mark.parametrize(("rate", "status"), [(0.2, "fail"), (0.5, "pass"), (0.9, "warn")])
def test_unknown_rows_are_compared_but_are_no_benchmark(rate, status):
    result = audit(stacked(ALIKE, block(2000, rate, g=None)))
    assert result.status == status
    assert set(result.gaps().other_group) | set(result.verdicts().other_group) <= {"A", "B"}
    assert list(result.gaps().status) == ["pass", "pass", status]
    assert not audit(stacked(ALIKE, block(2000, rate, g=None)), RATIO.replace(reference="(missing)")).success


def test_unknown_rows_do_not_dilute_mutual_information():
    table = stacked(block(5000, 0.56, g="A"), block(5000, 0.44, g="B"), block(9000, 0.5, g=None))
    assert audit(table, fs.Independence(max_mutual_information=0.005)).status == "fail"


CROSSED = stacked(
    *(block(1000, 0.5 if race == "W" else 0.45, race=race, sex=sex) for race in "WBC" for sex in "FM")
)


@pytest.mark.parametrize("names", ["C", {"race": "C"}])
def test_required_groups_are_sought_inside_intersections(names):
    check, groups = RATIO.replace(require_groups=names), [("race", "sex")]
    assert audit(CROSSED, check, groups=groups).status == "pass"
    is_c = CROSSED.race == "C"
    lenient = check.replace(max_missing=1)
    for table in (
        CROSSED[~is_c],
        CROSSED.assign(d=CROSSED.d.mask(is_c)),
        CROSSED.assign(d=CROSSED.d.mask(is_c & (CROSSED.index % 20 > 0))),
        CROSSED.assign(sex=CROSSED.sex.mask(is_c)),
    ):
        verdict = only_verdict(audit(table, lenient, groups=groups))
        assert (verdict.status, "Required" in verdict.message) == ("inconclusive", True)


@pytest.mark.parametrize("names", ["B", {"race": "B"}])
def test_a_reference_for_one_column_serves_its_intersections(names):
    result = audit(CROSSED, RATIO.replace(reference=names), groups=["race", "sex", ("race", "sex")])
    others = result.gaps().groupby("attribute").other_group.unique()
    assert list(others["race"]) == ["B"]
    assert [name[0] for name in others["race / sex"]] == ["B"]
    # The reference groups are still compared with each other.
    by_sex = CROSSED.assign(d=CROSSED.d * ((CROSSED.sex == "M") | (CROSSED.index % 2)))
    assert audit(by_sex, RATIO.replace(reference=names), groups=[("race", "sex")]).status == "fail"


@pytest.mark.parametrize("setting", ["exclude", "reference", "require_groups"])
@pytest.mark.parametrize("names", ["Bb", {"race": "Bb"}])
def test_a_name_that_matches_nothing_is_told(setting, names):
    result = audit(CROSSED, RATIO.replace(**{setting: names}), groups=[("race", "sex")])
    assert f"`{setting}` names 'Bb', which matches no group. Did you mean 'B'?" in str(result)
    assert result.success == (setting == "exclude")
    assert audit(CROSSED, RATIO.replace(exclude="(missing)"), groups="race").findings().empty


def test_findings_and_coverage_go_wherever_a_status_does():
    table = scored().assign(y=lambda t: ~t.y, g=lambda t: t.g.mask(t.index % 10 < 7))
    result = audit(table, score="s", threshold=0.5, label="y")
    with pytest.raises(fs.GateError) as closed:
        result.raise_for_status()
    for text in (str(result), str(closed.value), words(result._repr_html_()), words(result.to_html())):
        text = " ".join(text.split())
        assert "The score seems reversed" in text
        assert "covers 30% of rows" in text
    assert "Independence by g: acceptance rate 30% g is unknown for 70% of rows" in words(result.to_html())
    written = json.loads(result.to_json())
    assert written["verdicts"][0]["coverage"] == pytest.approx(0.3)
    assert [row["status"] for row in written["gaps"]] == ["inconclusive"] * 3


def test_a_proxy_limit_needs_coverage_too():
    loans = fs.lending_sample(4_000).assign(sex=lambda t: t.sex.mask(t.index % 10 > 1, "Declined"))
    found = fs.proxies(loans, group="sex", features="income", missing_values="Declined")
    verdict = found.verdict(fs.ProxyLimit(max_auc=0.7))
    assert (verdict.status, verdict.coverage) == ("inconclusive", 0.2)
    assert "sex is unknown for 80% of rows" in verdict.message
    assert found.verdict(fs.ProxyLimit(max_auc=0.7, min_coverage=0.2)).status == "pass"

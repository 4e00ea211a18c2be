"""One stray row, or one other spelling, disarms no guard."""

import json
import uuid

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from tests.tables import block, counts_of, only_verdict, stacked

RATIO = fs.Independence(min_ratio=0.8)


@pytest.mark.parametrize(("rows", "reference_rows"), [(200, 0), (200, 1), (200, 9), (2000, 0), (2000, 1)])
def test_a_few_rows_of_the_reference_do_not_shield_a_segment(rows, reference_rows):
    fair = [block(5000, 0.5, g=group, seg="big") for group in "ABC"]
    unfair = [block(rows, rate, g=group, seg="small") for group, rate in (("B", 0.8), ("C", 0.2))]
    table = stacked(*fair, *unfair, block(reference_rows, 0.5, g="A", seg="small"))
    audit = fs.audit(table, groups="g", segments="seg", decision="d", checks=RATIO.replace(reference="A"))
    assert audit.status == "fail"


@pytest.mark.parametrize(
    ("low", "high", "threshold", "stray", "status"),
    [
        (300, 850, 0.5, -1, "inconclusive"),
        (300, 850, 50, 0, "inconclusive"),
        (0, 1, 600, 999, "inconclusive"),
        (0, 0.3, 0.9, 1, "pass"),  # A rule's certain hit, beside a model's probabilities.
        (300, 850, 845, 850, "pass"),
        (-1, 30, 0.5, 0, "pass"),  # Logits.
    ],
)
def test_one_code_does_not_make_a_threshold_fit(low, high, threshold, stray, status):
    scores = np.linspace(low, high, 2000)
    table = pd.DataFrame({"g": ["A", "B"] * 2000 + ["A"], "s": [*scores.repeat(2), stray]})
    check = fs.Independence(max_difference=0.1)
    assert fs.audit(table, groups="g", score="s", threshold=threshold, checks=check).status == status


@pytest.mark.parametrize(
    ("scores", "threshold", "status"),
    [
        ([0] * 14 + list(range(1, 101)), 0.5, "inconclusive"),
        ([*range(300, 851, 5), -1, -7, -8, -9], 0.5, "inconclusive"),
        ([*np.linspace(0, 1, 100), 998, 999], 50, "inconclusive"),
        ([*range(300, 851, 5), 9998, 9999], 900, "inconclusive"),
        ([0] * 50 + [1] * 30 + [2] * 20, 0.5, "pass"),  # A count, of which one is enough.
    ],
)
def test_zeros_and_several_codes_do_not_make_a_threshold_fit(scores, threshold, status):
    table = stacked(*(pd.DataFrame({"g": group, "s": scores}) for group in "AB"))
    assert fs.audit(table, groups="g", score="s", threshold=threshold, checks=RATIO).status == status


def test_a_limit_on_information_that_nothing_can_exceed_does_not_pass():
    table = stacked(block(500, 1, g="A"), block(500, 0, g="B"))
    audit = fs.audit(table, groups="g", decision="d", checks=fs.Independence(max_mutual_information=5))
    assert audit.status == "inconclusive"
    assert "0.693 nats" in only_verdict(audit).message


def test_one_no_does_not_make_blank_unknown():
    table = pd.DataFrame({"g": ["A", "B"] * 500, "d": ["Yes"] * 700 + [None] * 299 + ["No"]})
    with pytest.raises(fs.InputError, match=r"next to no value that counts as 0.*'No' \(1 row\)"):
        fs.audit(table, groups="g", decision="d")
    assert (
        sum(
            total
            for _, total in counts_of(
                fs.audit(table, groups="g", decision="d", negative_decision="No")
            ).values()
        )
        == 701
    )


@pytest.mark.parametrize(("positives", "status"), [(0, "inconclusive"), (2, "inconclusive"), (10, "pass")])
def test_one_positive_label_is_no_second_class(positives, status):
    table = pd.DataFrame({"g": ["A", "B"] * 5000, "s": 0.001, "y": np.arange(10_000) < positives})
    audit = fs.audit(table, groups="g", score="s", label="y", checks=fs.Sufficiency(max_difference=0.05))
    assert audit.status == status


@pytest.mark.parametrize(("labelled", "status"), [(0.02, "inconclusive"), (0.1, "warn"), (0.8, "pass")])
def test_labels_that_follow_the_decision_cannot_pass_cleanly(labelled, status):
    accepted = pd.DataFrame({"d": 1, "y": [1, 0] * 2000})
    refused = pd.DataFrame({"d": 0, "y": [1, 0] * 500}).where(
        lambda rows: rows.index.to_series() < labelled * 1000
    )
    table = stacked(*(stacked(accepted, refused.assign(d=0)).assign(g=group) for group in "AB"))
    check = fs.Separation(max_difference=0.05, measures="true_positive_rate")
    assert fs.audit(table, groups="g", decision="d", label="y", checks=check).status == status


@pytest.mark.parametrize("word", ["Pending review", "N.A.", "--", "(unknown)", "result: TBD"])
def test_no_spelling_of_undecided_is_taken_for_the_negative(word):
    table = pd.DataFrame({"g": "A", "y": ["good", word], "d": [1, 0]})
    with pytest.raises(fs.InputError, match="missing_values"):
        fs.audit(table, groups="g", decision="d", label="y", positive_label="good")


@pytest.mark.parametrize(
    "days",
    [
        ([0, 1], [False, True]),
        (pd.cut([1, 2], [0, 1, 2]), pd.cut([1, 2], [0.0, 1.0, 2.0])),
    ],
)
def test_a_column_whose_type_changes_keeps_its_groups(days):
    tallies = [fs.scan(pd.DataFrame({"g": groups, "d": [0, 1]}), groups="g", decision="d") for groups in days]
    assert list(counts_of(fs.Audit(sum(tallies))).values()) == [(0, 2), (2, 2)]


def test_a_required_intersection_does_not_block_single_attributes():
    table = stacked(*(block(100, 0.5, g=group, h=other) for group, other in ("AF", "AM", "BM")))
    check = RATIO.replace(require_groups="B / F")
    verdicts = fs.audit(table, groups=["g", ("g", "h")], decision="d", checks=check).verdicts()
    assert list(verdicts.status) == ["pass", "inconclusive"]


def test_uuids_and_periods_mean_the_same_in_parquet(tmp_path):
    names, months = [uuid.UUID(int=1), uuid.UUID(int=2)], pd.period_range("2027-01", periods=2, freq="M")
    table = pd.DataFrame({"g": names * 4, "d": [0, 0, 1, 1] * 2, "month": months.repeat(4)})
    try:
        table.to_parquet(file := tmp_path / "t.parquet")
    except ValueError:
        pytest.skip("this pyarrow cannot write UUIDs")
    config = {"name": "gate", "source": {"path": str(file), "period_column": "month"}}
    config |= {"spec": {"groups": "g", "decision": "d"}, "checks": [RATIO.model_dump()]}
    (tmp_path / "gate.yaml").write_text(json.dumps(config))
    audit = fs.run(tmp_path / "gate.yaml", period="2027-02")
    assert counts_of(audit) == {str(name): (1, 2) for name in names}
    assert only_verdict(audit).status == "pass"


def test_a_stray_full_stop_is_pointed_out():
    table = pd.DataFrame({"g": ["White", "White.", "1.1", "11"], "d": [0, 1, 0, 1]})
    (message,) = fs.audit(table, groups="g", decision="d").findings().message
    assert "judged apart: 'White' and 'White.'. If" in message
    merged = fs.audit(table, groups="g", decision="d", merge_groups={"g": {"White": ["White."]}})
    assert merged.findings().empty

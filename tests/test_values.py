"""Small tables on which tools of this kind go wrong, and columns of every type, on both engines."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairspark as fs
from tests.tables import only_verdict, rates_of

DECIDED = {"groups": "g", "decision": "d"}
LABELLED = {**DECIDED, "label": "y"}
SCORED = {"groups": "g", "score": "s", "label": "y"}
TPR, FPR = "true_positive_rate", "false_positive_rate"
UNDEFINED = pytest.approx(np.nan, nan_ok=True)


@pytest.fixture
def audit(on_engine):
    """Audits columns given as lists or arrays, or as text with one character a row."""

    def run(columns, spec, *checks, **more):
        table = pa.table(
            {name: list(each) if isinstance(each, str) else each for name, each in columns.items()}
        )
        return fs.audit(on_engine(table), **{**spec, **more}, checks=checks)

    return run


def aucs(audit):
    return dict(audit.auc()[["group", "estimate"]].to_numpy())


def test_missing_group_is_a_group_and_null_is_a_name(audit):
    result = audit({"g": ["A", "A", "B", "B", None, " ", "null", "NA"], "d": "10100011"}, DECIDED)
    assert rates_of(result) == {"A": 0.5, "B": 0.5, "(missing)": 0, "null": 1, "NA": 1}


def test_group_without_positives_leaves_separation_undecided(audit):
    result = audit({"g": "AAABBB", "y": "110000", "d": "110000"}, LABELLED, fs.Separation(max_difference=0.1))
    assert rates_of(result, TPR) == {"A": 1, "B": UNDEFINED}
    assert list(result.verdicts().status) == ["inconclusive", "pass"]
    assert list(result.verdicts().difference) == [UNDEFINED, 0]


def test_one_row_group_is_shown(audit):
    result = audit({"g": "AAAAB", "y": "10101", "d": "10011"}, LABELLED)
    assert [rates_of(result, each)["B"] for each in ("acceptance_rate", TPR, FPR)] == [1, 1, UNDEFINED]


def test_nobody_accepted_never_passes_a_ratio(audit):
    checks = fs.Independence(min_ratio=0.8), fs.Independence(max_difference=0.1)
    result = audit({"g": "AAABBB", "y": "100110", "d": "000000"}, LABELLED, *checks)
    assert list(result.verdicts().status) == ["inconclusive", "pass"]
    assert (result.verdicts().difference[0], result.verdicts().ratio[0]) == (0, UNDEFINED)
    assert rates_of(result, "positive_predictive_value") == {"A": UNDEFINED, "B": UNDEFINED}


def test_empty_intersection_is_absent(audit):
    result = audit({"g": "FFMMMM", "h": "ooooyy", "d": "101010"}, DECIDED, groups=[("g", "h")])
    assert rates_of(result) == {"F / o": 0.5, "M / o": 0.5, "M / y": 0.5}


def test_intersections_are_not_keyed_by_joined_text(audit):
    result = audit({"g": ["a / b", "a"], "h": ["c", "b / c"], "d": "10"}, DECIDED, groups=[("g", "h")])
    assert rates_of(result) == {"'a / b' / 'c'": 1, "'a' / 'b / c'": 0}


def test_opposite_gaps_do_not_cancel(audit):
    result = audit(
        {"g": "AAAABBBB", "y": "11001100", "d": "11001010"}, LABELLED, fs.Separation(max_difference=0.1)
    )
    assert (list(result.verdicts().difference), result.success) == ([0.5, 0.5], False)


@pytest.mark.parametrize(
    ("groups", "labels", "scores", "expected"),
    [
        ("AAAABB", "110011", [0.9, 0.4, 0.6, 0.1, 0.8, 0.3], {"A": 0.75, "B": UNDEFINED}),
        ("AAABBB", "010100", [0.95, 1.0, 0.0, 0.95, 1.0, 0.05], {"A": 1, "B": 0.5}),
        ("AAAABB", "001101", [0.001, 0.002, 0.003, 0.004, 0.2, 0.8], {"A": 1, "B": 1}),
    ],
    ids=["one class", "scores of 0 and 1", "skewed scores"],
)
def test_auc(audit, groups, labels, scores, expected):
    assert aucs(audit({"g": groups, "y": labels, "s": scores}, SCORED)) == expected


def test_reversed_score_is_pointed_out_and_not_flipped(audit):
    result = audit({"g": "AAABBB", "y": "110100", "s": [0.1, 0.2, 0.8, 0.3, 0.7, 0.9]}, SCORED, threshold=0.5)
    assert (aucs(result), rates_of(result, FPR)) == ({"A": 0, "B": 0}, {"A": 1, "B": 1})
    assert "reversed_score" in set(result.findings().kind)


def test_constant_score(audit):
    result = audit({"g": "AAABBB", "y": "110100", "s": [0.5] * 6}, SCORED, fs.Sufficiency(max_difference=0.1))
    assert list(result.outcome_rates().estimate) == [2 / 3, 1 / 3]
    assert (only_verdict(result).difference, aucs(result)) == (pytest.approx(1 / 3), {"A": 0.5, "B": 0.5})


TIES = ["0.7", "0.7", "0.2", "0.9", "0.8", "0.2"]


@pytest.mark.parametrize(
    "scores",
    [
        pa.array(TIES).cast(pa.float32()),
        pa.array(TIES).cast(pa.float64()),
        pa.array(map(Decimal, TIES), pa.decimal128(38, 18)),
        pa.array(TIES),
        pa.array([f" {text}e0 " for text in TIES]).dictionary_encode(),
        pa.array([[1 - float(text), float(text)] for text in TIES], pa.list_(pa.float32())),
    ],
    ids=["float32", "double", "decimal", "text", "padded text", "array"],
)
def test_score_at_the_threshold_is_accepted(audit, scores):
    result = audit({"g": "AAABBB", "s": scores}, {"groups": "g", "score": "s", "threshold": 0.7})
    assert rates_of(result) == {"A": 2 / 3, "B": 2 / 3}


@pytest.mark.parametrize(("threshold", "worst"), [(0.3, "A"), (0.7, "B")])
def test_worst_group_changes_with_the_threshold(audit, threshold, worst):
    columns = {"g": "AAABBB", "s": [0.2, 0.5, 0.8, 0.4, 0.5, 0.6]}
    result = audit(
        columns, {"groups": "g", "score": "s"}, fs.Independence(max_difference=0.1), threshold=threshold
    )
    assert (only_verdict(result).group, only_verdict(result).difference) == (worst, pytest.approx(1 / 3))


def test_missing_label_is_not_a_negative(audit):
    result = audit({"g": "AAAABBBB", "y": [1, 0, None, None] * 2, "d": "10111000"}, LABELLED)
    assert (rates_of(result), rates_of(result, FPR)) == ({"A": 0.75, "B": 0.25}, {"A": 0, "B": 0})
    assert list(result.coverage().missing_label) == [2, 2]


@pytest.mark.parametrize(
    "scores", [[0.9, None, np.nan, np.inf, -np.inf], ["0.9", "n/a", "", "inf", "-Infinity"]]
)
def test_scores_that_are_not_finite_are_counted_and_decide_nothing(audit, scores):
    result = audit({"g": "AAAAA", "s": scores}, {"groups": "g", "score": "s", "threshold": 0.5})
    (coverage,) = result.coverage().itertuples()
    assert (coverage.rows, coverage.missing_score, coverage.infinite_score, coverage.missing_decision) == (
        5,
        2,
        2,
        4,
    )
    assert rates_of(result, column="total") == {"A": 1}


def test_ratio_of_exactly_four_fifths_is_within(audit):
    verdict = only_verdict(
        audit({"g": "AAAAABBBBB", "d": "1111011111"}, DECIDED, fs.Independence(min_ratio=0.8))
    )
    assert (verdict.status, verdict.ratio, verdict.difference) == ("pass", 0.8, pytest.approx(0.2))


def test_no_rows_one_group_and_no_check_never_pass(audit):
    check = fs.Independence(max_difference=0.5)
    empty = audit({"g": pa.array([], pa.string()), "d": pa.array([], pa.int32())}, DECIDED, check)
    assert (empty.status, "no rows" in only_verdict(empty).message) == ("inconclusive", True)
    lone = audit({"g": "AA", "d": "10"}, DECIDED, check)
    assert (lone.status, "only A" in only_verdict(lone).message) == ("inconclusive", True)
    with pytest.raises(fs.GateError, match="no check"):
        audit({"g": "AB", "d": "10"}, DECIDED).raise_for_status()


def test_groups_past_the_limit_are_refused_and_never_cut_off(audit, monkeypatch):
    monkeypatch.setattr("fairspark.engines.counts.MAX_VALUES", 2)
    with pytest.raises(fs.LimitError, match="group column 'g'"):
        audit({"g": "AAABBBCC", "d": "11111100"}, DECIDED)


def test_dotted_and_nested_names(audit):
    flat = {"person.sex": "FFFMMM", "d": "100110", "un.used`": "123456"}
    nested = {"person": pa.array([{"sex": sex} for sex in "mmmff"] + [None]), "d": "100110"}
    of_struct = {"m": 1 / 3, "f": 1, "(missing)": 0}
    assert rates_of(audit(flat, DECIDED, groups="person.sex")) == {"F": 1 / 3, "M": 2 / 3}
    assert rates_of(audit(nested, DECIDED, groups="person.sex")) == of_struct
    assert rates_of(audit(flat | nested, DECIDED, groups="person.sex")) == {"F": 1 / 3, "M": 2 / 3}
    assert rates_of(audit(flat | nested, DECIDED, groups="`person`.`sex`")) == of_struct


@pytest.mark.parametrize(("column", "asked"), [("count", "count"), ("a `b` c", "a `b` c"), ("SEX", "sex")])
def test_odd_column_names(audit, column, asked):
    assert rates_of(audit({column: "FM", "d": "10"}, DECIDED, groups=asked)) == {"F": 1, "M": 0}


def test_names_that_differ_in_case_only(spark):
    frame = spark.sql("SELECT 'a' AS sex, 'b' AS Sex, 1 AS d")
    for table in (frame, pd.DataFrame({"sex": ["a"], "Sex": ["b"], "d": [1]})):
        assert rates_of(fs.audit(table, groups="Sex", decision="d")) == {"b": 1}
        with pytest.raises(fs.InputError, match="ambiguous"):
            fs.audit(table, groups="SEX", decision="d")


def test_spellings_merge_under_the_commonest_and_codes_stay_apart(audit):
    names = ["female ", "Female", "Female", "Jose\u0301", "Jos\u00e9", "01", "1"]
    result = audit({"g": names, "d": "0111001"}, DECIDED)
    assert rates_of(result) == {"Female": 2 / 3, "Jos\u00e9": 0.5, "01": 0, "1": 1}
    assert "'Female' = 'female '" in result.findings().message[0]


def test_wrongly_decoded_names_are_pointed_out(audit):
    assert "garbled_names" in set(audit({"g": ["M\ufffdori", "B"], "d": "10"}, DECIDED).findings().kind)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([True, False], ["true", "false"]),
        ([2.0, np.nan], ["2", "(missing)"]),
        (pa.array([0.1, -0.0], pa.float32()), ["0.1", "0"]),
        ([Decimal("1.50"), Decimal("2.00")], ["1.50", "2.00"]),
        ([datetime.date(2027, 1, 2), None], ["2027-01-02", "(missing)"]),
        (
            [datetime.datetime(2027, 1, 2), datetime.datetime(2027, 1, 2, 9)],
            ["2027-01-02", "2027-01-02 09:00:00"],
        ),
    ],
)
def test_groups_and_segments_of_any_simple_type(audit, values, names):
    assert rates_of(audit({"g": values, "d": "10"}, DECIDED)) == dict(zip(names, (1, 0), strict=True))
    assert set(audit({"g": "AA", "h": values, "d": "10"}, DECIDED, segments="h").rates().segment) == set(
        names
    )


def test_bands(audit):
    result = audit({"g": [17.0, 25, 39.9, 40, None], "d": "01010"}, DECIDED, bands={"g": [25, 40]})
    assert list(rates_of(result).items()) == [
        ("under 25", 0),
        ("25 to under 40", 0.5),
        ("40 and over", 1),
        ("(missing)", 0),
    ]


@pytest.mark.parametrize(
    "answers", [[True, False], [1.0, 0.0], [" Yes", "NO"], ["TRUE", "0.0"], [Decimal("1.0"), Decimal(0)]]
)
def test_plain_answers_need_no_setting(audit, answers):
    result = audit({"g": "AB", "d": answers, "y": answers, "s": [1, 2]}, LABELLED, score="s")
    assert rates_of(result) == rates_of(result, "base_rate") == {"A": 1, "B": 0}


def test_other_answers_are_listed_with_their_counts(audit):
    with pytest.raises(
        fs.InputError, match=r"label column 'y'.*'2' \(2 rows\) and '-1' \(1 row\).*`positive_label`"
    ):
        audit({"g": "AAAA", "y": [1, 2, 2, -1], "s": [0.5] * 4}, SCORED)
    columns = {"g": "ABC", "d": ["Hired", "rejected", "pending"]}
    with pytest.raises(fs.InputError, match=r"'pending' \(1 row\) and 'rejected'.*`negative_decision`"):
        audit(columns, DECIDED, positive_decision="hired")
    result = audit(columns, DECIDED, positive_decision="hired", missing_values="pending")
    assert rates_of(result) == {"A": 1, "B": 0, "C": UNDEFINED}
    result = audit(columns, DECIDED, positive_decision="hired", negative_decision=["rejected", "pending"])
    assert rates_of(result) == {"A": 1, "B": 0, "C": 0}
    assert rates_of(audit({"g": "AB", "d": [1, 0]}, DECIDED, positive_decision=0)) == {"A": 0, "B": 1}


def test_declared_answer_that_the_table_lacks_is_not_a_table_of_zeros(audit):
    with pytest.raises(fs.InputError, match="'approved'"):
        audit({"g": "AB", "d": ["approved", "denied"]}, DECIDED, positive_decision="aproved")


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (["0.5", "0,7"], r"not numbers: '0,7' \(1 row\)"),
        (["0.5", "1d"], "not numbers: '1d'"),
        ([[0.2, 0.3, 0.5]] * 2, "more than two classes"),
        ([datetime.date(2027, 1, 2)] * 2, "must hold numbers"),
    ],
)
def test_scores_that_are_no_numbers_are_refused(audit, scores, message):
    with pytest.raises(fs.InputError, match=message):
        audit({"g": "AB", "y": "10", "s": scores}, SCORED)


@pytest.mark.parametrize("weight", [None, -1.0, np.nan, np.inf])
def test_bad_weights_are_refused(audit, weight):
    with pytest.raises(fs.InputError, match="in 1 of 2 rows"):
        audit({"g": "AB", "d": "10", "w": [1.0, weight]}, DECIDED, weight="w", weight_kind="frequency")

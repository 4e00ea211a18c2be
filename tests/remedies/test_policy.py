import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairspark as fs
from fairspark.spark.session import collect, plan_of

COSTS = {"false_positive_cost": 2, "false_negative_cost": 1}
LENDING = {"groups": "race", "score": "p_repay", "label": "repaid"}
KEY = "application_id"
SAVED = Path(__file__).with_name("policy-format-1.json")


def decisions(applied, key=KEY):
    table = pa.table(applied) if isinstance(applied, pd.DataFrame | pa.Table) else collect(applied)
    return dict(zip(table[key].to_pylist(), table["decision"].to_pylist(), strict=True))


@pytest.fixture(scope="module")
def loans():
    return fs.lending_sample(4_000)


@pytest.fixture(scope="module")
def policy(loans):
    return fs.audit(loans, **LENDING).thresholds("separation", **COSTS)


@pytest.fixture(scope="module")
def million():
    table = fs.lending_sample(1_000_000)[[KEY, *LENDING.values()]]
    # Whole-number scores leave much to chance. Labels that are missing by score must not skew acceptance.
    is_known = (table[KEY] % 3 > 0) | (table.p_repay > 0.7)
    table = table.assign(p_repay=(table.p_repay * 20).round(), repaid=table.repaid.where(is_known))
    return table, fs.audit(table, **LENDING)


@pytest.mark.parametrize(
    ("criterion", "check"),
    [
        ("independence", fs.Independence(max_difference=0.003)),
        ("equal_opportunity", fs.Separation(max_difference=0.003, measures="true_positive_rate")),
        ("separation", fs.Separation(max_difference=0.005)),
    ],
)
def test_an_applied_policy_meets_its_criterion(million, criterion, check):
    table, audit = million
    policy = audit.thresholds(criterion, **COSTS)
    applied = policy.apply(table, key=KEY, seed=1)
    assert (
        fs.audit(applied, checks=check, groups="race", decision="decision", label="repaid").status == "pass"
    )
    errors = (
        (applied.decision & (applied.repaid == 0)).sum(),
        (~applied.decision & (applied.repaid == 1)).sum(),
    )
    assert 2 * errors[0] + errors[1] == pytest.approx(policy.cost, rel=0.003)


@pytest.mark.parametrize("as_key", [int, "é'{}".format, Decimal])
def test_engines_and_partitions_agree(loans, policy, to_spark, as_key):
    table = loans.assign(**{KEY: (loans[KEY] - 50).map(as_key)})
    expected = decisions(policy.apply(table, key=KEY, seed=-7))
    assert decisions(policy.apply(to_spark(table).repartition(3), key=KEY, seed=-7)) == expected
    assert decisions(policy.apply(pa.table(table[::-1]), key=KEY, seed=-7)) == expected
    assert decisions(policy.apply(table, key=KEY, seed=8)) != expected


def test_spark_runs_no_python_and_keeps_the_columns(loans, to_spark):
    name = "O'Neil\\'); -- ${x}"
    table = loans.replace({"race": {"Black": name}}).rename(columns={"race": "a.b `c`", "sex": "rule"})
    policy = fs.audit(table, **LENDING | {"groups": "a.b `c`"}).thresholds("independence", **COSTS)
    frame = to_spark(table)
    applied = policy.apply(frame, key=KEY)
    assert applied.schema.fields[:-1] == frame.schema.fields
    assert decisions(applied) == decisions(policy.apply(table, key=KEY))
    assert "Python" not in plan_of(applied)
    assert "Neil" not in plan_of(applied)


def test_pandas_keeps_its_index_and_is_left_as_it_was(loans, policy):
    table = loans[:10].set_axis([5] * 10)
    applied = policy.apply(table, key=KEY, column="offer")
    pd.testing.assert_frame_equal(applied.drop(columns="offer"), table)
    assert applied.offer.tolist() == policy.apply(loans, key=KEY).decision[:10].tolist()


def test_segments_bands_and_spellings_find_their_rule(loans, on_engine):
    spec = fs.Spec(**LENDING | {"groups": [("sex", "age")]}, bands={"age": [40]}, segments="region")
    table = loans.assign(sex=loans.sex.mask(loans[KEY] % 5 == 0))
    policy = fs.audit(table, spec).thresholds("unconstrained", **COSTS)
    respelled = table.assign(sex=table.sex.str.upper().fillna(" "), region=" " + table.region)
    applied = policy.apply(on_engine(respelled), key=KEY)
    rates = fs.audit(applied, spec, decision="decision").rates().query("measure == 'acceptance_rate'")
    assert rates.estimate.tolist() == pytest.approx(policy.table().acceptance_rate.tolist())


def test_scores_are_compared_in_their_own_type_and_missing_ones_get_no_decision(on_engine):
    table = pd.DataFrame({"race": "A", "p_repay": [0.6, 0.7], "repaid": [0, 1]})
    policy = fs.audit(table, **LENDING).thresholds("single", **COSTS)
    numbers = pa.array([0.69, 0.7, np.nan, None, np.inf])
    for scores in (numbers, numbers.cast(pa.float32()), pa.array(["0.69", " 0.7", "n/a", None, "inf"])):
        rows = pa.table({KEY: range(5), "race": ["A"] * 5, "p_repay": scores})
        assert decisions(policy.apply(on_engine(rows), key=KEY)) == dict(
            enumerate([False, True, *[None] * 3])
        )


def test_no_rows_get_no_decisions(loans, policy, on_engine):
    assert decisions(policy.apply(on_engine(pa.table(loans)[:0]), key=KEY)) == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"race": ["White", "Martian"]}, r"no rule for race 'Martian' \(1 row\)"),
        ({"race": ["White", None]}, "no rule for race '.missing.'"),
        ({KEY: ["a", None]}, "is null in 1 row"),
        ({KEY: [1.5, 2.5]}, "must hold whole numbers or text"),
        ({"p_repay": ["0.5", "high"]}, "values that are not numbers: 'high'"),
        ({"Decision": [1, 0]}, "already has a column"),
    ],
)
def test_rows_that_cannot_be_decided_are_refused(loans, policy, on_engine, change, message):
    with pytest.raises(fs.FairsparkError, match=message):
        policy.apply(on_engine(loans[:2].assign(**change)), key=KEY)


def test_a_group_that_appears_after_the_call_stops_spark(loans, policy, spark, tmp_path):
    path = tmp_path / "loans.json"
    path.write_text('{"id": 1, "race": "White", "p_repay": 0.5}')
    applied = policy.apply(spark.read.json(str(path)), key="id")
    path.write_text(path.read_text().replace("White", "Other"))
    with pytest.raises(Exception, match="has appeared since the policy was applied"):
        applied.collect()


def test_json_loads_back(policy, tmp_path):
    text = policy.to_json(tmp_path / "policy.json")
    assert fs.Policy.from_json(text) == fs.Policy.from_json(tmp_path / "policy.json") == policy
    pd.testing.assert_frame_equal(fs.Policy.from_json(text).table(), policy.table(), check_exact=True)


def test_a_saved_policy_keeps_its_format_and_its_decisions(on_engine):
    policy = fs.Policy.from_json(SAVED)
    assert json.loads(policy.to_json()) == json.loads(SAVED.read_text())
    rows = pd.DataFrame({KEY: range(12), "race": ["A"] * 6 + ["B"] * 6, "score": 0.5})
    found = decisions(policy.apply(on_engine(rows), key=KEY, seed=3))
    # A is accepted from a draw of 0.25 on and B from 0.5. Key 0's draw is `printf 3:0 | sha256sum`.
    assert [int(found[key]) for key in range(12)] == [1, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1, 0]


def test_a_policy_of_format_2_keeps_its_names(on_engine):
    policy = fs.Policy.from_json(saved := SAVED.with_name("policy-format-2.json"))
    assert json.loads(policy.to_json()) == json.loads(saved.read_text())
    rows = pd.DataFrame(
        {KEY: range(5), "race": ["A", "A", "B", "Declined", "A"], "score": [0.9, 0.1, 0.9, 0.9, 9999]}
    )
    assert decisions(policy.apply(on_engine(rows), key=KEY)) == {0: True, 1: False, 2: True, 3: True, 4: None}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 3', "needs a later fairspark"),
        ("0.25,", "0.35,", "add up to 1"),
        ('"nobody"', "0.1", "from high to low"),
        ('"nobody"', "NaN", "from high to low"),
        ('["B"]', '["a "]', "a group of its own"),
        ("}", "", "cannot read a policy"),
    ],
)
def test_a_damaged_policy_is_refused(old, new, message):
    with pytest.raises(fs.FairsparkError, match=message):
        fs.Policy.from_json(SAVED.read_text().replace(old, new))

"""Values mean what their user said: missing values, the negative class, merged groups and pandas' types."""

import datetime
import enum
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairspark as fs
from tests.tables import block, counts_of, stacked

DECIDED = {"groups": "g", "decision": "d"}
AT_650 = {"groups": "g", "score": "s", "threshold": 650}


@pytest.mark.parametrize("missing", [[9999], "9999.0", {"s": 9999.0}, {"s": ["n/k", "9.999e3"]}])
@pytest.mark.parametrize("kind", [pa.int32(), pa.float32(), pa.string(), pa.decimal128(30, 2)])
def test_a_number_that_stands_for_no_score(on_engine, kind, missing):
    table = pa.table({"g": list("AAAA"), "s": pa.array([700, 500, 9999, 9998]).cast(kind)})
    audit = fs.audit(on_engine(table), **AT_650, missing_values=missing)
    assert (counts_of(audit), audit.coverage().missing_score[0]) == ({"A": (2, 3)}, 1)
    assert audit.scores().mean_score[0] == pytest.approx(11198 / 3)


def test_each_column_has_its_own_missing_values(on_engine):
    table = pd.DataFrame(
        {
            "g": ["A", "9.0", "09", "declined ", "A"],
            "age": [30, 9, 8888, 70, 70],
            "s": np.array([9, -0.1, 0.5, 0.5, 0.5], "float32"),
            "y": [9, 1, 0, 1, 0],
        }
    )
    missing = {"g": [9, "Declined"], "age": 8888, "s": -0.1, "y": 9}
    fields = {"bands": {"age": [62]}, "score": "s", "threshold": 0.5, "label": "y"}
    audit = fs.audit(on_engine(table), groups=["g", "age"], **fields, missing_values=missing)
    assert audit.coverage()[["group", "rows", "missing_score", "missing_label"]].to_numpy().tolist() == [
        ["09", 1, 0, 0],
        ["A", 2, 0, 1],
        ["(missing)", 2, 1, 0],
        ["under 62", 2, 1, 1],
        ["62 and over", 2, 0, 0],
        ["(missing)", 1, 0, 0],
    ]


def test_the_plain_list_leaves_groups_and_ages_alone():
    table = pd.DataFrame({"g": [9, 1], "age": ["9", "n/k"], "d": [9, 0]})
    audit = fs.audit(table, groups=["g", "age"], bands={"age": [62]}, decision="d", missing_values=[9, "n/k"])
    assert list(audit.coverage().group) == ["1", "9", "under 62", "(missing)"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"missing_values": {"gg": 1}}, "'gg', which is no column in use. Did you mean 'g'"),
        ({"missing_values": [{"g": 1}]}, "one value or a list"),
        ({"merge_groups": {"d": {"x": [1]}}}, "no group or segment"),
        ({"merge_groups": {"g": ["A", "B"]}}, "each new name with the groups"),
        ({"merge_groups": {"g": {"x": "A", "y": ["a", "B"]}}}, "puts 'a' of 'g' in two groups"),
        ({"merge_groups": {"g": {"x": "A", "y": "x"}}}, "puts 'x' of 'g' in two groups"),
        ({"negative_decision": "yes"}, "give `positive_decision` too"),
    ],
)
def test_mistakes_in_the_settings(fields, message):
    with pytest.raises(fs.ConfigError, match=message):
        fs.Spec(**DECIDED, **fields)


def test_a_policy_honours_missing_values_and_merges(on_engine):
    loans = fs.lending_sample(4_000).drop(columns="day")
    loans.loc[:99, "p_repay"], loans.loc[100:299, "race"] = 9999, "Declined"
    naming = {
        "missing_values": {"p_repay": 9999, "race": "Declined", "repaid": 7},
        "merge_groups": {"race": {"Other": ["Asian", "Hispanic"]}, "sex": {"F": "Female"}},
    }
    audit = fs.audit(loans, groups=["race", "sex"], score="p_repay", label="repaid", **naming)
    costs = {"false_positive_cost": 1, "false_negative_cost": 1}
    policy = fs.Policy.from_json(audit.thresholds("unconstrained", attribute="race", **costs).to_json())
    cuts = {row.group: row.thresholds[0] for row in policy.table().itertuples()}
    assert list(cuts) == ["Black", "Other", "White", "(missing)"]
    decided = policy.apply(on_engine(loans), key="application_id")
    found = (
        decided.decision if isinstance(decided, pd.DataFrame) else [row.decision for row in decided.collect()]
    )
    groups = loans.race.replace({"Asian": "Other", "Hispanic": "Other", "Declined": "(missing)"})
    assert pd.isna(found[:100]).all()
    assert list(found[100:]) == list((loans.p_repay >= groups.map(cuts))[100:])


@pytest.mark.parametrize(
    ("yes", "other", "positive", "shown"),
    [
        ("Found", "None", "Found", r"'Found' \(3 rows\) and 'None' \(2 rows\)"),
        ("x", "-", "x", r"'x' \(3 rows\) and '-' \(2 rows\)"),
        ("Yes", "", (), r"'Yes' \(3 rows\) and blank \(2 rows\)"),
        (True, None, (), r"'true' \(3 rows\) and blank \(2 rows\)"),
    ],
)
def test_what_may_be_the_only_other_class_is_not_guessed(on_engine, yes, other, positive, shown):
    table = on_engine(pa.table({"g": list("AAABB"), "d": [yes, yes, other, yes, other]}))
    spec = fs.Spec(**DECIDED, positive_decision=positive)
    with pytest.raises(fs.InputError, match=f"{shown}.*`negative_decision`.*`missing_values`"):
        fs.audit(table, spec)
    assert counts_of(fs.audit(table, spec, negative_decision=[other])) == {"A": (2, 3), "B": (1, 2)}
    assert counts_of(fs.audit(table, spec, missing_values=[other])) == {"A": (2, 2), "B": (1, 1)}


def test_beside_both_classes_those_words_are_missing_and_that_is_told():
    table = pd.DataFrame({"g": "A", "d": 1, "y": ["good", "bad", "None", "-"]})
    audit = fs.audit(table, **DECIDED, label="y", positive_label="good")
    assert (counts_of(audit, "base_rate"), audit.tally.negatives) == ({"A": (1, 2)}, {"label": "bad"})
    assert "taking '-' and 'None' for none" in str(audit)


def test_pending_is_never_taken_for_the_negative():
    with pytest.raises(fs.InputError, match=r"'Pending' \(1 row\).*`missing_values`"):
        fs.scan(pd.DataFrame({"g": "A", "d": ["hired", "Pending"]}), **DECIDED, positive_decision="hired")


def test_tallies_that_took_different_negatives_do_not_add():
    spec = fs.Spec(**DECIDED, positive_decision="hired")
    monday, tuesday, wednesday = (
        fs.scan(pd.DataFrame({"g": "A", "d": ["hired", other]}), spec)
        for other in ("rejected", "on hold", None)
    )
    assert counts_of(fs.Audit(monday + wednesday)) == {"A": (2, 3)}
    for first in (monday + wednesday, fs.Tally.from_arrow(monday.to_arrow(), spec)):
        with pytest.raises(fs.MergeError, match=r"'on hold' \(1 row\) and 'rejected' \(1 row\)"):
            first + tuesday


def test_merged_groups_are_judged_and_named_as_one():
    table = stacked(*(block(100, rate, g=g, h="F") for g, rate in (("W", 0.5), ("asian", 0.7), ("PI", 0.3))))
    merges = {"g": {"API": ["Asian", "PI", "Samoan"]}}
    check = fs.Independence(min_ratio=0.8, reference={"g": "API"})
    audit = fs.audit(table, groups=["g", ("g", "h")], decision="d", merge_groups=merges, checks=check)
    assert counts_of(audit) == {"API": (100, 200), "W": (50, 100), "API / F": (100, 200), "W / F": (50, 100)}
    assert audit.status == "pass"
    assert list(audit.findings().message) == ["`merge_groups` names 'Samoan', which no row has in g."]


def test_a_whole_float_is_its_code_and_other_numbers_stay_apart(on_engine):
    table = pd.DataFrame({"g": ["5.0", "5.0", "5", "01", "1", "1.1", "1.10", "NaN", "nan", "Nan"], "d": 1})
    audit = fs.audit(on_engine(table), **DECIDED)
    rows = dict(zip(audit.coverage().group, audit.coverage().rows, strict=True))
    assert rows == {"01": 1, "1": 1, "1.1": 1, "1.10": 1, "5": 3, "Nan": 1, "(missing)": 2}
    assert "'5.0' = '5'" in audit.findings().message[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.csv", "g,d\n1.0,1\nNaN,0\n"), ("t.jsonl", '{"g": 1.0, "d": 1}\n{"g": NaN, "d": 0}\n')],
)
def test_nan_is_missing_in_text_files(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert counts_of(fs.audit(tmp_path / name, **DECIDED))["(missing)"] == (0, 1)


def test_a_name_that_sounds_unknown_is_pointed_out():
    table = pd.DataFrame({"g": ["A", "Unknown", "Declined to say"], "d": [1, 0, 1]})
    assert "'Declined to say' and 'Unknown' in g is judged" in str(fs.audit(table, **DECIDED))
    assert "is judged as a named" not in str(fs.audit(table[:2], **DECIDED, missing_values={"g": "unknown"}))


LEVELS = pd.CategoricalDtype(["low", "unused", "mid", "high"], ordered=True)
ORDERED = {
    "category": (pd.Series(["high", "low", "mid"], dtype=LEVELS), ["low", "mid", "high"]),
    "interval": (
        pd.arrays.IntervalArray.from_tuples([(100, 200), (-np.inf, 5), (5, 100)], closed="left"),
        ["[-inf, 5.0)", "[5.0, 100.0)", "[100.0, 200.0)"],
    ),
    "period": (pd.PeriodIndex(["2027Q2", "2026Q4", "2027Q1"], freq="Q"), ["2026Q4", "2027Q1", "2027Q2"]),
    "duration": (pd.to_timedelta([10, 1, 2], "D"), [f"{days} days 00:00:00" for days in (1, 2, 10)]),
    "float16": (np.array([2, 0.1, 0.7], "float16"), ["0.1", "0.7", "2"]),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_pandas_types_keep_their_names_and_order(tmp_path, kind):
    values, names = ORDERED[kind]
    table = pd.DataFrame({"g": values, "d": [1, 0, 0], "h": "x"})
    table.to_parquet(tmp_path / "t.parquet")
    store = fs.Store(tmp_path / "store")
    for row in range(3):
        store.save("gate", fs.scan(table[row : row + 1], **DECIDED), period=row)
    for tally in (fs.scan(table, **DECIDED), fs.scan(tmp_path / "t.parquet", **DECIDED), store.load("gate")):
        assert list(counts_of(fs.Audit(tally)).items()) == list(
            zip(names, [(0, 1), (0, 1), (1, 1)], strict=True)
        )
    assert list(fs.audit(table, groups="h", segments="g", decision="d").rates().segment) == names


def test_cut_ages_and_a_fresh_process(tmp_path):
    table = pd.DataFrame({"g": pd.cut([50, 3, 20, 500], [0, 5, 40, 100]), "d": [1, 0, 1, 0]})
    assert list(counts_of(fs.audit(table, **DECIDED))) == ["(0, 5]", "(5, 40]", "(40, 100]", "(missing)"]
    table.assign(g=pd.period_range("2027-01", periods=4, freq="M")).to_parquet(tmp_path / "t.parquet")
    command = [
        sys.executable,
        "-m",
        "fairspark",
        "audit",
        tmp_path / "t.parquet",
        "--group",
        "g",
        "--decision",
        "d",
    ]
    assert "2027-04" in subprocess.check_output(command, text=True)


def test_a_float16_score_meets_its_threshold_in_its_own_type(tmp_path):
    table = pd.DataFrame({"g": "A", "s": np.array([0.1, 0.09, np.nan], "float16")})
    table.to_parquet(tmp_path / "t.parquet")
    assert float(table.s[0]) < 0.1
    for data in (table, tmp_path / "t.parquet"):
        assert counts_of(fs.audit(data, groups="g", score="s", threshold=0.1)) == {"A": (1, 2)}


def test_pandas_on_spark(spark):
    pytest.importorskip("pyspark.pandas", reason="it needs an earlier pandas", exc_type=ImportError)
    import fairspark.expectations as fx

    loans = fs.lending_sample(2_000).drop(columns="day")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    try:
        frame, spec = (
            spark.createDataFrame(loans).pandas_api(),
            fs.Spec(groups="sex", score="p_repay", label="repaid"),
        )
        audit = fs.audit(frame, spec)
        assert (audit.tally, audit.about["engine"]) == (fs.scan(loans, spec), "one Spark aggregation")
        assert fx.validate(frame, fx.to_suite(fs.Independence(max_difference=0.2), spec)).success
        assert fs.proxies(frame, group="sex", features="income").rows == len(loans)
        policy = audit.thresholds("single", false_positive_cost=1, false_negative_cost=1)
        assert (
            policy.apply(frame, key="application_id").decision.sum()
            == policy.apply(loans, key="application_id").decision.sum()
        )
    finally:
        spark.conf.unset("spark.sql.ansi.enabled")


Sex = enum.Enum("Sex", "F M")
ODD_COLUMNS = {
    "complex": [1j, 2j],
    "objects": [object(), object()],
    "dicts": [{"a": 1}, {"b": "x"}],
    "empty dicts": [{}, {}],
    "lists": [[1], ["x", 2]],
    "sets": [{1}, {2}],
    "sparse": pd.arrays.SparseArray([0, 1]),
    "bytes": [b"\xff", b"a"],
    "surrogates": pd.Series(["\ud800", "a"], dtype=object),
    "huge": [10**30, 1],
    "enums": list(Sex),
    "uuids": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "times": [datetime.time(1), datetime.time(2)],
    "offsets": [pd.DateOffset(days=1), pd.DateOffset(months=1)],
    "nanoseconds": pd.to_datetime([1, 2], unit="ns", utc=True),
    "long double": np.array([0, 1], np.longdouble),
    "mixed categories": pd.Categorical([1, "a"]),
    **{kind: values[:2] for kind, (values, _) in ORDERED.items()},
}


@pytest.mark.parametrize("role", ["groups", "score", "label", "weight"])
@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_any_type_is_counted_or_gets_our_own_error(kind, role):
    table = pd.DataFrame({"g": "A", "d": [1, 0], "odd": ODD_COLUMNS[kind]})
    fields = DECIDED | {role: "odd"} | ({"weight_kind": "sampling"} if role == "weight" else {})
    try:
        audit = fs.audit(table, **fields)
    except fs.InputError as error:
        assert "odd" in str(error)  # noqa: PT017
    else:
        assert audit.tally.rows == 2
        assert role != "groups" or len(audit.coverage()) == 2
        assert " at 0x" not in audit.to_json()


def test_any_other_table_gets_our_own_error():
    import polars as pl

    frame = pd.DataFrame({"g": ["A"], "d": [1]})
    for data in (
        frame.g,
        frame.groupby("g"),
        frame.to_numpy(),
        pl.DataFrame(frame).lazy(),
        pl.Series([1]),
        None,
    ):
        with pytest.raises(fs.InputError, match="cannot read a"):
            fs.scan(data, **DECIDED)

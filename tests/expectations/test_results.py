"""What a result holds, and how GX's own options act on it."""

import great_expectations as gx
import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
import pytest
from great_expectations.expectations.row_conditions import Column

import fairspark as fs
import fairspark.expectations as fx
from fairspark.expectations.outcome import cause_of
from tests.expectations.cases import (
    details,
    failing,
    only,
    passing,
    strict_json,
    warning,
    with_holes,
)
from tests.tables import COUNTS, from_counts, random_table


def test_rates_and_the_widest_gap_are_those_of_pandas(loans):
    result = only(loans, failing(groups=["sex", "race"]))
    by_race = loans.groupby("race").approved.agg(["sum", "size", "mean"])
    assert result.success is False
    assert result.result["observed_value"] == pytest.approx(np.ptp(by_race["mean"].to_numpy()))
    found = details(result)
    assert (found["status"], found["rows"]) == ("fail", len(loans))
    assert found["lower"] < found["difference"] < found["upper"]
    assert found["message"].startswith("Independence fails for race")
    groups = pd.DataFrame(found["groups"]).query("attribute == 'race'").set_index("group")
    assert groups[["events", "total"]].to_numpy().tolist() == by_race[["sum", "size"]].to_numpy().tolist()
    assert ((groups.lower < groups.estimate) & (groups.estimate < groups.upper)).all()


@pytest.mark.parametrize("seed", range(4))
def test_any_result_is_strict_json_with_the_status_of_the_audit(seed):
    table = random_table(seed, rows=[0, 12, 150, 900][seed], holes=True)
    spec = fs.Spec(groups=["race", ("race", "sex")], score="s", label="y", segments=["region"] * (seed % 2))
    checks = [kind(max_difference=0.1) for kind in (fs.Separation, fs.Sufficiency, fs.Calibration, fs.AucGap)]
    checks.append(fs.Independence(max_mutual_information=0.01))
    for check, result in zip(checks, fx.validate(table, fx.to_suite(checks, spec)).results, strict=True):
        audit = fs.audit(table, spec, check)
        assert (result.success, details(result)["status"]) == (audit.success, audit.status)
        assert type(result.success) is bool
        assert "message" in strict_json(result)


def test_mutual_information_is_the_observed_value_only_when_alone(loans):
    both, alone = (only(loans, failing(max_mutual_information=1e-9, min_ratio=r)) for r in (0.9, None))
    assert (details(both)["unit"], details(alone)["unit"]) == ("rate_gap", "nats")
    assert both.result["observed_value"] == only(loans, failing()).result["observed_value"]


def test_an_empty_table_or_one_group_never_passes(loans):
    for table in (loans[:0], loans[loans.sex == "Male"]):
        result = only(table, passing())
        assert (result.success, details(result)["status"]) == (False, "inconclusive")
        assert result.result["observed_value"] is None


def test_details_are_bounded_and_keep_the_groups_of_the_gap():
    counts = {f"{n:03}" + "x" * 5_000: (500, 1_000) for n in range(300)} | {"zz": (0, 100)}
    table = pd.concat(from_counts(**counts).assign(part=part) for part in range(10))
    result = only(table, fx.ExpectTableToSatisfyIndependence(**COUNTS, segments="part", max_difference=0.1))
    found = details(result)
    assert len(strict_json(result)) < 60_000
    assert (len(found["verdicts"]), found["more_verdicts"]) == (8, 2)
    first = [row["group"] for row in found["groups"] if row["verdict"] == 0]
    assert "zz" in first
    assert len(first) + found["verdicts"][0]["more_groups"] == 301


def test_a_small_group_is_hidden_by_default_and_still_judged():
    table = from_counts(Large=(9_000, 10_000), Medium=(4_500, 5_000), Next=(2_877, 3_197), Tiny=(1, 7))
    hidden, shown = (
        only(table, fx.ExpectTableToSatisfyIndependence(**COUNTS, max_difference=0.1, **more))
        for more in ({}, {"min_group_shown": 0})
    )
    assert details(hidden)["status"] == details(shown)["status"] == "fail"
    assert (hidden.result["observed_value"], details(hidden)["is_hidden"]) == (None, True)
    assert [row["group"] for row in details(hidden)["groups"] if row["total"] is None] == ["Next", "Tiny"]
    assert "min_group_shown" in details(hidden)["note"]
    for secret in ("1 of 7", "14.3%", "0.1428", "0.757", "2877", "3197"):
        assert secret in strict_json(shown)
        assert secret not in strict_json(hidden)


@pytest.mark.parametrize("result_format", ["BOOLEAN_ONLY", "BASIC", "SUMMARY", {"result_format": "COMPLETE"}])
def test_result_formats_act_as_on_a_built_in_table_expectation(loans, result_format):
    suite = [gxe.ExpectTableRowCountToBeBetween(min_value=1), warning()]
    outcome = fx.validate(with_holes(loans), suite, result_format=result_format)
    built_in, ours = outcome.results
    assert ("observed_value" in ours.result) == ("observed_value" in built_in.result)
    assert ours.success
    assert fx.gate_status(outcome) == "warn"


def test_description_meta_and_notes_reach_the_result(loans):
    about = {"description": "Four fifths", "meta": {"owner": "risk"}, "notes": "Policy 12"}
    configuration = only(loans, passing(**about)).expectation_config
    assert {name: getattr(configuration, name) for name in about} == about


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "condition",
    [
        {"row_condition": (Column("age") >= 50) & Column("region").is_in(["North", "South"])},
        {"row_condition": "age >= 50 and region in ['North', 'South']", "condition_parser": "pandas"},
    ],
)
def test_a_row_condition_picks_the_rows(loans, condition):
    picked = loans[(loans.age >= 50) & loans.region.isin(["North", "South"])]
    whole, some = fx.validate(loans, [passing(), passing(**condition)]).results
    assert details(whole)["rows"] == len(loans)
    assert some.result == only(picked, passing()).result


def test_suite_parameters_fill_any_field(loans):
    expectation = passing(groups={"$PARAMETER": "by"}, min_ratio={"$PARAMETER": "least"})
    for by, least, same in [
        ("sex", 0.8, passing()),
        ([("race", "sex")], 0.99, failing(groups=[("race", "sex")])),
    ]:
        result = only(loans, expectation, expectation_parameters={"by": by, "least": least})
        assert result.result == only(loans, same).result


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"groups": "sexx"}, "Did you mean 'sex'"),
        ({"label": "region"}, "'North'"),
        ({"min_ratio": {"$PARAMETER": "eighty"}}, "less than or equal to 1"),
        ({"min_ratio": {"$PARAMETER": "nothing"}}, "give a tolerance"),
        ({"row_condition": Column("agee") > 1}, "agee"),
    ],
)
def test_a_bad_expectation_fails_alone_with_its_cause(loans, changes, cause):
    parameters = {"eighty": 80, "nothing": None}
    outcome = fx.validate(loans, [passing(**changes), passing()], expectation_parameters=parameters)
    bad, good = outcome.results
    assert (bad.success, good.success) == (False, True)
    assert cause in cause_of(bad)
    with pytest.raises(fs.InputError, match=cause):
        fx.gate_status(outcome)


def test_severity_is_as_for_built_ins_and_only_critical_closes_the_gate(loans):
    def row_count(**more):
        return gxe.ExpectTableRowCountToBeBetween(max_value=1, **more)

    def no_column(**more):
        return gxe.ExpectColumnValuesToNotBeNull(column="nope", **more)

    mild = [passing(), failing(severity="warning"), row_count(severity="info"), no_column(severity="info")]
    outcome = fx.validate(loans, mild)
    assert (outcome.success, outcome.get_max_severity_failure()) == (False, "warning")
    assert fx.gate_status(outcome) == "warn"
    fx.raise_for_status(outcome)
    assert "fail (warning): expect_table_to_satisfy_independence. Independence fails" in fx.summarize(outcome)
    for critical, line in [(failing(), "Independence fails for race"), (row_count(), "Observed 6000")]:
        with pytest.raises(fs.GateError, match=line):
            fx.raise_for_status(fx.validate(loans, [*mild, critical]))
    with pytest.raises(fs.InputError, match="nope"):
        fx.gate_status(fx.validate(loans, [passing(), no_column()]))


def test_a_suite_with_nothing_to_check_does_not_pass(loans, context):
    with pytest.raises(fs.ConfigError, match="no fairspark expectation"):
        fx.validate(loans, [gxe.ExpectTableRowCountToBeBetween(min_value=1)])
    outcome = context.data_sources.pandas_default.read_dataframe(loans).validate(gx.ExpectationSuite("empty"))
    assert outcome.success
    with pytest.raises(fs.GateError, match="No expectation ran"):
        fx.raise_for_status(outcome)


def test_no_answer_is_kept_for_another_table_of_the_same_batch_id(loans, context):
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("loans")
    expectation, reused, rows = passing(), {}, []
    for table in (loans, loans[:999]):
        validator = context.get_validator(batch_request=asset.build_batch_request({"dataframe": table}))
        (result,) = validator.graph_validate([expectation.configuration], reused)
        rows.append(details(result)["rows"])
    assert rows == [len(loans), 999]

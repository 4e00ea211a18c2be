"""Suites and checkpoints in a file context."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as gxe
import pytest
from great_expectations.expectations.row_conditions import Column

import fairspark as fs
import fairspark.expectations as fx
from fairspark.expectations.outcome import each_result, status_of
from tests.expectations.cases import COLUMNS, details, failing, passing

FRESH_PROCESS = """
import json, sys
import great_expectations as gx, pandas as pd

def run():
    checkpoint = gx.get_context(mode="file", project_root_dir=sys.argv[1]).checkpoints.get("fairness")
    return checkpoint.run({"dataframe": pd.read_parquet(sys.argv[2])}, {"limit": 0.03})

try:
    refusal = run().success
except Exception as error:
    refusal = str(error)
import fairspark.expectations
(outcome,) = run().run_results.values()
print(json.dumps([refusal, [each.result for each in outcome.results]]))
"""


def run(checkpoint, table, **parameters):
    return checkpoint.run(batch_parameters={"dataframe": table}, expectation_parameters=parameters)


def test_a_fresh_process_refuses_without_the_plugin_and_agrees_with_it(loans, context, tmp_path):
    intersection = fx.ExpectTableToSatisfySeparation(
        groups=["age", ("race", "sex")],
        bands={"age": (30, 50)},
        reference={("race", "sex"): ("White", "Male"), "age": "under 30"},
        positive_label=1,
        max_difference={"$PARAMETER": "limit"},
        row_condition=(Column("region") != "West") | (Column("age") > 70),
        **COLUMNS,
    )
    suite = [gxe.ExpectTableRowCountToBeBetween(min_value=1), intersection, failing(severity="info")]
    here = each_result(run(fx.add_checkpoint(context, suite, batch="pandas"), loans, limit=0.03))
    assert {each["attribute"] for each in details(here[1])["verdicts"]} == {"age", "race / sex"}
    loans.to_parquet(path := tmp_path / "loans.parquet")
    command = [sys.executable, "-c", FRESH_PROCESS, tmp_path, path]
    fresh = subprocess.run(command, capture_output=True, text=True)
    assert fresh.returncode == 0, fresh.stderr
    refusal, there = json.loads(fresh.stdout.splitlines()[-1])
    assert "import fairspark.expectations" in refusal
    assert there == [each.result for each in here]
    stored = list((tmp_path / "gx/uncommitted/validations").rglob("*.json"))
    assert len(stored) == 2
    for file in stored:
        json.loads(file.read_text(), parse_constant=pytest.fail)


def test_a_checkpoint_whose_suite_lost_an_expectation_raises(loans, context):
    fx.add_checkpoint(context, [passing(), failing()], batch="pandas")
    suite = context.suites.get("fairness")
    suite.delete_expectation(suite.expectations[1])
    with pytest.raises(fs.GateError, match="ran 1 of its 2"):
        run(context.checkpoints.get("fairness"), loans)
    assert run(fx.add_checkpoint(context, context.suites.get("fairness"), batch="pandas"), loans).success


def test_adding_a_checkpoint_again_replaces_it_and_leaves_the_others(loans, context):
    fx.add_checkpoint(context, passing(), name="one", batch="pandas")
    fx.add_checkpoint(context, passing(), name="two", batch="pandas")
    fx.add_checkpoint(context, failing(), name="two", batch="pandas")
    assert [run(context.checkpoints.get(name), loans).success for name in ("one", "two")] == [True, False]


def test_validate_leaves_the_callers_context_and_suite_in_use(loans, context):
    suite = context.suites.add(gx.ExpectationSuite("mine", [passing()]))
    assert fx.validate(loans, suite.expectations).success
    suite.expectations[0].groups = [("race", "sex")]
    suite.expectations[0].save()
    suite.add_expectation(failing())
    assert [each.groups for each in context.suites.get("mine").expectations] == [
        [["race", "sex"]],
        "race",
    ]


def test_a_stored_mistake_is_an_error_and_not_a_dropped_expectation(context, tmp_path):
    context.suites.add(gx.ExpectationSuite("mine", [passing()]))
    file = tmp_path / "gx/expectations/mine.json"
    file.write_text(file.read_text().replace("min_ratio", "min_ratoi"))
    with pytest.raises(fs.ConfigError, match="min_ratoi"):
        context.suites.get("mine")


def test_a_suite_saved_by_the_first_release_still_runs(loans, context, tmp_path):
    shutil.copy(Path(__file__).with_name("saved_by_0_1.json"), tmp_path / "gx/expectations")
    outcome = fx.validate(loans, context.suites.get("saved_by_0_1"), expectation_parameters={"limit": 0.2})
    assert {
        each.expectation_config.type.split("satisfy_")[1]: status_of(each) for each in outcome.results
    } == {
        "independence": "pass",
        "separation": "pass",
        "sufficiency": "pass",
        "calibration": "pass",
        "auc_gap": "pass",
        "proxy_limit": "fail",
    }
    assert details(outcome.results[1])["rows"] == (loans.age >= 21).sum()


def test_a_suite_saved_with_coverage_and_names_still_runs(loans, context, tmp_path):
    shutil.copy(Path(__file__).with_name("saved_with_coverage.json"), tmp_path / "gx/expectations")
    (result,) = fx.validate(loans, context.suites.get("saved_with_coverage")).results
    assert status_of(result) == "inconclusive"
    assert details(result)["coverage"] == pytest.approx((loans.race != "Asian").mean())
    assert {each["group"] for each in details(result)["groups"]} == {"White", "Others", "(missing)"}

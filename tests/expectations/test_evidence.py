"""Coverage and findings in GX results, and a checkpoint that loses one."""

import great_expectations as gx
import pytest

import fairspark as fs
import fairspark.expectations as fx
from tests.expectations.cases import details, only, passing
from tests.tables import block, stacked


def test_low_coverage_fails_the_expectation_and_says_why(loans):
    table = loans.assign(sex=loans.sex.mask(loans.index % 10 > 0, "Declined"))
    result = only(table, passing(missing_values={"sex": ["Declined"]}))
    assert (result.success, details(result)["status"], details(result)["coverage"]) == (
        False,
        "inconclusive",
        0.1,
    )
    assert "sex is unknown for 90% of rows" in details(result)["message"]
    assert only(table, passing(missing_values={"sex": ["Declined"]}, min_coverage=0.1)).success


def test_a_check_of_decisions_still_sees_the_scale_and_direction_of_the_score(loans):
    stretched = loans.assign(p_repay=(loans.p_repay - loans.p_repay.min()) * 100)
    assert "suits a probability" in details(only(stretched, passing()))["message"]
    result = fx.validate(
        loans.assign(repaid=1 - loans.repaid), [passing(), passing(groups="race", min_ratio=0.99)]
    )
    assert fx.summarize(result).count("Note: The score seems reversed") == 1
    with pytest.raises(fs.GateError, match="The score seems reversed"):
        fx.raise_for_status(result)


def test_coverage_and_breaches_give_no_small_group_away():
    table = stacked(
        block(900, 0.6, g="A"), block(500, 0.3, g="B"), block(300, 0.2, g="C"), block(9, 0, g="tiny")
    )
    table = stacked(table, block(7, 0.5, g=None))
    fields = {"groups": "g", "decision": "d", "min_ratio": 0.8, "rule": "observed"}
    hidden = details(only(table, fx.ExpectTableToSatisfyIndependence(**fields)))
    assert (hidden["coverage"], hidden["verdicts"][0]["in_breach"]) == (1.0, ["C", "B"])
    assert "tiny" not in hidden["message"]
    exact = details(only(table, fx.ExpectTableToSatisfyIndependence(**fields, min_group_shown=0)))
    assert (exact["coverage"], exact["verdicts"][0]["in_breach"]) == (1709 / 1716, ["tiny", "C", "B"])


def test_small_segments_together_give_no_figure_where_one_is_hidden():
    parts = [block(8, rate, g=g, seg=n) for n in range(30) for g, rate in (("A", 0.75), ("B", 0.25))]
    expectation = fx.ExpectTableToSatisfyIndependence(groups="g", decision="d", segments="seg", min_ratio=0.8)
    found = details(only(stacked(*parts), expectation))
    assert (found["status"], found["difference"], found["verdicts"][0]["in_breach"]) == ("fail", None, ["B"])
    assert all(row["estimate"] is None for row in found["groups"])


@pytest.mark.parametrize("is_guarded", [False, True])
def test_a_checkpoint_that_lost_a_result_does_not_open_the_gate(context, tmp_path, is_guarded):
    stacked(block(500, 0.2, g="A"), block(500, 0.6, g="B")).to_csv(tmp_path / "jan.csv")
    stacked(block(500, 0.5, g="A"), block(500, 0.5, g="B")).to_csv(tmp_path / "feb.csv")
    suite = context.suites.add(fx.to_suite(fs.Independence(min_ratio=0.8), groups="g", decision="d"))
    asset = context.data_sources.add_pandas_filesystem("files", base_directory=tmp_path).add_csv_asset(
        "months"
    )
    definitions = [
        gx.ValidationDefinition(name=m, suite=suite, data=asset.add_batch_definition_path(m, path=f"{m}.csv"))
        for m in ("jan", "feb")
    ]
    checkpoint = gx.Checkpoint(
        name="both",
        validation_definitions=list(map(context.validation_definitions.add, definitions)),
        actions=[fx.RequireFairspark()] if is_guarded else [],
    )
    with pytest.raises(fs.GateError, match="kept the results of 1 of the 2 validations"):
        fx.raise_for_status(context.checkpoints.add(checkpoint).run())

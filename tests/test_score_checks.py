"""Checks and findings on tables with scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fairspark as fs
from tests.tables import only_verdict, random_table


def scored_table(shift_of_b=0.0, noise_of_b=0.0, rows=40_000):
    random = np.random.default_rng(0)
    is_b = random.random(rows) < 0.4
    logit = random.normal(-0.8 * is_b, 1.5)
    score = expit(logit + is_b * (shift_of_b + noise_of_b * random.normal(size=rows)))
    return pd.DataFrame({"g": np.where(is_b, "B", "A"), "s": score, "y": random.random(rows) < expit(logit)})


SCORED = fs.Spec(groups="g", score="s", threshold=0.5, label="y")


def test_calibrated_scores_are_sufficient_though_predictive_values_differ():
    table = scored_table()
    assert (
        fs.audit(
            table, SCORED, [fs.Sufficiency(max_difference=0.06), fs.Calibration(max_difference=0.05)]
        ).status
        == "pass"
    )
    on_decisions = fs.audit(table, SCORED, fs.Sufficiency(max_difference=0.03, on="decision")).verdicts()
    assert list(on_decisions.measure) == ["positive_predictive_value", "negative_predictive_value"]
    assert set(on_decisions.status) == {"fail"}


def test_calibration_is_stronger_than_sufficiency():
    table = scored_table().assign(s=lambda t: t.s**2)
    verdicts = fs.audit(
        table, SCORED, [fs.Sufficiency(max_difference=0.06), fs.Calibration(max_difference=0.05)]
    ).verdicts()
    assert list(verdicts.status) == ["pass", "fail"]
    assert verdicts.difference[1] == pytest.approx(0.25, abs=0.03)
    with pytest.raises(fs.InputError, match="Calibration needs probabilities"):
        fs.audit(table.assign(s=table.s * 100), SCORED, fs.Calibration(max_difference=0.05))


def test_auc_gap():
    check = fs.AucGap(max_difference=0.05)
    assert fs.audit(scored_table(shift_of_b=2), SCORED, check).status == "pass"
    verdict = only_verdict(fs.audit(scored_table(noise_of_b=2), SCORED, check))
    assert (verdict.status, verdict.group) == ("fail", "B")


def test_groups_whose_scores_never_meet_are_not_called_sufficient():
    table = scored_table().assign(s=lambda t: t.s + 5 * (t.g == "B"))
    # One stratum may straddle the two ranges, but it is far too little to certify.
    assert not only_verdict(fs.audit(table, SCORED, fs.Sufficiency(max_difference=0.05))).certified


def test_bunched_scores_take_a_second_pass_and_a_stored_tally_says_what_to_set():
    table = scored_table(shift_of_b=1).assign(s=lambda t: 1000 + t.s / 2)
    spec, check = fs.Spec(groups="g", score="s", label="y"), fs.Sufficiency(max_difference=0.05)
    audit = fs.audit(table, spec, check)
    assert (audit.status, "second_pass" in set(audit.findings().kind)) == ("fail", True)
    for each in (check, fs.AucGap(max_difference=0.05), fs.Independence(max_difference=0.05)):
        stored = only_verdict(fs.Audit(fs.scan(table, spec), each))
        assert (stored.status, "score_range=(1000" in stored.message) == ("inconclusive", True)
    assert fs.Audit(fs.scan(table, spec, score_range=(1000, 1000.5)), check).status == "fail"


def kinds(table, *checks):
    return set(fs.audit(table, SCORED, checks).findings().kind)


def test_findings():
    table = scored_table()
    assert kinds(table) == {"base_rates_differ"}
    assert kinds(random_table(0, 5000).rename(columns={"sex": "g"})) == set()
    assert "reversed_score" in kinds(table.assign(s=1 - table.s))

    careless = random_table(1, 5000).rename(columns={"sex": "g"})
    careless.loc[careless.g == "F", "s"] = careless.s[careless.g == "F"].to_numpy()[::-1]
    assert kinds(careless, fs.Independence(min_ratio=0.8)) == {"errors_differ"}


def test_labels_for_accepted_rows_only_never_pass_separation():
    table = scored_table().assign(y=lambda t: t.y.where(t.s >= 0.5))
    assert {"selective_labels", "missing_labels"} <= kinds(table)
    assert fs.audit(table, SCORED, fs.Separation(max_difference=0.05)).status == "inconclusive"

import pickle

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from tests.report.pages import words
from tests.tables import COUNTS, from_counts, random_table


def ratios(exclude_under=None, **groups):
    return (
        fs.audit(from_counts(**groups), **COUNTS)
        .impact_ratios(exclude_under=exclude_under)
        .set_index("group")
    )


def test_four_fifths_example():
    found = ratios(A=(60, 100), B=(45, 100), C=(48, 100), D=(51, 100))
    assert found.impact_ratio.tolist() == pytest.approx([1, 0.75, 0.8, 0.85])
    assert found.below_four_fifths.tolist() == [False, True, False, False]
    assert found.shortfall.tolist() == [0, 15, 12, 9]
    assert found.shortfall_to_four_fifths.tolist() == [0, 3, 0, 0]


def test_new_york_examples():
    assert round(ratios(Male=(667, 1390), Female=(555, 1181)).impact_ratio["Female"], 3) == 0.979
    scores = np.r_[np.arange(84) + 100.5, np.arange(84) + 0.5]
    sex = np.repeat(["Male", "Female", "Male", "Female"], [50, 34, 42, 42])
    female, male = (
        fs.audit(pd.DataFrame({"g": sex, "s": scores}), groups="g", score="s").impact_ratios().itertuples()
    )
    assert (female.events, female.total, male.events, male.total) == (34, 76, 50, 92)
    assert (female.measure, round(female.impact_ratio, 2)) == ("scoring_rate", 0.82)


def test_a_category_under_the_share_is_listed_but_sets_no_standard():
    groups = {"A": (300, 600), "B": (150, 361), "AtTwo": (10, 20), "Under": (19, 19)}
    assert set(ratios(**groups).highest_group) == {"Under"}
    found = ratios(0.02, **groups)
    assert found.index[found.excluded].tolist() == ["Under"]
    assert (found.estimate["Under"], found.highest_group["B"]) == (1, "A")
    assert np.isnan(found.impact_ratio["Under"])


def test_no_ratio_is_defined_where_nobody_is_selected():
    assert ratios(A=(0, 20), B=(0, 30))[["impact_ratio", "shortfall"]].isna().all(axis=None)


def test_unknowns_are_counted_for_each_table_and_get_no_ratio():
    table = random_table(1, 2000, holes=True)
    audit = fs.audit(table, groups=["sex", "race", ("sex", "race")], decision="d")
    found = audit.impact_ratios()
    unknown = (found.total + found.not_assessed)[found.unknown].groupby(found.attribute).sum()
    lacking = table[["sex", "race"]].isna()
    assert unknown.to_dict() == {**lacking.sum(), "sex / race": lacking.any(axis=1).sum()}
    assert found.impact_ratio[found.unknown].isna().all()
    shown = words(audit.to_html(impact_ratios=True, min_group_shown=0))
    assert f"People of unknown sex or race, who are in no ratio: {lacking.any(axis=1).sum()}." in shown


def assert_scoring_rates(audit, table, favorable="positive"):
    people = table.loc[table.index.repeat(table.w)] if audit.spec.weight else table
    people = people[np.isfinite(people.s)]
    median = np.median(people.s)
    favored = people.s > median if favorable == "positive" else people.s < median
    found = audit.impact_ratios(on="score")
    assert found["median"].to_numpy() == pytest.approx(median, rel=1e-15, abs=0)
    assert found.groupby("group").events.sum().to_dict() == favored.groupby(people.race).sum().to_dict()


SCORES = {
    "continuous": lambda random, n: random.random(n),
    "tied": lambda random, n: random.integers(1, 6, n).astype(float),
    "tied among others": lambda random, n: np.where(
        random.random(n) < 0.01, 0.5, random.normal(0.5, 0.01, n)
    ),
    "neighbouring doubles": lambda random, n: 0.3 + random.integers(0, 9, n) * np.spacing(0.3),
    "large and negative": lambda random, n: random.normal(-1e12, 5, n),
    "tiny": lambda random, n: 10.0 ** random.uniform(-60, -25, n),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("rows", [4000, 4001])
def test_scoring_rates_use_the_exact_median(kind, rows):
    table = random_table(rows, rows).assign(s=SCORES[kind](np.random.default_rng(rows), rows))
    table.loc[:9, "s"] = [np.nan, np.inf] * 5
    for more in (
        {},
        {"favorable": "negative", "resolution": 0},
        {"weight": "w", "weight_kind": "frequency", "segments": "region"},
    ):
        assert_scoring_rates(
            fs.audit(table, groups="race", score="s", **more), table, more.get("favorable", "positive")
        )


def test_the_further_pass_runs_on_either_engine(on_engine):
    table = random_table(2, 5001)
    assert_scoring_rates(fs.audit(on_engine(table), groups="race", score="s", threshold=0.9), table)


def test_a_tally_alone_serves_tied_scores_and_says_when_it_cannot():
    table = random_table(3, 5001)
    tied = table.assign(s=table.s.round(1))
    assert_scoring_rates(fs.Audit(fs.scan(tied, groups="race", score="s")), tied)
    stored = fs.Audit(fs.scan(table, groups="race", score="s", threshold=0.5))
    with pytest.raises(fs.InputError, match="exact median"):
        stored.impact_ratios(on="score")
    page = words(stored.to_html(impact_ratios=True))
    assert "Selection rate by race" in page
    assert "Not available: scoring rates need the exact median" in page


def test_a_table_that_changed_since_the_audit_is_refused(tmp_path):
    table, file = random_table(4, 5001), tmp_path / "t.csv"
    table.to_csv(file)
    audit, of_frame = (fs.audit(data, groups="race", score="s") for data in (file, table))
    median = table.s.median()
    table["s"] = table.s**2
    table.to_csv(file)
    with pytest.raises(fs.InputError, match="has changed"):
        audit.impact_ratios()
    assert of_frame.impact_ratios()["median"][0] == median  # Its columns as they were.


def test_a_pickled_audit_carries_no_rows():
    audit = fs.audit(random_table(5).assign(name="Secret Name"), groups="race", score="s")
    assert b"Secret Name" not in pickle.dumps(audit)


def test_a_harmful_decision_is_compared_on_its_favorable_side():
    audit = fs.audit(from_counts(A=(10, 100), B=(28, 100)), favorable="negative", **COUNTS)
    assert audit.impact_ratios().impact_ratio.tolist() == pytest.approx([1, 0.8])


@pytest.mark.parametrize("options", [{"exclude_under": 2}, {"on": "score"}, {"on": "label"}])
def test_senseless_requests_are_refused(options):
    with pytest.raises(fs.ConfigError):
        fs.audit(from_counts(A=(1, 2), B=(1, 2)), **COUNTS).impact_ratios(**options)


def test_ratios_to_a_hidden_group_are_hidden():
    audit = fs.audit(from_counts(A=(300, 600), B=(20, 50), Tiny=(7, 9)), **COUNTS)
    assert "0.643" in audit.to_html(impact_ratios=True, min_group_shown=0)
    page = words(audit.to_html(impact_ratios=True))
    assert "0.643" not in page
    assert "The ratios are hidden" in page

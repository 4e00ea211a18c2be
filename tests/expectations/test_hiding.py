"""No small group can be worked out by setting the results of a suite side by side."""

import numpy as np
import pandas as pd
import pytest

import fairspark.expectations as fx
from tests.expectations.cases import details, only, passing


def seeded_sizes(seed):
    random = np.random.default_rng(seed)
    sizes = np.where(
        random.random((3, 3)) < 0.3, random.integers(0, 8, (3, 3)), random.integers(20, 400, (3, 3))
    )
    sizes[0, 0] = 3
    return sizes.tolist()


@pytest.mark.parametrize(
    "sizes", [[[0, 1, 286], [285, 349, 0]], [[0, 214, 0], [1, 5, 62]], *map(seeded_sizes, range(6))]
)
def test_no_sum_of_what_is_shown_gives_a_small_group(sizes):
    cells = [(f"r{row}", f"s{column}", size) for (row, column), size in np.ndenumerate(sizes) if size]
    table = pd.DataFrame(cells, columns=["r", "s", "n"]).assign(yes=1, no=0)
    suite = [
        fx.ExpectTableToSatisfyIndependence(
            groups=[groups], decision=decision, weight="n", weight_kind="frequency", max_difference=0.1
        )
        for groups, decision in [("r", "yes"), ("s", "no"), (("r", "s"), "yes")]
    ]
    shown = [
        row["group"]
        for each in fx.validate(table, suite).results
        for row in details(each)["groups"]
        if row["total"]
    ]
    sums = [[set(name.split(" / ")) <= {r, s} for r, s, _ in cells] for name in shown]
    known = np.array([*sums, np.ones(len(cells))], float)
    is_determined = np.isclose(np.diag(np.linalg.pinv(known) @ known), 1)
    assert not is_determined[table.n < 11].any()


def test_unlike_bands_and_segments_do_not_get_in_each_others_way(loans):
    suite = [
        passing(groups=["age", "sex"], bands={"age": [40]}),
        passing(groups="age", bands={"age": [30, 60]}),
        passing(groups="race"),
        passing(groups="sex", segments="age", bands={"age": [50]}),
    ]
    together = fx.validate(loans, suite).results
    assert [details(each)["groups"] for each in together] == [
        details(only(loans, each))["groups"] for each in suite
    ]


def shown_sizes(sizes, *namings):
    table = pd.DataFrame({"r": list(sizes), "n": list(sizes.values()), "d": 1})
    settings = {"groups": "r", "decision": "d", "weight": "n", "weight_kind": "frequency"}
    suite = [fx.ExpectTableToSatisfyIndependence(**settings | each, max_difference=0.1) for each in namings]
    return [
        {row["group"]: row["total"] for row in details(each)["groups"] if row["total"]}
        for each in fx.validate(table, suite).results
    ]


def merged(*groups):
    return {"merge_groups": {"r": {"both": groups}}}


@pytest.mark.parametrize(
    "namings",
    [
        ({}, merged("C", "X")),
        (merged("C", "X"), {}),
        (merged("C", "X"), merged("B", "X")),
        ({}, {"missing_values": {"r": ["C", "X"]}}),
        ({}, {"groups": "R", "merge_groups": {"R": {"both": ["C", "X"]}}}),
    ],
)
def test_two_namings_of_a_column_cannot_be_subtracted(namings):
    first, second = shown_sizes({"A": 100, "B": 200, "C": 400, "X": 3}, *namings)
    assert first
    assert second == {}


def test_merged_groups_show_beside_those_that_they_are_sums_of():
    assert shown_sizes({"A": 100, "B": 200, "C": 400}, {}, merged("B", "C"))[1] == {"A": 100, "both": 600}


def test_a_missing_code_cannot_be_subtracted_from_its_band():
    bands = {"bands": {"r": [40]}}
    sizes = {None: 50, 30: 100, 50: 200, 95: 3}
    assert shown_sizes(sizes, bands, bands | {"missing_values": {"r": [95]}})[1] == {}

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from fairspark.privacy.disclosure import Disclosure
from tests.report.pages import CHECKS, SCORED, words
from tests.tables import COUNTS, from_counts

RATIO = fs.Independence(min_ratio=0.8)
FIGURES = ["difference", "ratio", "lower", "upper", "estimate", "other_estimate", "largest_difference"]


def disclose(check=RATIO, limit=11, **groups):
    return Disclosure(fs.audit(from_counts(**groups), checks=check, **COUNTS), limit)


def hidden(disclosure):
    rates = disclosure.group_rates(disclosure.audit.judged[0])
    assert rates[rates.hidden].drop(columns=["group", "hidden"]).isna().all(axis=None)
    return set(rates.group[rates.hidden])


def test_nothing_changes_without_a_small_group_or_with_no_limit():
    for disclosure in disclose(A=(5, 11), B=(80, 100)), disclose(limit=0, A=(1, 2), B=(80, 100)):
        pd.testing.assert_frame_equal(disclosure.verdicts(), disclosure.audit.verdicts())
        assert (disclosure.note, hidden(disclosure)) == ("", set())


def test_the_next_smallest_group_covers_until_enough_people_are_hidden():
    large = {"A": (400, 500), "B": (40, 50)}
    assert hidden(disclose(**large, C=(1, 10))) == {"B", "C"}
    assert hidden(disclose(**large, C=(1, 5), D=(1, 5))) == {"B", "C", "D"}
    assert hidden(disclose(**large, C=(1, 5), D=(1, 6))) == {"C", "D"}
    assert "min_group_shown" in disclose(**large, C=(1, 10)).note


def test_a_small_group_still_closes_the_gate_and_is_called_the_cause():
    (row,) = disclose(A=(400, 500), B=(480, 600), Tiny=(0, 9)).verdicts().itertuples()
    assert row.status == "fail"
    assert "a small group is the cause" in row.message
    assert "of 9" not in row.message
    assert (row.group, row.other_group) == (None, None)
    assert np.isnan([getattr(row, name) for name in FIGURES]).all()


def test_a_small_group_is_not_called_the_cause_where_others_fail_too():
    groups = {"A": (900, 1000), "B": (250, 500), "C": (17, 20)}
    (message,) = disclose(**groups, Tiny=(0, 9)).verdicts().message
    assert "the cause" not in message
    assert "50.0% for B (250 of 500) and 90.0% for A" in message
    (row,) = disclose(**groups, Tiny=(1, 9)).verdicts().itertuples()
    assert (row.group, row.other_group, row.difference) == ("B", "A", pytest.approx(0.4))


def test_a_covering_group_is_given_together_with_the_small_one():
    (row,) = disclose(F=(200, 500), M=(400, 600), X=(2, 3)).verdicts().itertuples()
    assert "F and X together (202 of 503)" in row.message
    assert "of 500" not in row.message
    assert np.isnan(row.difference)


def test_no_sum_is_given_that_leaves_out_an_excluded_small_group():
    check = fs.Independence(min_ratio=0.8, exclude="Y")
    (message,) = disclose(check, F=(200, 500), M=(400, 600), X=(2, 3), Y=(1, 2)).verdicts().message
    assert "503" not in message


def test_the_pool_of_groups_under_100_is_hidden_where_it_has_only_some_hidden_groups():
    groups = {"A": (900, 1000), "Cover": (135, 150), "X": (2, 5), "Y": (2, 5)}
    disclosure = disclose(fs.Independence(min_ratio=0.8, alpha=0.01), **groups)
    assert "4 of 10" in disclosure.audit.verdicts().message[0]
    assert "of 10)" not in disclosure.verdicts().message[0]


def test_mutual_information_is_hidden_beside_a_hidden_group():
    check = fs.Independence(max_mutual_information=0.01)
    disclosure = disclose(check, A=(400, 500), B=(200, 600), Tiny=(1, 3))
    assert disclosure.verdicts()[FIGURES].isna().all(axis=None)
    assert disclosure.group_rates(disclosure.audit.judged[0]).empty


def test_a_tiny_table_keeps_its_size_to_itself():
    audit = fs.audit(
        pd.DataFrame({"g": list("AAAABBB"), "d": [1, 0, 1, None, 0, 0, 1]}),
        groups="g",
        decision="d",
        checks=RATIO,
    )
    assert not re.search(r"14\.3|\d of [347]\b", words(audit.to_html(impact_ratios=True)))
    assert "7 rows" not in audit.to_html()


@pytest.mark.parametrize("limit", [-1, 2.5, "many"])
def test_a_senseless_limit_is_refused(limit):
    with pytest.raises(fs.ConfigError, match="min_group_shown"):
        disclose(limit=limit, A=(1, 20), B=(1, 20))


LAYOUTS = [
    (["a"], "s"),
    (["a", "b"], ()),
    (["a", "b"], "s"),
    (["a", "b", ("a", "b")], ()),
    (["a", "b", ("a", "b")], "s"),
    ([("a", "b"), ("c", "a")], ()),
]


def published(disclosure, atoms):
    """Each panel's groups as masks over the finest cells: those shown, those hidden, and its total."""
    for view in dict.fromkeys([*disclosure.pooled, *disclosure.by_segment]):
        panel = view.source
        inside = (atoms.s == panel.segment).to_numpy() | (panel.segment == "(all)")
        values = atoms[list(panel.columns)].to_numpy()
        masks = {
            group: inside & (values == name).all(1)
            for group, name in zip(panel.groups, panel.values, strict=True)
        }
        shown = [mask for group, mask in masks.items() if group not in view.hidden]
        yield shown, [masks[group] for group in view.hidden], [inside] * view.shows_total


def assert_nothing_follows(atoms, groups, segments):
    spec = {**COUNTS, "groups": groups, "segments": segments}
    disclosure = Disclosure(fs.audit(atoms[atoms.n > 0].assign(d=1), **spec))
    # A reader knows which groups exist, as their names are listed.
    for columns in disclosure.audit.spec.groups:
        atoms = atoms[atoms.groupby([*columns, *segments]).n.transform("sum") > 0]
    panels, people = list(published(disclosure, atoms)), atoms.n.to_numpy()
    known = [mask for shown, _, total in panels for mask in (*shown, *total)]
    for whole, (shown, _, _) in product(known, panels):
        rest = whole & ~np.any(
            [mask for mask in shown if not (mask & ~whole).any()] or [whole & False], axis=0
        )
        assert not 0 < people[rest].sum() < 11
    secrets = [mask for _, hidden, _ in panels for mask in hidden]
    if known and secrets:
        basis, secrets = np.array(known, float).T, np.array(secrets, float).T
        unexplained = secrets - basis @ np.linalg.lstsq(basis, secrets, rcond=1e-10)[0]
        assert (np.abs(unexplained).max(0) > 1e-6).all()
    return disclosure


@pytest.mark.parametrize(("groups", "segments"), LAYOUTS)
def test_no_sum_or_difference_of_what_is_shown_gives_a_hidden_group(groups, segments):
    protected = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        sizes = {
            "a": random.integers(2, 6),
            "b": random.integers(2, 5),
            "c": 2 if len(groups[-1]) > 1 == len(groups) - 1 else 1,
        }
        sizes["s"] = random.integers(2, 4) if segments else 1
        atoms = pd.DataFrame(
            product(*([f"{name}{n}" for n in range(size)] for name, size in sizes.items())),
            columns=list(sizes),
        )
        scale = np.prod(
            [
                atoms[name].map(
                    {value: random.choice([0.03, 0.3, 1, 1]) for value in sorted(set(atoms[name]))}
                )
                for name in sizes
            ],
            axis=0,
        )
        atoms["n"] = random.poisson(150 * scale) * (random.random(len(atoms)) > 0.15) + (atoms.index == 0)
        disclosure = assert_nothing_follows(atoms, groups, segments)
        protected += bool(disclosure.note) and any(view.panel.groups for view in disclosure.by_segment)
    assert protected >= 5


def test_a_cell_that_only_several_subtractions_give_away_is_covered():
    # Every row and column hides two cells or more, but the cell that joins the two blocks is fixed.
    counts = [[6, 7, 3, 90], [8, 9, 80, 70], [60, 50, 6, 7], [40, 30, 8, 9]]
    cells = [(f"a{a}", f"b{b}", "s", counts[a][b]) for a, b in product(range(4), repeat=2)]
    atoms = pd.DataFrame(cells, columns=["a", "b", "s", "n"])
    disclosure = assert_nothing_follows(atoms, ["a", "b", ("a", "b")], ())
    assert len(disclosure.pooled[2].hidden - disclosure.pooled[2].small) == 1


def test_the_page_is_the_same_whoever_is_in_the_small_group():
    random = np.random.default_rng(1)
    score = random.integers(0, 10, 3000) / 10 + 0.05
    table = pd.DataFrame({"g": np.repeat(["A", "B", "C"], [1500, 1000, 500]), "s": score})
    table["y"] = np.where(random.random(3000) < 0.02, np.nan, random.random(3000) < score)
    table["other"] = random.choice(["u", "v"], 3000)
    checks = [check.replace(max_difference=0.9, min_ratio=None, reference="A") for check in CHECKS[:2]]
    pages, exact = set(), set()
    for size in (3, 4):
        members = table[(table.g == "C") & (table.s < 0.5)].groupby("y").tail(size).index
        renamed = table.assign(g=table.g.mask(table.index.isin(members), "Tiny"))
        audit = fs.audit(renamed, groups=["g", "other"], checks=checks, **SCORED)
        history = audit.verdicts().assign(period="1", fewest_people=2 * size)
        page = audit.to_html(impact_ratios=True, costs=(1, 2), history=history)
        pages.add(re.sub(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "", page))
        exact.add(audit.rates().to_csv())
    assert (len(pages), len(exact)) == (1, 2)

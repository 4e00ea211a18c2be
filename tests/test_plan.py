"""A plan takes further keys and sums, and a tally's identity is only what changes its counts."""

from dataclasses import replace

import pytest

import fairspark as fs
from fairspark.engines.table import Table
from fairspark.errors import unwrap
from fairspark.model.plan import Input, Key, ScanPlan
from tests.tables import random_table

AGE = Input("age", "control", is_numeric=True)
TABLE = random_table(0, holes=True).fillna({"age": 30})


class WithAge(ScanPlan):
    @property
    def inputs(self):
        return [*super().inputs, AGE]

    def apply(self, ops, columns):
        rows = super().apply(ops, columns)
        age = rows.numbers["age"].values
        keys = {**rows.keys, Key("cell", "decade"): ops.truncate(age / 10.0)}
        return replace(rows, keys=keys, sums={**rows.sums, "age_squares": age * age})


def test_a_further_key_and_sum_are_written_once_for_every_engine(on_engine):
    spec = fs.Spec(groups=["race", "sex"], score="s", label="y")
    plan = WithAge.of(spec)
    halves = [
        unwrap(Table(on_engine(half), plan.inputs).tallies([plan])[0]) for half in (TABLE[:200], TABLE[200:])
    ]
    cells = fs.Tally.from_arrow(sum(halves).to_arrow(), spec).to_arrow().to_pandas()
    found = cells[cells.attribute.str[0] == "sex"].groupby("decade").age_squares.sum()
    assert found.to_dict() == (TABLE.age**2).groupby(TABLE.age // 10).sum().to_dict()
    with pytest.raises(fs.MergeError, match="different keys or sums"):
        halves[0] + fs.scan(TABLE, spec)


SPEC = fs.Spec(groups=["race", ("sex", "race")], segments=["region", "w"], decision="d", label="y")


@pytest.mark.parametrize(
    "change",
    [
        {"favorable": "negative"},
        {"groups": [("race", "sex"), "race"]},
        {"segments": ["w", "region"]},
        {"merge_groups": {"race": {"AB": ["A", "B"]}}},
        {"missing_values": {"race": "D"}},
    ],
    ids=str,
)
def test_what_changes_no_count_is_no_part_of_the_identity(change, tmp_path):
    other, store = SPEC.replace(**change), fs.Store(tmp_path)
    early, late = fs.scan(TABLE[:300], SPEC), fs.scan(TABLE[300:], other)
    whole = fs.audit(TABLE, SPEC).rates()
    assert fs.Audit(early + late).rates().equals(whole)
    store.save("gate", early, period="1")
    store.save("gate", late, period="2")
    assert store.load("gate") == fs.scan(TABLE, SPEC)


@pytest.mark.parametrize(
    "change", [{"groups": "race"}, {"label": None}, {"missing_values": {"y": 0}}], ids=str
)
def test_what_changes_a_count_is(change):
    with pytest.raises(fs.MergeError, match=next(iter(change))):
        fs.scan(TABLE, SPEC) + fs.scan(TABLE, SPEC.replace(**change))

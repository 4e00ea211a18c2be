"""A figure that sums over hidden people cannot be solved for them."""

import numpy as np
import pytest

import fairspark as fs
from fairspark.privacy.disclosure import Disclosure
from tests.tables import block, stacked

POOLED = fs.Independence(min_ratio=0.9, pool_segments=True)


def pooled(accepted, rows=5000):
    table = stacked(
        *(block(rows, rate, g=group, seg="a") for group, rate in (("F", 0.4), ("M", 0.5))),
        block(3, accepted / 3, g="F", seg="b"),
        block(40, 0.6, g="M", seg="b"),
    )
    return fs.audit(table, groups="g", segments="seg", decision="d", checks=POOLED)


@pytest.mark.parametrize("rows", [60, 500, 5000])
def test_the_hidden_count_does_not_show_in_a_pooled_gap(rows):
    audits = [pooled(accepted, rows) for accepted in range(4)]
    assert len({audit.verdicts().difference[0] for audit in audits}) == 4
    figures = ["difference", "ratio", "estimate", "other_estimate", "largest_difference"]
    assert len({Disclosure(audit).verdicts()[figures].to_csv() for audit in audits}) == 1


def test_rounded_bounds_still_hold_the_exact_ones():
    audit = pooled(1)
    (exact,), (shown,) = audit.verdicts().itertuples(), Disclosure(audit).verdicts().itertuples()
    assert shown.lower <= exact.lower < exact.upper <= shown.upper
    assert shown.ratio_lower <= exact.ratio_lower < exact.ratio_upper <= shown.ratio_upper
    assert (shown.status, shown.difference) == ("fail", 0.1)
    assert "rounded to steps of 0.5%" in shown.message
    assert Disclosure(audit, 0).verdicts().equals(audit.verdicts())


def test_a_stored_pooled_gap_counts_its_smallest_part(tmp_path):
    fs.Store(tmp_path).save("gate", pooled(1), period="2027")
    assert list(fs.Store(tmp_path).history("gate").fewest_people) == [3]


def test_a_large_group_stays_in_breach_beside_a_hidden_one():
    groups = {"A": (2000, 0.7), "B": (2000, 0.3), "C": (50, 0.7), "Few": (10, 1.0)}
    table = stacked(*(block(*each, g=name) for name, each in groups.items()))
    audit = fs.audit(table, groups="g", decision="d", checks=fs.Independence(min_ratio=0.8))
    verdict, _ = Disclosure(audit).verdict(audit.judged[0])
    assert [breach.group for breach in verdict.breaches] == ["B"]
    assert np.isnan(verdict.evidence.largest_difference)

"""Rules that hold for the gate on any table, shown on seeded random ones."""

import numpy as np
import pandas as pd
import pytest

import fairspark as fs

SPEC = fs.Spec(groups=["g", ("g", "h")], segments="seg", decision="d", score="s", label="y")


def random_rows(random, rows, groups="ABC", segments=1, gap=0.0, holes=0.0):
    """The last group's scores, and so its decisions, are lower by `gap`. Its outcomes are not."""
    group, chance = random.choice(list(groups), rows), random.uniform(0.4, 0.95, rows)
    score = chance - gap * (group == groups[-1])
    table = pd.DataFrame(
        {
            "g": group,
            "h": random.choice(["F", "M"], rows),
            "seg": (segments * random.random(rows) ** 2).astype(int),
            "s": score,
            "d": 1.0 * (random.random(rows) < score),
            "y": 1.0 * (random.random(rows) < chance),
        }
    )
    return table.mask(random.random(table.shape) < holes * random.random(6) * [1, 1, 1, 0.1, 0.1, 1])


def any_table(random):
    return random_rows(
        random,
        rows=int(10 ** random.uniform(1.3, 3.8)),
        groups="ABCDE"[: random.integers(2, 6)],
        segments=random.choice([1, 1, 3, 12]),
        gap=random.choice([0, 0.05, 0.15, 0.3]),
        holes=random.choice([0, 0.1, 0.6]),
    )


def any_check(random):
    """A check, and its tolerances from loose to tight."""
    differences = [{"max_difference": most} for most in (0.6, 0.3, 0.2, 0.1, 0.05, 0.02, 0.0)]
    ratios = [{"min_ratio": least} for least in (0.2, 0.5, 0.7, 0.8, 0.9, 0.97, 1.0)]
    information = [{"max_mutual_information": most} for most in (0.2, 0.05, 0.02, 0.005, 0.001)]
    choices = [
        (fs.Independence, {}, differences),
        (fs.Independence, {}, ratios),
        (fs.Independence, {}, information),
        (fs.Independence, {"on": "score"}, differences),
        (fs.Independence, {"reference": "B"}, ratios),
        (fs.Separation, {}, differences),
        (fs.Separation, {"pool_segments": True}, ratios),
        (fs.Sufficiency, {}, differences),
        (fs.Calibration, {}, differences),
        (fs.AucGap, {}, differences),
    ]
    kind, fields, tolerances = choices[random.integers(len(choices))]
    rule = str(random.choice(["significant"] * 4 + ["observed", "certified"]))
    return [kind(**fields, **tolerance, rule=rule) for tolerance in tolerances]


def opens_when_tightened(seed):
    random = np.random.default_rng(seed)
    tally = fs.scan(
        any_table(random), SPEC, resolution=random.choice([8, 1024]), negative_label=0, negative_decision=0
    )
    return [fs.Audit(tally, check).success for check in any_check(random)]


def test_a_tighter_tolerance_never_opens_a_closed_gate():
    found = [opens_when_tightened(seed) for seed in range(80)]
    assert all(each == sorted(each, reverse=True) for each in found)
    assert sum(each[0] and not each[-1] for each in found) > 20


@pytest.mark.parametrize("seed", range(24))
def test_more_rows_never_open_a_gate_that_a_clear_gap_has_closed(seed):
    random = np.random.default_rng(seed)
    segments = random.choice([1, 4, 120])
    table = random_rows(random, 3000, "AB", segments, gap=0.35).assign(seg=lambda rows: rows.index % segments)
    check = [
        fs.Independence(min_ratio=0.8),
        fs.Independence(max_difference=0.1, reference="A"),
        fs.Separation(max_difference=0.1),
        fs.Independence(max_difference=0.1, pool_segments=True),
    ][seed % 4]
    spec = SPEC.replace(groups="g")
    additions = {
        "nothing": table[:0],
        "a few rows": random_rows(random, 6, "ABZ", segments),
        "a tiny segment": random_rows(random, 2, "AB").assign(seg=-1, g=["A", "B"], d=1.0),
        "a segment": random_rows(random, 1000, "AB").assign(seg=-1),
        "unknown groups": random_rows(random, int(10 ** random.uniform(1, 4.3)), segments=segments).assign(
            g=None
        ),
    }
    for name, rows in additions.items():
        assert not fs.audit(pd.concat([table, rows]), spec, check).success, name


def outcome_of(tables, spec, checks):
    try:
        audit = fs.Audit(sum(fs.scan(table, spec) for table in tables), checks)
    except (fs.InputError, fs.MergeError):
        return "refused"
    return audit.verdicts().round(9).to_csv(), audit.findings().to_csv(), audit.tally.negatives


def test_a_table_gives_the_same_verdict_however_it_is_split():
    outcomes = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        table, words = any_table(random)[:600], ["bad", "Bad ", "late", "None", "-", "pending", None]
        others = random.choice(words, random.integers(1, 4))
        table["y"] = table.y.map({1: "good"}).where(table.y != 0, random.choice(others, len(table)))
        table["g"] = table.g.replace({"A": "1", "B": "1.0", "C": "c", "D": "C ", "E": "Declined"})
        spec = SPEC.replace(positive_label="good", missing_values={"g": "Declined"})
        checks = any_check(random)[2]
        whole = outcome_of([table], spec, checks)
        for key in (table.y.fillna(""), table.g.fillna(""), random.integers(4, size=len(table))):
            assert outcome_of([part for _, part in table.groupby(key)], spec, checks) == whole, seed
        outcomes.append(whole == "refused")
    assert 10 < sum(outcomes) < 50


@pytest.mark.parametrize("seed", range(10))
def test_coverage_equals_a_count_of_the_rows(seed):
    random = np.random.default_rng(seed)
    table = random_rows(random, 800, "ABC", segments=60, holes=0.5)
    check = fs.Separation(max_difference=0.99, measures="true_positive_rate", pool_segments=True, exclude="C")
    judged = table[table.g != "C"].fillna({"seg": -1})
    complete = judged.dropna(subset=["g", "d", "y"])
    has_rate = complete.groupby(["seg", "g"]).y.transform("max") == 1
    covered = complete[has_rate].groupby("seg").g.transform("nunique") == 2
    verdicts = fs.audit(table, SPEC, check, groups="g").verdicts()
    assert verdicts.coverage[0] == pytest.approx(covered.sum() / len(judged))

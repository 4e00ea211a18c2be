"""Small tables, and ways to read results, for the tests."""

import numpy as np
import pandas as pd


def random_table(seed, rows=600, holes=False):
    random = np.random.default_rng(seed)
    score = random.beta(2, 2, rows)
    table = pd.DataFrame(
        {
            "race": random.choice(["A", "B", "C", "D"], rows, p=[0.5, 0.3, 0.15, 0.05]),
            "sex": random.choice(["F", "M"], rows),
            "region": random.integers(1, 4, rows),
            "age": random.integers(18, 80, rows),
            "s": score,
            "d": random.random(rows) < score,
            "y": (random.random(rows) < score).astype(int),
            "w": random.integers(1, 5, rows),
        }
    )
    if holes:
        table = table.astype({"y": "Int64", "d": "boolean", "region": "Int64", "age": float})
        for column in ("race", "sex", "region", "age", "s", "d", "y"):
            table.loc[random.random(rows) < 0.03, column] = None
        table.loc[random.random(rows) < 0.01, "s"] = np.inf
    return table


def from_counts(**groups):
    """`A=(accepted, total)` as weighted rows. Use it with `COUNTS`."""
    rows = [
        (name, d, n) for name, (yes, total) in groups.items() for d, n in ((1, yes), (0, total - yes)) if n
    ]
    return pd.DataFrame(rows, columns=["g", "d", "n"])


COUNTS = {"groups": "g", "decision": "d", "weight": "n", "weight_kind": "frequency"}


def rates_of(audit, measure="acceptance_rate", column="estimate"):
    rates = audit.rates()
    return dict(rates.loc[rates.measure == measure, ["group", column]].to_numpy())


def only_verdict(audit):
    (verdict,) = audit.verdicts().itertuples()
    return verdict


def block(rows, rate, **columns):
    """Some rows, of which the share `rate` has the decision d = 1."""
    return pd.DataFrame({**columns, "d": (np.arange(rows) < round(rows * rate)).astype(int)})


def stacked(*parts):
    return pd.concat(parts, ignore_index=True)


def counts_of(audit, measure="acceptance_rate"):
    rates = audit.rates()
    return {row.group: (row.events, row.total) for row in rates[rates.measure == measure].itertuples()}

"""A database gives the Arrow engine's tally."""

from datetime import date, datetime, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import fairspark as fs
from fairspark.engines import counts
from tests.tables import random_table
from tests.warehouse.databases import LOOSE_TEXT

SCORED = {"groups": ["race", "sex", ["race", "sex"]], "score": "s", "threshold": 0.5, "label": "y"}
SPECS = {
    "scores": SCORED,
    "decisions": {"groups": "race", "decision": "y"},
    "many attributes": {**SCORED, "groups": ["race", "sex", "region", "age"], "bands": {"age": [30, 62]}},
    "segments": {**SCORED, "groups": ["race", "sex"], "segments": "region"},
    "weights": {**SCORED, "weight": "w", "weight_kind": "sampling"},
    "a range": {**SCORED, "score_range": (0.1, 0.7), "resolution": 7},
    "codes": {**SCORED, "score": "age", "threshold": 40, "missing_values": {"age": [33, 44]}},
    "no bins": {**SCORED, "resolution": 0},
}


def finite_table(seed, rows=600):
    table = random_table(seed, rows, holes=True).drop(columns="d")
    return pa.Table.from_pandas(table.assign(s=table.s.replace(np.inf, -3.5)))


def is_as_on_arrow(database, rows, types=None, **fields):
    rows = pa.table(rows)
    return fs.scan(database.source(rows, **types or {}), **fields) == fs.scan(rows, **fields)


def test_every_kind_of_spec_takes_one_query(database, statements):
    rows = finite_table(0)
    source = database.source(rows)
    for name, fields in SPECS.items():
        statements.clear()
        assert fs.scan(source, **fields) == fs.scan(rows, **fields), name
        assert len(statements) == 1


@pytest.mark.parametrize("seed", range(3))
def test_scores_of_any_size_fall_in_the_same_bins(database, seed):
    random = np.random.default_rng(seed)
    edges = [0.0, 1.0, -1.0, 1024.0, 1025.0, 1e-300, 1 - 2**-53, 0.1 + 0.2]
    scores = [*random.normal(size=400) * 10.0 ** random.integers(-12, 12, 400), *random.random(400), *edges]
    rows = {"g": random.choice(["a", "b"], len(scores)), "s": scores}
    assert is_as_on_arrow(database, rows, groups="g", score="s", threshold=float(random.choice(scores)))


def test_nan_and_infinity(database):
    if database.name == "mariadb":
        pytest.skip("it stores neither")
    values = [np.nan, np.inf, -np.inf, None, 0.5, 0.2]
    rows = {
        "g": pa.array([1.5, np.nan, None, -0.0, 0.0, 2.0]),
        "s": pa.array(values),
        "age": pa.array(values),
    }
    assert is_as_on_arrow(database, rows, groups=["g", "age"], bands={"age": [0.3]}, score="s", threshold=0.5)


@pytest.mark.parametrize(
    "kind", [pa.float32(), pa.decimal128(4, 2), pa.decimal128(38, 20), pa.string()], ids=str
)
def test_a_score_meets_its_own_threshold(database, kind):
    if (database.name, kind) == ("sqlite", pa.float32()):
        pytest.skip("it has doubles only")
    rows = pa.table({"g": ["a"] * 101, "s": pa.array([f"{n / 100:.2f}" for n in range(101)]).cast(kind)})
    source = database.source(rows)
    for hundredths in (7, 29, 57, 70):
        fields = {"groups": "g", "score": "s", "threshold": hundredths / 100}
        tally = fs.scan(source, **fields)
        assert tally.cells["rows"][tally.cells["decision"] == 1].sum() == 101 - hundredths
        assert tally == fs.scan(rows, **fields)


def test_scores_as_text(database):
    texts = [
        "0.7",
        " .5\t",
        "1e-1",
        "+2.",
        "-3E2",
        "NA",
        "",
        None,
        "NaN",
        "inf",
        "-Infinity",
        "null",
        "7\u00a0",
    ]
    assert is_as_on_arrow(
        database, {"g": ["a"] * len(texts), "s": texts}, groups="g", score="s", threshold=0.5
    )
    source = database.source({"g": ["a"] * 4, "s": ["0,7", "1x", "1X", "1"]})
    with pytest.raises(fs.InputError, match=r"not numbers: .*'0,7'.*"):
        fs.scan(source, groups="g", score="s")


def test_booleans(database):
    rows = pa.table({"g": [True, False, None, True], "d": [True, None, False, False]})
    source = database.source(rows)
    for fields in ({"decision": "d"}, {"score": "d", "threshold": 1}):
        found, expected = (fs.audit(each, groups="g", **fields).rates() for each in (source, rows))
        assert found[["events", "total"]].equals(expected[["events", "total"]])


def test_a_loose_collation_merges_no_groups(database):
    names = ["José", "Jose", "JOSE", "jose", "Jose ", "Straße", "Strasse", "😀", "😁", "", None]
    rows = {"g": names, "h": names[::-1], "d": ["Yes", "yes", "No"] * 3 + ["NO", None]}
    types = dict.fromkeys(rows, LOOSE_TEXT[database.name])
    assert is_as_on_arrow(database, rows, types, groups=["g", "h"], decision="d")


def test_padding_is_no_part_of_a_name(database):
    rows = pa.table({"g": ["F", "M", "Other"], "d": ["y", "n", "y"], "s": ["0.5", "1", "0"]})
    source = database.source(rows, g="CHAR(9)", d="CHAR(3)", s="CHAR(8)")
    assert fs.scan(source, groups="g", decision="d", score="s") == fs.scan(
        rows, groups="g", decision="d", score="s"
    )


def test_groups_of_other_types(database):
    moments = [datetime(2027, 1, 2), datetime(2027, 1, 2, 3, 4, 5), None]
    rows = {
        "day": [date(2027, 1, 2), date(1999, 12, 31), None],
        "long": [2**62 + 1, 2**62, -1],
        "d": [1, 0, 1],
    }
    if database.name != "sqlite":
        rows |= {"moment": moments, "single": pa.array([0.1, 1234567.0, 1234568.0], pa.float32())}
        rows["money"] = pa.array([Decimal("1.50"), Decimal(0), None], pa.decimal128(9, 2))
    if database.name in ("postgresql", "duckdb"):
        rows["instant"] = pa.array(moments, pa.timestamp("us", timezone.utc))
    assert is_as_on_arrow(database, rows, groups=[name for name in rows if name != "d"], decision="d")


def test_bytes_are_a_name_only_if_they_are_text(database):
    assert is_as_on_arrow(database, {"g": ["é".encode(), b"a"], "d": [1, 0]}, groups="g", decision="d")
    with pytest.raises(fs.InputError, match="not UTF-8"):
        fs.scan(database.source({"g": [b"\xff", b"\xfe"], "d": [1, 0]}), groups="g", decision="d")


def test_types_of_postgresql_alone(postgresql):
    postgresql.run("CREATE TYPE sex AS ENUM ('F', 'M')")
    query = """SELECT 'F'::sex AS g, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id, 'NaN'::numeric AS n,
               ARRAY[0.3, 0.7] AS p, 1 AS d"""
    source = fs.Source(url=postgresql.url, query=query)
    tally = fs.scan(source, groups=["g", "id"], decision="d", score="n")
    assert [values for _, values in tally.groups] == [("F",), ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",)]
    assert fs.Audit(tally).coverage().filter(like="score").sum().sum() == 2
    with pytest.raises(fs.InputError, match="'p' has type array"):
        fs.scan(source, groups="g", score="p")


def test_bits_of_mariadb(mariadb):
    assert is_as_on_arrow(
        mariadb, {"g": [5, 200], "d": [1, 0]}, {"g": "BIT(8)", "d": "BIT"}, groups="g", decision="d"
    )


def test_a_column_of_mixed_types_in_sqlite(sqlite):
    sqlite.run(
        "CREATE TABLE t (g, s)", "INSERT INTO t VALUES (1, 0.5), ('1', '0.5'), (1.0, 1), (x'61', 'NA')"
    )
    rates = fs.audit(fs.Source(url=sqlite.url, table="t"), groups="g", score="s", threshold=0.5).rates()
    assert rates[["group", "events", "total"]].to_numpy().tolist() == [["1", 3, 3], ["a", 0, 0]]


def test_names_and_values_stay_text(database):
    odd = ["a\"b`c'; DROP TABLE x --", "100% :sure?", "Select"]
    rows = pa.table({odd[0]: ["x'y", "%s"], odd[1]: [0.2, 0.9], odd[2]: [0, 1], "fs_column0": [7, 7]})
    fields = {"groups": odd[0], "score": odd[1], "threshold": 0.5, "label": odd[2]}
    source = database.source(rows, name="Card; decisions 100%")
    assert fs.scan(source, **fields) == fs.scan(rows, **fields)
    assert fs.scan(source.replace(table='"Card; decisions 100%"'), **fields).rows == 2


def test_where_and_query_are_the_databases_own(database):
    source = database.source({"g": ["a", "b", "b"], "note": ["at :noon", "5%", "x"], "d": [1, 0, 1]})
    where = "note = 'at :noon' OR note LIKE '5%' -- or else"
    query = fs.Source(
        url=database.url, query=f"SELECT g, d AS ok FROM {source.table} WHERE {where}\n; -- done"
    )
    assert fs.scan(source.replace(where=where), groups="g", decision="d").rows == 2
    assert fs.scan(query, groups="G", decision="ok").rows == 2
    assert fs.scan(query.replace(where="g = 'b'"), groups="g", decision="ok").rows == 1
    nothing = fs.audit(
        source.replace(where="d = 7"), groups="g", decision="d", checks=fs.Independence(min_ratio=0.8)
    )
    assert nothing.status == "inconclusive"


def test_the_second_pass_and_the_median(database, statements):
    random = np.random.default_rng(1)
    scores = np.r_[5e4 + random.normal(size=2500), random.random(500)]
    rows = pa.table({"g": random.choice(["a", "b"], 3000), "s": scores, "y": random.integers(0, 2, 3000)})
    found, expected = (
        fs.audit(each, groups="g", score="s", label="y") for each in (database.source(rows), rows)
    )
    assert found.tally.refined
    assert len(statements) == 2
    assert found.tally == expected.tally
    above = found.impact_ratios(on="score")
    assert above.equals(expected.impact_ratios(on="score"))
    assert above.events.sum() == (scores > np.median(scores)).sum()


def test_proxies(database):
    random = np.random.default_rng(2)
    code = random.integers(0, 700, 8000)
    group = np.where(random.random(8000) < np.where(code % 2, 0.85, 0.15), "a", "b")
    group[:60], group[60:4000:3] = "c", np.char.upper(group[60:4000:3])
    rows = pa.table({"g": group, "zip": [f"z{n}" for n in code], "noise": random.random(8000)})
    source, terms = database.source(rows), {"group": "g", "features": ["zip", "noise"], "sample_rows": 3000}
    found, again, expected = (fs.proxies(each, **terms) for each in (source, source, rows))
    assert found.features().equals(again.features())
    assert found.groups().rows.tolist() == expected.groups().rows.tolist()
    assert found.groups().sampled_rows.sum() == pytest.approx(3000, rel=0.05)
    aucs = found.features().set_index("feature").auc
    assert aucs["zip"] == pytest.approx(expected.features().auc[0], abs=0.04)
    assert aucs["zip"] > 0.78
    assert aucs["noise"] < 0.66


def test_limits(database, monkeypatch):
    rows = finite_table(3)
    source, fields = database.source(rows), {"groups": ["race", "sex", "age"], "decision": "y"}
    expected = fs.scan(rows, **fields)
    monkeypatch.setattr(
        counts, "MAX_CELLS", 300
    )  # Enough for the attributes apart, and not for them jointly.
    assert fs.scan(source, **fields) == expected
    with pytest.raises(fs.LimitError, match="mostly because column 's'"):
        fs.scan(source, groups="s", decision="y")

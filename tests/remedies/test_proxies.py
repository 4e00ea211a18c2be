import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

import fairspark as fs
from fairspark.engines import counts as limits
from fairspark.engines.table import Table
from fairspark.proxy.areas import areas
from fairspark.proxy.sampling import draw
from fairspark.proxy.search import Search


def normal_table(rows, features, shift, seed=0, share=0.5):
    random = np.random.default_rng(seed)
    member = random.random(rows) < share
    table = pd.DataFrame(random.normal(size=(rows, features)) + shift * member[:, None]).add_prefix("x")
    return table.assign(g=np.where(member, "B", "A"))


def search(table, **settings):
    return fs.proxies(table, group="g", features=[name for name in table.columns if name != "g"], **settings)


def alone(found, column="auc"):
    return found.features().set_index("feature")[column]


def test_weak_features_add_up_as_theory_says(on_engine):
    found = search(on_engine(normal_table(40_000, 20, 0.3)))
    growth = found.growth()
    assert growth.auc.to_numpy() == pytest.approx(ndtr(0.3 * np.sqrt(growth.features / 2)), abs=0.015)
    assert found.auc == growth.auc.iloc[-1]
    assert found.lower < ndtr(0.3 * np.sqrt(10)) < found.upper
    assert sorted(growth.added.explode()) == sorted(alone(found).index)
    assert alone(found).to_numpy() == pytest.approx(ndtr(0.3 / np.sqrt(2)), abs=0.02)
    assert alone(found).is_monotonic_decreasing


def test_noise_scores_as_chance_at_every_step():
    """Picking the best of 200 on the test rows would give the first steps about 0.6."""
    found = [search(normal_table(1_000, 200, 0.0, seed)) for seed in range(4)]
    assert np.mean([each.growth().auc for each in found], 0) == pytest.approx(0.5, abs=0.035)


def test_noise_does_not_drown_a_proxy():
    table = normal_table(2_000, 200, 0.0)
    table["x7"] += table.g == "B"
    found = search(table)
    assert found.auc == pytest.approx(ndtr(1 / np.sqrt(2)), abs=0.035)
    assert found.growth().added[0] == ["x7"]


def test_intervals_cover_the_truth():
    found = [search(normal_table(1_500, 1, 1.0, seed, share=0.2)) for seed in range(40)]
    assert sum(each.lower <= ndtr(1 / np.sqrt(2)) <= each.upper for each in found) >= 35


def test_ids_tell_nothing(on_engine):
    table = normal_table(8_000, 0, 0.0)
    table = table.assign(number=table.index, text=table.index.map("id-{}".format), constant=1, empty=np.nan)
    found = search(on_engine(table))
    assert [found.auc, *alone(found)] == pytest.approx([0.5] * 5, abs=0.03)
    assert alone(found, "mutual_information").max() < 0.001


def test_every_kind_of_column_can_be_a_proxy(on_engine):
    table = normal_table(6_000, 0, 0.0)
    random = np.random.default_rng(1)
    hint = (table.g == "B") ^ (random.random(len(table)) < 0.2)
    columns = {
        "text": np.where(hint, "north", "south"),
        "flag": hint,
        "is missing": np.where(hint, np.nan, random.normal(size=len(table))),
        "missing.text": pd.Series("x", table.index).mask(hint),
        "code": 2 * random.integers(0, 60, len(table)) + hint,
        "date": pd.to_datetime(np.where(hint, "2020-01-01", "2024-01-01")).date,
        "time": pd.to_datetime(np.where(hint, "2020-01-01 10:00", "2020-01-01 11:00")),
        "decimal": pa.array(hint * 1.5).cast(pa.decimal128(5, 2)).to_pandas(),
        "bytes": np.where(hint, b"\xff", b"\xfe").astype(object),
        "category": pd.Categorical(np.where(hint, "u", "v")),
        "spread": random.uniform(0, 1, len(table)) * random.choice([-1, 1], len(table)) + 0.0,
    }
    columns["spread"] += np.sign(columns["spread"]) * hint
    found = search(on_engine(table.assign(**columns)))
    assert alone(found).to_numpy() == pytest.approx(0.8, abs=0.03)
    exact = np.log(2) + 0.2 * np.log(0.2) + 0.8 * np.log(0.8)
    assert alone(found, "mutual_information")["text"] == pytest.approx(exact, abs=0.025)


def test_pandas_own_types_can_be_proxies():
    table = normal_table(600, 0, 0.0)
    number = (table.g == "B").astype(int)
    ids = [uuid.UUID(int=2**127 + each) for each in number]
    months = pd.to_datetime(number * 99, unit="D").dt.to_period("M")
    assert alone(search(table.assign(band=pd.cut(number, 2), month=months, id=ids))).tolist() == [1, 1, 1]


def test_features_that_tell_only_together_are_found():
    table = normal_table(8_000, 4, 0.0)
    crossed = search(table.assign(g=np.where((table.x0 > 0) ^ (table.x1 > 0), "A", "B")))
    assert alone(crossed).max() < 0.54
    assert crossed.auc > 0.97
    cancelled = search(table.assign(x0=10 * table.x1 + table.x2 + 2 * (table.g == "B")))
    assert alone(cancelled).max() < 0.58
    assert cancelled.auc > 0.85


def test_a_sample_serves_a_rare_group_among_many(on_engine):
    table = normal_table(60_000, 2, 0.0)
    table.loc[::3, "g"] = "C"
    table.loc[::200, ["g", "x1"]] = "Rare", 0.0
    table.loc[::200, "x1"] = np.random.default_rng(2).normal(2.0, size=300)
    data = on_engine(table)
    found = search(data, sample_rows=3_000)
    groups = found.groups().set_index("group")
    assert dict(groups.rows) == dict(table.g.value_counts())
    assert groups.sampled_rows["Rare"] == 300
    assert found.sampled_rows == pytest.approx(3_000, rel=0.06)
    assert (found.group, found.auc) == ("Rare", pytest.approx(ndtr(np.sqrt(2)), abs=0.04))
    assert groups.auc.drop("Rare").max() < 0.56
    assert "a sample" in repr(found)
    assert search(data, sample_rows=3_000).to_json() == found.to_json()
    assert search(data, sample_rows=3_000, seed=1).auc != found.auc


@pytest.fixture(scope="module")
def postcodes():
    random = np.random.default_rng(3)
    code = random.integers(0, 3_000, 90_000)
    share = random.beta(0.5, 0.5, 3_000)[code]
    member = random.random(len(code)) < share
    table = pd.DataFrame({"g": member, "zip": code.astype(str), "noise": random.permutation(code)})
    return table.assign(zip="Z" + table.zip), roc_auc_score(member, share)


def test_a_sample_does_not_understate_a_feature_with_many_values(on_engine, postcodes):
    table, best = postcodes
    found = search(on_engine(table), sample_rows=10_000)
    assert [found.auc, *alone(found)] == pytest.approx([best, best, 0.5], abs=0.035)


def test_numbers_are_counted_in_full_only_where_they_are_codes(postcodes):
    table, best = postcodes
    amount = np.random.default_rng(4).normal(table.g).round(3)
    table = table.assign(zip=table.zip.str[1:].astype(int), amount=amount).sort_values("g")
    asked = Search(group="g", features=["zip", "noise", "amount"], bands={}, sample_rows=4_000, seed=0)
    assert list(draw(Table(table, asked.inputs), asked).unsampled) == [0]
    assert alone(search(table, sample_rows=4_000))["zip"] == pytest.approx(best, abs=0.035)


def test_too_many_values_to_count_cannot_pass_cleanly(to_spark, postcodes, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    verdict = search(to_spark(postcodes[0]), sample_rows=4_000).verdict(fs.ProxyLimit(max_auc=0.85))
    assert verdict.status == "warn"
    assert "Too many values to count in zip" in verdict.message


def test_spark_jobs_do_not_grow_with_the_features(spark, to_spark):
    def jobs(features):
        frame = to_spark(normal_table(3_000, features, 0.1))
        spark.sparkContext.setJobGroup(f"proxies{features}", "")
        search(frame, sample_rows=1_000)
        return len(spark.sparkContext.statusTracker().getJobIdsForGroup(f"proxies{features}"))

    assert 0 < jobs(1) == jobs(30)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_files_give_what_their_table_gives(tmp_path, suffix):
    table = fs.lending_sample(1_500)[["race", "region", "income", "approved"]].rename(columns={"race": "g"})
    table.loc[::9, ["income", "region"]] = None
    path = tmp_path / f"table.{suffix}"
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        getattr(table, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    found = fs.proxies(path, group="g", features=["region", "income", "approved"])
    pd.testing.assert_frame_equal(found.features(), search(table).features(), atol=0.01)


def test_arrow_and_polars_give_what_pandas_gives():
    polars = pytest.importorskip("polars")
    table = normal_table(1_000, 2, 0.5).assign(word=["a", "b"] * 500)
    for other in (pa.table(table), polars.from_pandas(table)):
        assert fs.proxies(other, group="g", features=["x0", "x1", "word"]).auc == search(table).auc


def test_groups_are_named_as_in_an_audit(on_engine):
    table = fs.lending_sample(3_000)
    table.loc[::7, "sex"] = table.sex[::7].str.upper() + " "
    table.loc[::10, "sex"] = None
    named = {"bands": {"age": [40]}}
    found = fs.proxies(on_engine(table), group=("sex", "age"), features="income", **named)
    rows = fs.audit(table, groups=[("sex", "age")], decision="approved", **named).coverage()
    rows = rows[~rows.group.str.contains("missing")]
    assert (
        found.groups()[["group", "rows"]].to_numpy().tolist() == rows[["group", "rows"]].to_numpy().tolist()
    )
    assert (found.rows, found.rows_without_group) == (3_000, 300)
    assert "300 rows" in repr(found)


def test_weighted_areas_match_scikit_learn():
    random = np.random.default_rng(0)
    group, weights = random.integers(0, 3, 900), np.array([1.0, 7.0, 30.0])
    scores = (random.normal(size=(3, 900)) + group).round(1)
    expected = [roc_auc_score(group == n, scores[n], sample_weight=weights[group]) for n in range(3)]
    assert areas(scores, group, weights).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["x0", "x9"]}, "feature column 'x9' not found"),
        ({"features": ["x0", "G"]}, "is the group itself"),
        ({"features": ["x0", "x0"]}, "listed twice"),
        ({"features": []}, "features"),
        ({"features": "list"}, "must hold single values"),
        ({"features": "g", "group": "x0"}, "over the limit of 200"),
        ({"features": "x0", "sample_rows": 5}, "sample_rows"),
    ],
)
def test_bad_requests_are_refused(on_engine, settings, message):
    table = normal_table(300, 1, 0.0).assign(list=[[1.0, 2.0]] * 300)
    with pytest.raises(fs.FairsparkError, match=message):
        fs.proxies(on_engine(table), **{"group": "g", **settings})


def test_something_that_is_no_table_is_refused():
    with pytest.raises(fs.InputError, match="cannot read a list"):
        fs.proxies([1], group="g", features="x")


class TestLimit:
    @pytest.fixture(scope="class")
    @staticmethod
    def found():
        return search(normal_table(5_000, 2, 0.7))

    def test_statuses(self, found):
        def status(max_auc, **settings):
            return found.verdict(fs.ProxyLimit(max_auc=max_auc, **settings)).status

        assert [status(0.7), status(0.8), status(0.8, rule="certified")] == ["fail", "pass", "pass"]
        assert status(found.auc + 0.001) == "pass"
        assert status(found.auc + 0.001, rule="certified") == "inconclusive"

    def test_only_a_critical_limit_closes_the_gate(self, found):
        verdict = found.verdict(fs.ProxyLimit(max_auc=0.7))
        assert verdict.lower < verdict.auc == found.auc < verdict.upper
        with pytest.raises(fs.GateError, match=f"AUC of {found.auc:.3f}"):
            verdict.raise_for_status()
        assert found.verdict(fs.ProxyLimit(max_auc=0.7, severity="warning")).success

    @pytest.mark.parametrize("rows", [0, 1, 2, 3, 20])
    def test_a_tiny_table_never_passes(self, rows):
        found = search(normal_table(rows, 2, 0.0))
        assert found.verdict(fs.ProxyLimit(max_auc=0.7)).status == "inconclusive"
        assert json.loads(found.to_json(limit=fs.ProxyLimit(max_auc=0.7)))["verdict"]["success"] is False

    def test_no_rows_or_one_group_never_passes(self, on_engine):
        table = normal_table(500, 1, 0.0).assign(g="A")
        for each in (table[:0], table, table.assign(g=["A", None] * 250)):
            assert search(on_engine(each)).verdict(fs.ProxyLimit(max_auc=0.99)).status == "inconclusive"

    def test_features_that_lost_their_values_do_not_pass(self):
        table, limit = normal_table(1_000, 2, 0.0).assign(x0=np.nan), fs.ProxyLimit(max_auc=0.7)
        assert search(table).verdict(limit).status == "warn"
        assert search(table.assign(x1=None)).verdict(limit).status == "inconclusive"

    def test_tiny_groups_do_not_cry_wolf(self):
        table = normal_table(3_000, 3, 0.0)
        table.loc[:79, "g"] = [f"tiny{n % 20}" for n in range(80)]
        found = search(table)
        assert found.auc < 0.56
        assert found.verdict(fs.ProxyLimit(max_auc=0.6)).status == "warn"
        assert found.verdict(fs.ProxyLimit(max_auc=0.6, rule="observed")).status == "fail"

    def test_an_exposed_small_group_fails_without_being_named(self):
        table = normal_table(3_000, 1, 0.0)
        table.loc[:59, "g"] = "Few"
        table.loc[:59, "x0"] += 4
        verdict = search(table).verdict(fs.ProxyLimit(max_auc=0.7), min_group_shown=61)
        assert verdict.status == "fail"
        assert "Few" in search(table).verdict(fs.ProxyLimit(max_auc=0.7), min_group_shown=60).message
        assert "Few" not in verdict.message
        assert f"{verdict.auc:.2f}"[:3] not in verdict.message

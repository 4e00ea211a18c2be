"""The two engines count alike, read the source once, and give tallies that add."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairspark as fs
from fairspark.api import audit_each
from fairspark.engines import counts
from fairspark.model.bins import NumpyOperations, score_bin
from fairspark.model.grouping import Grouping
from tests.tables import random_table

FULL = fs.Spec(groups=["race", "sex", ("race", "sex")], score="s", threshold=0.5, label="y")
SPECS = {
    "full": FULL,
    "decisions": fs.Spec(groups=["race", "sex"], decision="d", label="y", segments="region"),
    "weights": FULL.replace(weight="w", weight_kind="sampling", segments="region"),
    "bands": fs.Spec(
        groups=["age", "race", "sex", "region", "w"], bands={"age": [25, 60]}, score="s", decision="d"
    ),
    "range": FULL.replace(score_range=(0.2, 0.8), resolution=50),
    "no bins": FULL.replace(resolution=0),
}


@pytest.fixture(params=["true", "false"], ids=["ansi", "legacy"])
def ansi(spark, request):
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    yield
    spark.conf.unset("spark.sql.ansi.enabled")


@pytest.fixture
def peeking(spark, monkeypatch):
    """Treat a small table as a large one is treated."""
    monkeypatch.setattr("fairspark.engines.spark.keys.PEEK_FROM_BYTES", 0)
    monkeypatch.setattr("fairspark.engines.spark.counting.PEEK_ROWS", 2000)


@pytest.mark.parametrize("name", SPECS)
def test_engines_give_equal_tallies(to_spark, ansi, name):
    table = random_table(1, holes=True)
    tally = fs.scan(to_spark(table), SPECS[name])
    assert tally == fs.scan(table, SPECS[name])
    assert tally.rows == len(table)


@pytest.mark.parametrize("name", SPECS)
def test_hashed_keys_count_values_that_first_appear_in_the_last_row(to_spark, peeking, name):
    table = random_table(2, 6000, holes=True)
    table.loc[5997:, ["race", "sex"]] = [['new "one"\n', "F"], [None, "A"], ["", "女"]]
    assert fs.scan(to_spark(table), SPECS[name]) == fs.scan(table, SPECS[name])


def test_hashed_keys_with_more_combinations_than_can_be_listed(to_spark, peeking, monkeypatch):
    monkeypatch.setattr("fairspark.engines.spark.keys._MOST_UNSEEN_COMBINATIONS", 1)
    table, spec = random_table(3, 6000), FULL.replace(groups=[("age", "sex"), "race", "region"])
    assert fs.scan(to_spark(table), spec) == fs.scan(table, spec)


def test_sorted_table_is_counted_exactly(to_spark, peeking):
    table = random_table(3, 6000).sort_values("race", ignore_index=True)
    assert fs.scan(to_spark(table), FULL) == fs.scan(table, FULL)


def test_only_a_plain_scan_is_peeked_at(to_spark, peeking):
    from fairspark.engines.spark.keys import is_worth_a_peek

    frame = to_spark(random_table(0))
    assert is_worth_a_peek(frame.withColumn("t", frame.s * 2))
    cached = frame.where("w > 1").cache()
    assert is_worth_a_peek(cached)
    joined = frame.join(frame.select("age"), "age")
    for costly in (frame.where("s > 0.999"), joined, frame.distinct(), cached.unionByName(joined)):
        assert not is_worth_a_peek(costly)
    cached.unpersist()


def test_source_is_read_once_even_for_several_specs(spark, to_spark, peeking):
    from pyspark.sql import functions as F

    seen = spark.sparkContext.accumulator(0)
    counting = F.udf(lambda race: seen.add(1) or race, useArrow=False)
    table = random_table(4)
    frame = to_spark(table).withColumn("race", counting("race"))
    fs.audit(frame, FULL, [fs.Sufficiency(max_difference=0.1)]).to_json()
    assert seen.value == len(table)

    check = fs.Separation(max_difference=0.1)
    specs = [
        FULL,
        FULL.replace(groups="sex"),
        FULL.replace(threshold=0.3),
        SPECS["decisions"],
        SPECS["weights"],
    ]
    *audits, bad = audit_each(frame, [(spec, check) for spec in [*specs, FULL.replace(groups="rac")]])
    assert seen.value == 2 * len(table)
    assert "Did you mean 'race'" in str(bad)
    for audit, spec in zip(audits, specs, strict=True):
        pd.testing.assert_frame_equal(audit.verdicts(), fs.audit(table, spec, check).verdicts())


def test_unknown_column_is_refused_before_any_job(spark, to_spark):
    frame = to_spark(random_table(0))
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    before = jobs()
    with pytest.raises(fs.InputError, match=r"group column 'regoin' not found\. Did you mean 'region'"):
        fs.audit(frame, groups="regoin", decision="d")
    assert jobs() == before


def test_session_is_left_as_it_was(spark, to_spark):
    frame = to_spark(random_table(0))
    before = spark.sql("SET").collect()
    fs.scan(frame, FULL)
    assert spark.sql("SET").collect() == before
    assert not frame.is_cached


@pytest.mark.parametrize("name", SPECS)
def test_scans_of_parts_add_up_to_the_scan_of_the_whole(name):
    table, spec = random_table(5, holes=True), SPECS[name]
    parts = [table[:0], table[:7], table[7:300], table[300:]]
    assert sum(fs.scan(part, spec) for part in parts) == fs.scan(table, spec)
    assert fs.scan(table[1:], spec) != fs.scan(table, spec)


def test_spark_scans_add(to_spark):
    frame = to_spark(random_table(6, holes=True))
    halves = frame.where("w < 3"), frame.where("w >= 3")
    assert fs.scan(halves[0], FULL) + fs.scan(halves[1], FULL) == fs.scan(frame, FULL)


def test_unlike_specs_do_not_add():
    table = random_table(0)
    with pytest.raises(fs.MergeError, match=r"`threshold` is 0.5 in one and 0.6 in the other"):
        fs.scan(table, FULL) + fs.scan(table, FULL, threshold=0.6)


@pytest.mark.parametrize("name", SPECS)
def test_tally_survives_its_table_form(name):
    tally = fs.scan(random_table(7, holes=True), SPECS[name])
    assert fs.Tally.from_arrow(tally.to_arrow(), tally.spec) == tally
    assert fs.Tally.from_arrow(pa.concat_tables([tally.to_arrow()] * 2), tally.spec) == tally + tally


def test_bins_agree_to_the_bit_on_scores_of_every_size(to_spark, ansi):
    random = np.random.default_rng(0)
    sizes = np.r_[
        10.0 ** random.uniform(-30, 30, 3000), 1 - 10.0 ** random.uniform(-17, 0, 2000), 0, 1, 1e300
    ]
    table = pd.DataFrame({"g": "A", "s": np.r_[sizes, -sizes, np.arange(-1100, 1100)]})
    spec = fs.Spec(groups="g", score="s")
    on_spark, on_arrow = fs.scan(to_spark(table), spec), fs.scan(table, spec)
    for field in ("bin", "rows", "score_low", "score_high"):
        assert np.array_equal(on_spark.cells[field], on_arrow.cells[field])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2), st.integers(1, 16384))
def test_a_higher_score_never_has_a_lower_bin(scores, resolution):
    spec = fs.Spec(groups="g", score="s", resolution=resolution)
    assert np.all(np.diff(score_bin(NumpyOperations(), spec, np.sort(scores))) >= 0)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.integers(-(2**40), 2**40) | st.integers(0, 200_000)] * 5), min_size=1))
def test_grouping_equals_numpy_unique(rows):
    rows = np.array(rows + rows[::2])
    grouping = Grouping(list(rows.T))
    distinct, inverse, sizes = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    assert np.array_equal(np.column_stack(grouping.keys), distinct)
    assert np.array_equal(grouping.counts, sizes)
    assert np.array_equal(grouping.spread(np.arange(len(grouping))), inverse.ravel())


def test_second_pass_is_the_same_on_both_engines_and_still_adds(to_spark):
    table = random_table(8, 3000).assign(s=lambda t: 1000 + t.s / 2)
    spec = FULL.replace(threshold=1000.25)
    tally = fs.audit(to_spark(table), spec).tally
    assert tally.refined
    assert tally == fs.audit(table, spec).tally
    assert tally + fs.scan(table, spec) == fs.scan(pd.concat([table, table]), spec)


def test_files_are_counted_in_spark_tasks_and_merged_there(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("fairspark.engines.arrow.tasks._TASK_BYTES", 1000)
    monkeypatch.setattr("fairspark.engines.arrow.tasks._MERGED_AT_ONCE", 2)
    table = random_table(9, holes=True)
    pq.write_to_dataset(pa.table(table), tmp_path, partition_cols=["region"])
    audit = fs.audit(tmp_path, SPECS["weights"], engine="spark")
    assert audit.about["engine"] == "the Arrow engine in Spark tasks"
    assert audit.tally == fs.scan(spark.read.parquet(str(tmp_path)), SPECS["weights"])
    assert audit.tally == fs.scan(table, SPECS["weights"])

    monkeypatch.setattr("fairspark.engines.arrow.tasks.__version__", "0.0")
    audit = fs.audit(tmp_path, SPECS["weights"], engine="spark")
    assert "executors lack fairspark" in audit.about["engine"]
    assert audit.tally == fs.scan(table, SPECS["weights"])


@pytest.mark.parametrize(("role", "advice"), [("groups", "Is it an ID"), ("label", "may be the `score`")])
def test_column_with_too_many_values_is_named(on_engine, role, advice):
    table = random_table(0, 25_000).assign(other=np.arange(25_000) / 7)
    with pytest.raises(fs.LimitError, match=f"column 'other' has over 20,000 distinct values.*{advice}"):
        fs.scan(on_engine(table), FULL, **{role: "other"})


def test_too_many_cells_are_refused_and_never_cut_off(on_engine, monkeypatch):
    monkeypatch.setattr(counts, "MAX_CELLS", 100)
    table = on_engine(random_table(0, 3000))
    with pytest.raises(fs.LimitError, match="because column 'age'"):
        fs.scan(table, groups=["age", "sex"], decision="d", label="y")
    # Their cross is over the limit, but the three attributes apart are not.
    assert fs.scan(table, groups=["race", "region", "w"], decision="d", label="y").rows == 3000


def test_limits_hold_where_the_first_rows_look_harmless(spark, monkeypatch):
    monkeypatch.setattr("fairspark.engines.spark.keys.PEEK_FROM_BYTES", 0)
    names = "if(id < 60000, string(id % 2), concat(id % 40, repeat('x', 500))) AS g"
    frame = spark.range(60_400, numPartitions=1).selectExpr(names, "id % 3 = 0 AS d")
    whole = fs.scan(frame, groups="g", decision="d")
    monkeypatch.setattr("fairspark.engines.spark.counting._MOST_TEXT_BYTES", 100_000)
    assert fs.scan(frame, groups="g", decision="d") == whole
    assert len(whole.groups) == 42
    monkeypatch.setattr("fairspark.engines.spark.counting._MOST_TEXT_BYTES", 10_000)
    with pytest.raises(fs.LimitError, match="too many long values"):
        fs.scan(frame, groups="g", decision="d")

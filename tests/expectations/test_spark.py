"""Spark batches: published figures, the number of scans, caching, and Spark Connect."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import great_expectations.expectations as gxe
import pyspark
import pytest
from great_expectations.expectations.row_conditions import Column
from pyspark.sql import functions as F

import fairspark as fs
import fairspark.expectations as fx
from fairspark.expectations.outcome import cause_of
from tests.conftest import QUICK_JVM, ROOT, need
from tests.expectations.cases import COLUMNS, details, failing, passing

ROWS = 2_000


def test_compas_has_the_published_counts_and_verdicts(spark, reference_data):
    table = spark.read.csv(str(reference_data / "compas.csv"), header=True, inferSchema=True)
    checks = [kind(max_difference=0.1) for kind in (fs.Independence, fs.Separation, fs.Sufficiency)]
    columns = {"score": "decile_score", "threshold": 5, "label": "two_year_recid", "favorable": "negative"}
    results = fx.validate(table, fx.to_suite(checks, groups="race", **columns)).results
    assert [(each.success, details(each)["status"]) for each in results] == [
        (False, "fail"),
        (False, "fail"),
        (True, "warn"),
    ]
    counts = {
        (row["group"], row["measure"]): (row["events"], row["total"]) for row in details(results[1])["groups"]
    }
    for group, (tn, fp, fn, tp) in {
        "African-American": (990, 805, 532, 1369),
        "Caucasian": (1139, 349, 461, 505),
    }.items():
        assert counts[group, "false_positive_rate"] == (fp, fp + tn)
        assert counts[group, "true_positive_rate"] == (tp, tp + fn)


@pytest.fixture
def counted(spark, loans):
    """A table, and a function that tells how often it has been read."""
    rows_read = spark.sparkContext.accumulator(0)

    def read(row):
        rows_read.add(1)
        return row

    columns = ["race", "sex", "region", "age", "p_repay", "repaid"]
    rows = spark.sparkContext.parallelize(loans[columns][:ROWS].to_numpy().tolist(), 1).map(read)
    schema = "race string, sex string, region string, age long, p_repay double, repaid long"
    return spark.createDataFrame(rows, schema), lambda: rows_read.value / ROWS


def test_a_suite_is_one_scan_whatever_else_fails(counted, loans):
    table, scans = counted
    good = [
        passing(),
        failing(threshold=0.7),
        passing(groups=[("race", "sex"), "age"], bands={"age": [40]}, segments="region"),
        fx.ExpectTableToSatisfySeparation(groups="race", max_difference=0.05, **COLUMNS),
        fx.ExpectTableToSatisfySufficiency(groups="region", max_difference=0.05, **COLUMNS),
        fx.ExpectTableToSatisfyCalibration(groups="sex", max_difference=0.2, **COLUMNS),
        fx.ExpectTableToSatisfyAucGap(groups="race", max_difference=0.1, **COLUMNS),
    ]
    bad = [passing(groups="sexx"), passing(label="region")]
    fx.validate(table, [*good, *bad])
    assert scans() == 1
    # A built-in metric that raises makes GX compute all others again. This one also has GX count the rows.
    bad.append(gxe.ExpectColumnMaxToBeBetween(column="nope", max_value=1))
    results = fx.validate(table, [*good, *bad]).results
    assert scans() == 1 + 2
    assert sum(cause_of(each) is not None for each in results) == len(bad)
    on_spark = [details(each)["message"] for each in results if cause_of(each) is None]
    assert on_spark == [details(each)["message"] for each in fx.validate(loans[:ROWS], good).results]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_each_distinct_row_condition_is_one_scan(counted, loans):
    table, scans = counted
    conditions = [
        {"row_condition": Column("age") > 40},
        {"row_condition": "age > 60", "condition_parser": "spark"},
    ]
    results = fx.validate(table, [make(**each) for make in (passing, failing) for each in conditions]).results
    assert scans() == 2
    assert [details(each)["rows"] for each in results] == [
        (loans.age[:ROWS] > age).sum() for age in (40, 60)
    ] * 2


def test_proxy_limits_on_the_same_features_share_their_passes(counted):
    table, scans = counted
    found = fs.proxies(table, group="race", features=["p_repay", "age"])
    passes = scans()
    limits = [
        fx.ExpectTableToSatisfyProxyLimit(group="race", features=["p_repay", "age"], max_auc=most)
        for most in (0.8, 0.9)
    ]
    results = fx.validate(table, limits).results
    assert scans() == 2 * passes
    assert [each.result["observed_value"] for each in results] == [found.auc] * 2


def test_a_scan_that_crashes_is_not_tried_again(spark, counted):
    table, _ = counted
    broken = table.withColumn("sex", F.when(F.col("age") > 0, F.raise_error("disk on fire")).otherwise("x"))
    spark.sparkContext.setJobGroup("crash", "A scan that crashes")
    results = fx.validate(broken, [passing(), passing(min_ratio=0.7), passing(min_ratio=0.6)]).results
    spark.sparkContext.setJobGroup("", "")
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("crash")) == 1
    assert all("disk on fire" in cause_of(each) and not each.success for each in results)


def test_replaced_files_are_read_again_and_nothing_is_cached(spark, loans, context, tmp_path):
    path = tmp_path / "loans.parquet"
    checkpoint = fx.add_checkpoint(context, passing())
    for table, success in [(loans, True), (loans.assign(p_repay=(loans.sex == "Male") * 1.0), False)]:
        table.to_parquet(path)
        frame = spark.read.parquet(str(path))
        assert fx.validate(frame, passing()).success is success
        assert checkpoint.run(batch_parameters={"dataframe": frame}).success is success
        assert not frame.storageLevel.useMemory


CLIENT = """
import json, sys
from pyspark.sql import SparkSession
from great_expectations.expectations.row_conditions import Column
import fairspark.expectations as fx
from tests.expectations.cases import failing, passing

table = SparkSession.builder.remote(sys.argv[1]).getOrCreate().read.parquet(sys.argv[2])
assert "connect" in type(table).__module__
suite = [passing(), failing(row_condition=Column("age") > 40), passing(groups="sexx")]
results = fx.validate(table, suite).results
print(json.dumps([[each.success, each.result.get("observed_value")] for each in results]))
"""


@pytest.fixture
def connect_url(tmp_path):
    need(pyspark.__version__ >= "4" and find_spec("grpc"), "install pyspark[connect] 4 or later")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
        "spark.ui.enabled=false",
        "spark.sql.shuffle.partitions=2",
    ]
    command = ["spark-submit", "--master", "local[2]", "--driver-java-options", QUICK_JVM]
    command += [f"--conf={each}" for each in settings]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with open(tmp_path / "server.log", "w") as log:
        server = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log, start_new_session=True)
    try:
        while not is_listening(port):
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.spark
def test_a_spark_connect_batch(connect_url, loans, tmp_path):
    loans.to_parquet(path := tmp_path / "loans.parquet")
    command = [sys.executable, "-c", CLIENT, connect_url, str(path)]
    client = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert client.returncode == 0, client.stderr

    def gap(table, column):
        rates = table.groupby(column).approved.mean()
        return pytest.approx(rates.max() - rates.min())

    assert json.loads(client.stdout.splitlines()[-1]) == [
        [True, gap(loans, "sex")],
        [False, gap(loans[loans.age > 40], "race")],
        [False, None],
    ]

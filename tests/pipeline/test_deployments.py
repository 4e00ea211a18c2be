"""The real things: spark-submit, a cluster of two executors, Hive, PostgreSQL and Spark Connect."""

import json
import os
import subprocess
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path

import pyspark
import pytest

import fairspark as fs
from tests.conftest import QUICK_JVM, ROOT, need
from tests.pipeline.gates import DAYS, STRICT, config_file, daily_table, direct
from tests.servers import PASSWORD, POSTGRES, POSTGRES_JAR, free_port, postgres_server

pytestmark = pytest.mark.spark

HAS_POSTGRES = POSTGRES is not None and POSTGRES_JAR.exists()
HAS_CONNECT = not pyspark.__version__.startswith("3.") and find_spec("grpc_status") is not None


def submit(folder, script, *arguments, master="local[2]", settings=None, environment=None):
    settings = {
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
        "spark.log.level": "ERROR",
        **(settings or {}),
    }
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    return subprocess.run(
        ["spark-submit", "--master", master, *options, ROOT / script, *map(str, arguments)],
        cwd=folder,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


@contextmanager
def database_variables():
    with postgres_server() if HAS_POSTGRES else nullcontext() as port:
        url = f"jdbc:postgresql://127.0.0.1:{port}/postgres"
        yield {"DATABASE_URL": url, "DATABASE_PASSWORD": PASSWORD} if port else {}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """One cluster serves every scenario, as starting it is the slow part."""
    folder = tmp_path_factory.mktemp("cluster")
    home = folder / "spark"  # Workers write their logs there.
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    settings = {
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
    }
    if HAS_POSTGRES:
        settings |= {"spark.jars": POSTGRES_JAR}
    if HAS_CONNECT:
        settings |= {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": free_port(),
        }
    scala = next((home / "jars").glob("spark-core_*")).name.split("_")[1].split("-")[0]
    with database_variables() as database:
        environment = {
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": scala,
            "PYTHONPATH": str(ROOT),
            **database,
        }
        job = submit(
            folder,
            "tests/pipeline/scenarios.py",
            master="local-cluster[2,1,1024]",
            settings=settings,
            environment=environment,
        )
    assert job.returncode == 0, job.stdout[-5000:]
    assert PASSWORD not in job.stdout
    return {file.stem: json.loads(file.read_text()) for file in folder.glob("c*.json")}


@pytest.mark.parametrize("scenario", ["two_executors", "frames_and_paths", "hive_tables", "postgresql"])
def test_on_a_cluster(outcomes, scenario):
    need(HAS_POSTGRES or scenario != "postgresql", "install postgresql and libpostgresql-jdbc-java")
    assert outcomes["cluster"][scenario] == "held", outcomes["cluster"][scenario]


@pytest.mark.parametrize("scenario", ["frames_and_paths", "config_runs"])
def test_on_connect(outcomes, scenario):
    need(HAS_CONNECT, "the Connect server comes with pyspark[connect] 4 and later")
    assert outcomes["connect"][scenario] == "held", outcomes["connect"][scenario]


def test_jobs_end_with_their_exit_codes(tmp_path):
    table = daily_table()
    table.to_parquet(tmp_path / "rows", partition_cols=["day"])
    source, output = {"path": "rows", "period_column": "day"}, {"store": "store"}
    gate = config_file(tmp_path, source, window=3, output=output)
    backfill = submit(tmp_path, "jobs/backfill.py", gate, "--start", DAYS[0], "--end", DAYS[3])
    assert backfill.returncode == 0, backfill.stdout
    assert "counted by the Arrow engine in Spark tasks" in backfill.stdout
    assert fs.Store(tmp_path / "store").load("gate") == direct(table, DAYS[:4])

    strict = config_file(tmp_path, source, checks=STRICT, window=3, output=output)
    for code, period in ((3, DAYS[4]), (4, "2020-01-01"), (2, "someday")):
        nightly = submit(tmp_path, "jobs/nightly_gate.py", strict, "--period", period, "--engine", "arrow")
        assert nightly.returncode == code, nightly.stdout
        assert "Traceback" not in nightly.stdout
        assert "\x1b" not in nightly.stdout


def test_compas_gives_the_published_counts(reference_data, tmp_path):
    spec = {"groups": "race", "score": "decile_score", "threshold": 5, "label": "two_year_recid"}
    checks = [
        {"criterion": name, "max_difference": 0.1} for name in ("independence", "separation", "sufficiency")
    ]
    source = {"path": reference_data / "compas.csv"}
    gate = config_file(tmp_path, source, spec=spec, checks=checks, output={"json": "compas.json"})
    job = submit(tmp_path, "jobs/audit.py", gate)
    assert job.returncode == 3, job.stdout
    result = json.loads((tmp_path / "compas.json").read_text())
    assert "Spark" in result["about"]["engine"]
    counts = {(rate["group"], rate["measure"]): rate["events"] for rate in result["rates"]}
    cells = ["true_negative_rate", "false_positive_rate", "false_negative_rate", "true_positive_rate"]
    assert [counts["African-American", cell] for cell in cells] == [990, 805, 532, 1369]
    assert [counts["Caucasian", cell] for cell in cells] == [1139, 349, 461, 505]
    statuses = {(verdict["criterion"], verdict["status"]) for verdict in result["verdicts"]}
    assert statuses == {("independence", "fail"), ("separation", "fail"), ("sufficiency", "warn")}

"""Delta, Iceberg and S3 through Spark's own connectors, each on the newest Spark that it supports."""

import json
import os
from functools import cache

import pytest

from tests.conftest import ROOT, need
from tests.pipeline.test_deployments import submit
from tests.warehouse.buckets import bucket_on_a_server

JARS = ROOT / ".jars"
_GIVEN_KEYS_ONLY = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
_COMMON = [
    *("deletes_and_overwrites", "rows_marked_as_deleted", "renamed_columns"),
    *("a_later_pass_reads_the_same_version", "several_joins", "the_store"),
]
SCENARIOS = {
    "delta": [*_COMMON, "s3_through_spark", "delta_on_s3"],
    "iceberg": [*_COMMON, "evolved_partitions", "equality_deletes"],
}


def settings_for(format, folder):
    if format == "iceberg":
        return {
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "hadoop",
            "spark.sql.catalog.lake.warehouse": folder / "lake",
        }
    return {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.hadoop.fs.s3a.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "spark.hadoop.fs.s3a.endpoint.region": os.environ["AWS_REGION"],
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.hadoop.fs.s3a.aws.credentials.provider": _GIVEN_KEYS_ONLY,
    }


@pytest.fixture(scope="module")
def outcomes_of(tmp_path_factory):
    @cache
    def outcomes(format):
        """One session serves every scenario of a format, as starting it is the slow part."""
        programs = ROOT / (".venv-iceberg" if format == "iceberg" else ".venv-warehouse") / "bin"
        need((JARS / "fetched").exists() and programs.exists(), "run `make test-warehouse`")
        jars = [jar for jar in JARS.glob("*.jar") if ("iceberg" in jar.name) == (format == "iceberg")]
        folder = tmp_path_factory.mktemp(format)
        environment = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "PYSPARK_PYTHON": str(programs / "python"),
            "PYTHONPATH": str(ROOT),
        }
        with bucket_on_a_server():
            settings = settings_for(format, folder) | {
                "spark.driver.extraClassPath": ":".join(map(str, jars))
            }
            job = submit(
                folder, "tests/warehouse/scenarios.py", format, settings=settings, environment=environment
            )
        assert job.returncode == 0, job.stdout[-5000:]
        return json.loads((folder / "outcomes.json").read_text())

    return outcomes


@pytest.mark.parametrize(
    ("format", "scenario"), [(each, name) for each in SCENARIOS for name in SCENARIOS[each]]
)
def test_on_spark(outcomes_of, format, scenario):
    assert outcomes_of(format)[scenario] == "held", outcomes_of(format)[scenario]

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["GX_ANALYTICS_ENABLED"] = "false"
# So that `fairspark` and `spark-submit` are those of the environment under test.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

# Tests are short, so the JVM's quick compiler alone finishes them sooner.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def need(is_there, remedy):
    """Skips a test that lacks a program, except in CI, which installs them all."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(remedy)


def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.spark)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    from fairspark.spark.pandas_warning import without_pandas_warning

    settings = {
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with without_pandas_warning():
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def reference_data():
    """The folder with compas.csv and credit_scores.csv, which are not ours to distribute."""
    folder = Path(os.environ.get("FAIRSPARK_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "compas.csv").exists():
        pytest.skip("set FAIRSPARK_REFERENCE_DATA to run the tests on published data")
    return folder


@pytest.fixture
def to_spark(spark, tmp_path):
    """A pandas frame or Arrow table as a Spark DataFrame, through Parquet, which keeps its types."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def convert(table):
        path = tmp_path / f"table{len(list(tmp_path.iterdir()))}.parquet"
        pq.write_table(pa.table(table), path, coerce_timestamps="us")
        return spark.read.parquet(str(path))

    return convert


@pytest.fixture(params=["arrow", pytest.param("spark", marks=pytest.mark.spark)])
def on_engine(request):
    """Runs a test once for each engine: call it on a table to get that engine's input."""
    return request.getfixturevalue("to_spark") if request.param == "spark" else lambda table: table

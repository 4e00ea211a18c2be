"""Dealing with a Spark session, across versions and Connect: getting one, collecting, and its errors."""

import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from fairspark.errors import ConfigError, FairsparkError, InputError
from fairspark.spark.errors import REFUSAL_END, REFUSAL_START, explain
from fairspark.spark.pandas_warning import without_pandas_warning
from fairspark.spark.versions import require_working_versions

_TUNING = {
    # Spark's quickest hash map holds 2^16 cells by default, and score bins need a few more.
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "18",
    # The JVM would interpret a larger function, which is far slower than doing without it.
    "spark.sql.codegen.hugeMethodLimit": "8000",
}
# Within one function the JVM reads a string without making an object of it.
_ONE_FUNCTION = {"spark.sql.codegen.splitConsumeFuncByOperator": "false"}
_SET_UP_BY_OTHERS = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED", "SPARK_CONF_DIR"}
_ONE_THREAD = threading.RLock()  # Or one would put back a setting that another still needs.
_QUIET: dict[str, Any] = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": "false"}


def get_session() -> SparkSession:
    """The session that is running, or else a new one as the environment configures it."""
    session = SparkSession.getActiveSession() or _new_session()
    require_working_versions(session)
    return session


def _new_session() -> SparkSession:
    # A JVM that nobody has configured would log each expected error as pages of stack traces.
    has_no_jvm = getattr(getattr(pyspark, "SparkContext", None), "_gateway", True) is None
    is_quiet = has_no_jvm and _SET_UP_BY_OTHERS.isdisjoint(os.environ)
    with _ONE_THREAD, without_pandas_warning():
        names_python = "PYSPARK_PYTHON" in os.environ  # Spark reads it once, as it starts.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        try:
            return SparkSession.builder.config(map=_QUIET if is_quiet else {}).getOrCreate()
        except PySparkException as error:
            raise ConfigError(f"Spark did not start. It needs Java 17 or later on PATH. {error}") from None
        except Exception as error:
            if "getSubject is" not in str(error):  # Java 23 took away what an older Hadoop calls.
                raise
            raise ConfigError(
                f"PySpark {pyspark.__version__} cannot start on so new a Java. "
                "Point JAVA_HOME at Java 17, or upgrade PySpark."
            ) from None
        finally:
            if not names_python:
                del os.environ["PYSPARK_PYTHON"]


def plan_of(frame: Any) -> str:
    """The logical plan with its size estimates, then the physical plan. Only speed may depend on it.

    `explain` can only print, so this asks what it asks. Where that is not allowed, the plan is "".
    """
    with suppress(Exception):
        if hasattr(type(frame), "_explain_string"):  # Connect
            return str(frame._explain_string(mode="cost"))
        return str(frame._sc._jvm.PythonSQLUtils.explainString(frame._jdf.queryExecution(), "cost"))
    return ""


def path_exists(session: SparkSession, path: str) -> bool:
    try:
        # With one path, Spark would log a stack trace for a folder that is not there.
        reader = session.read.format("binaryFile").option("recursiveFileLookup", "true")
        reader.load([path, path]).inputFiles()
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return False
        raise
    return True


def collect(frame: Any) -> pa.Table:
    with without_pandas_warning():
        if hasattr(type(frame), "toArrow"):
            return frame.toArrow()
    # PySpark 3.5 has no public way to Arrow, and its own will not change any more.
    if hasattr(type(frame), "_to_table"):
        return frame._to_table()[0]
    from pyspark.sql.pandas.types import to_arrow_schema

    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()


def to_frame(session: Any, table: pa.Table) -> DataFrame:
    """An Arrow table as a DataFrame. Its columns are renamed last, as pandas would take names amiss."""
    from pyspark.sql.pandas.types import from_arrow_schema

    plain = table.rename_columns([f"c{place}" for place in range(table.num_columns)])
    schema = from_arrow_schema(plain.schema)
    with without_pandas_warning():
        if not len(table):
            frame: DataFrame = session.createDataFrame([], schema)
        elif hasattr(DataFrame, "toArrow"):
            frame = session.createDataFrame(plain, schema)
        else:  # PySpark 3.5
            with configured(session, {"spark.sql.execution.arrow.pyspark.enabled": "true"}):
                frame = session.createDataFrame(plain.to_pandas(integer_object_nulls=True), schema)
    return frame.toDF(*table.column_names)


def refuse(*message: str | Column) -> Column:
    """Stops a scan at the row where it is evaluated. `readable_errors` then shows the message alone."""
    pieces = [
        F.lit(piece) if isinstance(piece, str) else piece for piece in (REFUSAL_START, *message, REFUSAL_END)
    ]
    return F.raise_error(F.concat_ws("", *pieces))


@contextmanager
def configured(session: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Settings for a short step, which are put back afterwards."""
    with _ONE_THREAD, _set_for_now(session, settings, only_unset=False):
        yield


@contextmanager
def _set_for_now(session: SparkSession, settings: Mapping[str, str], only_unset: bool) -> Iterator[None]:
    before: dict[str, str | None] = {}
    for key, value in settings.items():
        with _ONE_THREAD, suppress(PySparkException):  # Managed platforms lock most settings.
            old = session.conf.get(key, None)
            if old is None or not only_unset:
                session.conf.set(key, value)
                before[key] = old
    try:
        yield
    finally:
        for key, old in before.items():
            if old is None:
                session.conf.unset(key)
            else:
                session.conf.set(key, old)


def tuned(session: SparkSession, is_small_query: bool = False) -> AbstractContextManager[None]:
    """Settings that change speed alone, for one query, and only where the user has left them unset."""
    return _set_for_now(session, _TUNING | (_ONE_FUNCTION if is_small_query else {}), only_unset=True)


@contextmanager
def readable_errors(doing: str | None = None) -> Iterator[None]:
    """Turn Spark's complaint about unreadable data into one message. Any other failure is left as it is.

    While Spark is `doing` something that runs nothing but users' settings, any complaint is expected.
    """
    try:
        with quietly():
            yield
    except FairsparkError:
        raise
    except Exception as error:
        if told := explain(error, doing):
            raise InputError(told) from None
        raise


@contextmanager
def quietly() -> Iterator[None]:
    """PySpark 4 logs an error as JSON, with its Java stack, before it raises it."""
    loggers, thread = [], threading.get_ident()
    with suppress(ImportError):
        from pyspark.logger import PySparkLogger

        loggers = [PySparkLogger.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")]

    def is_of_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    for logger in loggers:
        logger.addFilter(is_of_another_thread)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_of_another_thread)

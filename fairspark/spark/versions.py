"""Versions that can be installed together but do not work together, refused before any scan."""

import importlib.util
import re
from weakref import WeakSet

import pyarrow
import pyspark
from pyspark.sql import SparkSession

from fairspark.errors import ConfigError

_LAST_JAVA_OF_SPARK_3 = 20
_checked: "WeakSet[SparkSession]" = WeakSet()


def require_working_versions(session: SparkSession) -> None:
    if session in _checked:
        return
    is_spark_3 = pyspark.__version__.startswith("3.")
    if is_spark_3 and importlib.util.find_spec("distutils") is None:
        raise ConfigError(
            f"PySpark {pyspark.__version__} needs distutils, which this Python lacks. Install setuptools."
        )
    from pyspark.sql.pandas.utils import require_minimum_pyarrow_version

    try:
        require_minimum_pyarrow_version()
    except ImportError as error:
        raise ConfigError(
            f"PySpark {pyspark.__version__} does not work with pyarrow {pyarrow.__version__}. "
            f"Upgrade pyarrow. {error}"
        ) from None
    if is_spark_3 and (java := _java_version(session)) > _LAST_JAVA_OF_SPARK_3:
        raise ConfigError(
            f"Spark {session.version} cannot hand results to Python on Java {java}. "
            "Point JAVA_HOME at Java 17, or upgrade to PySpark 4."
        )
    _checked.add(session)


def _java_version(session: SparkSession) -> int:
    try:
        (row,) = session.sql("SELECT reflect('java.lang.System', 'getProperty', 'java.version')").collect()
    except Exception:  # Managed platforms forbid `reflect`, and choose a Java that works.
        return 0
    return int(found[0]) if (found := re.match(r"\d+", row[0])) else 0

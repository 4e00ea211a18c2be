"""The Great Expectations plugin. Import it before loading a suite: that registers the expectations."""

from fairspark.expectations.importing import as_a_script
from fairspark.spark.pandas_warning import without_pandas_warning

with without_pandas_warning(), as_a_script():  # Great Expectations imports Spark Connect.
    from fairspark.expectations.criteria import (
        ExpectTableToSatisfyAucGap,
        ExpectTableToSatisfyCalibration,
        ExpectTableToSatisfyIndependence,
        ExpectTableToSatisfySeparation,
        ExpectTableToSatisfySufficiency,
        to_suite,
    )
    from fairspark.expectations.outcome import gate_status, raise_for_status, summarize
    from fairspark.expectations.proxy import ExpectTableToSatisfyProxyLimit
    from fairspark.expectations.running import RequireFairspark, add_checkpoint, validate

__all__ = [
    "ExpectTableToSatisfyAucGap",
    "ExpectTableToSatisfyCalibration",
    "ExpectTableToSatisfyIndependence",
    "ExpectTableToSatisfyProxyLimit",
    "ExpectTableToSatisfySeparation",
    "ExpectTableToSatisfySufficiency",
    "RequireFairspark",
    "add_checkpoint",
    "gate_status",
    "raise_for_status",
    "summarize",
    "to_suite",
    "validate",
]

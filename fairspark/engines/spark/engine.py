"""The Spark engine on one DataFrame."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from fairspark.engines.counts import Counted
from fairspark.engines.protocol import GroupedRows, RandomisedThresholds
from fairspark.engines.spark.columns import select
from fairspark.engines.spark.counting import count_frame
from fairspark.engines.spark.deciding import with_decisions
from fairspark.engines.spark.members import SparkGroupedRows, feature_columns
from fairspark.errors import InputError
from fairspark.model.plan import Input, ScanPlan
from fairspark.sources.parts import ColumnPath
from fairspark.spark.columns import paths_of
from fairspark.spark.versions import require_working_versions


class SparkEngine:
    def __init__(self, frame: DataFrame) -> None:
        if frame.isStreaming:
            raise InputError("this takes a batch DataFrame. On a stream, call it inside `foreachBatch`.")
        require_working_versions(frame.sparkSession)
        self._frame, self.route = frame, "one Spark aggregation"
        self.columns: Sequence[ColumnPath] = paths_of(frame.schema)

    def validate(self, plan: ScanPlan, features: Sequence[Input] = ()) -> None:
        select(self._frame.schema, plan)
        feature_columns(self._frame.schema, features)

    def count(self, plans: Sequence[ScanPlan]) -> list[Counted]:
        return count_frame(self._frame, plans)

    def grouped(self, plan: ScanPlan, features: Sequence[Input]) -> GroupedRows:
        return SparkGroupedRows(self._frame, plan, features)

    def decide(self, plan: ScanPlan, rule: RandomisedThresholds) -> DataFrame:
        return with_decisions(self._frame, plan, rule)

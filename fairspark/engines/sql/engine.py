"""The SQL engine on one table or query of a database."""

from collections.abc import Sequence
from typing import Any

from fairspark.engines.counts import Counted
from fairspark.engines.members import Members
from fairspark.engines.protocol import GroupedRows, RandomisedThresholds
from fairspark.engines.sql.columns import Selection
from fairspark.engines.sql.counting import count_rows
from fairspark.engines.sql.members import SqlGroupedRows
from fairspark.errors import InputError, unwrap
from fairspark.model.plan import Input, ScanPlan
from fairspark.sources.sql.rows import SqlRows


class SqlEngine:
    def __init__(self, rows: SqlRows) -> None:
        self._rows, self.columns = rows, rows.columns
        self.route = f"one query in {rows.database.dialect.title}"

    def validate(self, plan: ScanPlan, features: Sequence[Input] = ()) -> None:
        selection = Selection(self._rows)
        selection.apply(plan)
        for feature in features:
            selection.category(feature)

    def count(self, plans: Sequence[ScanPlan]) -> list[Counted]:
        return count_rows(self._rows, plans)

    def grouped(self, plan: ScanPlan, features: Sequence[Input]) -> GroupedRows:
        return SqlGroupedRows(self._rows, plan, features, Members(plan, unwrap(self.count([plan])[0])))

    def decide(self, plan: ScanPlan, rule: RandomisedThresholds) -> Any:
        raise InputError("fairspark adds no column to a database. Give a Spark or pandas frame.")

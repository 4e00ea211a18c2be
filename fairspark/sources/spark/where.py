"""A source's `where`, on a DataFrame."""

from dataclasses import dataclass

import sqlglot
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fairspark.errors import ConfigError
from fairspark.model.marks import SKIPPED
from fairspark.model.values import fold
from fairspark.sources.spark.sql_text import DIALECT, names_in
from fairspark.sources.spark.text_operands import read_texts_as_values
from fairspark.spark.columns import TEXT_TYPES, leaves, quoted
from fairspark.spark.session import quietly, readable_errors


@dataclass(frozen=True)
class Condition:
    """`numeric` has the folded names of the text columns that `sql` only ever reads as numbers."""

    sql: str
    numeric: frozenset[str] = frozenset()

    @classmethod
    def of(cls, where: str, frame: DataFrame) -> "Condition":
        """No row is read."""
        texts = {fold(path[-1]) for path, kind in leaves(frame.schema) if isinstance(kind, TEXT_TYPES)}
        if texts.isdisjoint(map(fold, names_in(where))):
            _require_valid(where, frame)
            return cls(where)
        try:
            tree = exp.paren(sqlglot.parse_one(where, DIALECT))
            as_written = tree.sql(DIALECT)
            numeric = read_texts_as_values(tree, frame)
            condition = cls(where) if tree.sql(DIALECT) == as_written else cls(tree.sql(DIALECT), numeric)
            with quietly():
                frame.where(condition.sql).schema  # noqa: B018
        except (SqlglotError, AnalysisException):
            _require_valid(where, frame)
            raise ConfigError(
                "cannot tell which text `where` compares with numbers. Give it as a `query`."
            ) from None
        return condition


def filtered(frame: DataFrame, where: str | None) -> DataFrame:
    if where is None:
        return frame
    condition = F.expr(Condition.of(where, frame).sql)
    with readable_errors("apply `where`"):
        # A skipped row has no values to meet a condition with, and must still be counted.
        return frame.where(
            (F.col(quoted(SKIPPED)) > 0) | condition if SKIPPED in frame.columns else condition
        )


def _require_valid(where: str, frame: DataFrame) -> None:
    """Spark's own words for a mistake are the best."""
    with readable_errors("apply `where`"):
        frame.where(where).schema  # noqa: B018 (Connect would fail only later.)

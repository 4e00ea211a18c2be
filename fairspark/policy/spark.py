"""A policy's decisions on a Spark DataFrame, in built-in expressions that hold numbers only."""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.engines.columns import find_column
from fairspark.engines.spark_columns import column_at, leaves
from fairspark.engines.spark_members import SparkMembers
from fairspark.engines.sql import Sql, SqlOperations
from fairspark.policy.rules import DRAW_DIGITS, MOST_THRESHOLDS, Rules, null_keys, unfit_key

_CHANGED = "fairspark: a group or a null key has appeared since the policy was applied. Apply it again."


def with_decisions(rules: Rules, source: DataFrame, key: str, seed: int, column: str) -> DataFrame:
    schema = source.schema
    available = leaves(schema.fields)
    path = find_column(key, [path for path, _ in available], "key")
    kind = dict(available)[path]
    is_whole = isinstance(kind, T.IntegralType) or (isinstance(kind, T.DecimalType) and kind.scale == 0)
    if not is_whole and not isinstance(kind, T.StringType | T.CharType | T.VarcharType):
        raise unfit_key(key, kind.simpleString())
    keys = column_at(schema, path).cast("string").alias("draw_key")
    found = SparkMembers.count(source, rules.spec, [keys], flag="draw_key IS NULL")
    if found.flagged:
        raise null_keys(key, found.flagged)

    score = found.numbers[rules.score]
    thresholds, limits = rules.steps(found.members, score)
    frame = found.frame.selectExpr("*", f"{found.lookup(np.arange(len(limits)))} AS rule")

    def of_rule(values: np.ndarray) -> Sql:
        return SqlOperations().take(np.r_[values, 0.0], Sql("rule"))  # The 0 is for a table without rows.

    meets = [score.values >= of_rule(each) for each in thresholds.T]
    draw = f"double(conv(substring(sha2(concat('{seed}:', draw_key), 256), 1, {DRAW_DIGITS}), 16, 10))"
    # Thresholds fall, so a score is accepted from some draw on: the limit of the last one that it misses.
    from_draw = [
        f"WHEN {meets[n]} THEN {draw} >= {of_rule(limits[:, n - 1])}" for n in range(1, MOST_THRESHOLDS)
    ]
    decision = f"""CASE
        WHEN rule IS NULL OR draw_key IS NULL THEN boolean(raise_error('{_CHANGED}'))
        WHEN NOT {abs(score.values) < np.inf} THEN NULL
        WHEN {meets[0]} THEN true {" ".join(from_draw)} ELSE false END"""
    kept = [f"c{place}" for place in range(len(schema))]
    return frame.select(*kept, F.expr(decision)).toDF(*schema.names, column)

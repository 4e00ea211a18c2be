"""Randomised thresholds on a Spark DataFrame, in built-in expressions that hold numbers only."""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairspark.engines.expressions import Expression
from fairspark.engines.protocol import DRAW_DIGITS, RandomisedThresholds
from fairspark.engines.spark.members import SparkMembers
from fairspark.engines.spark.sql import SqlOperations, expression
from fairspark.model.plan import ScanPlan
from fairspark.sources.columns import find_column, wrong_type
from fairspark.spark.columns import TEXT_TYPES, column_at, is_whole, leaves, paths_of

_CHANGED = "fairspark: a group or a null key has appeared since the policy was applied. Apply it again."


def with_decisions(source: DataFrame, plan: ScanPlan, rule: RandomisedThresholds) -> DataFrame:
    schema = source.schema
    path = find_column(rule.key, paths_of(schema))
    kind = dict(leaves(schema))[path]
    if not (is_whole(kind) or isinstance(kind, TEXT_TYPES)):
        raise wrong_type(rule.key, kind.simpleString())
    keys = column_at(schema, path).cast("string").alias("draw_key")
    found = SparkMembers(source, plan, [keys], flag="draw_key IS NULL")
    if found.flagged:
        raise rule.null_keys(found.flagged)

    score = found.numbers[rule.score]
    thresholds, limits = rule.steps(found.members, score)
    frame = found.frame.selectExpr("*", f"{found.lookup(np.arange(len(limits)))} AS rule")

    def of_rule(values: np.ndarray) -> Expression:
        return SqlOperations().take(
            np.r_[values, 0.0], expression("rule")
        )  # The 0 is for a table without rows.

    meets = [score.values >= of_rule(each) for each in thresholds.T]
    draw = f"double(conv(substring(sha2(concat('{rule.seed}:', draw_key), 256), 1, {DRAW_DIGITS}), 16, 10))"
    # Thresholds fall, so a score is accepted from some draw on: the limit of the last one that it misses.
    from_draw = [f"WHEN {meets[n]} THEN {draw} >= {of_rule(limits[:, n - 1])}" for n in range(1, len(meets))]
    decision = f"""CASE
        WHEN rule IS NULL OR draw_key IS NULL THEN boolean(raise_error('{_CHANGED}'))
        WHEN NOT {abs(score.values) < np.inf} THEN NULL
        WHEN {meets[0]} THEN true {" ".join(from_draw)} ELSE false END"""
    kept = [f"c{place}" for place in range(len(schema))]
    return frame.select(*kept, F.expr(decision)).toDF(*schema.names, "decision")

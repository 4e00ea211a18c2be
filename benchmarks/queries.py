"""The queries that a person would write instead, and checks that they agree with an audit."""

from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

import fairspark as fs
from fairspark.spark.session import collect

CHECKS = [
    fs.Independence(min_ratio=0.8),
    fs.Separation(max_difference=0.05),
    fs.Sufficiency(max_difference=0.05),
]


def full_audit(table: Any, spec: fs.Spec, **how: Any) -> fs.Audit:
    """From the call to the verdicts, with rates and their intervals, ROC curves and AUC."""
    audit = fs.audit(table, spec, CHECKS, **how)
    audit.verdicts(), audit.rates()
    if spec.has_bins:
        audit.roc(), audit.auc(), audit.outcome_rates()
    return audit


def _decision(spec: fs.Spec) -> Any:
    return (F.col(spec.decision) if spec.decision else F.col(spec.score) >= spec.threshold).alias("accepted")


def _total(spec: fs.Spec) -> Any:
    return (F.sum(spec.weight) if spec.weight else F.count("*")).alias("total")


def expert_query(frame: Any, spec: fs.Spec) -> Any:
    keys = [*spec.categories, F.floor(F.col(spec.score) * 1000), _decision(spec), spec.label]
    return collect(frame.groupBy(*keys).agg(_total(spec)))


def plain_queries(frame: Any, spec: fs.Spec, scale: float = 1.0) -> Any:
    """For each attribute: confusion counts, 10 score bins and 1,000 score bins. Returns the first result."""
    results = []
    for attribute in spec.groups:
        bins = [F.floor(F.col("score") * (count / scale)) for count in (10, 1000)]
        for key in (_decision(spec), *bins):
            results.append(
                collect(frame.groupBy(*spec.segments, *attribute, key, spec.label).agg(_total(spec)))
            )
    return results[0]


def bare_read(frame: Any, columns: list[str]) -> Any:
    kinds = dict(frame.dtypes)
    sums = [
        F.sum(F.octet_length(name) if kinds[name] == "string" else F.col(name).cast("double"))
        for name in columns
    ]
    return frame.agg(*sums).collect()


def assert_same_counts(audit: fs.Audit, counted: Any) -> None:
    """The accepted rows of each group of the first attribute."""
    (column,) = audit.spec.groups[0]
    table = counted.to_pandas()
    expected = table[table.accepted].groupby(table[column].astype(str)).total.sum()
    rates = audit.rates().query("attribute == @column and measure == 'acceptance_rate' and events > 0")
    found: pd.Series = rates.groupby("group").events.sum()
    assert np.allclose(found[expected.index], expected, rtol=1e-9), "the results differ"
    assert len(found) == len(expected), "the groups differ"

"""One plan as the columns and aggregates of a Spark query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column
from pyspark.sql import types as T

from fairspark.engines.counts import Coded, Counts, concatenate
from fairspark.engines.spark.columns import select
from fairspark.engines.spark.keys import STATE_STEP
from fairspark.model.bins import BIN_BOUND
from fairspark.model.plan import EXTREMES, Key, ScanPlan

# Types that Spark and Arrow spell alike as text.
_HASHABLE = (T.StringType, T.IntegralType, T.BooleanType, T.DateType)
_HOLD_ONE_AND_ZERO = (T.IntegralType, T.BooleanType, T.DoubleType, T.FloatType)


@dataclass(frozen=True)
class SparkRows:
    """`selected` feeds `derived`, whose names start with `prefix`: the keys, a slot and the `inputs`."""

    plan: ScanPlan
    prefix: str
    selected: Sequence[Column]
    derived: Mapping[str, str]
    key_names: Mapping[Key, str]
    key_types: Mapping[Key, T.DataType]
    inputs: Sequence[str]
    aggregates: Mapping[str, str]
    folded_label: tuple[Key, str] | None

    @property
    def hashable(self) -> list[Key]:
        return [key for key, kind in self.key_types.items() if isinstance(kind, _HASHABLE)]

    def is_text(self, key: Key) -> bool:
        return isinstance(self.key_types[key], T.StringType | T.BinaryType)

    def unfold_label(self, counts: Counts) -> Counts:
        """Give the rows of label 1 their own cells again."""
        if self.folded_label is None:
            return counts
        label, one = self.folded_label
        sums = dict(counts.sums)
        ones = {"rows": sums.pop("ones"), "score_sum": sums.pop("ones_score_sum")}
        others = {name: sums[name] - ones[name] for name in ones}
        one_key = {label: Coded(np.zeros(len(counts), np.int32), [one])}
        halves = [
            replace(counts, sums=sums | others),
            replace(counts, sums=sums | ones, keys={**counts.keys, **one_key}),
        ]
        return concatenate(self.plan, [half.take(np.flatnonzero(half.sums["rows"])) for half in halves])


def prepare(schema: T.StructType, plan: ScanPlan, prefix: str) -> SparkRows:
    selection = select(schema, plan, prefix)
    rows, kinds = selection.rows, selection.key_types
    keys = {key: str(sql) for key, sql in rows.keys.items()}
    inputs = {name: str(sql) for name, sql in rows.sums.items() if name not in EXTREMES}
    aggregates = {"rows": "count(*)", **{name: f"sum({name})" for name in inputs}}
    if extremes := [name for name in rows.sums if name in EXTREMES]:
        inputs["score"] = str(rows.sums[extremes[0]])
        aggregates |= {name: f"{EXTREMES[name]}(score)" for name in extremes}

    folded, label = None, Key("value", plan.answer_columns.get("label", ""))
    is_only_a_label = label in keys and label.name not in (
        *plan.naming.categories,
        plan.answer_columns.get("decision"),
    )
    if (
        set(inputs) == {"score_sum", "score"}
        and is_only_a_label
        and isinstance(kinds[label], _HOLD_ONE_AND_ZERO)
    ):
        # Label 1 shares the cell of label 0 and is summed apart in it. That halves the live cells.
        column, kind = keys[label], kinds[label]
        one, zero = (f"cast({value} AS {kind.simpleString()})" for value in (1, 0))
        inputs["is_one"] = f"int({column} <=> {one})"
        keys[label] = f"if({column} <=> {one}, {zero}, {column})"
        aggregates |= {"ones": "sum(is_one)", "ones_score_sum": "sum(is_one * score)"}
        folded = label, "true" if isinstance(kind, T.BooleanType) else "1"

    names = {key: f"{prefix}key{place}" for place, key in enumerate(keys)}
    derived = {prefix + name: sql for name, sql in inputs.items()} | {
        names[key]: sql for key, sql in keys.items()
    }
    derived[f"{prefix}slot"] = (
        f"coalesce({rows.state or 0} * {STATE_STEP} + {rows.bin or 0} + {BIN_BOUND}, 0)"
    )
    return SparkRows(plan, prefix, selection.columns, derived, names, kinds, list(inputs), aggregates, folded)

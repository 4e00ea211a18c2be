"""Which group each row of a Spark DataFrame is in, as an expression that holds none of the user's text."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.engines import counts as limits
from fairspark.engines.counts import Counts, encode
from fairspark.engines.members import NO_GROUP, Members
from fairspark.engines.protocol import ValueCounts
from fairspark.engines.spark.columns import select
from fairspark.engines.spark.sql import array_literal
from fairspark.errors import LimitError
from fairspark.model.grouping import Array, Floats
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input, Key, ScanPlan
from fairspark.sources.columns import find_columns, wrong_type
from fairspark.spark.columns import by_position, column_at, leaves, paths_of
from fairspark.spark.session import collect, readable_errors


class SparkMembers:
    """From one aggregation, which also counts the rows that meet `flag`, a condition on the `more` columns.

    `frame` is `by_position(source)` with those, and with the columns that `numbers` and `lookup` refer to.
    """

    def __init__(
        self, source: DataFrame, plan: ScanPlan, more: Sequence[Column], flag: str = "false"
    ) -> None:
        selection = select(source.schema, plan)
        keys, self.numbers = selection.rows.keys, selection.rows.numbers
        # A hash skips nulls, so without their places (null, a) and (a, null) would be one.
        hashed = ", ".join(f"{place}, {sql}" for place, sql in enumerate(keys.values()))
        frame = by_position(source).select("*", *selection.columns, *more)
        self.frame = frame.selectExpr("*", f"xxhash64({hashed}) AS member")
        named = [F.expr(f"{sql} AS key{place}") for place, sql in enumerate(keys.values())]
        sums = F.expr("count(*) AS `rows`"), F.expr(f"count_if({flag}) AS flagged")
        with readable_errors():
            cells = collect(self.frame.groupBy("member", *named).agg(*sums).limit(limits.MAX_VALUES + 1))
        if len(cells) > limits.MAX_VALUES:
            raise LimitError(
                f"the columns {', '.join(repr(each.name) for each in plan.inputs)} have over "
                f"{limits.MAX_VALUES:,} combinations of values. Is a group column an ID, or does a numeric "
                "one hold text?"
            )
        coded = {key: encode(plan, key, cells[f"key{place}"]) for place, key in enumerate(keys)}
        nothing = np.zeros(len(cells), np.int8)
        self.members = Members(
            plan, [Counts((0,), coded, nothing, nothing, {"rows": cells["rows"].to_numpy()})]
        )
        self.flagged = int(cells["flagged"].to_numpy().sum())
        group = self.members.of(coded)
        if skipped := coded.get(Key("value", SKIPPED)):
            group[skipped.whole_numbers() > 0] = NO_GROUP
        self._hashes, self._group = cells["member"].to_numpy()[group != NO_GROUP], group[group != NO_GROUP]

    def lookup(self, per_group: Array) -> str:
        """SQL for the value of a row's group. It is null for raw values that the count did not see."""
        if not len(self._hashes):
            return "bigint(NULL)"
        values = array_literal(per_group[self._group])
        return f"try_element_at(map_from_arrays({array_literal(self._hashes)}, {values}), member)"


def feature_columns(schema: T.StructType, features: Sequence[Input]) -> list[Column]:
    types, columns = dict(leaves(schema)), []
    for place, (feature, path) in enumerate(find_columns(features, paths_of(schema)).items()):
        if not isinstance(types[path], T.AtomicType | T.NullType):
            raise wrong_type(feature, types[path].simpleString())
        columns.append(column_at(schema, path).alias(f"feature{place}"))
    return columns


class SparkGroupedRows:
    def __init__(self, source: DataFrame, plan: ScanPlan, features: Sequence[Input]) -> None:
        columns = feature_columns(source.schema, features)
        self._found = SparkMembers(source, plan, columns)
        self.members = self._found.members
        self._features = [f"feature{place}" for place in range(len(columns))]
        self._frame = self._found.frame.select("member", *self._features)
        self._group = self._found.lookup(np.arange(len(self.members.names)))

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        kept = self._frame.where(f"rand({seed}L) < {self._found.lookup(chances)}")
        with readable_errors():
            table = collect(kept.selectExpr(f"{self._group} AS member", *self._features))
        return table["member"].to_numpy(), [[table[name].combine_chunks()] for name in self._features]

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        """One aggregation: each row is counted once for each feature, with null for the others."""
        rows = self._frame.selectExpr("*", f"explode(array({', '.join(map(str, features))})) AS place")
        values = [f"if(place = {place}, feature{place}, NULL) AS feature{place}" for place in features]
        keyed = rows.selectExpr("place", f"{self._group} AS member", *values).where("member IS NOT NULL")
        with readable_errors():
            cells = collect(keyed.groupBy(*keyed.columns).count().limit(limits.MAX_CELLS + 1))
        for place in features if len(cells) <= limits.MAX_CELLS else ():
            own = cells.filter(pc.equal(cells["place"], place))
            column = own[f"feature{place}"].combine_chunks()
            yield ValueCounts(place, column, own["member"].to_numpy(), own["count"].to_numpy())

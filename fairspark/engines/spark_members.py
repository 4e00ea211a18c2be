"""Which group each row of a Spark DataFrame is in, as an expression that holds none of the user's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairspark.engines.counts import MAX_VALUES, encode
from fairspark.engines.members import Members, identify
from fairspark.engines.rows import KeyColumn, NumberColumn, apply_rules
from fairspark.engines.spark_columns import by_position, select
from fairspark.engines.spark_session import collect, readable_errors
from fairspark.engines.sql import SqlOperations, array_literal
from fairspark.errors import InputError, LimitError
from fairspark.grouping import Array
from fairspark.spec import Spec


@dataclass(frozen=True)
class SparkMembers:
    """`frame` is `by_position(source)` with the columns that `numbers` and `lookup` refer to."""

    frame: DataFrame
    numbers: Mapping[str, NumberColumn]
    members: Members
    hashes: Array
    flagged: int

    @classmethod
    def count(
        cls, source: DataFrame, spec: Spec, more: Sequence[Column], flag: str = "false"
    ) -> "SparkMembers":
        """One aggregation. It also counts the rows that meet `flag`, a condition on the `more` columns."""
        if source.isStreaming:
            raise InputError("this takes a batch DataFrame. On a stream, call it inside `foreachBatch`.")
        selection = select(source.schema, spec)
        rows = apply_rules(SqlOperations(), spec, selection.numbers, None)
        keys = {
            **{KeyColumn("value", name): sql for name, (sql, _) in selection.values.items()},
            **{KeyColumn("band", name): sql for name, sql in rows.bands.items()},
            **{KeyColumn("unread", name): n.unread for name, n in selection.numbers.items() if n.unread},
        }
        # A hash skips nulls, so without their places (null, a) and (a, null) would be one.
        hashed = ", ".join(f"{place}, {sql}" for place, sql in enumerate(keys.values()))
        frame = by_position(source).select("*", *selection.columns, *more)
        frame = frame.selectExpr("*", f"xxhash64({hashed}) AS member")
        named = [F.expr(f"{sql} AS key{place}") for place, sql in enumerate(keys.values())]
        counts = frame.groupBy("member", *named).agg(
            F.expr("count(*) AS `rows`"), F.expr(f"count_if({flag}) AS flagged")
        )
        with readable_errors():
            cells = collect(counts.limit(MAX_VALUES + 1))
        if len(cells) > MAX_VALUES:
            raise LimitError(
                f"the columns {', '.join(map(repr, spec.columns))} have over {MAX_VALUES:,} combinations of "
                "values. Is a group column an ID, or does a numeric one hold text?"
            )
        coded = {key: encode(spec, key, cells[f"key{n}"].combine_chunks()) for n, key in enumerate(keys)}
        members = identify(spec, coded, cells["rows"].to_numpy())
        flagged = int(cells["flagged"].to_numpy().sum())
        return cls(frame, rows.numbers, members, cells["member"].to_numpy(), flagged)

    def lookup(self, per_group: Array) -> str:
        """SQL for the value of a row's group. It is null for raw values that the count did not see."""
        if not len(self.hashes):
            return "bigint(NULL)"
        values = array_literal(per_group[self.members.group])
        return f"try_element_at(map_from_arrays({array_literal(self.hashes)}, {values}), member)"

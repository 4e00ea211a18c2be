"""A source's `join`."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.model.plan import Input
from fairspark.model.values import FIRST_INEXACT, WHOLE_FLOAT
from fairspark.sources import joins as rules
from fairspark.sources.columns import find_column
from fairspark.sources.source import Join
from fairspark.spark.columns import leaves, paths_of, quoted
from fairspark.spark.session import refuse


def joined(
    left: DataFrame, right: DataFrame, joins: Sequence[Join], number: int, inputs: Sequence[Input]
) -> DataFrame:
    """A left join, so a row with no match stays, with nulls. With no `inputs`, every column is added."""
    keys = [_comparable(_key(left, mine), _key(right, theirs)) for mine, theirs in joins[number].on.items()]
    added = rules.added_columns(joins, number, paths_of(left.schema), paths_of(right.schema), inputs)
    aliases = [f"fairspark key {number}" for number in range(len(keys))]
    keyed = right.select(
        *(theirs.alias(alias) for (_, theirs), alias in zip(keys, aliases, strict=True)),
        F.struct(*map(quoted, added)).alias("row"),
    )
    # Checked in the scan itself, so that no row can be added between a check and the count.
    repeated = refuse(rules.repeated_key(joins, number))
    matches = keyed.groupBy(*map(quoted, aliases)).agg(
        F.first("row").alias("fairspark row"), F.count("*").alias("fairspark matches")
    )
    left = left.withColumns({alias: mine for (mine, _), alias in zip(keys, aliases, strict=True)})
    row = F.when(F.col("fairspark matches") > 1, repeated).otherwise(F.col("fairspark row"))
    matched = left.join(matches, aliases, "left")
    matched = matched.select("*", *(row.getField(column).alias(column) for column in added))
    return matched.drop(*aliases, "fairspark row", "fairspark matches")


def _key(frame: DataFrame, name: str) -> tuple[Column, T.DataType]:
    types = dict(leaves(frame.schema.fields))
    path = find_column(Input(name, "join key"), list(types))
    return F.col(quoted(*path)), types[path]


def _exact(column: Column, kind: T.DataType) -> Column:
    if not isinstance(kind, T.DoubleType):
        return column
    is_rounded = (F.abs(column) >= FIRST_INEXACT) & ~F.isnan(column)
    return F.when(is_rounded, refuse(rules.INEXACT_KEY)).otherwise(column)


def _comparable(*sides: tuple[Column, T.DataType]) -> tuple[Column, ...]:
    """Unlike keys meet as text: as numbers, `01` would match `1`, and long IDs each other."""
    kinds = [kind for _, kind in sides]
    if all(isinstance(kind, T.NumericType) for kind in kinds):
        return tuple(_exact(*side) for side in sides)

    def as_text(column: Column, kind: T.DataType) -> Column:
        text = column.cast("string")
        if isinstance(kind, T.FractionalType):  # Whole numbers, as pandas keeps them beside nulls.
            text = F.when(column % 1 == 0, column.cast("decimal(38,0)").cast("string")).otherwise(text)
        text = F.regexp_replace(F.trim(text), f"^{WHOLE_FLOAT.pattern}$", "$1")  # And writes them.
        return F.when(text != "", text)

    return tuple(as_text(*side) for side in sides)

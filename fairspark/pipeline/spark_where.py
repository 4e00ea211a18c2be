"""A source's `where`. To compare text with 0, Spark makes a whole number of it: '0.7' is 0, or an error."""

import io
import re
from contextlib import redirect_stdout

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.engines.spark_session import quoted, readable_errors, refuse
from fairspark.values import NUMBER_PATTERN, UNKNOWN_WORDS


def compared_with_numbers(frame: DataFrame, where: str | None) -> list[str]:
    """The text columns that the condition turns into numbers. No row is read."""
    if where is None:
        return []
    with readable_errors("apply `where`"), redirect_stdout(io.StringIO()) as plan:
        frame.limit(0).where(where).explain(extended=True)
    analysed = plan.getvalue().partition("== Analyzed Logical Plan ==")[2]
    condition = analysed.partition("Filter ")[2].partition("GlobalLimit 0")[0]
    texts = [field.name for field in frame.schema if isinstance(field.dataType, T.StringType)]
    cast = r"cast\({}#\d+ as (int|bigint|float|double)\)"
    return [name for name in texts if re.search(cast.format(re.escape(name)), condition)]


def filtered(frame: DataFrame, where: str | None) -> DataFrame:
    """The rows that meet the condition, which takes such text for the number that it spells."""
    if where is None:
        return frame
    copies = {name: f"fairspark text {n}" for n, name in enumerate(compared_with_numbers(frame, where))}
    if not copies:
        return frame.where(where)
    aside = [F.col(quoted(name)).alias(copy) for name, copy in copies.items()]
    numbers = [_as_number(name) if name in copies else F.col(quoted(name)) for name in frame.columns]
    restored = [F.col(quoted(copies.get(name, name))).alias(name) for name in frame.columns]
    with readable_errors("apply `where`"):
        return frame.select(*numbers, *aside).where(where).select(*restored)


def _as_number(name: str) -> Column:
    text = F.trim(F.col(quoted(name)))
    refusal = refuse(f"`where` compares column {name!r} with a number, but it holds '", text, "'.")
    is_long = text.rlike(r"^[+-]?\d{17,}$")  # As doubles, neighbouring IDs would be equal.
    too_long = refuse(f"column {name!r} holds long IDs as text. In `where`, compare it with quoted text.")
    return (
        F.when(is_long, too_long)
        .when(text.rlike(NUMBER_PATTERN), text.cast("double"))
        .when(~F.lower(text).isin(*UNKNOWN_WORDS), refusal)
        .alias(name)
    )

"""A source's `where`. To compare text with 0, Spark makes a whole number of it: '0.7' is 0, or an error.

So text that meets a number is first read as the number that it spells.
"""

from dataclasses import dataclass

import sqlglot
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fairspark.errors import ConfigError
from fairspark.model.marks import SKIPPED
from fairspark.model.values import NUMBER_PATTERN, UNKNOWN_WORDS, fold
from fairspark.sources.spark.sql_text import DIALECT, names_in
from fairspark.spark.columns import TEXT_TYPES, leaves, quoted
from fairspark.spark.errors import REFUSAL_END, REFUSAL_START
from fairspark.spark.session import quietly, readable_errors

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
# Spark gives the operands of each of these one type.
_OF_ONE_TYPE = (
    *(*_ORDERINGS, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
)


@dataclass(frozen=True)
class Condition:
    """`numeric` has the folded names of the text columns that `sql` reads as numbers."""

    sql: str
    numeric: frozenset[str] = frozenset()

    @classmethod
    def of(cls, where: str, frame: DataFrame) -> "Condition":
        """No row is read."""
        with readable_errors("apply `where`"):
            frame.where(where).schema  # noqa: B018 (Spark's own words for a mistake are the best.)
        texts = {fold(path[-1]) for path, kind in leaves(frame.schema) if isinstance(kind, TEXT_TYPES)}
        if texts.isdisjoint(map(fold, names_in(where))):
            return cls(where)
        try:
            tree = exp.paren(sqlglot.parse_one(where, DIALECT))
        except SqlglotError:
            raise ConfigError(
                "cannot tell which text `where` compares with numbers. Give it as a `query`."
            ) from None
        numeric: set[str] = set()
        for node in reversed(list(tree.find_all(*_OF_ONE_TYPE))):  # The innermost first.
            numeric |= {fold(column.name) for column in _read_as_numbers(node, frame)}
        return cls(tree.sql(DIALECT), frozenset(numeric)) if numeric else cls(where)


def filtered(frame: DataFrame, where: str | None) -> DataFrame:
    if where is None:
        return frame
    condition = F.expr(Condition.of(where, frame).sql)
    with readable_errors("apply `where`"):
        # A skipped row has no values to meet a condition with, and must still be counted.
        return frame.where(
            (F.col(quoted(SKIPPED)) > 0) | condition if SKIPPED in frame.columns else condition
        )


def _read_as_numbers(node: exp.Expr, frame: DataFrame) -> list[exp.Column]:
    """Rewrites the node's operands that need it, and gives the columns in them."""
    operands = [each for each in node.iter_expressions() if not isinstance(each, exp.Subquery | exp.Null)]
    kinds = [_type_of(each, frame) for each in operands]
    texts = [each for each, kind in zip(operands, kinds, strict=True) if isinstance(kind, TEXT_TYPES)]
    of_columns = [each for each in texts if each.find(exp.Column)]
    columns = [column for each in of_columns for column in each.find_all(exp.Column)]
    if any(isinstance(kind, T.NumericType) for kind in kinds):
        for operand in of_columns:
            operand.replace(_as_number(operand))
        return columns
    if isinstance(node, _ORDERINGS) and len(of_columns) == len(operands):  # As text, 10 is below 9.
        as_numbers = node.copy()
        for operand in list(as_numbers.iter_expressions()):
            operand.replace(_as_number(operand))
        are_numbers = exp.and_(
            *(_parsed(f"trim({each.sql(DIALECT)}) RLIKE '{NUMBER_PATTERN}'") for each in operands)
        )
        node.replace(exp.case().when(are_numbers, as_numbers).else_(node.copy()))
        return columns
    return []


def _type_of(operand: exp.Expr, frame: DataFrame) -> T.DataType:
    if isinstance(operand, exp.Literal):
        return T.StringType() if operand.is_string else T.DoubleType()
    try:
        with quietly():
            return frame.selectExpr(operand.sql(DIALECT)).schema[0].dataType
    except AnalysisException:  # It is of a subquery's table, or a lambda's argument.
        return T.NullType()


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)


def _as_number(operand: exp.Expr) -> exp.Expr:
    text = f"trim({operand.sql(DIALECT)})"
    name = next(operand.find_all(exp.Column)).name
    unknown = ", ".join(f"'{word}'" for word in sorted(UNKNOWN_WORDS))

    def refusal(message: str, value: str = "''", end: str = "") -> str:
        before, after = (
            exp.Literal.string(each).sql(DIALECT) for each in (REFUSAL_START + message, end + REFUSAL_END)
        )
        return f"raise_error(concat({before}, {value}, {after}))"

    # As doubles, neighbouring IDs would be equal.
    too_long = refusal(f"column {name!r} holds long IDs as text. In `where`, compare it with quoted text.")
    no_number = refusal(f"`where` compares column {name!r} with a number, but it holds '", text, "'.")
    return _parsed(
        f"CASE WHEN {text} RLIKE '^[+-]?[0-9]{{17,}}$' THEN {too_long} "
        f"WHEN {text} RLIKE '{NUMBER_PATTERN}' THEN CAST({text} AS DOUBLE) "
        f"WHEN lower({text}) NOT IN ({unknown}) THEN {no_number} END"
    )

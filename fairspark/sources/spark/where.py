"""A source's `where`, in which text that meets a number or a date is read as the one that it spells.

Left to itself, Spark makes 0 of '0.7' to compare it with 0, and puts '10' below '9'.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import sqlglot
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fairspark.errors import ConfigError
from fairspark.model.marks import SKIPPED
from fairspark.model.periods import ISO_DATE
from fairspark.model.values import fold, parse_number
from fairspark.sources.spark import text_values
from fairspark.sources.spark.sql_text import DIALECT, names_in
from fairspark.spark.columns import TEXT_TYPES, TIME_TYPES, leaves, quoted
from fairspark.spark.session import quietly, readable_errors

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPARISONS = (*_ORDERINGS, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_EXTREMES = (exp.Greatest, exp.Least)
# Spark gives the operands of each of these one type.
_OF_ONE_TYPE = (*_COMPARISONS, *_ARITHMETIC, *_EXTREMES, exp.Coalesce, exp.Nullif)
_FARTHEST_ZONES = timedelta(days=2)


@dataclass(frozen=True)
class Condition:
    """`numeric` has the folded names of the text columns that `sql` only ever reads as numbers."""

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
            tree = exp.paren(_parsed(where))
        except SqlglotError:
            raise ConfigError(
                "cannot tell which text `where` compares with numbers. Give it as a `query`."
            ) from None
        as_written, uses = tree.sql(DIALECT), [fold(each.name) for each in tree.find_all(exp.Column)]
        as_numbers = []
        for node in reversed(list(tree.find_all(*_OF_ONE_TYPE))):  # The innermost first.
            as_numbers += _rewrite(node, frame)
        numeric = frozenset(name for name in as_numbers if as_numbers.count(name) >= uses.count(name))
        return cls(where) if tree.sql(DIALECT) == as_written else cls(tree.sql(DIALECT), numeric)


def filtered(frame: DataFrame, where: str | None) -> DataFrame:
    if where is None:
        return frame
    condition = F.expr(Condition.of(where, frame).sql)
    with readable_errors("apply `where`"):
        # A skipped row has no values to meet a condition with, and must still be counted.
        return frame.where(
            (F.col(quoted(SKIPPED)) > 0) | condition if SKIPPED in frame.columns else condition
        )


def _rewrite(node: exp.Expr, frame: DataFrame) -> list[str]:
    """Changes the node where it needs that. Gives a column's name each time that it is read as a number."""
    if node.args.get("query"):  # IN (SELECT ...)
        return []
    operands = [each for each in node.iter_expressions() if not isinstance(each, exp.Null)]
    kinds = [_type_of(each, frame) for each in operands]
    texts = [
        each
        for each, kind in zip(operands, kinds, strict=True)
        if isinstance(kind, TEXT_TYPES) and each.find(exp.Column) and not each.find(exp.Select)
    ]
    if not texts:
        return []
    names = [fold(column.name) for each in texts for column in each.find_all(exp.Column)]
    others = [each for each in operands if not any(each is text for text in texts)]
    words = [each.name for each in others if each.is_string]
    if any(isinstance(kind, T.NumericType) for kind in kinds):
        for operand in texts:
            operand.replace(_as_number(operand))
        return names
    has_time = any(isinstance(kind, TIME_TYPES) for kind in kinds)
    if isinstance(node, _COMPARISONS) and (has_time or (words and all(re.match(ISO_DATE, w) for w in words))):
        _compare_as_times(node, texts, words if len(words) == len(others) else [])
    elif isinstance(node, _ORDERINGS) and len(words) == len(others) and None not in map(parse_number, words):
        _order_as_numbers(node, texts)
        return names
    return []


def _order_as_numbers(node: exp.Expr, texts: Sequence[exp.Expr]) -> None:
    """Where both sides are text, and so may be no numbers at all."""
    as_numbers = node.copy()
    for operand in list(as_numbers.iter_expressions()):
        operand.replace(_as_number(operand) if operand in texts else exp.cast(operand.copy(), "double"))
    are_numbers = " AND ".join(text_values.is_number(each.sql(DIALECT)) for each in texts)
    node.replace(_either(are_numbers, as_numbers, node, texts))


def _compare_as_times(node: exp.Expr, texts: Sequence[exp.Expr], dates: Sequence[str]) -> None:
    as_times = node.copy()
    for operand in list(as_times.iter_expressions()):
        if operand in texts:
            operand.replace(_parsed(text_values.time(operand.sql(DIALECT), _name_in(operand))))
    are_dates = " AND ".join(text_values.is_date(each.sql(DIALECT)) for each in texts)
    ranges = list(_text_range(node, dates)) if _must_hold(node) else []
    node.replace(exp.paren(exp.and_(_either(are_dates, as_times, node, texts), *ranges)))


def _either(condition: str, rewritten: exp.Expr, node: exp.Expr, texts: Sequence[exp.Expr]) -> exp.Expr:
    cases = exp.case().when(_parsed(condition), rewritten)
    # As text, 'NULL' is above every number and date. Beside a typed date, Spark would stop at it.
    if isinstance(node, _ORDERINGS) or not all(
        each.is_string or each in texts for each in node.iter_expressions()
    ):
        is_unknown = " OR ".join(text_values.is_unknown(each.sql(DIALECT)) for each in texts)
        cases = cases.when(_parsed(is_unknown), exp.null())
    return cases.else_(node.copy())


def _must_hold(node: exp.Expr) -> bool:
    return node.parent is None or (isinstance(node.parent, exp.And | exp.Paren) and _must_hold(node.parent))


def _text_range(node: exp.Expr, dates: Sequence[str]) -> Iterator[exp.Expr]:
    """Plain comparisons that the node implies in any time zone, by which Parquet and databases can prune."""
    column = node.this
    with suppress(ValueError, OverflowError):  # Spark has words for a date that does not exist.
        days = [date.fromisoformat(each[:10]) for each in dates]
        if not (days and isinstance(column, exp.Column)):
            return
        if isinstance(node, exp.GT | exp.GTE | exp.Between | exp.EQ | exp.In):
            yield exp.GTE(this=column.copy(), expression=exp.Literal.string(min(days) - _FARTHEST_ZONES))
        if isinstance(node, exp.LT | exp.LTE | exp.Between | exp.EQ | exp.In):
            day_after = max(days) + _FARTHEST_ZONES + timedelta(days=1)
            yield exp.LT(this=column.copy(), expression=exp.Literal.string(day_after))


def _type_of(operand: exp.Expr, frame: DataFrame) -> T.DataType:
    if isinstance(operand, exp.Literal):
        return T.StringType() if operand.is_string else T.DoubleType()
    try:
        with quietly():
            return frame.selectExpr(operand.sql(DIALECT)).schema[0].dataType
    except AnalysisException:  # It is of a subquery's table, or a lambda's argument.
        return T.NullType()


def _as_number(operand: exp.Expr) -> exp.Expr:
    if not isinstance(operand.unnest(), _EXTREMES):
        return _parsed(text_values.number(operand.sql(DIALECT), _name_in(operand)))
    extreme = operand.unnest().copy()
    for each in list(extreme.iter_expressions()):
        each.replace(_as_number(each))
    return extreme


def _name_in(operand: exp.Expr) -> str:
    return (operand.find(exp.Column) or operand).name


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)

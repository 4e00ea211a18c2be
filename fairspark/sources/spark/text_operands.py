"""Rewrites a condition, so that text that meets a number or a date is read as the one that it spells.

Left to itself, Spark makes 0 of '0.7' to compare it with 0, and puts '10' below '9'.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

import sqlglot
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from sqlglot import exp

from fairspark.model.periods import FARTHEST_ZONES, ISO_DATE, WRITTEN_DATE
from fairspark.model.values import fold, parse_number
from fairspark.sources.spark import text_values
from fairspark.sources.spark.sql_text import DIALECT
from fairspark.spark.columns import TEXT_TYPES, TIME_TYPES
from fairspark.spark.session import quietly

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPARISONS = (*_ORDERINGS, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_EXTREMES = (exp.Greatest, exp.Least)
# Each of these gives one of its operands.
_CHOICES = (*_EXTREMES, exp.Coalesce, exp.Nullif, exp.Case, exp.If)


class _Readings(NamedTuple):
    """A column's folded name, once for each time that it is read as a number or as a time."""

    numbers: list[str]
    times: list[str]


def read_texts_as_values(tree: exp.Expr, frame: DataFrame) -> frozenset[str]:
    """Changes the tree. Gives the folded names of the text columns that it only ever reads as numbers."""
    for case in tree.find_all(exp.Case):
        _spell_out(case)
    uses = Counter(fold(each.name) for each in tree.find_all(exp.Column) if not _is_tested_for_null(each))
    numbers, times = Counter[str](), Counter[str]()
    for node in reversed(list(tree.find_all(*_COMPARISONS, *_ARITHMETIC, *_CHOICES))):  # The innermost first.
        if not (isinstance(node, exp.If) and isinstance(node.parent, exp.Case)):
            readings = _rewrite(node, frame)
            numbers.update(readings.numbers)
            times.update(readings.times)
    read = numbers + times
    for column in filter(_is_tested_for_null, list(tree.find_all(exp.Column))):
        if fold(column.name) in read:  # What is null as a number must be null here too.
            column.replace(_parsed(f"IF({text_values.is_unknown(_sql(column))}, NULL, {_sql(column)})"))
    return frozenset(name for name, count in numbers.items() if count >= uses[name])


def _is_tested_for_null(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Is) and isinstance(column.parent.expression, exp.Null)


def _rewrite(node: exp.Expr, frame: DataFrame) -> _Readings:
    operands = _operands_of(node)
    kinds = [_type_of(each, frame) for each in operands]
    texts = [
        each
        for each, kind in zip(operands, kinds, strict=True)
        if isinstance(kind, TEXT_TYPES) and each.find(exp.Column) and not each.find(exp.Select)
    ]
    if not texts:
        return _Readings([], [])
    has_number = any(isinstance(kind, T.NumericType) for kind in kinds)
    if has_number or (isinstance(node, _ARITHMETIC) and len(texts) == len(operands)):
        names = _names_of_values(texts)
        for operand in texts:
            _read_as_number(operand)
        return _Readings(names, [])
    words = [each.name for each in operands if each.is_string]
    times = [each for each, kind in zip(operands, kinds, strict=True) if isinstance(kind, TIME_TYPES)]
    if isinstance(node, _COMPARISONS) and len(texts) + len(words) + len(times) == len(operands):
        return _compare_by_value(node, texts, words, times)
    return _Readings([], [])


def _compare_by_value(
    node: exp.Expr, texts: Sequence[exp.Expr], words: Sequence[str], times: Sequence[exp.Expr]
) -> _Readings:
    """With quoted `words`, typed `times` or other texts. Only each row shows what its texts are."""
    is_ordered = isinstance(node, _ORDERINGS) or any(each.find(*_EXTREMES) for each in texts)
    has_date = bool(times) or any(re.match(WRITTEN_DATE, word) for word in words)
    are_plain_words = bool(words) and not any(re.match(r"[-+.]?\d", word) for word in words)
    if not has_date and (are_plain_words or not is_ordered):
        return _Readings([], [])
    may_be_numbers = not has_date and None not in map(parse_number, words)
    may_be_times = all(re.match(ISO_DATE, word) for word in words)
    sqls, cases = [_sql(each) for each in texts], exp.case()
    if may_be_numbers:
        cases = cases.when(_parsed(" AND ".join(map(text_values.is_number, sqls))), _with_numbers(node))
    if may_be_times:
        are_dates = _parsed(" AND ".join(map(text_values.is_iso_date, sqls)))
        cases = cases.when(are_dates, _with_times(node, times))
    if is_ordered or times:  # As text, 'NULL' is above every number and date.
        cases = cases.when(_parsed(" OR ".join(map(text_values.is_unknown, sqls))), exp.null())
    misleads = text_values.sort_wrongly if is_ordered else text_values.are_unlike_dates
    others = [each for each in _operands_of(node) if each is not texts[0]]
    # One word of each form will do, however long a list is.
    by_form = {re.sub(r"\d", "9", each.name) if each.is_string else each: each for each in others}
    for other in by_form.values():
        pair = sqls[0], f"CAST({_sql(other)} AS STRING)"
        refusal = text_values.cannot_compare(*pair, _name_in(texts[0]))
        cases = cases.when(_parsed(misleads(*pair)), _parsed(refusal))
    can_prune = may_be_times and len(words) == len(others) and _must_hold(node)
    ranges = list(_text_range(node, words)) if can_prune else []
    node.replace(exp.paren(exp.and_(cases.else_(node.copy()), *ranges)))
    names = _names_of_values(texts)
    return _Readings(names if may_be_numbers else [], names if may_be_times else [])


def _spell_out(case: exp.Case) -> None:
    """`CASE x WHEN 9` as `CASE WHEN x = 9`."""
    if subject := case.this:
        for branch in case.args["ifs"]:
            branch.set("this", exp.EQ(this=exp.paren(subject.copy()), expression=branch.this))
        case.set("this", None)


def _operands_of(node: exp.Expr) -> list[exp.Expr]:
    """Those that Spark gives one type."""
    operands: list[exp.Expr | None] = list(node.iter_expressions())
    if isinstance(node, exp.Case):
        operands = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        operands = [node.args["true"], node.args.get("false")]
    elif node.args.get("query"):  # IN (SELECT ...)
        operands = []
    return [each for each in operands if each is not None and not isinstance(each, exp.Null)]


def _values_of(operand: exp.Expr) -> list[exp.Expr]:
    """The operand, or all that it chooses among."""
    inner = operand.unnest()
    if not isinstance(inner, _CHOICES) or isinstance(inner, exp.Nullif):  # Its second is no value.
        return [inner]
    return [value for each in _operands_of(inner) for value in _values_of(each)]


def _names_of_values(texts: Sequence[exp.Expr]) -> list[str]:
    return [fold(each.name) for text in texts for each in _values_of(text) if isinstance(each, exp.Column)]


def _read_as_number(operand: exp.Expr) -> None:
    for value in _values_of(operand):
        value.replace(_parsed(text_values.number(_sql(value), _name_in(value))))


def _with_numbers(node: exp.Expr) -> exp.Expr:
    rewritten = node.copy()
    for operand in _operands_of(rewritten):
        _read_as_number(operand)
    return rewritten


def _with_times(node: exp.Expr, typed: Sequence[exp.Expr]) -> exp.Expr:
    rewritten = node.copy()
    for operand in _operands_of(rewritten):
        if operand not in typed:
            operand.replace(_parsed(text_values.time(_sql(operand))))
    return rewritten


def _must_hold(node: exp.Expr) -> bool:
    return node.parent is None or (isinstance(node.parent, exp.And | exp.Paren) and _must_hold(node.parent))


def _text_range(node: exp.Expr, dates: Sequence[str]) -> Iterator[exp.Expr]:
    """Plain comparisons that the node implies in any time zone, by which Parquet and databases can prune."""
    column = node.this
    with suppress(ValueError, OverflowError):  # A date that does not exist is refused in the scan.
        days = [date.fromisoformat(each[:10]) for each in dates]
        if not isinstance(column, exp.Column):
            return
        if isinstance(node, exp.GT | exp.GTE | exp.Between | exp.EQ | exp.In):
            yield exp.GTE(this=column.copy(), expression=exp.Literal.string(min(days) - FARTHEST_ZONES))
        if isinstance(node, exp.LT | exp.LTE | exp.Between | exp.EQ | exp.In):
            day_after = max(days) + FARTHEST_ZONES + timedelta(days=1)
            yield exp.LT(this=column.copy(), expression=exp.Literal.string(day_after))


def _type_of(operand: exp.Expr, frame: DataFrame) -> T.DataType:
    if isinstance(operand, exp.Literal):
        return T.StringType() if operand.is_string else T.DoubleType()
    try:
        with quietly():
            return frame.selectExpr(_sql(operand)).schema[0].dataType
    except AnalysisException:  # It is of a subquery's table, or a lambda's argument.
        return T.NullType()


def _name_in(operand: exp.Expr) -> str:
    return (operand.find(exp.Column) or operand).name


def _sql(node: exp.Expr) -> str:
    return node.sql(DIALECT)


def _parsed(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)

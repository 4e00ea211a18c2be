"""SQL that reads a text as the number or the time that it spells, and stops the scan where it cannot."""

from sqlglot import exp

from fairspark.model.periods import ISO_DATE, WRITTEN_DATE
from fairspark.model.values import FIRST_INEXACT, NUMBER_PATTERN, UNKNOWN_WORDS
from fairspark.sources.spark.sql_text import DIALECT
from fairspark.spark.errors import REFUSAL_END, REFUSAL_START

# Spark reads an offset only after seconds, and with no space before it.
MOMENT_REWRITES = ((" ?(UTC|GMT)$", "Z"), (" ([Z+-])", "$1"), (r"^(.{16})(?=[Z+-])", "$1:00"))


def is_number(text: str) -> str:
    return _matches(text, NUMBER_PATTERN)


def is_iso_date(text: str) -> str:
    return _matches(text, ISO_DATE)


def are_unlike_dates(one: str, other: str) -> str:
    """Whether they could be one day without being one text."""
    return f"({_are_dates(one, other)} AND ({is_iso_date(one)}) <> ({is_iso_date(other)}))"


def sort_wrongly(one: str, other: str) -> str:
    """As do 9:30 and 12:00, or 01/02/2027 and 12/01/2026."""
    digits = [f"length(regexp_extract(trim({each}), '^[0-9]*', 0))" for each in (one, other)]
    forms = [f"translate(left(trim({each}), 10), '012345678', '999999999')" for each in (one, other)]
    are_year_first = f"{forms[0]} = {forms[1]} AND {forms[0]} LIKE '9999_99_99'"
    return (
        f"({digits[0]} <> {digits[1]} AND {digits[0]} > 0 AND {digits[1]} > 0 "
        f"OR {_are_dates(one, other)} AND NOT ({are_year_first}))"
    )


def cannot_compare(one: str, other: str, column: str) -> str:
    return _refusal(
        literal("`where` cannot compare '"),
        one,
        literal(f"' in column {column!r} with '"),
        other,
        literal(
            "': they are not written alike, or not year first. Write dates as 2027-01-02, or read "
            "the column with a function such as to_date(column, pattern)."
        ),
    )


def is_unknown(text: str) -> str:
    return f"lower(trim({text})) IN ({', '.join(map(literal, sorted(UNKNOWN_WORDS)))})"


def number(text: str, column: str) -> str:
    value = f"CAST(trim({text}) AS DOUBLE)"
    too_long = _refusal(
        literal(
            f"column {column!r} holds numbers too long to compare exactly, such as IDs. "
            "In `where`, compare it with quoted text, or cast it to DECIMAL(38)."
        )
    )
    is_too_long = f"abs({value}) >= {FIRST_INEXACT} AND abs({value}) < CAST('Infinity' AS DOUBLE)"
    no_number = _refusal(
        literal(f"`where` compares column {column!r} with a number, but it holds '"), text, literal("'.")
    )
    return (
        f"CASE WHEN {is_number(text)} THEN IF({is_too_long}, {too_long}, {value}) "
        f"WHEN NOT {is_unknown(text)} THEN {no_number} END"
    )


def time(text: str) -> str:
    """Of a text that `is_iso_date`."""
    moment = f"trim({text})"
    for pattern, replacement in MOMENT_REWRITES:
        moment = f"regexp_replace({moment}, {literal(pattern)}, {literal(replacement)})"
    no_time = _refusal(
        literal("`where` cannot read '"), text, literal("' as a time, such as 2027-01-02 09:30:00+01:00.")
    )
    return f"coalesce(try_cast({moment} AS TIMESTAMP), {no_time})"


def literal(text: str) -> str:
    return exp.Literal.string(text).sql(DIALECT)


def _matches(text: str, pattern: str) -> str:
    return f"trim({text}) RLIKE {literal(pattern)}"


def _are_dates(one: str, other: str) -> str:
    return f"{_matches(one, WRITTEN_DATE)} AND {_matches(other, WRITTEN_DATE)}"


def _refusal(*pieces: str) -> str:
    # Spark quotes this SQL in its own errors, where whole marks would pass for a refusal.
    start, end = ([literal(mark[0]), literal(mark[1:])] for mark in (REFUSAL_START, REFUSAL_END))
    return f"raise_error(concat({', '.join([*start, *pieces, *end])}))"

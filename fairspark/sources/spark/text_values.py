"""SQL that reads a text as the number or the time that it spells, and stops the scan where it cannot."""

from sqlglot import exp

from fairspark.model.periods import ISO_DATE, WRITTEN_DATE
from fairspark.model.values import NUMBER_PATTERN, UNKNOWN_WORDS
from fairspark.sources.spark.sql_text import DIALECT
from fairspark.spark.errors import REFUSAL_END, REFUSAL_START

# Spark reads an offset only after seconds, and with no space before it.
MOMENT_REWRITES = ((" ?(UTC|GMT)$", "Z"), (" ([Z+-])", "$1"), (r"^(.{16})(?=[Z+-])", "$1:00"))

_FIRST_INEXACT = 2**53  # From here on, neighbouring whole numbers can be one double.


def is_number(text: str) -> str:
    return _matches(text, NUMBER_PATTERN)


def is_date(text: str) -> str:
    return _matches(text, WRITTEN_DATE)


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
    is_too_long = f"abs({value}) >= {_FIRST_INEXACT} AND abs({value}) < CAST('Infinity' AS DOUBLE)"
    no_number = _refusal(
        literal(f"`where` compares column {column!r} with a number, but it holds '"), text, literal("'.")
    )
    return (
        f"CASE WHEN {is_number(text)} THEN IF({is_too_long}, {too_long}, {value}) "
        f"WHEN NOT {is_unknown(text)} THEN {no_number} END"
    )


def time(text: str, column: str) -> str:
    """Of a text that `is_date`."""
    moment = f"trim({text})"
    for pattern, replacement in MOMENT_REWRITES:
        moment = f"regexp_replace({moment}, {literal(pattern)}, {literal(replacement)})"
    no_time = _refusal(
        literal(f"`where` compares column {column!r} with a date, but it holds '"),
        text,
        literal("'. Write its dates as 2027-01-02, or read them in `where` with to_date(column, pattern)."),
    )
    return f"coalesce(IF({_matches(text, ISO_DATE)}, try_cast({moment} AS TIMESTAMP), NULL), {no_time})"


def literal(text: str) -> str:
    return exp.Literal.string(text).sql(DIALECT)


def _matches(text: str, pattern: str) -> str:
    return f"trim({text}) RLIKE {literal(pattern)}"


def _refusal(*pieces: str) -> str:
    return f"raise_error(concat({', '.join([literal(REFUSAL_START), *pieces, literal(REFUSAL_END)])}))"

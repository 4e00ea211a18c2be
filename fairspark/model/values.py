"""What the text of a value means: when two spellings are one, and which words say yes, no or unknown."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

MISSING = "(missing)"
YES = frozenset({"1", "yes", "y", "t"})
NO = frozenset({"0", "no", "n", "f"})
# For labels, decisions and numbers only. As a group, "NA" may well be Namibia.
UNKNOWN_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", MISSING})
# These may stand for no answer, or be an answer. They are never taken for either without being told.
UNDECIDED_WORDS = frozenset(
    {"pending", "unknown", "not known", "missing", "tbd", "undecided", "in progress", "in review"}
    | {"under review", "not available", "not applicable", "not yet known", "<na>", "\\n"}
)

# Spark's and Arrow's own casts accept different things, such as "1d".
FINITE_NUMBER = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?"
NUMBER_PATTERN = rf"(?i)^({FINITE_NUMBER}|[+-]?inf(inity)?)$"
FIRST_INEXACT = 2**53  # From here on, neighbouring whole numbers can be one double.

_NAN = ("NaN", "nan")  # As programs write it. "Nan" is a province and a name.
_DECIMAL = re.compile(r"[+-]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})")
WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_INTERVAL = re.compile(r"[(\[]-?([\d.]+|inf), -?([\d.]+|inf)[)\]]")
_BOOLEANS = {"true": "1", "false": "0"}
_PADDED_CODE = re.compile(r"0[0-9]")
_LEADING_NUMBER = re.compile(r"(under )?[(\[]?(-?\d+(?:\.\d+)?|-inf\b)")


def as_text(value: object) -> str:
    """A setting's value, spelled as the engines spell that value in a column."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def parse_number(text: str) -> float | None:
    return float(text) if re.match(NUMBER_PATTERN, text.strip()) else None


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str | None) -> str:
    """Equal for spellings that differ only in letter case, spacing or Unicode form. Blank is missing."""
    return tidy(unicodedata.normalize("NFKC", text or "").casefold()) or MISSING


@lru_cache(maxsize=1 << 16)
def fold_name(text: str | None) -> str:
    """Like `fold`, but for groups and segments, where NaN is missing.

    A column's type may differ from day to day, so `5.0` is the code `5`, and `true` is `1`.
    """
    if text is None or text.strip() in _NAN:
        return MISSING
    folded = fold(text)
    if _INTERVAL.fullmatch(folded):
        return re.sub(r"\.0+\b", "", folded)
    whole = WHOLE_FLOAT.fullmatch(folded)
    return whole[1] if whole else _BOOLEANS.get(folded, folded)


def fold_code(text: str | None) -> str | float:
    """Like `fold_name`, but a number is its value. `01` is a code of its own, and no number."""
    folded = fold_name(text)
    number = None if _PADDED_CODE.match(folded) else parse_number(folded)
    return folded if number is None else number


def fold_answer(text: str | None) -> str:
    """Like `fold`, but for labels and decisions, where `1`, `1.0` and `true` are one answer."""
    folded = fold(text)
    if _DECIMAL.fullmatch(folded.replace(",", ".")):
        return format(Decimal(folded.replace(",", ".")).normalize() + 0, "f")
    return _BOOLEANS.get(folded, folded)


def may_be_undecided(folded: str) -> bool:
    """Also of such spellings as `Pending review`, `N.A.` and `--`."""
    words = re.findall(r"[^\W_]+", folded)
    has_word = any(f" {word} " in f" {' '.join(words)} " for word in UNDECIDED_WORDS)
    return has_word or folded in UNDECIDED_WORDS or (folded.isascii() and "".join(words) in UNKNOWN_WORDS)


def band_names(edges: tuple[float, ...]) -> list[str]:
    lows = [as_text(edge) for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(lows)]
    return [f"under {lows[0]}", *inner, f"{lows[-1]} and over"]


def reading_order(folded: str) -> tuple[int, float, bool, str]:
    """Numbers, bands and intervals by value, then words, then the missing group."""
    if number := _LEADING_NUMBER.match(folded):
        return 0, float(number[2]), not number[1], folded
    return 1 + (folded == MISSING), 0.0, False, folded

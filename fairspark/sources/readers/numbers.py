"""Numbers as people write them: `0,5`, `1,234.5`, `1.234,5`, `1 234`."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fairspark.errors import InputError
from fairspark.sources.parts import FilePart, Wanted

_GAPS = " \u00a0\u202f'’"
_THOUSANDS = {".": f"[,{_GAPS}]", ",": f"[.{_GAPS}]"}  # by decimal mark
_NUMBER = {
    mark: rf"^[+-]?(\d*([{mark}]\d*)?|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}}([{mark}]\d*)?)$"
    for mark, gap in _THOUSANDS.items()
}
_COMMA_EXPONENT = r"^([+-]?\d+),(\d+[eE][+-]?\d+)$"


class Numbers:
    """Reads the numeric columns of one file, batch by batch.

    Most values show their own decimal mark. `1,234` does not, so it follows the rest of its column, or
    else the other numeric columns. Where they do not settle it, the file is refused.
    """

    def __init__(self, part: FilePart, columns: Sequence[Wanted], *, point_is_usual: bool = True) -> None:
        self._file, self._columns = part.file.path, columns
        self._given = part.options.get("decimal")
        self._point_is_usual = point_is_usual
        self._marks: dict[Wanted, set[str]] = defaultdict(set)
        self._unclear: dict[Wanted, str] = {}  # the first value such as 1,234
        self._chosen: dict[Wanted, str] = {}

    def convert(self, arrays: Sequence[pa.Array]) -> list[pa.Array]:
        """Numeric text as float64, or as text with plain numbers if some value is no number."""
        result = dict(zip(self._columns, arrays, strict=True))
        pending = {}
        for column, array in result.items():
            if column.is_numeric and pa.types.is_string(array.type):
                if self._given == "." or self._marks[column] == {"."}:
                    result[column] = _as_floats(array)
                if pa.types.is_string(result[column].type):
                    text = pc.utf8_trim_whitespace(array)
                    pending[column] = text, self._survey(column, text)
        for column, (text, fits) in pending.items():
            result[column] = _as_floats(_plain(text, fits, self._mark(column)) if fits else text)
        return list(result.values())

    def _survey(self, column: Wanted, text: pa.Array) -> dict[str, pa.Array]:
        """Which values are numbers under each decimal mark. Notes what they say about the column."""
        if not pc.any(pc.match_substring_regex(text, f"[.,{_GAPS}]")).as_py():
            return {}
        fits = {mark: pc.match_substring_regex(text, pattern) for mark, pattern in _NUMBER.items()}
        for mark, other in (".,", ",."):
            if pc.any(pc.and_not(fits[mark], fits[other])).as_py():
                self._marks[column].add(mark)
        either = text.filter(pc.and_(fits["."], fits[","]))
        if len(unclear := either.filter(pc.match_substring_regex(either, r"\d[.,]\d"))):
            self._unclear.setdefault(column, unclear[0].as_py())
        return fits

    def _mark(self, column: Wanted) -> str:
        if self._given or column not in self._unclear:
            return self._given or "."
        value = self._unclear[column]
        marks = self._marks[column] or set().union(*self._marks.values())
        if not marks and self._point_is_usual and "." in value:
            marks = {"."}
        if len(marks) != 1 or {self._chosen.setdefault(column, min(marks))} != marks:
            raise InputError(
                f"{self._file}: {value!r} in column {'.'.join(column.path)!r} is ambiguous, as its mark may "
                "separate decimals or thousands. Set the `decimal` option to '.' or ','."
            )
        return self._chosen[column]


def _plain(text: pa.Array, fits: dict[str, pa.Array], preferred: str) -> pa.Array:
    plain = pc.replace_substring_regex(text, _COMMA_EXPONENT, r"\1.\2")
    for mark in sorted(fits, key=lambda mark: mark == preferred):
        digits = pc.replace_substring_regex(text, _THOUSANDS[mark], "")
        plain = pc.if_else(fits[mark], pc.replace_substring(digits, ",", "."), plain)
    return plain


def _as_floats(text: pa.Array) -> pa.Array:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return text


def cell_text(value: object, numeric: bool = False) -> str | None:
    """A typed value of a sheet or a JSON record, as a person would write it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        # The exponent keeps a true 1.234 from being taken for text with a thousands mark.
        return f"{value:.16e}" if numeric else repr(value)
    return str(value).removesuffix(" 00:00:00")

"""The few functions that a count needs and that databases spell differently.

Each takes and gives SQL text, in which there are only numbers, fixed patterns and fairspark's own column
names. Users' names and values go through SQLAlchemy, which quotes or binds them.
"""

import math
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar


class Kind(Enum):
    TEXT = "text"  # Also whatever else has one spelling, such as an enum or a UUID.
    WHOLE = "integer"
    DECIMAL = "decimal"
    FLOAT32 = "real"
    FLOAT64 = "double"
    BOOLEAN = "boolean"
    DATE = "date"
    LOCAL_TIME = "timestamp"
    INSTANT = "timestamp with time zone"
    BINARY = "binary"
    NESTED = "array, map or struct"
    ANY = "any"  # In SQLite each value has a type of its own.


FLOATS = (Kind.FLOAT32, Kind.FLOAT64)
NUMBERS = (Kind.WHOLE, Kind.DECIMAL, *FLOATS)

_KINDS_BY_NAME = {
    r".*\[\d*\]|(array|map|struct|row|record|union)\b.*": Kind.NESTED,
    r"u?(tiny|small|big|huge)?int(eger|64)?": Kind.WHOLE,
    r"(decimal|numeric|bignumeric)\b.*": Kind.DECIMAL,
    r"real|float": Kind.FLOAT32,
    r"double|float64": Kind.FLOAT64,
    r"bool(ean)?": Kind.BOOLEAN,
    r"(var)?binary|blob|bytes": Kind.BINARY,
    r"date": Kind.DATE,
    r"timestamp.* with time zone": Kind.INSTANT,
    r"timestamp.*|datetime": Kind.LOCAL_TIME,
}


def portable(pattern: str) -> str:
    """As a literal with no backslash, which each database escapes in its own way."""
    plain = pattern.replace(r"\d", "[0-9]").replace(r"\.", "[.]").replace("(?:", "(")
    assert not set(plain) & set("\\'")
    return f"'{plain}'"


class Dialect:
    """Standard SQL, or else the commonest spelling."""

    title: ClassVar[str]
    kinds: ClassVar[Mapping[Any, Kind]] = {}  # By the driver's code for a type, where its name does not tell.
    read_only: ClassVar[str | None] = None  # Run first on a connection of fairspark's own.
    settings: ClassVar[str | None] = None  # Run before each query. They last for its transaction alone.
    # It works out a subquery's column anew wherever that is used, unless the subquery has a LIMIT.
    repeats_expressions: ClassVar[bool] = False
    overestimates_cells: ClassVar[bool] = False
    renames_repeats: ClassVar[bool] = False  # In a subquery, where others refuse two columns of one name.
    takes_options_apart: ClassVar[bool] = False  # Its URL has no place for some, such as a key's file.
    # A kind that its driver confuses with another, and the function that names the true type.
    unsure: ClassVar[tuple[Kind, str] | None] = None
    double_type: ClassVar[str] = "DOUBLE"
    whole_type: ClassVar[str] = "BIGINT"
    text_type: ClassVar[str] = "VARCHAR"

    def kind_of(self, code: Any) -> Kind:
        name = code if isinstance(code, int) else str(code).lower()
        named = (kind for pattern, kind in _KINDS_BY_NAME.items() if re.fullmatch(pattern, str(name)))
        return self.kinds.get(name) or next(named, Kind.TEXT)

    def prepare(self, driver_connection: Any) -> None:
        """Give a connection any function that the queries need and the database lacks."""

    def number(self, value: float) -> str:
        """Exactly this double. NaN is null, which fails every comparison as NaN does in numpy."""
        if math.isnan(value):
            return "NULL"
        return self.finite(value) if math.isfinite(value) else self.infinity("-" if value < 0 else "")

    def finite(self, value: float) -> str:
        return f"({value!r})" if "e" in repr(value) else f"({value!r}e0)"

    def infinity(self, sign: str) -> str:
        return f"CAST('{sign}Infinity' AS {self.double_type})"

    def double(self, x: str, kind: Kind) -> str:
        return f"CAST({x} AS {self.double_type})"

    def whole(self, x: str) -> str:
        return f"CAST({x} AS {self.whole_type})"

    def floor(self, x: str) -> str:
        """Of a number that is not negative. A cast would round in some databases."""
        return f"FLOOR({x})"

    def sqrt(self, x: str) -> str:
        return f"SQRT({x})"

    def partition_key(self, number: str) -> str:
        """A double, as PARTITION BY takes it."""
        return number

    def clip(self, x: str, low: str, high: str) -> str:
        return f"LEAST(GREATEST({x}, {low}), {high})"

    def remainder(self, x: str, divisor: int) -> str:
        return f"MOD({x}, {divisor})"

    def item(self, values: Sequence[float], index: str) -> str:
        """Counting from 0."""
        return f"(ARRAY[{self.items(values)}])[{self.whole(index)} + 1]"

    def items(self, values: Sequence[float]) -> str:
        return ", ".join(map(self.number, values))

    def split_items(self, values: Sequence[float]) -> str:
        """An array of texts, which is far shorter. Warehouses limit the length of a query."""
        return f"SPLIT('{','.join(repr(value).removesuffix('.0') for value in values)}', ',')"

    def text(self, x: str) -> str:
        return f"CAST({x} AS {self.text_type})"

    def exact(self, text: str) -> str:
        """Equal only where every letter is, whatever the column's collation."""
        return text

    def join_key(self, x: str) -> str:
        """Of bytes, or of exact text."""
        return x

    def plain(self, x: str, kind: Kind) -> str:
        """A value that is no text, as the driver can hand it over."""
        return x

    def trimmed(self, text: str) -> str:
        return f"TRIM({text}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160))"

    def first_dot(self, text: str) -> str:
        return f"STRPOS({text}, '.')"

    def matches(self, text: str, pattern: str) -> str:
        return self.search(text, portable(pattern))

    def without(self, text: str, pattern: str) -> str:
        """The text less what matches."""
        return f"REGEXP_REPLACE({text}, {portable(pattern)}, '')"

    def search(self, text: str, pattern: str) -> str:
        return f"REGEXP_LIKE({text}, {pattern})"

    def is_no_date(self, x: str) -> str:
        return f"{x} IS NULL"

    def day_text(self, x: str) -> str:
        """A date, or the day of a time with no zone, as 2027-01-02."""
        return self.text(f"CAST({x} AS DATE)")

    def seconds_of(self, instant: str) -> str:
        """Since 1970 in UTC, whatever the session's zone."""
        raise NotImplementedError

    def days_of(self, day_text: str) -> str:
        """Since 1970."""
        return f"(CAST({day_text} AS DATE) - DATE '1970-01-01')"

    def date_of(self, days: str) -> str:
        return f"(DATE '1970-01-01' + CAST({days} AS INTEGER))"

    def moment(self, text: str, kind: Kind) -> str:
        return f"DATE '{text[:10]}'" if kind is Kind.DATE else f"TIMESTAMP '{text}'"

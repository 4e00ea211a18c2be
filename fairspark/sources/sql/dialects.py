"""The spellings of each database that the tests run on, and every dialect by name."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from fairspark.errors import ConfigError, listing
from fairspark.sources.sql.cloud_dialects import BigQuery, Databricks, Snowflake, Trino
from fairspark.sources.sql.dialect import Dialect, Kind


class PostgreSql(Dialect):
    title = "PostgreSQL"
    kinds: ClassVar[Mapping[Any, Kind]] = {
        **dict.fromkeys([20, 21, 23], Kind.WHOLE),
        **dict.fromkeys([1000, 1005, 1007, 1009, 1015, 1016, 1021, 1022, 1231], Kind.NESTED),
        16: Kind.BOOLEAN,
        17: Kind.BINARY,
        700: Kind.FLOAT32,
        701: Kind.FLOAT64,
        1700: Kind.DECIMAL,
        1082: Kind.DATE,
        1114: Kind.LOCAL_TIME,
        1184: Kind.INSTANT,
    }
    read_only = "SET TRANSACTION READ ONLY"
    # With fewer digits, the server rounds each double that it sends. Compiling a long expression takes
    # seconds, and sorting the rows three times as long as hashing them.
    settings = """SELECT set_config('extra_float_digits', '3', true), set_config('jit', 'off', true),
        set_config('enable_sort', 'off', true),
        set_config('work_mem', GREATEST(pg_size_bytes(current_setting('work_mem')) / 1024, 65536)::text,
        true)"""
    overestimates_cells = True
    repeats_expressions = True
    double_type, whole_type, text_type = "DOUBLE PRECISION", "BIGINT", "TEXT"

    def finite(self, value: float) -> str:
        return f"FLOAT8 '{value!r}'"

    def exact(self, text: str) -> str:
        return f'({text} COLLATE "C")'

    def trimmed(self, text: str) -> str:
        return f"B{super().trimmed(text)}"

    def search(self, text: str, pattern: str) -> str:
        return f"({self.exact(text)} ~ {pattern})"  # A collation that ignores case allows no pattern.

    def first_dot(self, text: str) -> str:
        return super().first_dot(self.exact(text))

    def day_text(self, x: str) -> str:
        return f"TO_CHAR(CAST({x} AS TIMESTAMP), 'YYYY-MM-DD')"

    def seconds_of(self, instant: str) -> str:
        return f"CASE WHEN ISFINITE({instant}) THEN DATE_PART('epoch', {instant}) END"

    def is_no_date(self, x: str) -> str:
        return f"{x} IS NULL OR {x} IN ('infinity', '-infinity')"


class MySql(Dialect):
    title = "MariaDB"
    kinds: ClassVar[Mapping[Any, Kind]] = {
        **dict.fromkeys([1, 2, 3, 8, 9, 13, 16], Kind.WHOLE),
        0: Kind.DECIMAL,
        246: Kind.DECIMAL,
        4: Kind.FLOAT32,
        5: Kind.FLOAT64,
        10: Kind.DATE,
        14: Kind.DATE,
        12: Kind.LOCAL_TIME,
        7: Kind.INSTANT,
    }
    read_only = "START TRANSACTION READ ONLY"
    repeats_expressions = True
    unsure = Kind.TEXT, "CHARSET"
    whole_type, text_type = "SIGNED", "CHAR CHARACTER SET utf8mb4"

    def infinity(self, sign: str) -> str:
        return f"({sign}{sys.float_info.max!r})"  # It has none, and reads a larger number as this one.

    def item(self, values: Sequence[float], index: str) -> str:
        texts = ", ".join(f"'{value!r}'" for value in values)
        return self.double(f"ELT({index} + 1, {texts})", Kind.TEXT)

    def exact(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def join_key(self, x: str) -> str:
        return f"UNHEX(SHA2({x}, 256))"  # It cannot index long text, and would compare every pair of rows.

    def plain(self, x: str, kind: Kind) -> str:
        return f"({x} + 0)" if kind is Kind.WHOLE else x  # A BIT would come as bytes.

    def trimmed(self, text: str) -> str:
        return f"REGEXP_REPLACE({text}, '^[[:space:]]+|[[:space:]]+$', '')"

    def first_dot(self, text: str) -> str:
        return f"INSTR({text}, '.')"

    def search(self, text: str, pattern: str) -> str:
        return f"({self.exact(text)} REGEXP CAST({pattern} AS BINARY))"

    def is_no_date(self, x: str) -> str:
        return f"{x} IS NULL OR {x} < DATE '0001-01-01'"  # It may write a missing one as 0000-00-00.

    def without(self, text: str, pattern: str) -> str:
        return super().without(self.text(text), pattern)

    def day_text(self, x: str) -> str:
        return f"NULLIF({super().day_text(x)}, '0000-00-00')"

    def seconds_of(self, instant: str) -> str:
        return f"NULLIF(UNIX_TIMESTAMP({instant}), 0)"  # 0 is its zero date.

    def days_of(self, day_text: str) -> str:
        return f"DATEDIFF({day_text}, '1970-01-01')"

    def date_of(self, days: str) -> str:
        return f"DATE_ADD(DATE '1970-01-01', INTERVAL {days} DAY)"


def _replaced(text: str | None, pattern: str, replacement: str) -> str | None:
    return text and re.sub(pattern, replacement, text)


class Sqlite(Dialect):
    title = "SQLite"
    read_only = "PRAGMA query_only = ON"
    renames_repeats = True
    repeats_expressions = True
    double_type, whole_type, text_type = "REAL", "INTEGER", "TEXT"

    def kind_of(self, code: Any) -> Kind:
        return Kind.ANY

    def prepare(self, driver_connection: Any) -> None:
        driver_connection.create_function("fairspark_double", 1, float, deterministic=True)
        driver_connection.create_function("regexp_replace", 3, _replaced, deterministic=True)

    def finite(self, value: float) -> str:
        """SQLite does not always read digits as the nearest double."""
        return (
            f"({value!r})" if value.is_integer() and abs(value) < 1e15 else f"fairspark_double('{value!r}')"
        )

    def infinity(self, sign: str) -> str:
        return f"({sign}9e999)"

    def double(self, x: str, kind: Kind) -> str:
        return f"fairspark_double({x})" if kind is Kind.TEXT else super().double(x, kind)

    def floor(self, x: str) -> str:
        return self.whole(x)

    def clip(self, x: str, low: str, high: str) -> str:
        return f"MIN(MAX({x}, {low}), {high})"

    def remainder(self, x: str, divisor: int) -> str:
        return f"(({x}) % {divisor})"

    def item(self, values: Sequence[float], index: str) -> str:
        width = max(len(repr(value)) for value in values)  # It has no arrays, but can index bytes at once.
        padded = "".join(repr(value).ljust(width) for value in values).encode().hex()
        return self.double(f"SUBSTR(X'{padded}', {self.whole(index)} * {width} + 1, {width})", Kind.TEXT)

    def exact(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def plain(self, x: str, kind: Kind) -> str:
        return self.exact(x)

    def trimmed(self, text: str) -> str:
        return f"TRIM({text}, CHAR(32, 9, 10, 13, 160))"

    def first_dot(self, text: str) -> str:
        return f"INSTR({text}, '.')"

    def search(self, text: str, pattern: str) -> str:
        return f"({text} REGEXP {pattern})"  # SQLAlchemy supplies it.

    def day_text(self, x: str) -> str:
        return f"DATE({x})"

    def days_of(self, day_text: str) -> str:
        return f"(JULIANDAY({day_text}) - 2440587.5)"

    def date_of(self, days: str) -> str:
        return f"({days} + 2440587.5)"


class DuckDb(Dialect):
    title = "DuckDB"
    renames_repeats = True

    def double(self, x: str, kind: Kind) -> str:
        # Its own cast of a long decimal is not always the nearest double.
        return super().double(self.text(x) if kind is Kind.DECIMAL else x, kind)

    def exact(self, text: str) -> str:
        return f"DECODE(ENCODE({text}))"

    def search(self, text: str, pattern: str) -> str:
        return f"REGEXP_MATCHES({text}, {pattern})"

    def seconds_of(self, instant: str) -> str:
        return f"EPOCH({instant})"


_BY_NAME: dict[str, type[Dialect]] = {
    "postgresql": PostgreSql,
    "mariadb": MySql,
    "mysql": MySql,
    "sqlite": Sqlite,
    "duckdb": DuckDb,
    "snowflake": Snowflake,
    "bigquery": BigQuery,
    "databricks": Databricks,
    "trino": Trino,
}


def dialect_named(name: str) -> Dialect:
    """By SQLAlchemy's name for it."""
    if name not in _BY_NAME:
        raise ConfigError(
            f"fairspark cannot count inside a {name!r} database, but in {listing(list(_BY_NAME), 9)}. "
            "Read any other through Spark, with the jdbc format."
        )
    return _BY_NAME[name]()

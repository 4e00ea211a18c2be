"""The spellings of hosted warehouses. They follow each one's documentation, and have not been run on it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from fairspark.sources.sql.dialect import Dialect, Kind


class Snowflake(Dialect):
    title = "Snowflake"
    kinds: ClassVar[Mapping[Any, Kind]] = {
        0: Kind.DECIMAL,
        1: Kind.FLOAT64,
        3: Kind.DATE,
        11: Kind.BINARY,
        13: Kind.BOOLEAN,
        4: Kind.LOCAL_TIME,
        8: Kind.LOCAL_TIME,
        6: Kind.INSTANT,
        7: Kind.INSTANT,
        **dict.fromkeys([9, 10, 16, 17], Kind.NESTED),
    }
    takes_options_apart = True

    def finite(self, value: float) -> str:
        return f"CAST('{value!r}' AS DOUBLE)"  # Written bare, it would be a decimal.

    def infinity(self, sign: str) -> str:
        return f"CAST('{sign}inf' AS DOUBLE)"

    def item(self, values: Sequence[float], index: str) -> str:
        return self.double(self.text(f"GET({self.split_items(values)}, {self.whole(index)})"), Kind.TEXT)

    def double(self, x: str, kind: Kind) -> str:
        # It may work out a branch of CASE that no row takes, so no branch may fail.
        return f"TRY_CAST({x} AS DOUBLE)" if kind is Kind.TEXT else super().double(x, kind)

    def sqrt(self, x: str) -> str:
        return f"SQRT(ABS({x}))"

    def exact(self, text: str) -> str:
        return f"COLLATE({text}, '')"

    def trimmed(self, text: str) -> str:
        return super().trimmed(self.exact(text))  # Its text functions refuse most collations.

    def first_dot(self, text: str) -> str:
        return f"CHARINDEX('.', {self.exact(text)})"

    def search(self, text: str, pattern: str) -> str:
        return f"(REGEXP_INSTR({self.exact(text)}, {pattern}) > 0)"

    def day_text(self, x: str) -> str:
        return f"TO_CHAR(CAST({x} AS DATE), 'YYYY-MM-DD')"

    def seconds_of(self, instant: str) -> str:
        return f"DATE_PART(EPOCH_SECOND, {instant})"

    def days_of(self, day_text: str) -> str:
        return f"DATEDIFF(DAY, DATE '1970-01-01', TO_DATE({day_text}, 'YYYY-MM-DD'))"

    def date_of(self, days: str) -> str:
        return f"DATEADD(DAY, {self.whole(days)}, DATE '1970-01-01')"


class BigQuery(Dialect):
    title = "BigQuery"
    kinds: ClassVar[Mapping[Any, Kind]] = {"float": Kind.FLOAT64, "timestamp": Kind.INSTANT}
    double_type, whole_type, text_type = "FLOAT64", "INT64", "STRING"

    def item(self, values: Sequence[float], index: str) -> str:
        return self.double(f"{self.split_items(values)}[OFFSET({self.whole(index)})]", Kind.TEXT)

    def partition_key(self, number: str) -> str:
        return self.text(f"{number} + 0")

    def exact(self, text: str) -> str:
        return f"COLLATE({text}, '')"

    def trimmed(self, text: str) -> str:
        return f"TRIM({text})"

    def search(self, text: str, pattern: str) -> str:
        return f"REGEXP_CONTAINS({self.exact(text)}, {pattern})"

    def seconds_of(self, instant: str) -> str:
        return f"UNIX_SECONDS({instant})"

    def days_of(self, day_text: str) -> str:
        return f"UNIX_DATE(CAST({day_text} AS DATE))"

    def date_of(self, days: str) -> str:
        return f"DATE_FROM_UNIX_DATE({self.whole(days)})"

    def moment(self, text: str, kind: Kind) -> str:
        return f"DATETIME '{text}'" if kind is Kind.LOCAL_TIME else super().moment(text, kind)


class Databricks(Dialect):
    title = "Databricks SQL"
    kinds: ClassVar[Mapping[Any, Kind]] = {"timestamp": Kind.INSTANT}
    unsure, takes_options_apart = (Kind.INSTANT, "TYPEOF"), True
    text_type = "STRING"

    def item(self, values: Sequence[float], index: str) -> str:
        return f"ELEMENT_AT(ARRAY({self.items(values)}), CAST({index} AS INT) + 1)"

    def exact(self, text: str) -> str:
        return f"({text} COLLATE UTF8_BINARY)"

    def trimmed(self, text: str) -> str:
        return f"B{super().trimmed(self.exact(text))}"

    def search(self, text: str, pattern: str) -> str:
        return super().search(self.exact(text), pattern)

    def first_dot(self, text: str) -> str:
        return f"INSTR({text}, '.')"

    def seconds_of(self, instant: str) -> str:
        return f"UNIX_SECONDS({instant})"

    def days_of(self, day_text: str) -> str:
        return f"UNIX_DATE(CAST({day_text} AS DATE))"

    def date_of(self, days: str) -> str:
        return f"DATE_FROM_UNIX_DATE(CAST({days} AS INT))"

    def moment(self, text: str, kind: Kind) -> str:
        return f"TIMESTAMP_NTZ '{text}'" if kind is Kind.LOCAL_TIME else super().moment(text, kind)


class Trino(Dialect):
    title = "Trino"
    takes_options_apart = True

    def infinity(self, sign: str) -> str:
        return f"({sign}INFINITY())"

    def item(self, values: Sequence[float], index: str) -> str:
        return self.double(f"{self.split_items(values)}[{self.whole(index)} + 1]", Kind.TEXT)

    def trimmed(self, text: str) -> str:
        return f"TRIM(REPLACE({text}, CHR(160), ' '))"

    def seconds_of(self, instant: str) -> str:
        return f"TO_UNIXTIME({instant})"

    def days_of(self, day_text: str) -> str:
        return f"DATE_DIFF('day', DATE '1970-01-01', CAST({day_text} AS DATE))"

    def date_of(self, days: str) -> str:
        return f"DATE_ADD('day', {self.whole(days)}, DATE '1970-01-01')"

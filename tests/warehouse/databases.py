"""Arrow tables, saved in a database under its nearest types."""

from itertools import count

import pyarrow as pa
import sqlalchemy as sa

import fairspark as fs

_NUMBERS = count()
_TYPES = {
    "string": "TEXT",
    "large_string": "TEXT",
    "binary": "BYTEA",
    "int64": "BIGINT",
    "double": "DOUBLE PRECISION",
    "float": "FLOAT4",
    "bool": "BOOLEAN",
    "date32[day]": "DATE",
    "timestamp[us]": "TIMESTAMP",
    "timestamp[us, tz=UTC]": "TIMESTAMPTZ",
}
_IN_MARIADB = {"BYTEA": "VARBINARY(16)", "TIMESTAMP": "DATETIME(6)", "TIMESTAMPTZ": "TIMESTAMP(6) NULL"}
# Each ignores letter case, and all but SQLite's accents too.
LOOSE_TEXT = {
    "postgresql": "VARCHAR(20) COLLATE loose",
    "mariadb": "VARCHAR(20) COLLATE utf8mb4_general_ci",
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
}


class Database:
    def __init__(self, url):
        self.url, self.engine = url, sa.create_engine(url, poolclass=sa.NullPool)
        self.name = self.engine.dialect.name

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.execute(sa.text(statement))

    def source(self, rows, name=None, **types):
        """`types` overrides those of some columns."""
        rows, name = pa.table(rows), name or f"rows{next(_NUMBERS)}"
        quote = self.engine.dialect.identifier_preparer.quote
        declared = ", ".join(
            f"{quote(each.name)} {types.get(each.name) or self._type(each.type)}" for each in rows.schema
        )
        mark = "%s" if self.name in ("postgresql", "mariadb") else "?"
        values = [tuple(map(self._value, row.values())) for row in rows.to_pylist()]
        with self.engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE TABLE {quote(name)} ({declared})", ())
            if self.name == "mariadb":
                connection.exec_driver_sql("SET time_zone = '+00:00'")
            if self.name == "duckdb":
                connection.connection.driver_connection.register("given", rows)
                connection.exec_driver_sql(f"INSERT INTO {quote(name)} SELECT * FROM given")
            elif values:
                marks = ", ".join([mark] * rows.num_columns)
                connection.exec_driver_sql(f"INSERT INTO {quote(name)} VALUES ({marks})", values)
        return fs.Source(url=self.url, table=name)

    def _type(self, kind):
        name = f"DECIMAL({kind.precision}, {kind.scale})" if pa.types.is_decimal(kind) else _TYPES[str(kind)]
        return _IN_MARIADB.get(name, name) if self.name == "mariadb" else name

    def _value(self, value):
        is_plain = value is None or isinstance(value, str | bytes | int | float)
        return value if is_plain or self.name != "sqlite" else str(value)

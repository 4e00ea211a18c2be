"""A database that answers queries. Nothing is ever committed, and no error shows a password."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from fairspark.errors import ConfigError, FairsparkError, InputError
from fairspark.sources.secrets import Secrets
from fairspark.sources.sql.dialect import Dialect
from fairspark.sources.sql.dialects import dialect_named

_ROWS_AT_ONCE = 10_000
# By the start of a URL: what to install, and any start that goes with that.
_DRIVERS = {
    "postgresql": ('"psycopg[binary]"', "postgresql+psycopg"),
    "mariadb": ("pymysql", "mariadb+pymysql"),
    "mysql": ("pymysql", "mysql+pymysql"),
    "duckdb": ("duckdb-engine", "duckdb"),
    "snowflake": ("snowflake-sqlalchemy", "snowflake"),
    "bigquery": ("sqlalchemy-bigquery", "bigquery"),
    "databricks": ("databricks-sqlalchemy", "databricks"),
    "trino": ("trino", "trino"),
}


@dataclass(frozen=True)
class Database:
    """Each query takes a connection and gives it back, so an audit that is kept holds none."""

    dialect: Dialect
    connect: Callable[[], AbstractContextManager[sa.Connection]]
    secrets: Secrets
    quote: Callable[[str], str]

    @classmethod
    def at(cls, address: str, options: Mapping[str, str]) -> "Database":
        url, secrets = _url(address, options), Secrets([("url", address), *options.items()])
        dialect = dialect_named(url.get_backend_name())
        others = {name: value for name, value in options.items() if name not in ("user", "password")}
        with secrets.hidden_in_errors():
            engines = (
                _engines(url, others)
                if dialect.takes_options_apart
                else _engines(url.update_query_dict(others), {})
            )
        return cls(
            dialect,
            partial(_own_connection, engines, dialect),
            secrets,
            engines[0].dialect.identifier_preparer.quote,
        )

    @classmethod
    def of(cls, engine: sa.Engine, connect: Callable[[], Any]) -> "Database":
        """Through somebody else's connections."""
        secrets = Secrets([("url", engine.url.render_as_string(hide_password=False))])
        return cls(
            dialect_named(engine.dialect.name), connect, secrets, engine.dialect.identifier_preparer.quote
        )

    def describe(self, query: sa.Select[Any]) -> list[tuple[str, Any]]:
        """Each column's name, and the driver's code for its type. No row is read."""
        with self._cursor(query.where(sa.literal_column("1 = 0")), "open the source") as cursor:
            columns = [(str(column[0]), column[1]) for column in cursor.description]
            cursor.fetchall()
        return columns

    def batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Sequence[Any]]]:
        """The result, as the columns of some rows at a time."""
        with self._cursor(query, "count the rows") as cursor:
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]

    @contextmanager
    def _cursor(self, query: sa.Executable, doing: str) -> Iterator[Any]:
        """The driver's own, as SQLAlchemy's rows would take longer than the count."""
        step = "be reached"
        try:
            with self.connect() as connection:
                step = doing
                self.dialect.prepare(connection.connection.driver_connection)
                if self.dialect.settings:
                    connection.exec_driver_sql(self.dialect.settings).close()
                with connection.execute(query) as result:
                    yield result.cursor
        except (FairsparkError, MemoryError):
            raise
        except (
            Exception
        ) as error:  # Drivers raise errors of their own libraries too, as for an expired token.
            if getattr(error, "connection_invalidated", False):
                step += ", as the connection was lost"
            if "different configuration" in str(error):
                step += ". Close the connections that this program has to the file"
            told = f"{self.dialect.title} could not {step}: {_cause(error)}."
            raise InputError(self.secrets.hide(told)) from None


def _cause(error: Exception) -> str:
    """Without the query, which drivers quote on their later lines."""
    own = getattr(error, "orig", None) or error
    is_numbered = len(own.args) == 2 and isinstance(own.args[0], int)
    return str(own.args[1] if is_numbered else own).strip().partition("\n")[0][:500].rstrip(". ")


def _url(address: str, options: Mapping[str, str]) -> sa.URL:
    if address.lower().startswith("jdbc:"):
        raise ConfigError("`url` is SQLAlchemy's, as postgresql+psycopg://user@host/db, and not JDBC's.")
    try:
        url = sa.make_url(address)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.password else ''}":
        raise ConfigError(
            "`url` must be like postgresql+psycopg://user@host:5432/db. "
            "If its password has marks such as @, give that as the option `password`."
        )
    if url.drivername == "postgres":  # As hosting services write it.
        url = url.set(drivername="postgresql")
    return url.set(username=options.get("user"), password=options.get("password"))


def _engines(url: sa.URL, arguments: Mapping[str, str]) -> list[sa.Engine]:
    """The ways to connect, to be tried in turn."""
    backend, ways = url.get_backend_name(), [dict[str, Any](arguments)]
    if backend in ("sqlite", "duckdb") and url.database and ":" not in url.database.removeprefix("/")[2:]:
        if not os.path.isfile(url.database):  # The driver would make an empty one.
            raise InputError(f"there is no database file {url.database}. A full path takes four slashes.")
        if backend == "duckdb":  # It refuses read-only where this process has the file open for writing.
            ways = [{"read_only": True}, {}]
    try:
        return [sa.create_engine(url, poolclass=sa.NullPool, connect_args=each) for each in ways]
    except (exc.NoSuchModuleError, ImportError):
        package, start = _DRIVERS.get(backend, ("sqlalchemy", backend))
        other_start = "" if start == url.drivername else f", and begin the `url` with {start}://"
        raise ConfigError(
            f"the driver for {url.drivername}:// is not installed. Run `pip install {package}`{other_start}."
        ) from None
    except Exception as error:  # BigQuery looks for its credentials here.
        raise ConfigError(f"the `url` or its `options` do not suit the driver: {_cause(error)}.") from None


@contextmanager
def _own_connection(engines: Sequence[sa.Engine], dialect: Dialect) -> Iterator[sa.Connection]:
    connection = None
    for engine in engines[:-1]:
        with suppress(exc.DBAPIError):
            connection = connection or engine.connect()
    with connection or engines[-1].connect() as connection:
        if dialect.read_only:
            connection.exec_driver_sql(dialect.read_only)
        yield connection

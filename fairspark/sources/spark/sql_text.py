"""What a user's Spark SQL refers to, as sqlglot reads it."""

from contextlib import suppress
from itertools import pairwise

import sqlglot
from sqlglot import Token, TokenType, exp
from sqlglot.errors import SqlglotError

from fairspark.errors import ConfigError

DIALECT = "spark"
_STARTS = {"select", "with", "from", "values", "table"}
_WRITES = {("insert", "into"), ("insert", "overwrite"), ("merge", "into"), ("delete", "from")}
_LITERALS = {TokenType.STRING, TokenType.RAW_STRING, TokenType.NUMBER}


def _tokens(sql: str) -> list[Token]:
    try:
        return sqlglot.tokenize(sql, DIALECT)
    except SqlglotError:  # An unclosed quote, which Spark will point out.
        return []


def names_in(sql: str | None) -> list[str]:
    """Every word that may be a column."""
    tokens = _tokens(sql or "")
    words = [token for token in tokens if token.token_type not in _LITERALS]
    return [
        token.text
        for token, after in zip(words, [*words[1:], None], strict=False)
        if token.token_type == TokenType.IDENTIFIER or after is None or after.text != "("
    ]


def require_select(query: str) -> None:
    quoted = {*_LITERALS, TokenType.IDENTIFIER}
    words = [
        "" if token.token_type in quoted else token.text.lower()
        for token in _tokens(query)
        if token.text != "("
    ]
    updates = "update" in words and "set" in words[words.index("update") :]
    if not words or words[0] not in _STARTS or updates or _WRITES & set(pairwise(words)):
        raise ConfigError("`query` must be a SELECT. Spark would carry out any other statement at once.")


def tables_in(query: str | None) -> list[str]:
    with suppress(SqlglotError):
        tables = sqlglot.parse_one(query, DIALECT).find_all(exp.Table) if query else ()
        return [".".join(part.sql(DIALECT) for part in table.parts) for table in tables if table.name]
    return []

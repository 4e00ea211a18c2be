"""The one description of a table, for Python, YAML and the command line."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from fairspark.model.settings import Settings, Text, as_tuple
from fairspark.model.values import as_text
from fairspark.sources.secrets import Secrets, fill

_TEXT_FIELDS = ("url", "table", "query", "path", "where")


def _as_keys(keys: Any) -> Any:
    return keys if isinstance(keys, Mapping) else {str(name): name for name in as_tuple(keys)}


def _as_option(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(as_text, value))
    return value if value is None or isinstance(value, Mapping) else as_text(value)


_Path = Annotated[
    Text, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)
]
_Option = Annotated[
    str | tuple[str, ...],
    BeforeValidator(_as_option),
    WithJsonSchema({"type": ["string", "number", "boolean", "array"]}),
]
_Keys = Annotated[
    dict[str, str],
    Field(min_length=1),
    BeforeValidator(_as_keys),
    WithJsonSchema({"type": ["string", "array", "object"]}),
]


class Relation(Settings):
    """Where some rows are. `${NAME}` stands for an environment variable."""

    url: Text | None = Field(
        None, description="A database that counts its own rows, as SQLAlchemy writes it."
    )
    table: Text | None = Field(None, description="A table or view: the database's, or else Spark's.")
    query: Text | None = Field(None, description="A SELECT, in the database's SQL or else in Spark's.")
    path: _Path | None = Field(None, description="A file, folder, glob or URI.")
    format: Text | None = Field(
        None, description="parquet, orc, csv, json, excel, delta, iceberg, jdbc, or any other."
    )
    options: dict[str, _Option] = Field(
        default_factory=dict, description="The reader's: sep, decimal, encoding, sheet, columns, or Spark's."
    )
    where: Text | None = Field(
        None, description="A condition on the rows, in the database's SQL or else in Spark's."
    )
    version: int | None = Field(
        None, description="A Delta table's version, or an Iceberg table's snapshot ID."
    )

    @field_validator("options", mode="before")
    @classmethod
    def _keeps_a_password_as_written(cls, options: Any) -> Any:
        if isinstance(options, Mapping) and not isinstance(options.get("password", ""), str):
            raise ValueError("put the `password` in quotes, as YAML reads 0123 as the number 123")
        return options

    @model_validator(mode="after")
    def _is_in_one_place(self) -> "Relation":
        if sum(map(bool, (self.table, self.query, self.path or self.format))) != 1:
            raise ValueError("give exactly one of `table`, `query` and `path` (with its `format`, if any)")
        if self.path and re.match(
            r"(postgres|mysql|mariadb|sqlite|duckdb|snowflake|bigquery|trino)[\w+]*://", self.path
        ):
            raise ValueError(
                "give a database as `url` (--url), with its `table` or `query`, and not as a path"
            )
        if self.url and (self.path or self.format):
            raise ValueError("`url` goes with a `table` or a `query`, and with no `path` or `format`")
        if self.query and self.options and not self.url:
            raise ValueError("`options` has no use with `query`")
        if self.version is not None and (self.url or self.query):
            raise ValueError("`version` goes with the `path` or the `table` of a Delta or an Iceberg table")
        if lists := [
            name for name, value in self.options.items() if name != "columns" and not isinstance(value, str)
        ]:
            raise ValueError(f"the option `{lists[0]}` takes one value")
        return self

    @property
    def text_options(self) -> dict[str, str]:
        return {name: value for name, value in self.options.items() if isinstance(value, str)}

    @property
    def column_names(self) -> tuple[str, ...]:
        """Those of files with no header."""
        names = self.options.get("columns", ())
        return tuple(name.strip() for name in names.split(",")) if isinstance(names, str) else names

    def settings(self) -> list[tuple[str, str]]:
        """Each text that may hold a variable or a secret, with its name."""
        return [*((name, getattr(self, name) or "") for name in _TEXT_FIELDS), *self.text_options.items()]

    def filled(self) -> Any:
        """With the values of its variables."""
        return self.replace(**self._filled_fields())

    def _filled_fields(self) -> dict[str, Any]:
        fill(" ".join(text for _, text in self.settings()))  # So that all that are unset are named together.
        texts = {name: fill(text) for name in _TEXT_FIELDS if (text := getattr(self, name))}
        options = self.options | {name: fill(text) for name, text in self.text_options.items()}
        return {**texts, "options": options}

    def describe(self) -> str:
        """As its user wrote it, so with the names of variables and not their values."""
        options = {name.lower(): value for name, value in self.text_options.items()}
        place = self.table or self.query or self.path
        place = place or f"{self.format} {options.get('dbtable') or options.get('query') or 'source'}"
        place = f"{place} in {self.url}" if self.url else place
        return Secrets(self.settings()).without_passwords(
            f"{place} where {self.where}" if self.where else place
        )

    def __repr__(self) -> str:
        return Secrets(self.settings()).without_passwords(super().__repr__())

    __str__ = __repr__


class Join(Relation):
    """A second table, with at most one row for each key."""

    on: _Keys = Field(description="The key columns, or a map from the source's names to this table's.")


def _as_joins(joins: Any) -> Any:
    return (joins,) if isinstance(joins, Mapping | Join) else as_tuple(joins)


_Joins = Annotated[tuple[Join, ...], BeforeValidator(_as_joins, json_schema_input_type=Join | list[Join])]


class Source(Relation):
    """The table of decisions. Any `data` argument takes one."""

    join: _Joins = Field((), description="One or more tables that have the columns that this one lacks.")
    period_column: Text | None = Field(None, description="The dates, timestamps or text of periods.")
    time_zone: str = Field("UTC", description="Where a timestamp's day begins, as America/New_York.")

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name if name == "UTC" else ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("unknown time zone. Use a name such as UTC or America/New_York") from None

    @model_validator(mode="after")
    def _joins_within_reach(self) -> "Source":
        for join in self.join:
            if self.url and (
                join.path
                or join.format
                or join.options
                or join.version is not None
                or join.url not in (None, self.url)
            ):
                raise ValueError(
                    "a database can only `join` its own tables and queries. "
                    "To join across systems, read it on Spark with the jdbc format"
                )
            if join.url and not self.url:
                raise ValueError(
                    "Spark makes this `join`, so give the database with the jdbc format, not `url`"
                )
        return self

    def settings(self) -> list[tuple[str, str]]:
        return [*super().settings(), *(each for join in self.join for each in join.settings())]

    def filled(self) -> Any:
        return self.replace(**self._filled_fields(), join=[join.filled() for join in self.join])

    def about(self) -> dict[str, str]:
        """For reports."""
        joins = "; ".join(join.describe() for join in self.join)
        return {"source": self.describe()} | ({"joined with": joins} if joins else {})

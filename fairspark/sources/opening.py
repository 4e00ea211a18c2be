"""The one function that opens a table, whatever form it comes in."""

import os
from collections.abc import Sequence
from typing import Any

from fairspark.errors import ConfigError
from fairspark.model.plan import Input
from fairspark.sources.dating import Dating
from fairspark.sources.files import open_files
from fairspark.sources.frames import open_frame
from fairspark.sources.listing import is_uri
from fairspark.sources.relations import OpenRelation
from fairspark.sources.secrets import Secrets
from fairspark.sources.source import Source


def as_source(data: Any) -> Source | None:
    """None for a table that is in memory or on Spark already."""
    if isinstance(data, str | os.PathLike):
        return Source(path=os.fspath(data))
    return data if isinstance(data, Source) else None


def secrets_of(data: Any) -> Secrets:
    source = as_source(data)
    return Secrets(source.settings() if source else ())


def open_source(
    data: Any, inputs: Sequence[Input], engine: str | None = None, dating: Dating | None = None
) -> Any:
    """`ArrowRows` where no Spark is needed to read them, and otherwise a Spark DataFrame.

    `inputs` are the columns that will be used. With `engine="spark"`, a path that is not on this machine is
    sought on the cluster's own file system.
    """
    source = as_source(data)
    if source is None:
        return open_frame(data, inputs)
    source = source.filled() if isinstance(data, Source) else source  # A plain path has no variables.
    inputs = [*inputs, dating.input] if dating else inputs
    is_changed = bool(source.where or source.join)
    if engine == "arrow" and (is_changed or source.path is None or is_uri(source.path)):
        raise _needs_spark()
    opened = OpenRelation.of(source, dating, on_spark=is_changed or engine == "spark")
    if opened.listing and not (is_changed or opened.needs_spark):
        rows = open_files(
            opened.listing, [each.name for each in inputs], source.text_options, source.column_names
        )
        return dating.apply(rows) if dating else rows
    if engine == "arrow":
        raise _needs_spark()
    from fairspark.sources.spark.opening import open_on_spark

    joined = OpenRelation.of(source.join, None, on_spark=True) if source.join else None
    return open_on_spark(opened, joined, inputs, dating)


def _needs_spark() -> ConfigError:
    return ConfigError(
        "the arrow engine reads local files with no `where`, `join` or Spark option. This source needs Spark."
    )

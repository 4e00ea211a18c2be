"""The one function that opens a table, whatever form it comes in."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from fairspark.errors import ConfigError, InputError
from fairspark.extras import is_installed, require_installed
from fairspark.model.plan import Input
from fairspark.sources.dating import Dating
from fairspark.sources.files import open_files
from fairspark.sources.frames import is_instance, open_frame
from fairspark.sources.lakes.finding import LIBRARIES
from fairspark.sources.lakes.snapshot import NeedsConnector
from fairspark.sources.listing import local_path
from fairspark.sources.managed import managed_table
from fairspark.sources.relations import OpenRelation
from fairspark.sources.s3 import is_s3
from fairspark.sources.secrets import Secrets
from fairspark.sources.source import Source
from fairspark.sources.storage import LocalStorage
from fairspark.sources.streams import streamed_rows


def as_source(data: Any) -> Source | None:
    """None for a table that is in memory or on Spark already."""
    if isinstance(data, str | os.PathLike):
        return Source(path=os.fspath(data))
    return data if isinstance(data, Source) else None


def secrets_of(data: Any) -> Secrets:
    source = as_source(data)
    return Secrets(source.settings() if source else ())


class Opened(NamedTuple):
    """`rows` are `ArrowRows`, a database's `SqlRows` or a Spark DataFrame.

    `versions` has that of the source and of each joined table, or None for one that has no versions.
    """

    rows: Any
    versions: Sequence[int | None] = ()

    def about(self) -> dict[str, str]:
        """For reports."""
        names = ["version", *(f"version of join {number}" for number in range(1, len(self.versions)))]
        return {name: str(each) for name, each in zip(names, self.versions, strict=False) if each is not None}


def open_source(
    data: Any, inputs: Sequence[Input], engine: str | None = None, dating: Dating | None = None
) -> Opened:
    """`inputs` are the columns that will be used.

    With `engine="spark"`, a path that is not on this machine is sought on the cluster's own file system.
    """
    source = as_source(data)
    if source is None:
        return _open_object(data, inputs)
    source = source.filled() if isinstance(data, Source) else source  # A plain path has no variables.
    inputs = [*inputs, dating.input] if dating else inputs
    if source.url:
        require_installed("sqlalchemy", "counting inside a database")
        from fairspark.sources.sql.opening import open_in_database

        return Opened(open_in_database(source, inputs, dating))
    path, is_changed = source.path, bool(source.where or source.join)
    if engine == "arrow" and (is_changed or path is None or not (is_s3(path) or local_path(path))):
        raise _needs_spark()
    opened = OpenRelation.of(source, dating, is_changed, on_spark=is_changed or engine == "spark")
    if not is_changed and (found := _without_spark(opened, inputs, engine, dating)):
        return found._replace(rows=dating.apply(found.rows)) if dating else found
    if engine == "arrow":
        raise _needs_spark()
    from fairspark.sources.spark.opening import open_on_spark

    return Opened(*open_on_spark(opened, source.join, inputs, dating))


def _without_spark(
    opened: OpenRelation, inputs: Sequence[Input], engine: str | None, dating: Dating | None
) -> Opened | None:
    source, lake = opened.relation, opened.lake
    if opened.listing and not opened.needs_spark:
        names = [each.name for each in inputs]
        return Opened(open_files(opened.listing, names, source.text_options, source.column_names))
    if lake is None or source.options:
        return None
    if not lake.is_within_reach:
        if engine == "arrow":
            raise InputError(f"No file or folder matches {source.path!r}. Check the path.")
        return None
    library = LIBRARIES[lake.format]
    if not is_installed(library) and engine != "arrow" and (engine or source.format):
        return None
    require_installed(
        library, f"reading {source.path} without Spark", ", or give its `format` to use Spark's connector"
    )
    try:
        snapshot = _reader(lake.format).open_path(lake.path, source.version, dating, inputs)
    except NeedsConnector:
        if engine == "spark":
            return None
        raise
    rows = snapshot.rows(inputs)
    # The library would read on the driver alone, where the connector has the whole cluster.
    return (
        None if engine == "spark" and snapshot.scans and not rows.files else Opened(rows, [snapshot.version])
    )


def _open_object(data: Any, inputs: Sequence[Input]) -> Opened:
    for format, name in (("delta", "DeltaTable"), ("iceberg", "Table")):
        if is_instance(data, LIBRARIES[format], name):
            snapshot = _reader(format).open_table(data, None)
            return Opened(snapshot.rows(inputs), [snapshot.version])
    if is_instance(data, "pyarrow", "Dataset"):
        is_local = getattr(getattr(data, "filesystem", None), "type_name", "") == "local"
        files = [os.path.abspath(file) for file in data.files] if is_local else []
        if files and (table := managed_table(LocalStorage(), os.path.dirname(files[0]), files)):
            raise table.refusal()
        return Opened(
            streamed_rows("the dataset", data.schema, [lambda names: data.to_batches(columns=names)])
        )
    if is_instance(data, "fairspark", "Selected"):
        return Opened(data.open(inputs))
    return Opened(open_frame(data, inputs))


def _reader(format: str) -> Any:
    return import_module(f"fairspark.sources.lakes.{format}")


def _needs_spark() -> ConfigError:
    return ConfigError(
        "the arrow engine reads local and s3:// paths with no `where`, `join` or Spark option. "
        "This source needs Spark."
    )

"""Iceberg tables, through `pyiceberg`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask, StaticTable, Table
from pyiceberg.transforms import IdentityTransform

from fairspark.errors import InputError, listing
from fairspark.model.plan import Input
from fairspark.sources.columns import present_columns
from fairspark.sources.dating import Dating
from fairspark.sources.lakes.iceberg_metadata import current_metadata
from fairspark.sources.lakes.snapshot import NeedsConnector, Snapshot, library_errors, readable_path
from fairspark.sources.parts import File
from fairspark.sources.readers.typed import leaves
from fairspark.sources.s3 import S3Settings, is_s3

_S3_NAMES = ("endpoint", "region", "access-key-id", "secret-access-key", "session-token")


def open_path(path: str, version: int | None, dating: Dating | None, inputs: Sequence[Input]) -> Snapshot:
    properties = S3Settings.now().named(*(f"s3.{name}" for name in _S3_NAMES))
    properties["py-io-impl"] = "pyiceberg.io.pyarrow.PyArrowFileIO"
    with library_errors(f"the Iceberg table {path}"):
        table = StaticTable.from_metadata(current_metadata(path), properties)
        if version is None:
            return open_table(table, dating, is_s3(path))
        return open_table(table, dating, is_s3(path), version, _schema_at(table, version, inputs))


def _schema_at(table: Table, version: int, inputs: Sequence[Input]) -> Schema:
    """Columns can be renamed with no new snapshot, so one has had the names of its own write and the next."""
    title, snapshots = f"the Iceberg table {table.location()}", table.metadata.snapshots
    if (snapshot := table.snapshot_by_id(version)) is None:
        known = [str(each.snapshot_id) for each in reversed(snapshots)]
        raise InputError(f"{title} has no snapshot {version}. Newest first, it has {listing(known)}.")
    following = next((each.schema_id for each in snapshots if each.parent_snapshot_id == version), None)
    schemas = [table.schemas().get(each, table.schema()) for each in (snapshot.schema_id, following)]  # type: ignore[arg-type]
    first, last = (
        {
            each: schema.find_field(".".join(path)).field_id
            for each, path in present_columns(inputs, leaves(schema_to_pyarrow(schema))).items()
        }
        for schema in schemas
    )
    if moved := [each.name for each in first if first[each] != last.get(each, first[each])]:
        raise InputError(f"{moved[0]!r} has named two different columns of {title} at snapshot {version}.")
    return schemas[len(last) > len(first)]


def open_table(
    table: Table,
    dating: Dating | None,
    is_on_s3: bool = False,
    version: int | None = None,
    names: Schema | None = None,
) -> Snapshot:
    title, metadata = f"the Iceberg table {table.location()}", table.metadata
    with library_errors(title):
        whole = table.scan(snapshot_id=version)
        projection = names or whole.projection()
        schema = schema_to_pyarrow(projection)
        tasks = _tasks(whole, title)
        if dating and (name := dating.flat_column(leaves(schema))):
            field_id, kind = projection.find_field(name).field_id, schema.field(name).type
            values = [_partition_text(table, task, field_id) for task in tasks]
            tasks = [task for task, keeps in zip(tasks, dating.keeps(values), strict=True) if keeps]
            if bounds := dating.bounds(kind):
                tasks = [task for task in tasks if _may_hold(task, field_id, kind, bounds)]

    def scan(task: FileScanTask, names: list[str]) -> Iterator[pa.RecordBatch]:
        with library_errors(title):
            reader = ArrowScan(metadata, table.io, projection.select(*names), expressions.AlwaysTrue())
            yield from reader.to_record_batches([task])

    paths = [readable_path(task.file.file_path, is_on_s3) for task in tasks]
    is_plain = all(paths) and not any(
        task.delete_files or task.file.file_format != FileFormat.PARQUET for task in tasks
    )
    files = [
        File(str(path), task.file.file_size_in_bytes, {}) for path, task in zip(paths, tasks, strict=True)
    ]
    read = metadata.current_snapshot_id if version is None else version
    return Snapshot(title, read, schema, [partial(scan, task) for task in tasks], files if is_plain else [])


def _tasks(scan: Any, title: str) -> list[FileScanTask]:
    try:
        tasks = list(scan.plan_files())
        unread = "Avro files" if any(task.file.file_format == FileFormat.AVRO for task in tasks) else ""
    except (ValueError, NotImplementedError) as error:
        if "equality deletes" not in str(error):
            raise
        unread = "equality deletes"
    if unread:
        raise NeedsConnector(
            f"{title} has {unread}, which `pyiceberg` cannot read. "
            "Count it on Spark, with Iceberg's connector."
        )
    return tasks


def _may_hold(task: FileScanTask, field_id: int, kind: pa.DataType, bounds: tuple[Any, Any]) -> bool:
    """By the file's statistics. pyiceberg's own filters fail on a partition of nulls."""
    file = task.file
    ends = [(each or {}).get(field_id) for each in (file.lower_bounds, file.upper_bounds)]
    if (file.null_value_counts or {}).get(field_id) != 0 or any(
        len(end or b"") != kind.byte_width for end in ends
    ):
        return True
    least, greatest = (int.from_bytes(end or b"", "little", signed=True) for end in ends)
    start, stop = (each if isinstance(each, int) else pa.scalar(each, kind).value for each in bounds)
    return bool(greatest >= start and least < stop)


def _partition_text(table: Table, task: FileScanTask, field_id: int) -> str | None:
    """The one value that a file has in a column of text, if it is partitioned by that."""
    for place, field in enumerate(table.metadata.specs()[task.file.spec_id].fields):
        if field.source_id == field_id and isinstance(field.transform, IdentityTransform):
            value = task.file.partition[place]
            return value if isinstance(value, str) else None
    return None

"""Delta tables, through `deltalake`."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError

from fairspark.errors import InputError
from fairspark.model.plan import Input
from fairspark.model.values import as_text
from fairspark.sources.dating import Dating
from fairspark.sources.lakes.snapshot import NeedsConnector, Snapshot, library_errors, readable_path
from fairspark.sources.listing import is_uri
from fairspark.sources.parts import File
from fairspark.sources.readers.typed import leaves
from fairspark.sources.s3 import S3Settings, is_s3

# These change nothing in a file, or nothing that is not looked for in each one.
_KNOWN_FEATURES = {
    *("timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"),
    *("deletionVectors", "columnMapping", "typeWidening"),
}
_S3_NAMES = ("ENDPOINT_URL", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")


def open_path(path: str, version: int | None, dating: Dating | None, inputs: Sequence[Input]) -> Snapshot:
    options = S3Settings.now().named(*(f"AWS_{name}" for name in _S3_NAMES)) if is_s3(path) else {}
    if options.get("AWS_ENDPOINT_URL", "").startswith("http:"):
        options["AWS_ALLOW_HTTP"] = "true"
    with library_errors(f"the Delta table {path}"):
        try:
            table = DeltaTable(path, storage_options=options)
            if version is not None and not 0 <= version <= table.version():
                raise InputError(
                    f"the Delta table {path} has no version {version}. Its last is {table.version()}."
                )
            if version is not None:
                table.load_as_version(version)
            return open_table(table, dating, is_s3(path))
        except DeltaError as error:
            if isinstance(error, DeltaProtocolError) or "nsupported" in str(error):
                raise NeedsConnector(
                    f"`deltalake` cannot read the Delta table {path}: {str(error).rstrip('.')}. "
                    "Count it on Spark, with Delta's connector."
                ) from None
            raise


def open_table(table: DeltaTable, dating: Dating | None, is_on_s3: bool = False) -> Snapshot:
    root = unquote(table.table_uri).rstrip("/")
    title = f"the Delta table {readable_path(root, is_on_s3) or root}"
    with library_errors(title):
        schema, version = pa.schema(table.schema().to_arrow()), table.version()
        actions = pa.table(table.get_add_actions())
        partitions = actions["partition"].to_pylist() if "partition" in actions.column_names else None
        predicate = _predicate(dating, schema, partitions or []) if dating else None
        files, has_rows = _files(table, root, actions, is_on_s3), len(actions) > 0
        if predicate and files:
            kept = table.file_uris(file_pruning_predicate=predicate)
            others = {readable_path(each, is_on_s3) for each in set(table.file_uris()) - set(kept)}
            files = [file for file in files if file.path not in others]
            has_rows = bool(files)

    def scan(names: list[str]) -> Iterator[pa.RecordBatch]:
        if table.version() != version:
            raise InputError(f"{title} was moved to another version since it was audited. Audit it again.")
        with library_errors(title):
            yield from pa.RecordBatchReader.from_stream(table.scan(names, predicate))

    return Snapshot(title, version, schema, [scan] if has_rows else [], files)


def _files(table: DeltaTable, root: str, actions: pa.Table, is_on_s3: bool) -> list[File]:
    """None, unless they are the table's rows as they lie."""
    features = set(table.protocol().reader_features or ())
    if (
        features - _KNOWN_FEATURES
        or table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
    ):
        return []
    if "deletionVectors" in features and actions["deletion_vector"].null_count < len(actions):
        return []
    partitions: list[Any] = [{}] * len(actions)
    if "partition" in actions.column_names:
        partitions = actions["partition"].to_pylist()
        if not all(_is_spelled_alike(field.type) for field in actions["partition"].type):
            return []
    files = []
    for name, size, partition in zip(
        actions["path"].to_pylist(), actions["size_bytes"].to_pylist(), partitions, strict=True
    ):
        is_absolute = is_uri(name) or name.startswith("/")  # As in a shallow clone.
        path = readable_path(unquote(name) if is_absolute else f"{root}/{unquote(name)}", is_on_s3)
        if path is None:
            return []
        files.append(
            File(path, size, {key: None if v is None else as_text(v) for key, v in partition.items()})
        )
    return files


def _is_spelled_alike(kind: pa.DataType) -> bool:
    """As a folder's text, and as a value of that type."""
    return kind in (pa.string(), pa.date32(), pa.bool_()) or bool(pa.types.is_integer(kind))


def _predicate(dating: Dating, schema: pa.Schema, partitions: list[dict[str, Any]]) -> str | None:
    """It holds for the rows of the chosen periods, and for those with none."""
    name = dating.flat_column(leaves(schema))
    if name is None:
        return None
    column = '"' + name.replace('"', '""') + '"'
    if bounds := dating.bounds(schema.field(name).type):
        low, high = (each if isinstance(each, int) else f"'{each.isoformat()}'" for each in bounds)
        return f"({column} >= {low} AND {column} < {high}) OR {column} IS NULL"
    values = list({each[name] for each in partitions if isinstance(each.get(name), str)})
    if not values:
        return None
    kept = ["", *(value for value, keeps in zip(values, dating.keeps(values), strict=True) if keeps)]
    texts = ", ".join("'" + value.replace("'", "''") + "'" for value in kept)
    return f"{column} IN ({texts}) OR {column} IS NULL"

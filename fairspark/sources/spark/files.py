"""Listed files through Spark's own reader. It is given each file by name, so it chooses none itself."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from itertools import takewhile
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairspark.errors import InputError
from fairspark.model.plan import Input
from fairspark.model.values import fold
from fairspark.sources.listing import LISTING_OPTIONS, Listing, suffix_of
from fairspark.sources.parts import ArrowRows, File, Wanted, required_places
from fairspark.sources.source import Relation
from fairspark.sources.spark.loading import columns_in_use
from fairspark.sources.spark.text import Layout, csv_layout, json_layout
from fairspark.sources.spark_storage import escaped
from fairspark.sources.storage import is_hidden
from fairspark.spark.columns import paths_of, quoted
from fairspark.spark.session import configured

_NEVER_SKIP = {"ignorecorruptfiles": "false", "ignoremissingfiles": "false"}
# Or one unused column of nanosecond timestamps, as pandas writes them, would fail its file.
_NANOSECONDS = {"spark.sql.legacy.parquet.nanosAsLong": "true"}
# Or Spark would run a task to look up each file that it was given.
_NO_LISTING_JOB = {"spark.sql.sources.parallelPartitionDiscovery.threshold": "1000000"}
_PARTITION = re.compile(r"[^=]+=.+")


def read_files(
    session: SparkSession,
    listing: Listing,
    relation: Relation,
    used: Sequence[Input],
    rows: ArrowRows | None,
    is_whole: bool,
) -> DataFrame:
    """`rows` are the same files as the Arrow readers see them. `is_whole` keeps the unused columns too."""
    if listing.format == "excel":
        raise InputError(f"Spark cannot read the workbook {relation.path}. Give its path on this machine.")
    if hidden := [file.path for file in listing.files if is_hidden(file.path.rpartition("/")[2])]:
        raise InputError(f"Spark passes over {hidden[0]}, as its name starts with '_' or '.'. Rename it.")
    options = _NEVER_SKIP | {name.lower(): value for name, value in relation.text_options.items()}
    options = {name: value for name, value in options.items() if name not in {*LISTING_OPTIONS, "columns"}}
    types = _types_by_file(rows, used) if rows else {}
    alike: dict[Hashable, list[File]] = defaultdict(list)
    for file in listing.files:
        if file.size or not listing.is_local:
            alike[_base_of(listing, file), types.get(file.path)].append(file)
    if not alike:
        raise InputError(f"{listing.files[0].path} is empty: it has no column names and no rows.")

    filled = [file for files in alike.values() for file in files]
    layout = None if rows else _layout(session, listing, relation, filled, options, used)
    frames = [
        _load(session, listing, files, layout or _typed_layout(session, listing, files[:1], options, []))
        for files in alike.values()
    ]
    return frames[0] if len(frames) == 1 else _stacked(frames, [] if is_whole else used)


def _types_by_file(rows: ArrowRows, used: Sequence[Input]) -> dict[str, tuple[str, ...]]:
    """Spark gives null for a column that a file lacks, and fails on one whose type differs between files."""
    wanted = [Wanted(path, is_numeric=True) for path in columns_in_use(rows.columns, used)]
    return {
        file.path: tuple(str(array.type) for array in part.read_none(wanted))
        for part, file in zip(rows.parts, rows.files, strict=True)
    }


def _address(listing: Listing, path: str) -> str:
    return f"file://{path}" if listing.is_local else path


def _layout(
    session: SparkSession,
    listing: Listing,
    relation: Relation,
    files: Sequence[File],
    options: dict[str, str],
    used: Sequence[Input],
) -> Layout:
    paths, others = (
        [escaped(_address(listing, file.path)) for file in each] for each in (files, listing.set_aside)
    )
    if listing.format == "csv":
        is_tabbed = {"tsv", "tab"} & {(relation.format or "").lower(), suffix_of(files[0].path)}
        defaults = {"sep": "\t"} if is_tabbed and "delimiter" not in options else {}
        return csv_layout(session, paths[0], defaults | options, relation.column_names)
    if listing.format == "json":
        layout = json_layout(session, paths, options)
        known = {fold(field.name) for field in layout.fields} | set(map(fold, listing.partition_columns))
        is_lacking = any(fold(each.name.split(".")[0]) not in known for each in used if each.role != "where")
        # JSON has no key for a null, so only another period's file may show a column.
        return json_layout(session, paths + others, options) if is_lacking and others else layout
    return _typed_layout(
        session, listing, list({file.path: file for file in (files[0], files[-1])}.values()), options, used
    )


def _typed_layout(
    session: SparkSession,
    listing: Listing,
    files: Sequence[File],
    options: Mapping[str, str],
    used: Sequence[Input],
) -> Layout:
    """From a few files, each of which must have the columns in use. Each file takes a job."""
    reader = session.read.format(listing.format).options(**options)
    with configured(session, _NANOSECONDS):
        schemas = {file.path: reader.load(escaped(_address(listing, file.path))).schema for file in files}
    fields = list({fold(field.name): field for schema in schemas.values() for field in schema}.values())
    for path in columns_in_use(paths_of(fields), used):
        for file, schema in schemas.items():
            required_places(Wanted(path, False), paths_of(schema), file)
    return Layout(fields, options)


def _base_of(listing: Listing, file: File) -> str:
    """The folder from which Spark can read a file's last partitions: it stops at any other folder."""
    folders = file.path[len(listing.root) :].split("/")[:-1]
    plain = list(takewhile(lambda name: "=" not in name[1:], reversed(folders)))
    folders = folders[: len(folders) - len(plain)]
    partitions = list(takewhile(_PARTITION.fullmatch, reversed(folders)))
    return listing.root + "/".join(folders[: len(folders) - len(partitions)])


def _load(session: SparkSession, listing: Listing, files: Sequence[File], layout: Layout) -> DataFrame:
    """Files with one base and one schema."""
    base, names = _base_of(listing, files[0]), listing.partition_columns
    raw = [
        [folder.split("=", 1) for folder in file.path[len(base) :].split("/")[:-1] if "=" in folder[1:]]
        for file in files
    ]
    in_base = len(names) - len(raw[0])
    # Left to infer their types, Spark would make one value of the folders 01 and 1.
    partitions = [T.StructField(_as_spark_decodes(name), T.StringType()) for name, _ in raw[0]]
    own = [field for field in layout.fields if fold(field.name) not in map(fold, names)]
    where = {"basepath": _address(listing, base)} if partitions else {"recursivefilelookup": "true"}
    paths = [listing.root] if listing.is_stream_output else [file.path for file in files]
    reader = session.read.format(listing.format).options(
        **layout.options, **({} if listing.is_stream_output else where)
    )
    with configured(session, _NO_LISTING_JOB if listing.is_local else {}):
        frame = reader.schema(T.StructType(own + partitions)).load(
            [escaped(_address(listing, path)) for path in paths]
        )
        frame.schema  # noqa: B018 (Connect would list the files only later.)

    columns = [
        F.lit(value).cast("string").alias(name)
        for name, value in zip(names[:in_base], files[0].partition.values(), strict=False)
    ]
    for place, field in enumerate(partitions):
        spellings = {each[place][1] for each in raw}
        columns.append(_decoded(F.col(quoted(field.name)), spellings).alias(names[in_base + place]))
    return layout.finish(frame, [field.name for field in own], columns)


def _as_spark_decodes(text: str) -> str:
    """Byte by byte, so that %C3%A3 is two letters."""
    return unquote(text, encoding="latin-1")


def _decoded(column: Column, spellings: set[str]) -> Column:
    """Still an expression of the partition column alone, by which Spark can prune."""
    wrong = sorted(
        (_as_spark_decodes(text), unquote(text))
        for text in spellings
        if _as_spark_decodes(text) != unquote(text)
    )
    if not wrong:
        return column
    cases = F.when(column == wrong[0][0], wrong[0][1])
    for read, meant in wrong[1:]:
        cases = cases.when(column == read, meant)
    return cases.otherwise(column)


def _stacked(frames: Sequence[DataFrame], used: Sequence[Input]) -> DataFrame:
    """A column that is text in some files and not in others becomes text. Unused ones are null."""
    kinds: dict[str, set[T.DataType]] = defaultdict(set)
    for field in (field for frame in frames for field in frame.schema):
        kinds[fold(field.name)].add(field.dataType)
    in_use = {fold(path[0]) for frame in frames for path in columns_in_use(paths_of(frame.schema), used)}

    def common(name: str) -> Column:
        column, own = F.col(quoted(name)), kinds[fold(name)] - {T.NullType()}
        if len(own) < 2 or all(isinstance(kind, T.NumericType) for kind in own):
            return column
        if used and fold(name) not in in_use:
            return F.lit(None).alias(name)
        return (
            column.cast("string").alias(name)
            if all(isinstance(kind, T.AtomicType) for kind in own)
            else column
        )

    alike = [frame.select(*map(common, frame.columns)) for frame in frames]
    return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), alike)

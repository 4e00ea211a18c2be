"""Columns of the formats that carry a schema: Parquet and ORC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.sources.parts import Batch, ColumnPath, FilePart, Wanted, required_places

ML_VECTOR = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)


def is_ml_vector(struct: pa.StructType) -> bool:
    return [field.name for field in struct] == [field.name for field in ML_VECTOR]


def leaves(fields: Iterable[pa.Field], parent: ColumnPath = ()) -> list[ColumnPath]:
    """The path of each column. Structs are opened, except Spark ML vectors."""
    paths: list[ColumnPath] = []
    for field in fields:
        path, kind = (*parent, field.name), field.type
        nested = pa.types.is_struct(kind) and not is_ml_vector(kind)
        paths += leaves(kind, path) if nested else [path]
    return paths


@dataclass(frozen=True)
class TypedPart(FilePart):
    schema: pa.Schema

    def _as_stored(self, columns: Sequence[Wanted]) -> list[Wanted]:
        """The wanted columns, spelled as this file spells them."""
        paths, stored = leaves(self.schema), []
        for column in columns:
            place, *others = required_places(column, paths, self.file.path)
            if others:
                raise InputError(
                    f"{self.file.path} has several columns {'.'.join(column.path)!r}. Rename one."
                )
            stored.append(Wanted(paths[place], column.is_numeric))
        return stored

    def _empty_arrays(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        stored = self._as_stored(columns)
        names = {column.path[0] for column in stored}
        empty = {field.name: pa.nulls(0, field.type) for field in self.schema if field.name in names}
        return select(pa.record_batch(empty), stored).arrays if stored else []


def select(batch: pa.RecordBatch, columns: Sequence[Wanted]) -> Batch:
    """One array per column, with categories of text as dictionaries."""
    arrays = []
    for column in columns:
        array = batch.column(column.path[0])
        for name in column.path[1:]:
            array = array.flatten()[array.type.get_field_index(name)]  # unlike field(), keeps parent nulls
        if column.is_numeric and pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        elif not column.is_numeric and array.type in (pa.string(), pa.large_string()):
            array = array.dictionary_encode()
        arrays.append(array)
    return Batch(batch.num_rows, arrays)

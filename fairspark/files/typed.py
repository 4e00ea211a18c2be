"""Columns of the formats that carry a schema: Parquet and ORC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.files.parts import Batch, ColumnPath, Part, Wanted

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
class TypedPart(Part):
    def _as_stored(self, columns: Sequence[Wanted], schema: pa.Schema) -> list[Wanted]:
        """The wanted columns, spelt as this file spells them."""
        paths = leaves(schema)
        stored = []
        for column in columns:
            place, *others = self._locate(column, paths)
            if others:
                raise InputError(f"{self.file} has several columns {'.'.join(column.path)!r}. Rename one.")
            stored.append(Wanted(paths[place], column.numeric))
        return stored


def select(batch: pa.RecordBatch, columns: Sequence[Wanted]) -> Batch:
    """One array per column, with categories of text as dictionaries."""
    arrays = []
    for column in columns:
        array = batch.column(column.path[0])
        for name in column.path[1:]:
            array = array.flatten()[array.type.get_field_index(name)]  # unlike field(), keeps parent nulls
        if column.numeric and pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        elif not column.numeric and array.type in (pa.string(), pa.large_string()):
            array = array.dictionary_encode()
        arrays.append(array)
    return batch.num_rows, arrays

"""JSON Lines, and a JSON array of records.

Arrow parses each block whose columns keep to one type. Any other block goes through Python's parser.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.json

from fairspark.errors import InputError
from fairspark.sources.parts import Batch, ColumnPath, File, FilePart, ReadRequest, Wanted, folded, places_of
from fairspark.sources.readers.numbers import Numbers, cell_text
from fairspark.sources.readers.text import LONGEST_LINE, SAMPLE, blocks, encoding_of, open_text
from fairspark.sources.readers.typed import ML_VECTOR, select

_ARRAY_STEP = 1 << 20  # Characters.
_BETWEEN_RECORDS = re.compile(r"\s*(?:(\])|,?)\s*")
_ADVICE = "Write JSON Lines, with one {...} record on each line, or one array of records."

_Record = dict[str, Any]
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64()}
_VECTOR_KEYS = {field.name for field in ML_VECTOR}


@dataclass(frozen=True)
class JsonFile(FilePart):
    encoding: str
    kinds: dict[ColumnPath, type]  # of each column's first value

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch]:
        # Writers leave out the key of a null, so a file without a key has nulls there.
        paths, numbers = list(self.kinds), Numbers(self, columns)
        stored = [
            column._replace(path=paths[places[0]]) if (places := places_of(column, paths)) else column
            for column in columns
        ]
        for line, block in _blocks(self.file.path, self.encoding):
            batch = self._parse_regular(block, stored) if isinstance(block, str) else None
            if batch is None:
                records = _records(block, line, self.file.path)
                batch = Batch(len(records), [_array(records, column, self.file.path) for column in stored])
            yield Batch(batch.rows, numbers.convert(batch.arrays))

    def _empty_arrays(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        return [pa.array([], pa.string()) for _ in columns]

    def _parse_regular(self, block: str, columns: Sequence[Wanted]) -> Batch | None:
        types = {
            column.path: pa.float64() if column.is_numeric else _TYPES.get(self.kinds.get(column.path, str))
            for column in columns
        }
        # Arrow would take a key in another letter case for a missing value.
        keys = {f'"{name}"' for path in types for name in path}
        lower = block.lower()
        respelt = any(lower.count(key.lower()) != block.count(key) for key in keys)
        if ("\n" + block).count("\n{") != block.rstrip().count("\n") + 1:  # not a record on each line
            return None
        if respelt or not types or None in types.values() or len(types) < len(columns):
            return None
        data = block.encode()
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(pa.schema(_fields(types)), unexpected_field_behavior="ignore"),
            )
        except pa.ArrowInvalid:
            return None
        if not table.num_rows:
            return None
        rows, arrays = select(table.combine_chunks().to_batches()[0], columns)
        pairs = zip(columns, arrays, strict=True)
        return Batch(
            rows, [array if column.is_numeric else array.cast(pa.string()) for column, array in pairs]
        )


def open_file(file: File, request: ReadRequest) -> tuple[list[ColumnPath], list[FilePart]]:
    encoding, expected = encoding_of(file, request.options), request.expected
    kinds: dict[ColumnPath, type] = {}
    for line, block in _blocks(file.path, encoding, SAMPLE):
        # Spark leaves out the key of a null, so an expected column may first show far down.
        known = set(folded(".".join(path[:n]) for path in kinds for n in range(1, len(path) + 1)))
        absent = [name.rpartition(".")[2] for name in expected - known]
        if kinds and not absent:
            break
        lower = block.casefold() if isinstance(block, str) else ""
        if not (kinds and lower) or any(f'{name}"' in lower or not name.isascii() for name in absent):
            for record in _records(block, line, file.path):
                _note_kinds(record, kinds)
    if kinds and all(len(path) == 2 and path[1].isdigit() for path in kinds):  # as pandas saves by default
        raise InputError(f"{file.path} holds a table column by column. {_ADVICE}")
    parents = {path[:n] for path in kinds for n in range(len(path))}
    kinds = {path: kind for path, kind in kinds.items() if path not in parents}
    # Records that spell a key in several letter cases have one column.
    kinds = dict(reversed({folded(path): (path, kinds[path]) for path in reversed(kinds)}.values()))
    return list(kinds), [JsonFile(file, request.options, encoding, kinds)] if kinds else []


def _blocks(file: str, encoding: str, size: int | None = None) -> Iterator[tuple[int, str | list[Any]]]:
    """Blocks of whole lines, or the items of an array, each with the number of its first line."""
    with open_text(file, encoding) as text:
        is_array = text.read(SAMPLE).lstrip().startswith("[")
    line = 1
    with open_text(file, encoding) as text:
        if is_array:
            yield from _array_items(text, file)
            return
        for block in blocks(text, file, size):
            yield line, block
            line += block.count("\n")


def _array_items(text: TextIO, file: str) -> Iterator[tuple[int, list[Any]]]:
    """A few at a time: parsed whole, an array takes twenty times its size."""
    before, _, rest = text.read(_ARRAY_STEP).partition("[")
    decode, line = json.JSONDecoder().raw_decode, 1 + before.count("\n")
    while True:
        items, at, fault = [], 0, "the array is not closed"
        while (between := _BETWEEN_RECORDS.match(rest, at)) and not between[1]:
            try:
                item, at = decode(rest, between.end())
            except (ValueError, RecursionError) as error:  # The next piece may complete it.
                fault = getattr(error, "msg", "too deep")
                break
            items.append(item)
        yield line, items
        line, more = line + rest.count("\n", 0, at), text.read(_ARRAY_STEP)
        if between and between[1]:
            if (rest[between.end() :] + more).strip():
                raise InputError(f"{file}, line {line}: invalid JSON (text after the array). {_ADVICE}")
            return
        rest = rest[at:] + more
        if not more or len(rest) > LONGEST_LINE:
            raise InputError(f"{file}, line {line}: invalid JSON ({fault}). {_ADVICE}")


def _records(block: str | list[Any], first_line: int, file: str) -> list[_Record]:
    items = (
        ((first_line, item) for item in block) if isinstance(block, list) else _lines(block, first_line, file)
    )
    records = []
    for line, record in items:
        if not isinstance(record, dict):
            raise InputError(f"{file}, line {line}: {json.dumps(record)[:40]} is no record. {_ADVICE}")
        records.append(record)
    return records


def _lines(block: str, first_line: int, file: str) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(block.split("\n"), first_line):
        if text.strip():
            try:
                yield line, json.loads(text.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{file}, line {line}: invalid JSON ({getattr(error, 'msg', error)}). {_ADVICE}"
                ) from None


def _note_kinds(record: _Record, kinds: dict[ColumnPath, type], parent: ColumnPath = ()) -> None:
    for key, value in record.items():
        path = (*parent, key)
        if isinstance(value, dict) and not {"type", "values"} <= value.keys() <= _VECTOR_KEYS:
            _note_kinds(value, kinds, path)
        elif kinds.get(path) in (None, type(None)):
            kinds[path] = type(value)


def _fields(types: dict[ColumnPath, pa.DataType]) -> dict[str, pa.DataType]:
    return {
        name: types[name,]
        if (name,) in types
        else pa.struct(_fields({path[1:]: kind for path, kind in types.items() if path[0] == name}))
        for name in {path[0] for path in types}
    }


def _array(records: Iterable[_Record], column: Wanted, file: str) -> pa.Array:
    values: list[Any] = list(records)
    for name in column.path:
        values = [_get(value, name) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if column.is_numeric and kinds in ({list}, {dict}):
        return pa.array(values, pa.list_(pa.float64()) if kinds == {list} else ML_VECTOR)
    if kinds & {list, dict}:
        raise InputError(
            f"{file} has lists or objects in {'.'.join(column.path)!r}, not single values. {_ADVICE}"
        )
    return pa.array([cell_text(value, column.is_numeric) for value in values], pa.string())


def _get(record: object, name: str) -> object:
    if not isinstance(record, dict):
        return None
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if _key(key) == _key(name)), None)


@lru_cache(maxsize=4096)
def _key(name: str) -> tuple[str, ...]:
    return folded([name])

"""Delimited text.

Arrow parses each block of regular rows. It cannot say on which line a fault is, and it lets an unclosed
quote swallow rows, so any other block goes through Python's strict reader.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairspark.errors import InputError
from fairspark.model.marks import Skipped
from fairspark.sources.parts import Batch, ColumnPath, File, FilePart, ReadRequest, SkippedRows, Wanted
from fairspark.sources.readers.grid import (
    PADDING,
    TOP_ROWS,
    TOTAL,
    GridPart,
    header_row,
    require_width,
    tidy,
    titles_above,
)
from fairspark.sources.readers.numbers import Numbers
from fairspark.sources.readers.text import SAMPLE, blocks, encoding_of, open_text

_SEPARATORS = "\t;|,"  # of several in a header, the later ones are likelier to be part of a name

_Cells = tuple[int, dict[int, pa.Array]]  # the number of rows, and the text at each wanted position


@dataclass(frozen=True)
class CsvFile(GridPart):
    encoding: str
    sep: str
    width: int  # cells in a row, with any that a trailing separator adds

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch | SkippedRows]:
        places = self._places(columns)
        positions = sorted({*chain(*places)}) or [0]
        numbers = Numbers(self, columns, point_is_usual=self.sep != ";")
        skipped = Counter[Skipped]()
        with open_text(self.file.path, self.encoding) as text:
            line = sum(1 for _ in islice(text, self.skip))
            for block in blocks(text, self.file.path):
                if cells := self._parse_regular(block, positions):
                    line += block.count("\n")
                else:
                    cells, line = self._parse_strictly(block, text, line, positions, skipped)
                rows, arrays = cells
                agreed = [
                    self._agreed(column, [arrays[i] for i in copies])
                    for column, copies in zip(columns, places, strict=True)
                ]
                yield Batch(rows, numbers.convert(agreed))
        yield from self._skipped(skipped)

    def _parse_regular(self, block: str, positions: list[int]) -> _Cells | None:
        """None unless all quotes are in order, and every row is a row of data of the right width."""
        if TOTAL.match(block[-1000:].rstrip(f"\n{self.sep}").rpartition("\n")[2]):
            return None
        if '"' in block:
            sep = rf"\x{ord(self.sep):02x}"
            cell = rf'("([^"]|"")*"|[^"\n{sep}]*)'
            if not pc.match_substring_regex(block, rf"^{cell}([\n{sep}]{cell})*$").as_py():
                return None
        surplus = range(len(self.names), self.width)
        keys = [str(i) for i in (*positions, *surplus)]
        data = block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=[str(i) for i in range(self.width)],
                    use_threads=False,
                    block_size=len(data) + 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.sep, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    include_columns=keys, column_types=dict.fromkeys(keys, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        arrays = {int(key): table[key].combine_chunks() for key in keys}
        if any(pc.max(pc.binary_length(arrays[i])).as_py() for i in surplus):
            return None
        return None if self._may_hold_no_data(table) else (table.num_rows, arrays)

    def _may_hold_no_data(self, table: pa.Table) -> bool:
        """Whether some row has only blanks and column names in these columns."""
        names = pc.utf8_lower(pa.array(["", *self.names]))
        for key in table.column_names:
            cells = pc.utf8_trim(pc.replace_substring(table[key], "\n", " "), PADDING)
            table = table.filter(pc.is_in(pc.utf8_lower(cells), names))
        return bool(table.num_rows)

    def _parse_strictly(
        self, block: str, rest: TextIO, line: int, positions: list[int], skipped: Counter[Skipped]
    ) -> tuple[_Cells, int]:
        """Also gives the last line that it read, as a quoted value may run on past the block."""
        last = line + block.count("\n") + (not block.endswith("\n"))
        reader = _Reader(chain(io.StringIO(block), rest), self.sep, self.file.path, line)
        named = _named(self.names)
        values: dict[int, list[object]] = {i: [] for i in positions}
        for place, row in self._data(reader.rows(until=last), skipped):
            # A row may lack the others' trailing separator, but not a field before it.
            complete = len(row) == self.width or (len(row) == named and row[-1])
            if not complete or any(tidy(row[len(self.names) :])):
                due = named if len(row) > named else self.width
                raise InputError(
                    f"{self.file.path}, {place}: the row has {len(row)} fields instead of {due}. "
                    f"Complete or delete the row, and put quotes around any value that holds {self.sep!r}."
                )
            for i, column in values.items():
                column.append(row[i])
        arrays = {i: pa.array(column, pa.string()) for i, column in values.items()}
        return (len(values[positions[0]]), arrays), reader.line


def open_file(file: File, request: ReadRequest) -> tuple[list[ColumnPath], list[FilePart]]:
    path, expected, options = file.path, request.expected, request.options
    encoding = encoding_of(file, options)
    with open_text(path, encoding) as text:
        top = next(blocks(text, path, SAMPLE), "")
    if "\0" in top.partition("\n")[0]:
        raise InputError(f"{path} holds binary data, not CSV. Check its format and its `encoding`.")
    lines = list(islice(io.StringIO(top), 2 * TOP_ROWS))
    declared = re.match(r'"?sep=([\t !#-~])', top, re.IGNORECASE)
    if declared:
        lines[0] = "\n"
    if not "".join(lines).strip():
        return [], []
    sep = options.get("sep") or (declared[1] if declared else _separator(lines, expected))
    reader = _Reader(lines, sep, path, 0, strict=False)  # A title may have stray quotes.
    rows, ends = zip(*((tidy(row), reader.line) for _, row in reader.rows(until=TOP_ROWS)), strict=True)
    if names := request.column_names:
        require_width(names, rows, path)
        header, skip, titles = -1, int(bool(declared)), 0
    else:
        header = header_row(rows, expected)
        skip, titles = ends[header], titles_above(rows, header, path)
        start = ends[header - 1] if header else 0
        names = tidy(next(_Reader(lines[start:], sep, path, start).rows(until=start + 1))[1])
    # Either the header or the rows may end in a separator that the other lacks.
    widths = Counter(len(row) for row in rows[header + 1 :] if any(row))
    usual = max(widths, key=lambda width: (widths[width], width == len(names)), default=len(names))
    width = usual if usual >= _named(names) else len(names)
    part = CsvFile(file, options, names, skip, titles, encoding, sep, width)
    return part.columns, [part]


def _separator(lines: list[str], expected: Set[str]) -> str:
    """Sniffed from the header alone, where no decimal comma, title or ragged row can mislead."""
    words = [tidy(re.split(f'["{_SEPARATORS}]', line)) for line in lines]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    # Quoted names may hold any separator. The last comma gives a lone column one.
    header = re.sub(r'"[^"]*"', "name", lines[header_row(words, expected)])
    return sniffer.sniff(re.sub("['\"\n]", "", header) + ",", _SEPARATORS).delimiter


class _Reader:
    """Python's CSV reader, for lines that come after the first `offset` of a file."""

    def __init__(self, lines: Iterable[str], sep: str, file: str, offset: int, strict: bool = True) -> None:
        self._rows = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ", strict=strict)
        self._file, self._offset = file, offset

    @property
    def line(self) -> int:
        return self._offset + self._rows.line_num

    def rows(self, until: int) -> Iterator[tuple[str, list[str]]]:
        """The rows that start on or before a line, each with its place."""
        while (start := self.line + 1) <= until:
            try:
                row = next(self._rows, None)
            except csv.Error as error:
                raise InputError(
                    f"{self._file}, line {start}: a quote is unclosed or out of place, "
                    f"or a value is too long ({error}). "
                    'Close it, and write a quote inside a value as "".'
                ) from None
            if row is None:
                return
            yield f"line {start}", row


def _named(names: Sequence[str]) -> int:
    """The number of columns, up to the last that has a name."""
    return max((i + 1 for i, name in enumerate(names) if name), default=0)

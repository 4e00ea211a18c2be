"""Workbooks: Excel and OpenDocument."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fairspark.errors import InputError, listing, suggest
from fairspark.model.marks import Skipped
from fairspark.sources.parts import (
    Batch,
    ColumnPath,
    File,
    FilePart,
    ReadRequest,
    SkippedRows,
    Wanted,
    folded,
    reading,
)
from fairspark.sources.readers.grid import (
    TOP_ROWS,
    GridPart,
    header_row,
    matches,
    require_width,
    tidy,
    titles_above,
)
from fairspark.sources.readers.numbers import Numbers, cell_text
from fairspark.sources.readers.sheet_sizes import refuse_large_sheets
from fairspark.sources.s3 import open_bytes


@dataclass(frozen=True)
class Sheet(GridPart):
    sheet: str

    def _batches(self, columns: Sequence[Wanted]) -> Iterator[Batch | SkippedRows]:
        places, numbers, skipped = self._places(columns), Numbers(self, columns), Counter[Skipped]()
        with reading(self.file.path, CalamineError):
            cells = _cells(_workbook(_content(self.file.path)), self.sheet)
        numbered = ((f"sheet {self.sheet!r}, row {n}", row) for n, row in enumerate(cells, 1))
        positions = {place for copies in places for place in copies}
        data = self._data(islice(numbered, self.skip, None), skipped)
        rows = [{place: row[place] for place in positions} for _, row in data]
        arrays = [
            self._agreed(
                column,
                [
                    pa.array([cell_text(row[n], column.is_numeric) for row in rows], pa.string())
                    for n in copies
                ],
            )
            for column, copies in zip(columns, places, strict=True)
        ]
        yield Batch(len(rows), numbers.convert(arrays))
        yield from self._skipped(skipped)


def open_file(file: File, request: ReadRequest) -> tuple[list[ColumnPath], list[FilePart]]:
    expected = request.expected
    with reading(file.path, CalamineError):
        content = _content(file.path)
        workbook = _workbook(content)
        sheets = _sheets(workbook, file.path, request.options.get("sheet"))
        refuse_large_sheets(file.path, io.BytesIO(content), sheets)
        tops = {name: list(map(tidy, islice(_cells(workbook, name), TOP_ROWS))) for name in sheets}
    headers = {name: header_row(rows, expected) for name, rows in tops.items() if any(map(any, rows))}
    if not headers:
        return [], []
    scores = {name: matches(tops[name][header], expected) for name, header in headers.items()}
    sheet, *rivals = (name for name, score in scores.items() if score == max(scores.values()))
    if rivals:
        raise InputError(
            f"{file.path} has several sheets that could be the table: "
            f"{listing([repr(name) for name in (sheet, *rivals)])}. Choose one with the `sheet` option."
        )
    rows, header, place = tops[sheet], headers[sheet], f"{file.path}, sheet {sheet!r},"
    if request.column_names:
        require_width(request.column_names, rows, place)
        part = Sheet(file, request.options, request.column_names, 0, 0, sheet)
    else:
        part = Sheet(
            file, request.options, rows[header], header + 1, titles_above(rows, header, place), sheet
        )
    return part.columns, [part]


def _sheets(workbook: CalamineWorkbook, file: str, asked: str | None) -> list[str]:
    """The sheet that was asked for, or else all that a person would see."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if named := [sheet.name for sheet in sheets if folded([sheet.name]) == folded([asked])]:
        return named
    raise InputError(f"{file} has no sheet {asked!r}. {suggest(asked, workbook.sheet_names)}")


def _content(file: str) -> bytes:
    with open_bytes(file) as stream:
        return bytes(stream.read())


def _workbook(content: bytes) -> CalamineWorkbook:
    """The content tells the kind of workbook, whatever the file's name."""
    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _cells(workbook: CalamineWorkbook, sheet: str) -> Iterator[Sequence[object]]:
    """The sheet's rows. A cell that is merged down gives its value to each row that it spans."""
    try:
        table = workbook.get_sheet_by_name(sheet, load_merged_cells=True)
        merged = table.merged_cell_ranges
    except TypeError:  # the releases for Python 3.10 have no such argument
        table = workbook.get_sheet_by_name(sheet)
        merged = table.merged_cell_ranges or []
    except CalamineError:  # it cannot tell which cells of an .ods file are merged
        table, merged = workbook.get_sheet_by_name(sheet, load_merged_cells=False), []
    return _with_merges(table, merged or [])


def _with_merges(
    table: CalamineSheet, merged: Sequence[tuple[tuple[int, int], tuple[int, int]]]
) -> Iterator[list[object]]:
    if table.start is None:
        return
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merged:
        starts.setdefault(top, []).append((left, bottom))
    spanning: dict[int, tuple[int, object]] = {}  # By column, the last row and the value.
    for number, cells in enumerate(table.iter_rows()):
        row: list[object] = [*[""] * table.start[1], *cells]  # Calamine leaves out empty first columns.
        if any(cell != "" for cell in row):
            for left, (bottom, value) in spanning.items():
                row[left] = value if number <= bottom else row[left]
        spanning |= {left: (bottom, row[left]) for left, bottom in starts.get(number, ()) if left < len(row)}
        yield row

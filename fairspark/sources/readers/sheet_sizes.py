"""How far the sheets of a workbook reach. The reader sets memory aside for every cell up to the last."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO
from xml.etree import ElementTree

from fairspark.errors import LimitError

MAX_CELLS = 8_000_000
_PIECE = 1 << 22
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


def refuse_large_sheets(file: str, content: BinaryIO, sheets: Sequence[str]) -> None:
    """Only .xlsx and .xlsm are measured. An .xls sheet cannot be much larger than the limit."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        for name, member in _members(archive):
            if name in sheets:
                column, row = _last_cell(archive, member)
                width = sum(
                    (letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column))
                )
                if width * row > MAX_CELLS:
                    raise LimitError(
                        f"{file}, sheet {name!r}, reaches to column {column.decode()} and row {row:,}, "
                        "over the "
                        f"limit of {MAX_CELLS:,} cells. Delete any stray cell out there, or save it as CSV."
                    )


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, with its place in the archive."""
    present = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= present:
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if targets.get(link) in present:
            yield sheet.get("name", ""), targets[link]


def _last_cell(archive: zipfile.ZipFile, member: str) -> tuple[bytes, int]:
    """From the cells themselves, as the size that a sheet declares counts formatted blanks too."""
    columns, row, tail = {b""}, 0, b""
    with archive.open(member) as stream:
        while piece := stream.read(_PIECE):
            cells, tail = _FILLED_CELL.findall(tail + piece), piece[-200:]
            columns.update(column for column, _ in cells)
            row = max(row, int(cells[-1][1]) if cells else 0)
    return max(columns, key=lambda column: (len(column), column)), row

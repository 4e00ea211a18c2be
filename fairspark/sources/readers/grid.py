"""Rows of cells under a header, as CSV files and sheets have them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import pyarrow as pa

from fairspark.errors import InputError
from fairspark.model.marks import Skipped
from fairspark.sources.parts import ColumnPath, FilePart, SkippedRows, Wanted, folded, required_places
from fairspark.sources.readers.numbers import cell_text

TOP_ROWS = 100  # the header is among them
PADDING = " \t\u00a0\ufeff"
TOTAL = re.compile(r"\W*(grand )?(totals?|sum|average)\b", re.IGNORECASE)

_MOST_HEADINGS = 3  # Rows as wide as the header that may stand above it.
_NUMBER = re.compile(r"-?[\d.,]+")


def tidy(cells: Iterable[object]) -> tuple[str, ...]:
    """Cells as column names: on one line, and without padding."""
    return tuple((cell_text(cell) or "").strip().strip(PADDING).replace("\n", " ") for cell in cells)


def matches(names: Iterable[str], expected: Set[str]) -> int:
    return len(expected & set(folded(names)))


def header_row(rows: Sequence[Sequence[str]], expected: Set[str]) -> int:
    """The first row with the most expected names. Among equals, a wide row beats a title."""
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled)
    return max(range(len(rows)), key=lambda i: (matches(rows[i], expected), 2 * filled[i] > widest))


def titles_above(rows: Sequence[Sequence[str]], header: int, place: str) -> int:
    """How many there are. Rows of data are never taken for titles, as in a file sorted with its header."""
    width = max(sum(map(bool, rows[header])), 2)
    below = {cell for row in rows[header + 1 :] if row != rows[header] for cell in enumerate(row) if cell[1]}
    wide = [row for row in rows[:header] if sum(map(bool, row)) >= width]
    for row in wide:
        has_numbers = width > 2 and any(_NUMBER.fullmatch(cell) for cell in row)
        if (
            has_numbers
            or len(wide) > _MOST_HEADINGS
            or (row[0] and (0, row[0]) in below)
            or sum(cell in below for cell in enumerate(row)) > 1
        ):
            raise InputError(
                f"{place} has a row of data above its header: {', '.join(row)[:80]!r}. "
                "Move the header to the top, or delete what is no part of the table."
            )
    return sum(map(any, rows[:header]))


def require_width(names: Sequence[str], rows: Sequence[Sequence[str]], place: str) -> None:
    """With too many names or too few, each would be given to another column than its user meant."""
    width = max((max((n + 1 for n, cell in enumerate(row) if cell), default=0) for row in rows), default=0)
    if width > len(names) or (width and max(map(len, rows)) < len(names)):
        raise InputError(f"{place} has {width} columns, but the option `columns` names {len(names)}.")


@dataclass(frozen=True)
class GridPart(FilePart):
    names: tuple[str, ...]
    skip: int  # Lines or rows, up to and with the header.
    titles: int

    @property
    def columns(self) -> list[ColumnPath]:
        return [(name,) for name in self.names if name]

    def _places(self, columns: Sequence[Wanted]) -> list[list[int]]:
        """The positions of each column: several where its name is repeated."""
        paths = [(name,) for name in self.names]
        return [required_places(column, paths, self.file.path) for column in columns]

    def _empty_arrays(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        return [pa.array([], pa.string()) for _ in self._places(columns)]

    def _skipped(self, found: Counter[Skipped]) -> Iterator[SkippedRows]:
        counts = {Skipped.ABOVE_THE_HEADER: self.titles, **found}
        return (SkippedRows(rows, reason) for reason, rows in counts.items())

    def _data(
        self, rows: Iterable[tuple[str, Sequence[object]]], skipped: Counter[Skipped]
    ) -> Iterator[tuple[str, Sequence[object]]]:
        """Rows, each with its place, but for the blank ones and repeats of the header, which are counted."""
        header = [name for name in folded(self.names) if name]
        quick = {"", *header}
        last, totals = "", []
        for place, row in rows:
            if not row or str(row[0]).strip(PADDING).casefold() in quick:
                cells = [cell for cell in folded(tidy(row)) if cell]
                if cells in ([], header):
                    if row:  # An empty line is no row.
                        skipped[Skipped.REPEATED_HEADER if cells else Skipped.BLANK] += 1
                    continue
                if sorted(cells) == sorted(header):
                    raise InputError(
                        f"{self.file.path}, {place}: "
                        "the header comes again with its columns in another order. "
                        "Save each table as a file of its own, and pass their folder."
                    )
            if TOTAL.match(str(row[0] or next(filter(None, row), ""))):
                totals.append((place, row))
            last = place
            yield place, row
        # Anywhere but once and at the end, the word is likelier to be a value.
        if len(totals) == 1 and totals[0][0] == last:
            word, *cells = filter(None, tidy(totals[0][1]))
            if TOTAL.fullmatch(word.rstrip(":")) and all(map(_NUMBER.fullmatch, cells)):
                raise InputError(f"{self.file.path}, {last}: the row {word!r} sums up the others. Delete it.")

    def _agreed(self, column: Wanted, copies: Sequence[pa.Array]) -> pa.Array:
        if not all(copy.equals(copies[0]) for copy in copies[1:]):
            raise InputError(
                f"{self.file.path} has {len(copies)} columns named {column.path[0]!r}, "
                "and their values differ. "
                "Rename or delete all but one."
            )
        return copies[0]

"""Which groups to hide so that no small one can be worked out from the rest.

Every count is a cell of a table over some columns, the segment among them. Summing a table over one
column gives a coarser table, so each coarser cell heads a line of finer ones. The small cells are hidden,
and then larger ones that cover for them, until no line and no combination of lines fixes a hidden cell.
Every total and margin is taken to be known, as another report on the same table may show it.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np

from fairspark.measures.panel import Panel, Panels
from fairspark.model.grouping import Array

# A cell names a value for some columns. The segment's column is None, and the whole table is ().
Cell = tuple[tuple[str | None, str], ...]


def cells_of(panel: Panel, is_segment: bool) -> tuple[Cell, list[Cell]]:
    """The cell of the panel's total, and those of its groups."""
    total: Cell = ((None, panel.segment),) if is_segment else ()
    return total, [(*total, *sorted(zip(panel.columns, name, strict=True))) for name in panel.values]


def hidden_cells(panels: Panels, fewest: float) -> set[Cell]:
    if not any(((panel.people > 0) & (panel.people < fewest)).any() for panel in panels.by_segment):
        return set()
    people = _people_by_cell(panels)
    cells = sorted(people, key=len)
    lines = _Lines(cells, np.array([people[cell] for cell in cells]), fewest)
    lines.cover()
    while len(exposed := lines.exposed()) and lines.widen(exposed):
        lines.cover()
    return {cells[number] for number in np.flatnonzero(lines.hidden)}


def every_cell(panels: Panels) -> set[Cell]:
    return set(_people_by_cell(panels))


def _people_by_cell(panels: Panels) -> dict[Cell, float]:
    people: dict[Cell, float] = {}
    for attribute in panels.spec.groups:
        own: dict[Cell, float] = defaultdict(float)
        for panel in (panel for panel in panels.by_segment if panel.columns == attribute):
            cells = cells_of(panel, bool(panels.spec.segments))[1]
            for cell, count in zip(cells, panel.people.tolist(), strict=True):
                for size in range(len(cell) + 1) if count else ():
                    for margin in combinations(cell, size):
                        own[margin] += count
        people |= own
    return people


class _Lines:
    """Each line is a cell's number followed by those of the cells that add up to it. Coarse lines lead."""

    def __init__(self, cells: list[Cell], people: Array, fewest: float) -> None:
        number = {cell: place for place, cell in enumerate(cells)}
        parts: dict[tuple[int, str | None], list[int]] = defaultdict(list)
        for place, cell in enumerate(cells):
            for at, (column, _) in enumerate(cell):
                parts[number[cell[:at] + cell[at + 1 :]], column].append(place)
        self.people, self.fewest = people, fewest
        self.lines = [np.array([total, *own]) for (total, _), own in parts.items()]
        self.member = np.concatenate(self.lines)
        self.line = np.repeat(np.arange(len(self.lines)), [len(line) for line in self.lines])
        self.is_total = np.diff(self.line, prepend=-1) > 0
        order = np.argsort(self.member, kind="stable")
        self._lines_by_cell = self.line[order]
        self._starts = np.searchsorted(self.member[order], np.arange(len(cells) + 1))
        self.hidden = people < fewest
        self._is_touched = np.bincount(self.line, self.hidden[self.member]) > 0
        # Hiding a cell costs further cells in each of its lines that hides nothing yet.
        self._untouched = np.bincount(self.member, ~self._is_touched[self.line])

    def _lines_of(self, cell: int) -> Array:
        return self._lines_by_cell[self._starts[cell] : self._starts[cell + 1]]

    def _hide_cheapest(self, shown: Array) -> None:
        cell = shown[np.lexsort((self.people[shown], self._untouched[shown]))[0]]
        self._hide(cell)

    def _hide(self, cell: int) -> None:
        self.hidden[cell] = True
        for line in self._lines_of(cell):
            if not self._is_touched[line]:
                self._is_touched[line] = True
                self._untouched[self.lines[line]] -= 1

    def _leaks(self, is_total_hidden: Array, parts: Array, hidden: Array, people: Array) -> Array:
        """A subtraction must leave neither one hidden cell nor too few people, under a hidden total too."""
        is_few = people < self.fewest
        return np.where(is_total_hidden, is_few & (hidden < parts), (hidden == 1) | ((hidden > 0) & is_few))

    def _leaking(self) -> list[Array]:
        hidden = self.hidden[self.member]
        counted = (
            ~self.is_total,
            hidden & ~self.is_total,
            self.people[self.member] * (hidden & ~self.is_total),
        )
        leaks = self._leaks(hidden[self.is_total], *(np.bincount(self.line, each) for each in counted))
        return [self.lines[number] for number in np.flatnonzero(leaks)]

    def cover(self) -> None:
        while leaking := self._leaking():
            for line in leaking:
                total, parts = line[0], line[1:]
                hidden, shown = parts[self.hidden[parts]], parts[~self.hidden[parts]]
                sums = np.array([len(parts), len(hidden), self.people[hidden].sum()])
                if not self._leaks(self.hidden[total], *sums):
                    continue
                if not len(shown):
                    self._hide(total)
                elif total == 0:  # By size alone, so that audits with other attributes choose alike.
                    self._hide(shown[np.argmin(self.people[shown])])
                else:
                    self._hide_cheapest(shown)

    def exposed(self) -> Array:
        """The hidden cells that several lines fix together: no change that keeps all sums moves them."""
        if not self.member[self.is_total].any():
            return np.zeros(0, int)
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import lsqr

        keep = self.hidden[self.member]
        signs = np.where(self.is_total, -1.0, 1.0)[keep] / np.sqrt(
            np.bincount(self.line, keep)[self.line[keep]]
        )
        shape = len(self.lines), len(self.people)
        sums = csr_array((signs, (self.line[keep], self.member[keep])), shape)
        change = np.random.default_rng(0).normal(size=len(self.people))
        change -= lsqr(sums, sums @ change, atol=1e-13, btol=1e-13, conlim=0, iter_lim=20 * sum(shape))[0]
        return np.flatnonzero(self.hidden & (np.abs(change) < 1e-8))

    def widen(self, exposed: Array) -> bool:
        """Hide one more cell, as near to the exposed ones as can be. False if all are hidden already."""
        near = np.isin(np.arange(len(self.people)), exposed)
        while not (near & ~self.hidden).any():
            if near.all():
                return False
            near[self.member[(np.bincount(self.line, near[self.member]) > 0)[self.line]]] = True
        self._hide_cheapest(np.flatnonzero(near & ~self.hidden))
        return True

"""A tally as panels: the groups of one attribute in one segment, under the names that results show."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairspark.errors import ConfigError, LimitError
from fairspark.measures.intervals import Shares
from fairspark.model.grouping import Array, Floats, Grouping
from fairspark.model.names import ColumnNames, Name, join, named
from fairspark.model.spec import JOINER, Spec
from fairspark.model.tally import INFINITE_SCORE, UNKNOWN, Cells, Tally, add_up
from fairspark.model.values import MISSING

ALL_SEGMENTS = "(all)"
MAX_GROUPS_TIMES_BINS = 12_000_000


def require(spec: Spec, what: str, *needs: str) -> None:
    """Say which column a measure or a check lacks. `needs` are among decision, score and label."""
    lacking = {
        "decision": not spec.has_decision and "`decision`, or `score` with `threshold`",
        "score": not spec.has_bins and ("a `resolution` above 0" if spec.score else "`score`"),
        "label": spec.label is None and "`label`",
    }
    if lacks := [str(lacking[need]) for need in needs if lacking[need]]:
        raise ConfigError(f"{what} needs {' and '.join(lacks)}, which the spec lacks.")


@dataclass(frozen=True, eq=False)
class Panel:
    """`cells["group"]` indexes `values`. The cells may span segments, where those are pooled."""

    spec: Spec
    segment: str
    columns: Name
    values: Sequence[Name]
    cells: Cells

    @property
    def attribute(self) -> str:
        return JOINER.join(self.columns)

    @cached_property
    def groups(self) -> list[str]:
        return [join(name) for name in self.values]

    @cached_property
    def is_named(self) -> Array:
        """Whether every column of each group is known."""
        return np.array([MISSING not in name for name in self.values], bool)

    @property
    def is_sampled(self) -> bool:
        return self.spec.weight_kind == "sampling"

    def has(self, role: str) -> Array:
        """The cells that have a decision, a label or a finite score."""
        return self.cells["bin"] > INFINITE_SCORE if role == "score" else self.cells[role] != UNKNOWN

    def per_group(self, field: str = "weight", where: Array | bool = True) -> Floats:
        return np.bincount(self.cells["group"], self.cells[field] * where, len(self.values)).astype(float)

    @cached_property
    def people(self) -> Floats:
        """How many were observed in each group. A sampling weight adds nobody."""
        return self.per_group("rows" if self.is_sampled else "weight")

    def people_in(self, cells: Array) -> float:
        return float(self.cells["rows" if self.is_sampled else "weight"][cells].sum())

    def shares(self, events: Array, others: Array, by: Array | None = None, levels: int = 1) -> Shares:
        """Each group's share of `events` among `events` and `others`, which are masks of cells.

        With `by`, the level of each cell, the result has a row for each group and a column for each level.
        """
        slots = self.cells["group"] if by is None else self.cells["group"].astype(np.intp) * levels + by
        shape = (len(self.values),) if by is None else (len(self.values), levels)
        if by is not None and len(self.values) * levels > MAX_GROUPS_TIMES_BINS:
            raise LimitError(
                f"{self.attribute!r} has {len(self.values):,} groups in {levels:,} score bins or strata, "
                f"over the limit of {MAX_GROUPS_TIMES_BINS:,} for their product. Lower `resolution`."
            )

        def total(field: str, cells: Array) -> Floats:
            sums = np.bincount(slots[cells], self.cells[field][cells], math.prod(shape))
            return sums.astype(float, copy=False).reshape(shape)

        sums = total("weight", events), total("weight", others)
        squares = (
            (total("weight_squares", events), total("weight_squares", others)) if self.is_sampled else sums
        )
        return Shares(*sums, *squares)

    @cached_property
    def scored(self) -> "Panel":
        """The cells with a finite score, with `bin` numbered from 0 in the order of the scores."""
        keep = self.cells["bin"] > INFINITE_SCORE
        cells = dict(self.cells) if keep.all() else {name: each[keep] for name, each in self.cells.items()}
        bins = Grouping([cells["bin"]])
        return replace(self, cells=cells | {"bin": bins.spread(np.arange(len(bins)))})

    @cached_property
    def bin_edges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest score in each bin of `scored`."""
        cells = self.scored.cells
        bins = Grouping([cells["bin"]])
        low = bins.reduce(np.minimum, cells["score_low"], np.inf)
        return low, bins.reduce(np.maximum, cells["score_high"], -np.inf)

    def outcomes_by_bin(self) -> Shares:
        """The share of positive labels, by group and score bin."""
        cells = self.scored.cells
        return self.scored.shares(
            cells["label"] == 1, cells["label"] == 0, cells["bin"], len(self.bin_edges[0])
        )

    def select(self, keep: Array, pool: Array | None = None, pool_name: str = "") -> "Panel":
        """The groups in `keep`, and last, if given, one more that sums those in `pool`."""
        if keep.all() and pool is None:
            return self
        group = self.cells["group"]
        picked, numbers = np.flatnonzero(keep[group]), np.cumsum(keep) - 1
        values, groups = (
            [name for name, kept in zip(self.values, keep, strict=True) if kept],
            numbers[group[picked]],
        )
        if pool is not None:
            pooled = np.flatnonzero(pool[group])
            picked, groups = np.r_[picked, pooled], np.r_[groups, np.full(len(pooled), len(values))]
            values.append((pool_name,))
        cells = {name: each[picked] for name, each in self.cells.items()}
        return replace(self, values=values, cells=cells | {"group": groups})


class Panels:
    """All panels of a tally. Values become named groups here."""

    def __init__(self, tally: Tally) -> None:
        self.tally, self.spec = tally, (spec := tally.spec)
        self.names = _names_of(tally)
        segment_numbers, _, self.segments = named(
            [self.names[each] for each in spec.segments], tally.segments
        )
        group_numbers, self._groups = np.zeros(len(tally.groups), np.int32), list[tuple[int, Name]]()
        for attribute, columns in enumerate(spec.groups):
            places = [place for place, (owner, _) in enumerate(tally.groups) if owner == attribute]
            numbers, _, names = named(
                [self.names[each] for each in columns], [tally.groups[n][1] for n in places]
            )
            group_numbers[places] = numbers + len(self._groups)
            self._groups += [(attribute, name) for name in names]
        cells = {
            **tally.cells,
            "segment": segment_numbers[tally.cells["segment"]],
            "group": group_numbers[tally.cells["group"]],
        }
        # Two spellings of a segment each have their own score ranges.
        self._cells = add_up(cells) if len(self.segments) < len(tally.segments) else cells
        self._attributes = np.array([attribute for attribute, _ in self._groups], np.intp)[
            self._cells["group"]
        ]

    @cached_property
    def by_segment(self) -> list[Panel]:
        if not self.spec.segments:
            return [panel for panel in self.pooled if panel.values]
        slices = Grouping([self._cells["segment"], self._attributes])
        order = np.argsort(slices.spread(np.arange(len(slices))), kind="stable")
        pieces = np.split(order, np.cumsum(slices.counts)[:-1])
        return [
            self._panel(join(self.segments[segment]), attribute, cells)
            for segment, attribute, cells in zip(*slices.keys, pieces, strict=False)
        ]

    @cached_property
    def pooled(self) -> list[Panel]:
        """One panel for each attribute, over all segments. It has no groups if the table has no rows."""
        attributes = range(len(self.spec.groups))
        return [
            self._panel(ALL_SEGMENTS, each, np.flatnonzero(self._attributes == each)) for each in attributes
        ]

    def together(self, panels: Sequence[Panel], name: str) -> Panel:
        """The segments of some panels of one attribute, as one panel."""
        attribute = self.spec.groups.index(panels[0].columns)
        segments = [segment for panel in panels for segment in panel.cells["segment"][:1]]
        picked = np.flatnonzero((self._attributes == attribute) & np.isin(self._cells["segment"], segments))
        return self._panel(name, attribute, picked)

    def _panel(self, segment: str, attribute: int, picked: Array) -> Panel:
        is_run = len(picked) and picked[-1] - picked[0] == len(picked) - 1  # Then a view saves a copy.
        cells = {
            name: each[picked[0] : picked[-1] + 1] if is_run else each[picked]
            for name, each in self._cells.items()
        }
        present = Grouping([cells["group"]])
        values = [self._groups[number][1] for number in present.keys[0]]
        cells["group"] = present.spread(np.arange(len(present), dtype=np.int32))
        return Panel(self.spec, segment, self.spec.groups[attribute], values, cells)


def _names_of(tally: Tally) -> dict[str, ColumnNames]:
    """For each group and segment column."""
    spec, cells = tally.spec, tally.cells
    found: dict[str, Counter[str]] = defaultdict(Counter)
    # Every attribute counts every row, so each column is counted in one of them only.
    source = {column: number for number, columns in enumerate(spec.groups) for column in columns}
    for (attribute, key), rows in zip(tally.groups, np.bincount(cells["group"], cells["rows"]), strict=True):
        for column, text in zip(spec.groups[attribute], key, strict=True):
            if source[column] == attribute:
                found[column][text or ""] += int(rows)
    for key, rows in zip(tally.segments, np.bincount(cells["segment"], cells["rows"]), strict=True):
        for column, text in zip(spec.segments, key, strict=True):
            found[column][text or ""] += int(rows) // len(spec.groups)
    orders = tally.vocabulary.orders
    return {
        column: ColumnNames(spec, column, found[column], orders.get(column, ())) for column in spec.categories
    }


def tidy_frame(
    panels: Iterable[Panel], columns: Sequence[str], measure: Callable[[Panel], Mapping[str, Any]]
) -> pd.DataFrame:
    """A result table. `measure` gives one panel's columns, with `group` as an index into its groups."""
    parts = []
    for panel in panels:
        part = dict(measure(panel))
        part["group"] = np.array(panel.groups, object)[part["group"]]
        for name in ("segment", "attribute"):
            part[name] = np.full(len(part["group"]), getattr(panel, name), object)
        parts.append(part)
    names = ["segment", "attribute", "group", *columns]
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [[]]) for name in names})

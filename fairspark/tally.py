"""The small, mergeable summary of a table from which every result is computed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from fairspark import answers
from fairspark.bins import NumpyOperations, score_bin
from fairspark.errors import InputError, MergeError
from fairspark.grouping import Array, Grouping
from fairspark.spec import Spec
from fairspark.vocabulary import Vocabulary

Key = tuple[str | None, ...]
Cells = Mapping[str, Array]
_Name = TypeVar("_Name")

UNKNOWN = 2  # A missing decision or label, beside 0 and 1.
NO_SCORE, INFINITE_SCORE = -(2**31), -(2**31) + 1  # In place of a bin.

CELL_KEYS = ("segment", "group", "bin", "decision", "label")
CELL_SUMS = ("rows", "weight", "weight_squares", "score_sum")
CELL_FIELDS = (*CELL_KEYS, *CELL_SUMS, "score_low", "score_high")

_NO_VOCABULARY = Vocabulary()
_TEXTS = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "segment": _TEXTS,
        "attribute": _TEXTS,
        "group": _TEXTS,
        "bin": pa.int32(),
        "decision": pa.int8(),
        "label": pa.int8(),
        "rows": pa.int64(),
        **dict.fromkeys(CELL_FIELDS[-5:], pa.float64()),
        "vocabulary": pa.string(),
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Tally:
    """Counts by segment, attribute, group, score bin, decision and label. Tallies of one spec add.

    A cell's `segment` and `group` index `segments` and `groups`; a group is an attribute's number and
    its values. Values keep their raw spelling, so that merging is exact. `score_sum` is weighted.
    `score_low` and `score_high` are those of the whole bin in that segment.
    """

    spec: Spec
    segments: Sequence[Key]
    groups: Sequence[tuple[int, Key]]
    cells: Cells
    refined: bool = False
    vocabulary: Vocabulary = _NO_VOCABULARY

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        """The sum of one or more tallies, with each cell once and in order."""
        parts = list(tallies)
        for other in parts[1:]:
            if differences := parts[0].spec.differences(other.spec):
                raise MergeError(f"these tallies have different specs: {'; '.join(differences)}")
        vocabulary = common_vocabulary(parts[0].spec, (part.vocabulary for part in parts))
        segments = sorted({key for part in parts for key in part.segments}, key=_sortable)
        groups = sorted({key for part in parts for key in part.groups}, key=lambda g: (g[0], _sortable(g[1])))
        renumbered = [
            {
                **part.cells,
                "segment": _positions(part.segments, segments)[part.cells["segment"]],
                "group": _positions(part.groups, groups)[part.cells["group"]],
            }
            for part in parts
        ]
        cells = {field: np.concatenate([part[field] for part in renumbered]) for field in CELL_FIELDS}
        merged = cls(parts[0].spec, segments, groups, cells, vocabulary=vocabulary)
        return merged.coarse() if any(part.refined for part in parts) else merged.with_cells(cells)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.merge([self, other]) if isinstance(other, Tally) else NotImplemented

    def __radd__(self, other: int) -> "Tally":
        return self if other == 0 else NotImplemented  # sum() starts from 0.

    def with_cells(self, cells: Cells) -> "Tally":
        return replace(self, cells=add_up(cells), refined=False)

    def coarse(self) -> "Tally":
        """The same counts in the spec's own bins, as a second pass's finer ones fit one table only."""
        bins = self.cells["bin"].copy()
        scored = bins > INFINITE_SCORE
        if self.spec.has_bins:
            bins[scored] = score_bin(NumpyOperations(), self.spec, self.cells["score_low"][scored])
        return self.with_cells({**self.cells, "bin": bins})

    def select(self, spec: Spec) -> "Tally":
        """The tally of a spec that is this one with fewer attributes."""
        if spec == self.spec:
            return self
        wanted = {self.spec.groups.index(columns): number for number, columns in enumerate(spec.groups)}
        is_kept = np.array([attribute in wanted for attribute, _ in self.groups], bool)
        groups = [(wanted[attribute], key) for attribute, key in self.groups if attribute in wanted]
        cells = {field: values[is_kept[self.cells["group"]]] for field, values in self.cells.items()}
        cells["group"] = (np.cumsum(is_kept) - 1)[cells["group"]]
        selected = replace(self, spec=spec, groups=groups, cells=cells, refined=False)
        return replace(Tally.merge([selected]), refined=self.refined)

    @property
    def rows(self) -> int:
        """How many rows were counted."""
        return int(self.cells["rows"][self._in_first_attribute].sum())

    @property
    def _in_first_attribute(self) -> Array:
        return self.cells["group"] < sum(attribute == 0 for attribute, _ in self.groups)

    @property
    def negatives(self) -> dict[str, str]:
        """For the `label` and the `decision`, any value that counts as 0 by being the only other one."""
        negatives = {}
        for role in answers.roles_with_columns(self.spec):
            if others := answers.unnamed_values(self.spec, role, self.vocabulary.answers.get(role, {})):
                negatives[role] = max(sorted(others), key=others.__getitem__)
        return negatives

    def refuse_lone_classes(self) -> None:
        """Refuse a column of yes or blank. A part of a table may look so, so only what is judged is asked."""
        rows = self.cells["rows"] * self._in_first_attribute
        for role in answers.roles_with_columns(self.spec):
            by_answer = np.bincount(self.cells[role], rows, UNKNOWN + 1).astype(np.int64).tolist()
            answers.refuse_lone_class(self.spec, role, self.vocabulary.answers.get(role, {}), by_answer)

    def to_arrow(self) -> pa.Table:
        """The cells as a table. A missing decision or label is null. The first row has the vocabulary."""
        cells = self.coarse().cells if self.refined else self.cells
        attributes = [self.spec.groups[attribute] for attribute, _ in self.groups]
        columns = {
            **cells,
            "segment": pa.array(self.segments, _TEXTS).take(cells["segment"]),
            "attribute": pa.array(attributes, _TEXTS).take(cells["group"]),
            "group": pa.array([values for _, values in self.groups], _TEXTS).take(cells["group"]),
            **{key: pa.array(cells[key], mask=cells[key] == UNKNOWN) for key in ("decision", "label")},
            **{key: pa.array(cells[key], mask=np.isinf(cells[key])) for key in ("score_low", "score_high")},
        }
        is_later_row = np.arange(len(cells["rows"])) > 0
        first_only = pa.array(np.zeros(len(is_later_row), np.int8), mask=is_later_row)
        columns["vocabulary"] = pa.array([self.vocabulary.to_json()]).take(first_only)
        return pa.table({name: columns[name] for name in SCHEMA.names}).cast(SCHEMA)

    @classmethod
    def from_arrow(cls, table: pa.Table, spec: Spec) -> "Tally":
        """Rebuild a tally from the rows of one or more `to_arrow` tables of this spec."""
        segment_codes, segments = _distinct_lists(table["segment"])
        attribute_codes, attributes = _distinct_lists(table["attribute"])
        value_codes, values = _distinct_lists(table["group"])
        if strangers := set(attributes) - set(spec.groups):
            raise InputError(f"the tally has attributes that its spec lacks: {strangers}")
        pairs = Grouping([attribute_codes, value_codes])
        groups = [(spec.groups.index(attributes[a]), values[v]) for a, v in zip(*pairs.keys, strict=True)]
        blanks = {"decision": UNKNOWN, "label": UNKNOWN, "score_low": np.inf, "score_high": -np.inf}
        cells = {name: table[name].fill_null(blanks.get(name, 0)).to_numpy() for name in CELL_FIELDS[2:]}
        cells |= {"segment": segment_codes, "group": pairs.spread(np.arange(len(pairs)))}
        texts = table["vocabulary"].drop_null().to_pylist() if "vocabulary" in table.column_names else []
        vocabulary = Vocabulary.merge(map(Vocabulary.from_json, texts))
        return cls.merge([cls(spec, segments, groups, cells, vocabulary=vocabulary)])

    def __eq__(self, other: object) -> bool:
        """Equal counts. Sums of floats may differ by the order in which they were added."""
        if not isinstance(other, Tally):
            return NotImplemented
        if (self.spec, self.segments, self.groups) != (other.spec, other.segments, other.groups):
            return False
        rounded = CELL_SUMS[1:]
        return all(
            np.allclose(self.cells[field], other.cells[field], rtol=1e-10)
            if field in rounded
            else np.array_equal(self.cells[field], other.cells[field])
            for field in CELL_FIELDS
        )

    def __repr__(self) -> str:
        attributes = ", ".join(self.spec.attributes)
        return f"<Tally of {self.rows:,} rows by {attributes}: {len(self.cells['rows']):,} cells>"


def common_vocabulary(spec: Spec, parts: Iterable[Vocabulary]) -> Vocabulary:
    """That of some tallies together, unless one table with all their values would be refused."""
    vocabulary = Vocabulary.merge(parts)
    for role in answers.roles_with_columns(spec):
        try:
            answers.meanings(spec, role, vocabulary.answers.get(role, {}))
        except InputError as error:
            raise MergeError(
                f"these tallies took different values for the negative {role}, so they do not add. "
                f"Together, {error}"
            ) from None
    return vocabulary


def add_up(cells: Cells) -> Cells:
    """Sum the cells that share their keys, and give each the score range of its segment's bin."""
    grouping = Grouping([cells[key] for key in CELL_KEYS])
    added = dict(zip(CELL_KEYS, grouping.keys, strict=True))
    added |= {field: grouping.sum(cells[field]) for field in CELL_SUMS}
    bins = Grouping([added["segment"], added["bin"]])
    for field, extreme, start in (("score_low", np.minimum, np.inf), ("score_high", np.maximum, -np.inf)):
        per_bin = bins.reduce(extreme, grouping.reduce(extreme, cells[field], start), start)
        added[field] = np.where(added["bin"] > INFINITE_SCORE, bins.spread(per_bin), start)
    return added


def _sortable(key: Key) -> list[tuple[bool, str]]:
    return [(value is None, value or "") for value in key]


def _positions(names: Sequence[_Name], among: Sequence[_Name]) -> Array:
    position = {name: number for number, name in enumerate(among)}
    return np.array([position[name] for name in names], np.int32)


def _distinct_lists(column: pa.ChunkedArray) -> tuple[Array, list[Key]]:
    lists = column.cast(_TEXTS).combine_chunks()
    encoded = lists.flatten().dictionary_encode(null_encoding="encode")
    texts, lengths = encoded.dictionary.to_pylist(), lists.value_lengths().to_numpy()
    codes, starts = encoded.indices.to_numpy(), np.cumsum(lengths) - lengths
    places = [
        np.where(place < lengths, codes.take(starts + place, mode="clip"), -1)
        for place in range(lengths.max(initial=0))
    ]
    distinct = Grouping([lengths, *places])
    keys = [tuple(texts[code] for code in row[1 : 1 + row[0]]) for row in zip(*distinct.keys, strict=True)]
    return distinct.spread(np.arange(len(distinct))), keys

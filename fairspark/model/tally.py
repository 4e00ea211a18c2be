"""The small, mergeable summary of a table from which every result is computed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fairspark.errors import InputError, MergeError
from fairspark.model import answers
from fairspark.model.bins import NumpyOperations, score_bin
from fairspark.model.grouping import Array, Grouping, end_to_end
from fairspark.model.identity import differences
from fairspark.model.plan import EXTREMES
from fairspark.model.spec import Spec
from fairspark.model.vocabulary import Vocabulary

Spelling = tuple[str | None, ...]
Cells = Mapping[str, Array]
_Name = TypeVar("_Name")

UNKNOWN = -1  # A missing decision or label. Classes are numbered from 0.
NO_SCORE, INFINITE_SCORE = -(2**31), -(2**31) + 1  # In place of a bin.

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
        **dict.fromkeys(["weight", "weight_squares", "score_sum", *EXTREMES], pa.float64()),
        "vocabulary": pa.string(),
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Tally:
    """Counts by segment, attribute, group, score bin, decision and label. Tallies of one spec add.

    A cell's `segment` and `group` index `segments` and `groups`; a group is an attribute's number and
    its values. Values keep their raw spelling, so that merging is exact. `score_sum` is weighted.
    `score_low` and `score_high` are those of the whole bin in that segment. A plan may add fields:
    each of whole numbers is a key, and each of floats a sum.
    """

    spec: Spec
    segments: Sequence[Spelling]
    groups: Sequence[tuple[int, Spelling]]
    cells: Cells
    refined: bool = False
    vocabulary: Vocabulary = _NO_VOCABULARY

    @classmethod
    def empty(cls, spec: Spec) -> "Tally":
        return cls.from_arrow(SCHEMA.empty_table(), spec)

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        """The sum of one or more tallies, under the first one's spec, with each cell once and in order."""
        first, *others = tallies
        parts = [first, *(other.under(first.spec) for other in others)]
        counted = [part for part in parts if len(part.groups)] or [first]
        if len({frozenset(part.cells) for part in counted}) > 1:
            raise MergeError("these tallies were counted with different keys or sums.")
        vocabulary = common_vocabulary(parts[0].spec, (part.vocabulary for part in parts))
        segments = sorted({key for part in parts for key in part.segments}, key=_sortable)
        groups = sorted({key for part in parts for key in part.groups}, key=lambda g: (g[0], _sortable(g[1])))
        refined, parts = any(part.refined for part in parts), counted

        def joined(field: str) -> Array:
            pieces = [part.cells[field] for part in parts]
            if field in ("segment", "group"):
                among: Sequence[Any] = segments if field == "segment" else groups
                names = [part.segments if field == "segment" else part.groups for part in parts]
                pieces = [_positions(own, among)[codes] for own, codes in zip(names, pieces, strict=True)]
            return end_to_end(pieces)

        merged = cls(
            first.spec,
            segments,
            groups,
            {field: joined(field) for field in parts[0].cells},
            vocabulary=vocabulary,
        )
        return merged.coarse() if refined else merged.with_cells(merged.cells)

    def under(self, spec: Spec) -> "Tally":
        """The same counts under a spec that differs from this one only in what changes no count."""
        if spec is self.spec or spec == self.spec:
            return self
        if found := differences(spec, self.spec):
            raise MergeError(f"these tallies have different specs: {'; '.join(found)}")
        if (spec.groups, spec.segments) == (self.spec.groups, self.spec.segments):
            return replace(self, spec=spec)

        def reordered(key: Spelling, old: Sequence[str], new: Sequence[str]) -> Spelling:
            return tuple(key[old.index(column)] for column in new)

        old, new = (
            sorted(range(len(each)), key=lambda n: sorted(each[n]))
            for each in (self.spec.groups, spec.groups)
        )
        moved = dict(zip(old, new, strict=True))
        groups = [
            (moved[n], reordered(key, self.spec.groups[n], spec.groups[moved[n]])) for n, key in self.groups
        ]
        segments = [reordered(key, self.spec.segments, spec.segments) for key in self.segments]
        unsorted = replace(self, spec=spec, groups=groups, segments=segments, refined=False)
        return replace(Tally.merge([unsorted]), refined=self.refined)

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

    def refuse_lone_classes(self, roles: Sequence[str] | None = None) -> None:
        """Refuse a column of yes or blank. A part of a table may look so, so only what is judged is asked."""
        rows = self.cells["rows"] * self._in_first_attribute
        for role in (
            each for each in answers.roles_with_columns(self.spec) if roles is None or each in roles
        ):
            by_answer = [int(rows[self.cells[role] == answer].sum()) for answer in (0, 1, UNKNOWN)]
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
        table = pa.table({name: columns[name] for name in SCHEMA.names}).cast(SCHEMA)
        for name in (name for name in cells if name not in SCHEMA.names):
            table = table.append_column(name, pa.array(cells[name]))
        return table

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
        fields = [
            name for name in table.column_names if name not in ("segment", "attribute", "group", "vocabulary")
        ]
        cells = {name: table[name].fill_null(blanks.get(name, 0)).to_numpy() for name in fields}
        cells |= {"segment": segment_codes, "group": pairs.spread(np.arange(len(pairs)))}
        texts = table["vocabulary"].drop_null().to_pylist() if "vocabulary" in table.column_names else []
        vocabulary = Vocabulary.merge(map(Vocabulary.from_json, texts))
        return cls.merge([cls(spec, segments, groups, cells, vocabulary=vocabulary)])

    def __eq__(self, other: object) -> bool:
        """Equal counts. Sums of floats may differ by the order in which they were added."""
        if not isinstance(other, Tally):
            return NotImplemented
        if differences(self.spec, other.spec):
            return False
        other = other.under(self.spec)
        if (self.segments, self.groups, set(self.cells)) != (other.segments, other.groups, set(other.cells)):
            return False
        return all(_agree(field, mine, other.cells[field]) for field, mine in self.cells.items())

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


def _is_summed(field: str, values: Array) -> bool:
    """Of floats, whose sum depends on their order."""
    return values.dtype.kind == "f" and field not in EXTREMES


def _agree(field: str, mine: Array, theirs: Array) -> bool:
    if _is_summed(field, mine) and len(mine) == len(theirs):
        return np.allclose(mine, theirs, rtol=1e-10)
    return np.array_equal(mine, theirs)


def add_up(cells: Cells) -> Cells:
    """Sum the cells that share their keys, and give each the score range of its segment's bin."""
    sums = ["rows", *(field for field, values in cells.items() if _is_summed(field, values))]
    usual = ["segment", "group", "bin", "decision", "label"]
    keys = usual + sorted(cells.keys() - {*usual, *sums, *EXTREMES})
    grouping = Grouping([cells[key] for key in keys])
    added = dict(zip(keys, grouping.keys, strict=True))
    added |= {field: grouping.sum(cells[field]) for field in sums}
    bins = Grouping([added["segment"], added["bin"]])
    for field, extreme, start in (("score_low", np.minimum, np.inf), ("score_high", np.maximum, -np.inf)):
        per_bin = bins.reduce(extreme, grouping.reduce(extreme, cells[field], start), start)
        added[field] = np.where(added["bin"] > INFINITE_SCORE, bins.spread(per_bin), start)
    return added


def _sortable(key: Spelling) -> list[tuple[bool, str]]:
    return [(value is None, value or "") for value in key]


def _positions(names: Sequence[_Name], among: Sequence[_Name]) -> Array:
    position = {name: number for number, name in enumerate(among)}
    return np.array([position[name] for name in names], np.int32)


def _distinct_lists(column: pa.ChunkedArray) -> tuple[Array, list[Spelling]]:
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

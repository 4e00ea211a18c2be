"""The names that results show for the values of a group or segment column, and their order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from fairspark.model.grouping import Array
from fairspark.model.spec import JOINER, GroupSpec
from fairspark.model.values import MISSING, fold_code, fold_name, reading_order, tidy
from fairspark.model.vocabulary import Order

Name = tuple[str, ...]  # A group or segment as shown: one value for each of its columns.


def join(values: Name) -> str:
    is_ambiguous = len(values) > 1 and any(JOINER in f" {value} " for value in values)
    return JOINER.join(map(repr, values) if is_ambiguous else values)


class ColumnNames:
    """A tally keeps values as they are spelled. Here spellings, missing values and merges become groups.

    A group's `key` is equal for all its values. `spellings` has the rows of each value, by folded value.
    """

    def __init__(
        self, spec: GroupSpec, column: str, rows: Mapping[str, int], orders: Iterable[Order]
    ) -> None:
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for text in sorted(rows):
            self.spellings[fold_name(text)][text] = rows[text]
        self._missing = {fold_code(text): text for text in spec.missing_groups(column)}
        merges = spec.merge_groups.get(column, {})
        self._merged_names = {fold_name(name): name for name in merges}
        self._members = {fold_name(member): (member, name) for name in merges for member in merges[name]}
        self._places = self._places_in(orders)

    def key(self, text: str | None) -> str:
        folded = fold_name(text)
        if self._missing and fold_code(text) in self._missing:
            return MISSING
        return fold_name(self._members[folded][1]) if folded in self._members else folded

    @property
    def has_missing(self) -> bool:
        return any(self.key(text) == MISSING for each in self.spellings.values() for text in each)

    def shown(self, key: str) -> str:
        if key == MISSING:
            return MISSING
        if key in self._merged_names:
            return tidy(self._merged_names[key])
        spellings = self.spellings[key]
        # Of 5 and 5.0 the first is shown, however many rows have the second.
        is_code = key.lstrip("-").isdigit() and key in spellings
        return key if is_code else tidy(spellings.most_common(1)[0][0])

    def sort_key(self, key: str) -> tuple[int, tuple[int, float, bool, str]]:
        return self._places.get(key, len(self._places)), reading_order(key)

    def unmatched(self) -> dict[str, list[str]]:
        """By setting, the values that it names and the table lacks."""
        codes = (
            {fold_code(text) for each in self.spellings.values() for text in each} if self._missing else ()
        )
        return {
            "missing_values": [text for code, text in self._missing.items() if code not in (*codes, MISSING)],
            "merge_groups": [
                member for key, (member, _) in self._members.items() if key not in self.spellings
            ],
        }

    def _places_in(self, orders: Iterable[Order]) -> dict[str, int]:
        """One order that agrees with all that were declared, or none if they contradict each other."""
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for order in sorted(orders):
            for before, after in pairwise(
                key for key in dict.fromkeys(map(self.key, order)) if key != MISSING
            ):
                sorter.add(after, before)
        try:
            return {key: place for place, key in enumerate(sorter.static_order())}
        except CycleError:
            return {}


def named(
    columns: Sequence[ColumnNames], spellings: Sequence[Sequence[str | None]]
) -> tuple[Array, list[Name], list[Name]]:
    """The number of each spelling's group, and the groups in order: by their keys, and as they are shown."""
    keys = [tuple(map(ColumnNames.key, columns, spelling)) for spelling in spellings]
    distinct = sorted(set(keys), key=lambda key: tuple(map(ColumnNames.sort_key, columns, key)))
    numbers = {key: number for number, key in enumerate(distinct)}
    shown = [tuple(map(ColumnNames.shown, columns, key)) for key in distinct]
    return np.array([numbers[key] for key in keys], np.int32), distinct, shown

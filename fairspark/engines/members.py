"""Which group each row is in, for work that goes row by row. Values mean what they mean in a scan."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairspark.engines.counts import Coded, Counts, combinations_of
from fairspark.engines.interpreting import category_of, refuse_bad_numbers, without_skipped
from fairspark.model.grouping import Array
from fairspark.model.names import ColumnNames, Name, named
from fairspark.model.plan import Key, ScanPlan

NO_GROUP = -1


class Members:
    """The groups of a plan's one attribute, with their `names` and their numbers of `rows`."""

    def __init__(self, plan: ScanPlan, crosses: Sequence[Counts]) -> None:
        self._plan, (self._columns,) = plan, plan.naming.groups
        self.names: list[Name] = []
        self.rows: Array = np.zeros(0, np.int64)
        self._numbers: dict[tuple[str, ...], int] = {}
        self._namers = [ColumnNames(plan.naming, column, {}, ()) for column in self._columns]
        for counts in without_skipped(crosses)[0]:
            refuse_bad_numbers(plan, counts)
            coded = self._categories(counts.keys)
            self._namers = [
                ColumnNames(plan.naming, column, each.rows_by_value(counts.sums["rows"]), each.orders)
                for column, each in zip(self._columns, coded, strict=True)
            ]
            keys, self.names = named(self._namers, combinations_of(coded)[1])[1:]
            self._numbers = {key: number for number, key in enumerate(keys)}
            self.rows = np.bincount(self.of(counts.keys), counts.sums["rows"], len(keys)).astype(np.int64)

    def of(self, keys: Mapping[Key, Coded]) -> Array:
        """The group of each entry, or `NO_GROUP` for values that were not counted."""
        joint, spellings = combinations_of(self._categories(keys))
        folded = (tuple(map(ColumnNames.key, self._namers, each)) for each in spellings)
        return joint.spread(np.array([self._numbers.get(key, NO_GROUP) for key in folded], np.intp))

    def _categories(self, keys: Mapping[Key, Coded]) -> list[Coded]:
        return [
            category_of(self._plan, column, keys[self._plan.category_key(column)]) for column in self._columns
        ]

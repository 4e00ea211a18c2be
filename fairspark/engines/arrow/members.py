"""Samples and counts of features by group, from parts."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from fairspark.engines.arrow.counting import apply_plan
from fairspark.engines.members import NO_GROUP, Members
from fairspark.engines.protocol import ValueCounts
from fairspark.model.grouping import Array, Floats
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Key, ScanPlan
from fairspark.sources.parts import Part, Wanted

_MAX_THREADS = 4  # Each holds a batch of every feature.


class ArrowGroupedRows:
    """`wanted` has the plan's inputs, and then the features."""

    def __init__(
        self, parts: Sequence[Part], plan: ScanPlan, wanted: Sequence[Wanted], members: Members
    ) -> None:
        self._parts, self._plan, self.members = parts, plan, members
        self._inputs, self._features = wanted[: len(plan.inputs)], wanted[len(plan.inputs) :]

    def _read(self, part: Part, features: Sequence[int]) -> Iterator[tuple[Array, list[pa.Array]]]:
        for batch in part.read([*self._inputs, *(self._features[place] for place in features)]):
            _, keys = apply_plan(self._plan, batch)
            group, columns = (
                self.members.of(keys),
                [_takeable(column) for column in batch[len(self._inputs) :]],
            )
            is_counted = group != NO_GROUP
            if skipped := keys.get(Key("value", SKIPPED)):
                is_counted &= skipped.whole_numbers() == 0
            if is_counted.all():
                yield group, columns
            elif is_counted.any():
                yield group[is_counted], [column.filter(is_counted) for column in columns]

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        def of_part(number: int) -> list[tuple[Array, list[pa.Array]]]:
            random, kept = np.random.default_rng([seed, number]), []
            for group, columns in self._read(self._parts[number], range(len(self._features))):
                rows = np.flatnonzero(random.random(len(group)) < chances[group])
                kept.append((group[rows], [column.take(rows) for column in columns]))
            return kept

        with ThreadPoolExecutor(min(pa.cpu_count(), _MAX_THREADS)) as pool:
            parts = pool.map(of_part, range(len(self._parts)))
            groups, batches = zip(*(batch for part in parts for batch in part), strict=True)
        return np.concatenate(groups), [list(pieces) for pieces in zip(*batches, strict=True)]

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        for part in self._parts:
            for group, columns in self._read(part, features):
                for place, column in zip(features, columns, strict=True):
                    yield ValueCounts(place, column, group, None)


def _takeable(column: pa.Array) -> pa.Array:
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column

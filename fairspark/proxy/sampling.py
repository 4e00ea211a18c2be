"""The sample that proxies are judged on: small groups whole, and large ones thinned."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fairspark.engines.protocol import GroupedRows
from fairspark.engines.table import Table
from fairspark.errors import LimitError
from fairspark.measures.intervals import divide
from fairspark.model.grouping import Array, Floats
from fairspark.model.names import join
from fairspark.model.plan import ScanPlan
from fairspark.model.values import MISSING
from fairspark.proxy.features import Feature
from fairspark.proxy.search import Search

MAX_GROUPS = 200
_FEW_ROWS, _NOTABLE_SHARE = 20, 0.02

# A row's fold. Models are fitted on three, chosen on a fourth, and measured on two fifths of the rows.
FITTING, CHOOSING, TESTING = slice(0, 3), 3, 4
_TURNS = np.array([0, TESTING, 1, TESTING, CHOOSING, 2, TESTING, 0, 1, TESTING, CHOOSING, 2, TESTING])


@dataclass(frozen=True)
class Sample:
    """`rows` are those of each group in the whole table. `group` and `fold` have an item a sampled row.

    `unsampled` has, for features with many values, the table's other rows by value and group.
    `unaided` are those that needed such counts, but had too many values.
    """

    groups: Sequence[str]
    rows: Array
    rows_without_group: int
    group: Array
    fold: Array
    features: Sequence[Feature]
    unsampled: Mapping[int, Floats]
    unaided: Sequence[int]

    @cached_property
    def sampled(self) -> Array:
        return np.bincount(self.group, minlength=len(self.groups))

    @cached_property
    def weights(self) -> Floats:
        """How many rows of the table a sampled row of each group stands for."""
        return divide(self.rows, self.sampled, 0.0)


def draw(table: Table, search: Search) -> Sample:
    search.validate_for(table)
    source = table.engine.grouped(table.marked(ScanPlan(search.spec)), search.feature_inputs)
    members = source.members
    is_named = np.array([MISSING not in name for name in members.names], bool)
    groups = [join(name) for name in members.names if MISSING not in name]
    if len(groups) > MAX_GROUPS:
        raise LimitError(
            f"{search.spec.attributes[0]!r} has {len(groups):,} groups, over the limit of {MAX_GROUPS} for "
            "proxies. Merge some of them. A numeric attribute can be cut up with `bands`."
        )
    rows, without_group = members.rows[is_named], int(members.rows[~is_named].sum())
    if len(groups) < 2:
        return Sample(groups, rows, without_group, np.empty(0, int), np.empty(0, int), [], {}, [])

    chances = np.zeros(len(is_named))
    chances[is_named] = np.minimum(_most_of_a_group(rows, search.most_rows) / rows, 1.0)
    numbers = np.where(is_named, np.cumsum(is_named) - 1, -1)
    drawn, columns = source.sample(chances, search.seed_for("sample"))
    group = numbers[drawn]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        features = list(pool.map(Feature.of, search.feature_inputs, columns))
    fold = _folds(group, search.seed_for("folds"))
    is_sampled, known = len(group) < rows.sum(), np.flatnonzero(fold != TESTING)
    sparse = [n for n, each in enumerate(features) if is_sampled and _needs_all_rows(each, group, known)]
    unsampled = _count_unsampled(source, numbers, group, {place: features[place] for place in sparse})
    unaided = [place for place in sparse if place not in unsampled]
    return Sample(groups, rows, without_group, group, fold, features, unsampled, unaided)


def _most_of_a_group(rows: Array, budget: int) -> float:
    """The cap on each group's rows at which they add up to the budget."""
    rising = np.sort(rows)
    caps = (budget - np.cumsum(rising) + rising) / np.arange(len(rising), 0, -1)
    return float(caps.max())


def _folds(group: Array, seed: int) -> Array:
    """Each group's rows, shuffled, take turns. So even a group of two is both fitted and tested."""
    shuffled = np.random.default_rng(seed).permutation(len(group))
    order = shuffled[np.argsort(group[shuffled], kind="stable")]
    place = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return np.asarray(_TURNS[place % len(_TURNS)][np.argsort(order)])


def _needs_all_rows(feature: Feature, group: Array, known: Array) -> bool:
    """Whether its values repeat, but too seldom for a sample to show what each one means."""
    if feature.value is None:
        return False
    repeats = np.bincount(feature.value)[feature.value]
    if np.mean((repeats > 1) & (repeats < _FEW_ROWS)) < _NOTABLE_SHARE:
        return False
    if feature.rank is None:
        return True
    # Rounded amounts repeat too. Only in a code do equal numbers share a group more often than near ones.
    random = np.random.default_rng(0)
    rows, places = random.permutation(known), random.permutation(len(feature.values))
    rows = rows[np.lexsort((places[feature.value[rows]], feature.rank[rows]))]
    is_equal, agrees = np.diff(feature.value[rows]) == 0, np.diff(group[rows]) == 0
    excess = (is_equal - is_equal.mean()) @ agrees
    return bool(excess > 3 * np.sqrt(len(agrees) * is_equal.var() * agrees.var()))


def _count_unsampled(
    source: GroupedRows, numbers: Array, group: Array, features: Mapping[int, Feature]
) -> dict[int, Floats]:
    """A sample has a row or two of each postal code, and would understate it. The table has them all."""
    groups = numbers.max() + 1

    def counted(place: int, value: Array, group: Array, rows: Array | None = None) -> Array:
        known, size = (value >= 0) & (group >= 0), len(features[place].values) * groups
        slots = value[known].astype(np.intp) * groups + group[known]
        return np.bincount(slots, None if rows is None else rows[known], size).reshape(-1, groups)

    totals: dict[int, Floats] = {}
    for place, values, own_group, rows in source.value_counts(list(features)) if features else ():
        counts = counted(place, features[place].find(values), numbers[own_group], rows)
        totals[place] = totals.get(place, 0.0) + counts
    return {
        place: np.maximum(total - counted(place, np.asarray(features[place].value), group), 0.0)
        for place, total in totals.items()
    }

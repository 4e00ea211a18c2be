"""What every engine does with a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from fairspark.engines.counts import Counted
from fairspark.engines.members import Members
from fairspark.errors import InputError, some
from fairspark.model.grouping import Array, Floats
from fairspark.model.plan import Input, NumberColumn, ScanPlan
from fairspark.sources.parts import ColumnPath

Progress = Callable[[float], None]

# A row's draw is a whole number from the first digits of the SHA-256 of "<seed>:<key>".
DRAW_DIGITS = 12
DRAWS = 16**DRAW_DIGITS


class ValueCounts(NamedTuple):
    """Some rows, or counts of rows, of one feature."""

    feature: int
    values: pa.Array
    group: Array
    rows: Array | None


class GroupedRows(Protocol):
    """The rows of a table whose groups have been counted, with some features."""

    members: Members

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        """Keep each row with its group's chance: their groups, and each feature in pieces."""

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        """Every row of these features, or nothing if they have too many values."""


@dataclass(frozen=True)
class RandomisedThresholds:
    """`steps` gives each group's falling thresholds, and the draws below which each is used."""

    steps: Callable[[Members, NumberColumn], tuple[Floats, Floats]]
    score: str
    key: Input
    seed: int

    def null_keys(self, rows: int) -> InputError:
        return InputError(
            f"key column {self.key.name!r} is null in {some(rows, 'row')}. A row's draw comes from its key, "
            "so give every row one."
        )


class Engine(Protocol):
    """A table, and the means to go through it. After a count, `route` says how that was done."""

    route: str
    columns: Sequence[ColumnPath]

    def validate(self, plan: ScanPlan, features: Sequence[Input] = ()) -> None:
        """Refuse columns that the table lacks, or has in another type, without reading a row."""

    def count(self, plans: Sequence[ScanPlan]) -> list[Counted]:
        """A plan that does not fit the table gets an error of its own."""

    def grouped(self, plan: ScanPlan, features: Sequence[Input]) -> GroupedRows: ...

    def decide(self, plan: ScanPlan, rule: RandomisedThresholds) -> Any:
        """Each row's decision, as `with_column` takes it."""

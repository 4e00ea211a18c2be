"""How a Spark aggregation keys its cells. The width of that key sets the cost of a scan.

A peek at the first rows tells which combinations of values are common. Those are recognised by a
64-bit hash, and numbered. Any other row carries its values in the key as text, so a value that the
peek did not see is still counted, under its own name.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from fairspark.engines.counts import Coded, encode
from fairspark.engines.spark.sql import array_literal
from fairspark.model.bins import BIN_BOUND
from fairspark.model.grouping import Array, Grouping
from fairspark.model.plan import Key, ScanPlan
from fairspark.spark.session import plan_of

PEEK_ROWS = 50_000
PEEK_FROM_BYTES = 32 << 20
_MOST_UNSEEN_COMBINATIONS = 20_000
# A cell's code is `number * NUMBER_STEP + state * STATE_STEP + bin + BIN_BOUND`. Spark's quickest hash map
# takes a code's low bits for its bucket, and these steps lay the bins of probabilities there end to end.
STATE_STEP = 2 * BIN_BOUND
NUMBER_STEP = 8 * STATE_STEP + 2053

_CHEAP_STEPS = {"Project", "ColumnarToRow", "AdaptiveSparkPlan", "Union"}
_CHEAP_SOURCES = {"FileScan", "BatchScan", "Range", "InMemoryTableScan", "Scan hive", "Scan In-memory"}
_BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]


def is_worth_a_peek(frame: DataFrame) -> bool:
    """Only a large, plain scan is. After a join, filter or JDBC query, the first rows may cost them all."""
    logical, _, physical = plan_of(frame).partition("== Physical Plan ==")
    sizes = re.findall(r"sizeInBytes=([\d.E+]+) (\w+)", logical)
    largest = max((float(size) * 1024 ** _BYTE_UNITS.index(unit) for size, unit in sizes), default=0)
    steps = re.findall(r"^[ :+*()\d-]*(Scan [\w-]+|\w+)", physical, re.MULTILINE)
    if "InMemoryTableScan" in steps and "Union" not in steps:  # What filled a cache does not run again.
        steps = steps[: steps.index("InMemoryTableScan")]
    return largest >= PEEK_FROM_BYTES and set(steps) <= _CHEAP_STEPS | _CHEAP_SOURCES


def hash_of(name: str) -> str:
    """A column's own hash. The name tells it from the same value in another column, and from null."""
    return f"xxhash64({int(name.rpartition('key')[2])}, {name})"


@dataclass(frozen=True)
class Peek:
    """The values and hashes of the key columns in a table's first rows."""

    values: Mapping[Key, Coded]
    hashes: Mapping[Key, Array]
    categories: Sequence[str]

    def _combinations(self, keys: Sequence[Key]) -> Grouping:
        return Grouping([self.values[key].codes for key in keys])

    def count(self, keys: Sequence[Key]) -> int:
        return len(self._combinations(keys))

    def common_rows(self, keys: Sequence[Key]) -> dict[Key, Array]:
        """The combinations worth knowing, commonest first, as the row that has each key's value.

        Where there are few, that is all combinations of the values seen. The JVM compiles a far quicker
        loop if no row ever takes the branch for unknown ones.
        """

        def commonest_first(codes: Array) -> Array:
            _, rows, counts = np.unique(codes, return_index=True, return_counts=True)
            return rows[np.argsort(-counts, kind="stable")]

        each = [commonest_first(self.values[key].codes) for key in keys]
        if math.prod(map(len, each)) <= _MOST_UNSEEN_COMBINATIONS:
            return {
                key: rows.ravel() for key, rows in zip(keys, np.meshgrid(*each, indexing="ij"), strict=True)
            }
        combinations = self._combinations(keys)
        return dict.fromkeys(keys, commonest_first(combinations.spread(np.arange(len(combinations)))))

    def is_typical(self, keys: Sequence[Key]) -> bool:
        """Whether later rows should look like these. Not so where the table is sorted by a group."""
        combinations = self._combinations(keys)
        early, late = np.array_split(combinations.spread(np.arange(len(combinations))), 2)
        is_lone_group = len(combinations) == 1 and any(key.name in self.categories for key in keys)
        return not is_lone_group and bool(np.isin(late, early).mean() > 0.9)


@dataclass(frozen=True)
class HashedKeys:
    """Some key columns, by their internal names, and the combinations that the peek saw, commonest first.

    A known combination's number is its place from 1. Any other has the number 0.
    """

    names: Mapping[Key, str]
    hashes: Array
    values: Mapping[Key, Coded]

    @classmethod
    def learn(cls, peek: Peek, names: Mapping[Key, str]) -> "HashedKeys | None":
        typical = {key: name for key, name in names.items() if key in peek.hashes and peek.is_typical([key])}
        if not typical or not peek.is_typical(list(typical)):
            return None
        rows = peek.common_rows(list(typical))
        hashes = np.bitwise_xor.reduce([peek.hashes[key][rows[key]] for key in typical])
        return cls(typical, hashes, {key: peek.values[key].take(rows[key]) for key in typical})

    def numbering_sql(self, name: str) -> list[list[str]]:
        """Projections, in order, that end in the column `name` with each row's number.

        Spark's `IN` and maps are slow, so the hash indexes a constant array. Its entry is the known
        hash XOR its number: XOR with an equal hash leaves the number, and with any other a huge one.
        Combinations that lose their place in the first array get one in a second, by other bits.
        """
        count = len(self.hashes)
        size, waiting, entries = 1 << (4 * count).bit_length(), np.arange(count), []
        shifts: list[int] = []
        while len(waiting) and len(shifts) < 2:
            tries = {
                n: np.unique((self.hashes[waiting] >> n) & (size - 1), return_index=True) for n in range(40)
            }
            shift, (places, winners) = max(tries.items(), key=lambda tried: len(tried[1][0]))
            shifts.append(shift)
            table = np.zeros(size, np.int64)
            table[places] = self.hashes[waiting[winners]] ^ (waiting[winners] + 1)
            waiting = np.delete(waiting, winners)
            place = f"int(shiftright({name}_hash, {shift}) & {size - 1})"
            entries.append(f"{array_literal(table)}[{place}] ^ {name}_hash AS {name}_{len(shifts)}")
        cases = " ".join(
            f"WHEN {name}_{n} > 0 AND {name}_{n} <= {count} THEN {name}_{n}" for n in (1, 2)[: len(shifts)]
        )
        hashed = " ^ ".join(map(hash_of, self.names.values()))
        return [[f"{hashed} AS {name}_hash"], entries, [f"CASE {cases} ELSE 0 END AS {name}"]]

    def spelled_sql(self) -> str:
        """The values in hexadecimal, which needs no escaping."""
        fields = ", ".join(f"coalesce(hex(string({name})), '-')" for name in self.names.values())
        return f"concat_ws(',', {fields})"

    def decode(self, plan: ScanPlan, numbers: Array, spelled: pa.Array) -> dict[Key, Coded]:
        """Each cell's values, from its number or else from the text that it carried."""
        unknown = np.flatnonzero(numbers == 0)
        fields = pc.split_pattern(spelled.take(unknown), ",")
        decoded = {}
        for place, (key, seen) in enumerate(self.values.items()):
            texts = pc.list_element(fields, place).dictionary_encode()
            values = [None if text == "-" else bytes.fromhex(text) for text in texts.dictionary.to_pylist()]
            unseen = encode(
                plan, key, pa.DictionaryArray.from_arrays(texts.indices, pa.array(values, "binary"))
            )
            codes = seen.codes[numbers - 1].astype(np.int32)
            codes[unknown] = unseen.codes + len(seen.texts)
            decoded[key] = Coded(codes, [*seen.texts, *unseen.texts])
        return decoded

"""What an engine hands over: cells keyed by raw values, and the limits on their number."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fairspark.errors import FairsparkError, InputError, LimitError
from fairspark.model.grouping import Array, Grouping, end_to_end
from fairspark.model.marks import PERIOD, SUBSET
from fairspark.model.plan import EXTREMES, Key, ScanPlan
from fairspark.model.vocabulary import Order
from fairspark.sources.arrow_columns import as_texts

MAX_VALUES = 20_000  # Distinct values of one column.
MAX_TEXT_BYTES = 16 << 20  # Of those values together.
MAX_CELLS = 4_000_000

_REDUCERS = {"min": (np.minimum, np.inf), "max": (np.maximum, -np.inf), "sum": (np.add, 0)}
_BYTES_A_CELL = 64
_CROSS_COLUMNS = 3


@dataclass(frozen=True)
class Coded:
    """A column as integer codes into its distinct values, spelled as text."""

    codes: Array
    texts: Sequence[str | None]
    orders: frozenset[Order] = frozenset()  # Of an ordered category, as each batch declared it.

    def take(self, rows: Array) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def rows_by_value(self, rows: Array) -> dict[str, int]:
        """Given each entry's rows. Null is blank."""
        found: dict[str, int] = {}
        for text, count in zip(self.texts, np.bincount(self.codes, rows), strict=False):
            if count:
                found[text or ""] = found.get(text or "", 0) + int(count)
        return found

    def whole_numbers(self) -> Array:
        return np.array([int(text or 0) for text in self.texts], np.int32)[self.codes]


def encode(plan: ScanPlan, key: Key, column: pa.Array | pa.ChunkedArray) -> Coded:
    """Code a column of any simple type, and refuse one with too many values."""
    is_whole = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_whole and len(column) and not column.null_count:  # Labels, mostly: these are codes already.
        codes = column.to_numpy(zero_copy_only=False)
        if codes.min() >= 0 and (highest := int(codes.max())) < 128:
            return Coded(
                codes.astype(np.int8), as_texts(pa.array(np.arange(highest + 1).astype(codes.dtype)))
            )
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    values, indices = encoded.dictionary, encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(values))
    codes = indices.to_numpy()
    if len(values) > MAX_VALUES or values.nbytes > MAX_TEXT_BYTES:  # A dictionary may list unused values.
        used, codes = np.unique(codes, return_inverse=True)
        values = values.take(used[used < len(values)])
        _refuse_many_values(plan, key, len(values), values.nbytes, values[:3].to_pylist())
    try:
        texts = as_texts(values)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        raise InputError(f"column {key.name!r} holds bytes that are not UTF-8 text.") from None
    orders = [tuple(text for text in texts if text is not None)] if encoded.type.ordered else []
    return Coded(codes, [*texts, None], frozenset(orders))


def _size_of(texts: Iterable[str | None]) -> int:
    return sum(map(len, filter(None, texts)))


def _refuse_many_values(plan: ScanPlan, key: Key, count: int, size: int, examples: Sequence[object]) -> None:
    if count <= MAX_VALUES:
        if size > MAX_TEXT_BYTES:
            raise too_much_text(plan, key)
        return
    example = ""  # Values of a group column this varied may identify people, so only stray text is quoted.
    if key.kind == "unread":
        example, advice = f", such as {examples[-1]!r:.80}", "None of them is a number. Convert the column."
    elif key.name in plan.marks:
        advice = "Does it hold periods?"
    elif key.name in plan.naming.categories:
        advice = "Is it an ID? A numeric attribute can be cut up with `bands`."
    else:
        advice = "It should hold one yes/no answer a row. A continuous column may be the `score`."
    raise LimitError(
        f"{plan.role_of(key.name)} column {key.name!r} has over {MAX_VALUES:,} distinct values{example}. "
        f"{advice}"
    )


def too_much_text(plan: ScanPlan, key: Key) -> LimitError:
    return LimitError(
        f"{plan.role_of(key.name)} column {key.name!r} has too many long values to tell apart. "
        "Is it free text? Give a column of short names or codes."
    )


@dataclass(frozen=True)
class Counts:
    """Cells over the joint values of some attributes. `sums` has `rows`, and the plan's other sums."""

    attributes: tuple[int, ...]
    keys: Mapping[Key, Coded]
    bin: Array
    state: Array
    sums: Mapping[str, Array]

    def __len__(self) -> int:
        return len(self.bin)

    def take(self, cells: Array) -> "Counts":
        keys = {key: coded.take(cells) for key, coded in self.keys.items()}
        sums = {name: values[cells] for name, values in self.sums.items()}
        return Counts(self.attributes, keys, self.bin[cells], self.state[cells], sums)

    def of_its_subset(self) -> "Counts":
        marks = [coded for key, coded in self.keys.items() if key.name.startswith(SUBSET)]
        return self.take(np.flatnonzero(marks[0].whole_numbers())) if marks else self

    def split_by(self, key: Key) -> dict[str | None, "Counts"]:
        """The cells of each value of a key."""
        coded = self.keys[key]
        places, _ = pd.factorize(np.array(coded.texts, object), use_na_sentinel=False)
        value_of = places[coded.codes]
        pieces = np.split(np.argsort(value_of, kind="stable"), np.cumsum(np.bincount(value_of))[:-1])
        return {coded.texts[coded.codes[cells[0]]]: self.take(cells) for cells in pieces if len(cells)}

    def rows_by_value(self, key: Key) -> dict[str, int]:
        return self.keys[key].rows_by_value(self.sums["rows"])

    def added_up(self) -> "Counts":
        """One cell for each distinct key. Where `sums` lacks `rows`, each entry is one row."""
        grouping = Grouping([*(coded.codes for coded in self.keys.values()), self.bin, self.state])
        *codes, bins, states = grouping.keys
        keys = {
            key: replace(old, codes=new) for (key, old), new in zip(self.keys.items(), codes, strict=True)
        }
        sums = {"rows": grouping.counts}
        for name, values in self.sums.items():
            operation, start = _REDUCERS[EXTREMES.get(name, "sum")]
            sums[name] = grouping.reduce(operation, values, start)
        return Counts(self.attributes, keys, bins, states, sums)


def combinations_of(
    columns: Sequence[Coded], most: float = np.inf
) -> tuple[Grouping, list[tuple[str | None, ...]]]:
    """The distinct rows of some columns and, unless there are over `most`, how each is spelled."""
    joint = Grouping([each.codes for each in columns])
    pairs = zip(columns, joint.keys, strict=True) if len(joint) <= most else ()
    return joint, list(zip(*([each.texts[code] for code in codes] for each, codes in pairs), strict=True))


Counted = list[Counts] | FairsparkError  # One plan's crosses, or why it has none.


def concatenate(plan: ScanPlan, parts: Sequence[Counts]) -> Counts:
    """The cells of several counts of the same attributes, under common codes."""
    keys = {}
    for key in dict.fromkeys(key for part in parts for key in part.keys):
        code_of: dict[str | None, int] = {}
        pieces, orders = [], frozenset[Order]()
        for part in parts:
            # Only batches that held text have an `unread` key.
            coded = part.keys.get(key) or Coded(np.zeros(len(part), np.int32), [None])
            recode = np.zeros(len(coded.texts), np.int32)
            for code in np.flatnonzero(np.bincount(coded.codes)).tolist():
                recode[code] = code_of.setdefault(coded.texts[code], len(code_of))
            pieces.append(recode[coded.codes])
            orders |= coded.orders
        texts = list(code_of)
        _refuse_many_values(plan, key, len(texts), _size_of(texts), texts)
        keys[key] = Coded(end_to_end(pieces), texts, orders)
    return Counts(
        parts[0].attributes,
        keys,
        end_to_end([part.bin for part in parts]),
        end_to_end([part.state for part in parts]),
        {name: end_to_end([part.sums[name] for part in parts]) for name in parts[0].sums},
    )


def add_counts(plan: ScanPlan, stream: Iterable[Sequence[Counts]]) -> list[Counts]:
    """Sum a stream of counts, each added up already, in bounded memory."""
    pending: list[list[Counts]] = []  # By cross.
    waiting = kept = 0

    def compact() -> list[Counts]:
        added: list[Counts] = []
        for parts in pending:
            joined, is_summed = concatenate(plan, parts), len(parts) == 1
            parts.clear()  # Frees them before their sum is made.
            added.append(joined if is_summed else joined.added_up())
            if sum(map(len, added)) > MAX_CELLS:
                raise too_many_cells(plan, added)
        return added

    for crosses in stream:
        pending = pending or [[] for _ in crosses]
        for parts, counts in zip(pending, crosses, strict=False):
            parts.append(counts)
            waiting += (
                len(counts) + sum(_size_of(coded.texts) for coded in counts.keys.values()) // _BYTES_A_CELL
            )
        if waiting > max(kept // 4, 500_000):
            pending = [[counts] for counts in compact()]
            waiting, kept = 0, sum(len(counts) for (counts,) in pending)
    return compact()


def too_many_cells(plan: ScanPlan, counts: Sequence[Counts]) -> LimitError:
    """Blames the column with the most values among some of the cells."""
    values, column = max(
        (np.count_nonzero(np.bincount(coded.codes)), key.name)
        for part in counts
        for key, coded in part.keys.items()
    )
    remedy = "audit fewer intersections"
    if plan.spec and plan.spec.has_bins:
        remedy = f"lower `resolution` from {plan.spec.resolution}"
    return LimitError(
        f"the tally would have over {MAX_CELLS:,} cells, mostly because column {column!r} has at least "
        f"{values:,} values. Merge some of them, or {remedy}."
    )


def dividers_of(plan: ScanPlan) -> list[str]:
    """The columns that divide every attribute's cells."""
    return [*plan.naming.segments, *(mark for mark in plan.marks if mark == PERIOD)]


def has_few_columns(plan: ScanPlan, columns: set[str]) -> bool:
    """A guess that a cross is small, where nothing is known of its values."""
    dividers = dividers_of(plan)
    return len(dividers) + len(columns) <= _CROSS_COLUMNS and not (dividers and plan.has_bins)


def plan_crosses(plan: ScanPlan, is_small: Callable[[set[str]], bool]) -> list[tuple[int, ...]]:
    """Sort the attributes into crosses: sets that are counted jointly, then summed apart.

    Each cross costs one lookup a row, and a lookup slows down as its cross gets more cells. So an
    attribute joins a cross that has its columns already, or one that stays small with them.
    """
    crosses: list[tuple[set[str], list[int]]] = []
    for attribute, columns in sorted(enumerate(plan.naming.groups), key=lambda pair: -len(pair[1])):
        covering = (cross for cross in crosses if cross[0] >= set(columns))
        roomy = (cross for cross in crosses if is_small(cross[0] | set(columns)))
        if cross := next(covering, None) or next(roomy, None):
            cross[0].update(columns)
            cross[1].append(attribute)
        else:
            crosses.append((set(columns), [attribute]))
    return [tuple(attributes) for _, attributes in crosses]

"""What an engine hands over: cells keyed by raw values, and the limits on their number."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engines.columns import role_of
from fairspark.engines.rows import KeyColumn, category_key
from fairspark.errors import FairsparkError, InputError, LimitError
from fairspark.grouping import Array, Grouping
from fairspark.spec import Spec
from fairspark.vocabulary import Order

MAX_VALUES = 20_000  # Distinct values of one column.
MAX_CELLS = 4_000_000

_EXTREMES = {"score_low": (np.minimum, np.inf), "score_high": (np.maximum, -np.inf)}


@dataclass(frozen=True)
class Coded:
    """A column as integer codes into its distinct values, spelled as text."""

    codes: Array
    texts: Sequence[str | None]
    orders: frozenset[Order] = frozenset()  # Of an ordered category, as each batch declared it.

    def take(self, rows: Array) -> "Coded":
        return replace(self, codes=self.codes[rows])


def encode(spec: Spec, key: KeyColumn, column: pa.Array) -> Coded:
    """Code a column of any simple type, and refuse one with too many values."""
    is_whole = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_whole and len(column) and not column.null_count:  # Labels, mostly: these are codes already.
        codes = column.to_numpy(zero_copy_only=False)
        if codes.min() >= 0 and (highest := int(codes.max())) < 128:
            values = pa.array(np.arange(highest + 1).astype(codes.dtype))
            return Coded(codes.astype(np.int8), _as_texts(values))
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    values, indices = encoded.dictionary, encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(values))
    codes = indices.to_numpy()
    if len(values) > MAX_VALUES:  # A dictionary may list values that no row has.
        used, codes = np.unique(codes, return_inverse=True)
        values = values.take(used[used < len(values)])
        refuse_many_values(spec, key, len(values), values[:3].to_pylist())
    try:
        texts = _as_texts(values)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        raise InputError(f"column {key.column!r} holds bytes that are not UTF-8 text.") from None
    orders = [tuple(text for text in texts if text is not None)] if encoded.type.ordered else []
    return Coded(codes, [*texts, None], frozenset(orders))


def _as_texts(values: pa.Array) -> list[str | None]:
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, pc.add(values, pa.scalar(0, values.type)))  # -0.0 is 0.
    if pa.types.is_timestamp(values.type):
        moments = [moment and moment.replace(tzinfo=None) for moment in values.to_pylist()]
        return [moment and moment.isoformat(" ").removesuffix(" 00:00:00") for moment in moments]
    return list(values.cast(pa.large_string()).to_pylist())


def refuse_many_values(spec: Spec, key: KeyColumn, count: int, examples: Sequence[object]) -> None:
    if count <= MAX_VALUES:
        return
    role = role_of(spec, key.column)
    if key.kind == "unread":
        advice = "None of them is a number. Convert the column."
    elif key.column in spec.categories:
        advice = "Is it an ID? A numeric attribute can be cut up with `bands`."
    else:
        advice = "It should hold one yes/no answer a row. A continuous column may be the `score`."
    # Values of a group column this varied may identify people, so only stray text is quoted.
    example = f", such as {examples[-1]!r}" if key.kind == "unread" else ""
    raise LimitError(
        f"{role} column {key.column!r} has over {MAX_VALUES:,} distinct values{example}. {advice}"
    )


@dataclass(frozen=True)
class Counts:
    """Cells over the joint values of some attributes. `numbers` has `rows` and what else the spec needs."""

    attributes: tuple[int, ...]
    keys: Mapping[KeyColumn, Coded]
    bin: Array
    state: Array
    numbers: Mapping[str, Array]

    def __len__(self) -> int:
        return len(self.bin)

    def take(self, cells: Array) -> "Counts":
        keys = {key: coded.take(cells) for key, coded in self.keys.items()}
        numbers = {name: values[cells] for name, values in self.numbers.items()}
        return Counts(self.attributes, keys, self.bin[cells], self.state[cells], numbers)

    def split_by(self, key: KeyColumn) -> dict[str | None, "Counts"]:
        """The cells of each value of a key."""
        coded = self.keys[key]
        places, _ = pd.factorize(np.array(coded.texts, object), use_na_sentinel=False)
        value_of = places[coded.codes]
        pieces = np.split(np.argsort(value_of, kind="stable"), np.cumsum(np.bincount(value_of))[:-1])
        return {coded.texts[coded.codes[cells[0]]]: self.take(cells) for cells in pieces if len(cells)}

    def added_up(self) -> "Counts":
        """One cell for each distinct key. Where `numbers` lacks `rows`, each entry is one row."""
        grouping = Grouping([*(coded.codes for coded in self.keys.values()), self.bin, self.state])
        *codes, bins, states = grouping.keys
        keys = {
            key: replace(old, codes=new) for (key, old), new in zip(self.keys.items(), codes, strict=True)
        }
        numbers = {"rows": grouping.counts}
        for name, values in self.numbers.items():
            operation, start = _EXTREMES.get(name, (np.add, 0))
            numbers[name] = grouping.reduce(operation, values, start)
        return Counts(self.attributes, keys, bins, states, numbers)


Counted = list[Counts] | FairsparkError  # One spec's crosses, or why it has none.


def concatenate(spec: Spec, parts: Sequence[Counts]) -> Counts:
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
        refuse_many_values(spec, key, len(texts), texts)
        keys[key] = Coded(np.concatenate(pieces), texts, orders)
    return Counts(
        parts[0].attributes,
        keys,
        np.concatenate([part.bin for part in parts]),
        np.concatenate([part.state for part in parts]),
        {name: np.concatenate([part.numbers[name] for part in parts]) for name in parts[0].numbers},
    )


def add_counts(spec: Spec, stream: Iterable[Sequence[Counts]]) -> list[Counts]:
    """Sum a stream of batches' counts in bounded memory."""
    pending: list[Sequence[Counts]] = []
    waiting = kept = 0

    def compact() -> list[Counts]:
        added = [concatenate(spec, parts).added_up() for parts in zip(*pending, strict=True)]
        if sum(map(len, added)) > MAX_CELLS:
            raise too_many_cells(spec, added)
        return added

    for counts in stream:
        pending += [counts] if counts else []
        waiting += sum(map(len, counts))
        if waiting > max(kept // 2, 500_000):
            pending = [compact()]
            waiting, kept = 0, sum(map(len, pending[0]))
    return compact()


def too_many_cells(spec: Spec, counts: Sequence[Counts]) -> LimitError:
    """Blames the column with the most values among some of the cells."""
    values, column = max(
        (len(np.unique(coded.codes)), key.column) for part in counts for key, coded in part.keys.items()
    )
    remedy = f"lower `resolution` from {spec.resolution}" if spec.has_bins else "audit fewer intersections"
    return LimitError(
        f"the tally would have over {MAX_CELLS:,} cells, mostly because column {column!r} has at least "
        f"{values:,} values. Merge some of them, or {remedy}."
    )


def plan_crosses(spec: Spec, is_small: Callable[[set[str]], bool]) -> list[tuple[int, ...]]:
    """Sort the attributes into crosses: sets that are counted jointly, then summed apart.

    Each cross costs one lookup a row, and a lookup slows down as its cross gets more cells. So an
    attribute joins a cross that has its columns already, or one that stays small with them.
    """
    crosses: list[tuple[set[str], list[int]]] = []
    for attribute, columns in sorted(enumerate(spec.groups), key=lambda pair: -len(pair[1])):
        covering = (cross for cross in crosses if cross[0] >= set(columns))
        roomy = (cross for cross in crosses if is_small(cross[0] | set(columns)))
        if cross := next(covering, None) or next(roomy, None):
            cross[0].update(columns)
            cross[1].append(attribute)
        else:
            crosses.append((set(columns), [attribute]))
    return [tuple(attributes) for _, attributes in crosses]


def keys_of(spec: Spec, attributes: Iterable[int], among: Iterable[KeyColumn]) -> list[KeyColumn]:
    """What a cross groups by: its own columns, and those that every cross has."""
    categories = [*spec.segments, *(column for attribute in attributes for column in spec.groups[attribute])]
    own = {category_key(spec, column) for column in categories}
    answers = {KeyColumn("value", column) for column in (spec.decision, spec.label) if column is not None}
    return [key for key in among if key in own | answers or key.kind == "unread"]

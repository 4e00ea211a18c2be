"""What raw values mean, decided once, on the small result, where an error can name values and counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairspark import answers
from fairspark.engines.columns import role_of
from fairspark.engines.counts import Coded, Counts
from fairspark.engines.rows import NO_BAND, KeyColumn, State, category_key
from fairspark.errors import InputError
from fairspark.grouping import Array, Grouping
from fairspark.spec import Spec
from fairspark.tally import INFINITE_SCORE, NO_SCORE, SCHEMA, UNKNOWN, Key, Tally
from fairspark.values import UNKNOWN_WORDS, band_names, fold_answer
from fairspark.vocabulary import Vocabulary


def settle(spec: Spec, crosses: Sequence[Counts], refined: bool = False) -> Tally:
    if not any(map(len, crosses)):
        return Tally.from_arrow(SCHEMA.empty_table(), spec)
    _refuse_bad_numbers(spec, crosses[0])
    vocabulary = _vocabulary(spec, crosses)
    merged = Tally.merge(tally for counts in crosses for tally in _per_attribute(spec, counts, vocabulary))
    return replace(merged, refined=refined, vocabulary=vocabulary)


def _vocabulary(spec: Spec, crosses: Sequence[Counts]) -> Vocabulary:
    found = {
        role: _rows_by_value(crosses[0].keys[KeyColumn("value", getattr(spec, role))], crosses[0])
        for role in answers.roles_with_columns(spec)
    }
    orders = {
        key.column: coded.orders
        for counts in crosses
        for key, coded in counts.keys.items()
        if coded.orders and key.column in spec.categories
    }
    return Vocabulary(found, orders)


def _per_attribute(spec: Spec, counts: Counts, vocabulary: Vocabulary) -> list[Tally]:
    scored = counts.state < State.NO_SCORE
    unscored_bin = np.where(counts.state == State.NO_SCORE, NO_SCORE, INFINITE_SCORE)
    numbers = counts.numbers
    weight = numbers.get("weight", numbers["rows"].astype(float))
    if spec.threshold is None:
        decision = _answers(spec, "decision", counts, vocabulary)
    else:
        decision = np.where(scored, counts.state, UNKNOWN)
    segment_codes, segments = _joint_values(spec, spec.segments, counts)
    cells = {
        "segment": segment_codes,
        "bin": np.where(scored, counts.bin, unscored_bin),
        "decision": decision,
        "label": _answers(spec, "label", counts, vocabulary),
        "rows": numbers["rows"],
        "weight": weight,
        "weight_squares": numbers.get("weight_squares", weight),
        "score_sum": np.where(scored, numbers.get("score_sum", 0.0), 0.0),
        "score_low": np.where(scored, numbers.get("score_low", np.inf), np.inf),
        "score_high": np.where(scored, numbers.get("score_high", -np.inf), -np.inf),
    }
    tallies = []
    for attribute in counts.attributes:
        codes, values = _joint_values(spec, spec.groups[attribute], counts)
        tallies.append(Tally(spec, segments, [(attribute, key) for key in values], {**cells, "group": codes}))
    return tallies


def _joint_values(spec: Spec, columns: Sequence[str], counts: Counts) -> tuple[Array, list[Key]]:
    if not columns:
        return np.zeros(len(counts), np.int32), [()]
    coded = [counts.keys[category_key(spec, column)] for column in columns]
    texts = [_category_texts(spec, column, each) for column, each in zip(columns, coded, strict=True)]
    joint = Grouping([each.codes for each in coded])
    spelled = [[names[code] for code in codes] for names, codes in zip(texts, joint.keys, strict=True)]
    return joint.spread(np.arange(len(joint))), list(zip(*spelled, strict=True))


def _category_texts(spec: Spec, column: str, coded: Coded) -> Sequence[str | None]:
    if column not in spec.bands:
        return coded.texts
    names = band_names(spec.bands[column])
    return [None if text is None or int(text) == NO_BAND else names[int(text)] for text in coded.texts]


def _rows_by_value(coded: Coded, counts: Counts) -> answers.Found:
    found: Counter[str] = Counter()
    for text, rows in zip(coded.texts, np.bincount(coded.codes, counts.numbers["rows"]), strict=False):
        found[text or ""] += int(rows)
    return dict(+found)


def _answers(spec: Spec, role: str, counts: Counts, vocabulary: Vocabulary) -> Array:
    """0, 1 or UNKNOWN for each cell's label or decision."""
    if role not in vocabulary.answers:
        return np.full(len(counts), UNKNOWN, np.int8)
    coded = counts.keys[KeyColumn("value", getattr(spec, role))]
    meanings = answers.meanings(spec, role, vocabulary.answers[role])
    found = (meanings.get(fold_answer(text)) for text in coded.texts)
    return np.array([UNKNOWN if answer is None else answer for answer in found], np.int8)[coded.codes]


def _refuse_bad_numbers(spec: Spec, counts: Counts) -> None:
    for key, coded in counts.keys.items():
        unknown = {*UNKNOWN_WORDS, *map(fold_answer, spec.missing_in(key.column))}
        found = _rows_by_value(coded, counts) if key.kind == "unread" else {}
        if strange := {text: rows for text, rows in found.items() if fold_answer(text) not in unknown}:
            raise InputError(
                f"{role_of(spec, key.column)} column {key.column!r} has values that are not numbers: "
                f"{answers.with_counts(strange)}. Convert them, or list those that mean unknown in "
                "`missing_values`."
            )
    if bad := counts.numbers["rows"][counts.state == State.BAD_WEIGHT].sum():
        raise InputError(
            f"weight column {spec.weight!r} is missing, negative or infinite in {bad:,} of "
            f"{counts.numbers['rows'].sum():,} rows. Give those rows a weight, or filter them out."
        )

"""From an engine's counts to a tally. Values are judged here, where an error can name them and count them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairspark.engines.counts import Coded, Counts, combinations_of
from fairspark.errors import InputError, LimitError
from fairspark.model import answers
from fairspark.model.grouping import Array
from fairspark.model.marks import SKIPPED, Skipped
from fairspark.model.plan import NO_BAND, Key, ScanPlan, State
from fairspark.model.spec import JOINER, Spec
from fairspark.model.tally import INFINITE_SCORE, NO_SCORE, UNKNOWN, Spelling, Tally
from fairspark.model.values import UNKNOWN_WORDS, band_names, fold_answer
from fairspark.model.vocabulary import Vocabulary

MAX_COMBINATIONS = 200_000  # Groups of one intersection, or segments.


def interpret_values(plan: ScanPlan, crosses: Sequence[Counts]) -> Tally:
    spec = plan.spec
    assert spec is not None
    crosses, skipped = without_skipped(crosses)
    if not any(map(len, crosses)):
        return replace(Tally.empty(spec), vocabulary=Vocabulary(skipped=skipped))
    refuse_bad_numbers(plan, crosses[0])
    found = {
        role: crosses[0].rows_by_value(Key("value", column)) for role, column in plan.answer_columns.items()
    }
    orders = {
        key.name: coded.orders
        for counts in crosses
        for key, coded in counts.keys.items()
        if coded.orders and key.name in spec.categories
    }
    vocabulary = Vocabulary(found, orders, skipped)
    merged = Tally.merge(
        tally for counts in crosses for tally in _per_attribute(plan, spec, counts, vocabulary)
    )
    return replace(merged, refined=plan.splits is not None, vocabulary=vocabulary)


def without_skipped(crosses: Sequence[Counts]) -> tuple[Sequence[Counts], dict[str, int]]:
    """The cells of the table's own rows, and how many other rows there were of each kind."""
    key = Key("value", SKIPPED)
    found = crosses[0].rows_by_value(key) if crosses and key in crosses[0].keys else {}
    skipped = {Skipped(int(reason)).rows: rows for reason, rows in found.items() if int(reason)}
    if skipped:
        crosses = [counts.take(np.flatnonzero(counts.keys[key].whole_numbers() == 0)) for counts in crosses]
    return crosses, skipped


def _per_attribute(plan: ScanPlan, spec: Spec, counts: Counts, vocabulary: Vocabulary) -> list[Tally]:
    is_scored, sums = counts.state < State.NO_SCORE, counts.sums
    unscored_bin = np.where(counts.state == State.NO_SCORE, np.int32(NO_SCORE), np.int32(INFINITE_SCORE))
    weight = sums["weight"] if "weight" in sums else sums["rows"].astype(float)
    segment_codes, segments = _joint_values(plan, spec.segments, counts)
    cells = {
        **sums,
        **{key.name: coded.whole_numbers() for key, coded in counts.keys.items() if key.kind == "cell"},
        "segment": segment_codes,
        "bin": np.where(is_scored, counts.bin, unscored_bin).astype(np.int32, copy=False),
        "decision": _answers(spec, "decision", counts, vocabulary),
        "label": _answers(spec, "label", counts, vocabulary),
        "weight": weight,
        "weight_squares": sums.get("weight_squares", weight),
        "score_sum": np.where(is_scored, sums.get("score_sum", 0.0), 0.0),
        "score_low": np.where(is_scored, sums.get("score_low", np.inf), np.inf),
        "score_high": np.where(is_scored, sums.get("score_high", -np.inf), -np.inf),
    }
    if spec.threshold is not None:
        cells["decision"] = np.where(is_scored, counts.state, UNKNOWN).astype(np.int8)
    tallies = []
    for attribute in counts.attributes:
        codes, values = _joint_values(plan, spec.groups[attribute], counts)
        tallies.append(Tally(spec, segments, [(attribute, key) for key in values], {**cells, "group": codes}))
    return tallies


def _joint_values(plan: ScanPlan, columns: Sequence[str], counts: Counts) -> tuple[Array, list[Spelling]]:
    if not columns:
        return np.zeros(len(counts), np.int32), [()]
    coded = [category_of(plan, column, counts.keys[plan.category_key(column)]) for column in columns]
    joint, spellings = combinations_of(coded, MAX_COMBINATIONS)
    if len(joint) > MAX_COMBINATIONS:
        raise LimitError(
            f"{JOINER.join(columns)!r} has {len(joint):,} combinations of values, over the limit of "
            f"{MAX_COMBINATIONS:,}. Use fewer columns together, or merge values."
        )
    return joint.spread(np.arange(len(joint), dtype=np.int32)), spellings


def category_of(plan: ScanPlan, column: str, coded: Coded) -> Coded:
    """With the name of each band in place of its number."""
    if column not in plan.naming.bands:
        return coded
    names = band_names(plan.naming.bands[column])
    return replace(
        coded, texts=[None if text in (None, str(NO_BAND)) else names[int(text or 0)] for text in coded.texts]
    )


def _answers(spec: Spec, role: str, counts: Counts, vocabulary: Vocabulary) -> Array:
    """0, 1 or UNKNOWN for each cell's label or decision."""
    if role not in vocabulary.answers:
        return np.full(len(counts), UNKNOWN, np.int8)
    coded = counts.keys[Key("value", getattr(spec, role))]
    meanings = answers.meanings(spec, role, vocabulary.answers[role])
    found = (meanings.get(fold_answer(text)) for text in coded.texts)
    return np.array([UNKNOWN if answer is None else answer for answer in found], np.int8)[coded.codes]


def refuse_bad_numbers(plan: ScanPlan, counts: Counts) -> None:
    for key in (key for key in counts.keys if key.kind == "unread"):
        unknown = {*UNKNOWN_WORDS, *map(fold_answer, plan.naming.missing_in(key.name))}
        found = counts.rows_by_value(key)
        if strange := {text: rows for text, rows in found.items() if fold_answer(text) not in unknown}:
            raise InputError(
                f"{plan.role_of(key.name)} column {key.name!r} has values that are not numbers: "
                f"{answers.with_counts(strange)}. Convert them, or list those that mean unknown in "
                "`missing_values`."
            )
    if plan.spec and (bad := counts.sums["rows"][counts.state == State.BAD_WEIGHT].sum()):
        raise InputError(
            f"weight column {plan.spec.weight!r} is missing, negative or infinite in {bad:,} of "
            f"{counts.sums['rows'].sum():,} rows. Give those rows a weight, or filter them out."
        )

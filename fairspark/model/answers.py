"""What the values of a label or decision column mean. One rule serves a scan and a sum of tallies."""

from collections.abc import Iterable, Mapping

from fairspark.errors import InputError, listing, some
from fairspark.model.scarcity import is_next_to_none
from fairspark.model.spec import ANSWER_ROLES, Spec
from fairspark.model.values import MISSING, NO, UNKNOWN_WORDS, YES, fold_answer, may_be_undecided

Found = Mapping[str, int]  # The rows of each value of a column, as it is spelled. Null is "".

# In a column of findings or of diagnoses, these are what the other class is called.
_MAY_BE_A_CLASS = frozenset({"none", "-"})


def known_meanings(spec: Spec, role: str) -> dict[str, int | None]:
    """1, 0 or None for unknown, by folded value, for the values that mean the same in any table."""
    positive, negative = spec.answers(role)
    return {
        **dict.fromkeys(UNKNOWN_WORDS),
        **({} if positive else dict.fromkeys(NO, 0)),
        **dict.fromkeys(negative, 0),
        **dict.fromkeys(positive or YES, 1),
        **dict.fromkeys(_declared_missing(spec, role)),
    }


def meanings(spec: Spec, role: str, found: Found) -> dict[str, int | None]:
    """Those, and the one other value beside declared positives, which is the negative."""
    known, others = known_meanings(spec, role), unnamed_values(spec, role, found)
    positive, negative = spec.answers(role)
    folded = set(map(fold_answer, others))
    is_the_negative = (
        positive and not negative and len(folded) == 1 and not any(map(may_be_undecided, folded))
    )
    if others and not is_the_negative:
        raise _unclear_values(spec, role, others)
    return known | dict.fromkeys(folded, 0)


def unnamed_values(spec: Spec, role: str, found: Found) -> dict[str, int]:
    """The values that neither the spec nor a usual word explains."""
    known = known_meanings(spec, role)
    return {text: rows for text, rows in found.items() if fold_answer(text) not in known}


def assumed_missing(spec: Spec, role: str, found: Found) -> dict[str, int]:
    """The values that count as unknown though the spec does not say so."""
    known, declared = known_meanings(spec, role), _declared_missing(spec, role)
    assumed = {folded for folded, meaning in known.items() if meaning is None} - declared
    return {text: rows for text, rows in found.items() if fold_answer(text) in assumed}


def refuse_lone_class(spec: Spec, role: str, found: Found, rows_by_answer: Iterable[int]) -> None:
    """In a column of yes or blank, blank may mean no. Taken for unknown, it would make every rate 100%.

    `rows_by_answer` counts the negative, the positive and the unknown rows.
    """
    negatives, positives, unknown = rows_by_answer
    positive, negative = spec.answers(role)
    if negative or (negatives and not is_next_to_none(negatives, min(positives, unknown))):
        return
    unsure = assumed_missing(spec, role, found)
    # Tallies of store format 1 have the counts, but not the values.
    if not _declared_missing(spec, role) and (unrecorded := unknown - sum(unsure.values())):
        unsure[""] = unsure.get("", 0) + unrecorded
    has_class_word = positive and not _MAY_BE_A_CLASS.isdisjoint(map(fold_answer, unsure))
    if not (unsure and (positives or has_class_word)):
        return
    known, column = known_meanings(spec, role), getattr(spec, role)
    answered = {text: rows for text, rows in found.items() if known.get(fold_answer(text), 0) is not None}
    example = max(unsure, key=unsure.__getitem__).strip()
    raise InputError(
        f"{role} column {column!r} has {'next to ' if negatives else ''}no value that counts as 0, "
        f"only {with_counts(answered | unsure)}. "
        f"If {_shown(example)} means no, set `negative_{role}` to {example!r}. If it means unknown, set "
        f"`negative_{role}` to the value that means no, or list {example!r} in `missing_values`."
    )


def roles_with_columns(spec: Spec) -> list[str]:
    return [role for role in ANSWER_ROLES if getattr(spec, role) is not None]


def with_counts(found: Found) -> str:
    commonest_first = sorted(found.items(), key=lambda item: (-item[1], item[0]))
    return listing([f"{_shown(text)} ({some(rows, 'row')})" for text, rows in commonest_first], 8)


def _shown(text: str) -> str:
    return "blank" if fold_answer(text) == MISSING else f"{text!r:.50}"


def _declared_missing(spec: Spec, role: str) -> set[str]:
    return set(map(fold_answer, spec.missing_in(getattr(spec, role))))


def _unclear_values(spec: Spec, role: str, others: Found) -> InputError:
    positive, _ = spec.answers(role)
    if positive:
        known, answer, side = f"`positive_{role}` ({listing(sorted(map(repr, positive)))})", 0, "negative"
    else:
        known, answer, side = "1/0, true/false or yes/no", 1, "positive"
    return InputError(
        f"{role} column {getattr(spec, role)!r} has values other than {known}: {with_counts(others)}. "
        f"List those that count as {answer} in `{side}_{role}`, "
        "and those that mean unknown in `missing_values`."
    )

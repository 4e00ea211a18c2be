"""Finding the columns that a plan names, before any row is read."""

from collections.abc import Iterable, Sequence
from functools import partial

from fairspark.errors import InputError, attempt, listing, suggest
from fairspark.model.marks import PERIOD, SKIPPED, SUBSET
from fairspark.model.plan import Input
from fairspark.model.values import fold
from fairspark.sources.parts import ColumnPath

NOT_BINARY = "(a vector or array of more than two classes)"


def find_column(wanted: Input, available: Sequence[ColumnPath]) -> ColumnPath:
    """The exact name wins over another letter case, and a flat column over a nested field.

    Backticks pick the nested field where both exist: `` `person`.`sex` ``.
    """
    name, role = wanted.name, wanted.role
    dotted = [(".".join(path), path) for path in available]
    flat = [(text, path) for text, path in dotted if len(path) == 1]
    quoted = [(".".join(f"`{step}`" for step in path), path) for path in available]
    for spelling in (str, fold):
        for candidates in (flat, dotted, quoted):
            found = [path for text, path in candidates if spelling(text) == spelling(name)]
            if len(found) == 1:
                return found[0]
            if found:
                matches = listing([repr(".".join(path)) for path in found])
                raise InputError(f"{role} column {name!r} is ambiguous: it matches {matches}. Rename one.")
    own = [text for text, _ in dotted if not text.startswith((PERIOD, SKIPPED, SUBSET))]
    raise InputError(f"{role} column {name!r} not found. {suggest(name, own)}")


def find_columns(inputs: Iterable[Input], available: Sequence[ColumnPath]) -> dict[Input, ColumnPath]:
    """All that are wrong are reported together."""
    found = {each: attempt(partial(find_column, each, available)) for each in inputs}
    if problems := {each.name: str(error) for each, error in found.items() if not isinstance(error, tuple)}:
        raise InputError("\n".join(problems.values()))
    return {each: path for each, path in found.items() if isinstance(path, tuple)}


def present_columns(inputs: Iterable[Input], available: Sequence[ColumnPath]) -> dict[Input, ColumnPath]:
    """Those that a table has, as where a joined table has the others."""
    found = {each: attempt(partial(find_column, each, available)) for each in inputs}
    return {each: path for each, path in found.items() if isinstance(path, tuple)}


def wrong_type(column: Input, type_name: str) -> InputError:
    needs = {
        "period": "dates, timestamps or text",
        "feature": "single values. Give each item of a vector, array or map a column of its own",
        "key": "whole numbers or text, which every engine spells alike. Cast it to one of those",
    }
    usual = "numbers" if column.is_numeric else "single values such as text, numbers or dates"
    return InputError(
        f"{column.role} column {column.name!r} has type {type_name}, "
        f"but must hold {needs.get(column.role, usual)}."
    )

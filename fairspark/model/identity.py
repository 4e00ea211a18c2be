"""When the tallies of two specs add: their counts must mean the same. How results are shown may differ."""

from typing import Any

from fairspark.model.answers import known_meanings, roles_with_columns
from fairspark.model.spec import Spec

_AS_THEY_ARE = ("decision", "score", "threshold", "label", "bands", "weight", "weight_kind")


def differences(one: Spec, other: Spec) -> list[str]:
    """Empty if they differ only in what changes no count, such as `favorable` or the order of `groups`."""
    mine, theirs = _counted(one), _counted(other)
    names = [name for names in mine if mine[names] != theirs.get(names, mine[names]) for name in names]
    return [
        f"`{name}` is {getattr(one, name)!r} in one and {getattr(other, name)!r} in the other"
        for name in dict.fromkeys(names)
        if getattr(one, name) != getattr(other, name)
    ]


def _counted(spec: Spec) -> dict[tuple[str, ...], Any]:
    """What the counts depend on, by the fields that decide it."""
    found: dict[tuple[str, ...], Any] = {(name,): getattr(spec, name) for name in _AS_THEY_ARE}
    found["groups",], found["segments",] = sorted(map(sorted, spec.groups)), sorted(spec.segments)
    if spec.score is not None:
        found["resolution", "score_range"] = spec.resolution, spec.score_range if spec.has_bins else None
    for role in roles_with_columns(spec):
        found[f"positive_{role}", f"negative_{role}", "missing_values"] = known_meanings(spec, role)
    numeric = (column for column in (spec.score, spec.weight, *spec.bands) if column is not None)
    found["missing_values",] = {(column, code) for column in numeric for code in spec.missing_numbers(column)}
    return found

"""The groups that a check's `reference`, `exclude` and `require_groups` name."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema

from fairspark.errors import ConfigError, suggest
from fairspark.measures.panel import Panel, Panels
from fairspark.model.grouping import Array
from fairspark.model.settings import as_tuple, as_values
from fairspark.model.spec import JOINER, Spec
from fairspark.model.values import fold, fold_name

Names = tuple[str, ...] | Mapping[str, tuple[str, ...]]  # For whichever column has them, or by column.


def _joined(name: Any) -> str:
    return JOINER.join(as_values(name))


def as_names(names: Any) -> Any:
    if isinstance(names, Mapping):
        return {_joined(owner): as_names(each) for owner, each in names.items()}
    return tuple(map(_joined, as_tuple(names)))


def _as_reference(reference: Any) -> Any:
    if isinstance(reference, Mapping):
        return {_joined(owner): _joined(group) for owner, group in reference.items()}
    return None if reference is None else _joined(reference)


_ANY_NAMES = WithJsonSchema({"type": ["string", "number", "boolean", "array", "object", "null"]})
NamesSetting = Annotated[tuple[str, ...] | dict[str, tuple[str, ...]], BeforeValidator(as_names), _ANY_NAMES]
ReferenceSetting = Annotated[str | dict[str, str] | None, BeforeValidator(_as_reference), _ANY_NAMES]


def owners_of(spec: Spec) -> list[str]:
    """What names can be given for: each attribute, and each column of an intersection."""
    return list(dict.fromkeys([*spec.attributes, *(column for each in spec.groups for column in each)]))


def validate_names(spec: Spec, setting: str, names: Names) -> None:
    known = owners_of(spec)
    for owner in names if isinstance(names, Mapping) else ():
        if fold(owner) not in map(fold, known):
            raise ConfigError(f"`{setting}` names {owner!r}, which is no attribute. {suggest(owner, known)}")


def _key(name: str) -> str:
    return JOINER.join(map(fold_name, name.split(JOINER)))


def _names_in(panel: Panel, owner: str) -> list[str]:
    """Each group's whole name, or its value in one column."""
    if owner == panel.attribute:
        return panel.groups
    place = panel.columns.index(owner)
    return [name[place] for name in panel.values]


def _owners_in(panel: Panel) -> list[str]:
    return list(dict.fromkeys([panel.attribute, *panel.columns]))


def _likely_owners(name: str, spec: Spec) -> list[str]:
    """A name such as `B / F` is meant for an intersection, if there is one."""
    intersections = [JOINER.join(columns) for columns in spec.groups if len(columns) > 1]
    return intersections if JOINER in name and intersections else spec.attributes


class NamedGroups:
    """One setting's names in one table. A name acts on its column wherever that appears.

    A bare name belongs to the columns and intersections that have it. If none does, all attributes lack it.
    """

    def __init__(self, names: Names, panels: Panels) -> None:
        self._by_owner: dict[str, list[str]] = {}
        self.unmatched: dict[str, str] = {}  # Each name that the table lacks, with the nearest that it has.
        if not names:
            return
        present = {
            owner: {_key(name): name for name in _names_in(panel, owner)}
            for panel in panels.pooled
            for owner in _owners_in(panel)
        }
        if isinstance(names, Mapping):
            for given, own in names.items():
                for owner in (each for each in present if fold(each) == fold(given)):
                    self._by_owner.setdefault(owner, []).extend(own)
                    self._note_unmatched(own, present[owner])
            return
        self._note_unmatched(names, {key: name for own in present.values() for key, name in own.items()})
        for owner, known in present.items():
            lacks = [name for name in self.unmatched if owner in _likely_owners(name, panels.spec)]
            self._by_owner[owner] = [name for name in names if _key(name) in known or name in lacks]

    def _note_unmatched(self, names: tuple[str, ...], known: Mapping[str, str]) -> None:
        self.unmatched |= {name: suggest(name, known.values()) for name in names if _key(name) not in known}

    def in_panel(self, panel: Panel) -> Iterator[tuple[str, str, Array]]:
        """Each name that applies, with its column or intersection, and which groups have it."""
        for owner in _owners_in(panel):
            if wanted := self._by_owner.get(owner):
                keys = np.array([_key(name) for name in _names_in(panel, owner)], object)
                yield from ((owner, name, keys == _key(name)) for name in wanted)

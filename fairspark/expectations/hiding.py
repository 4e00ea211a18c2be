"""Small groups across a suite: what one expectation hides, another must not show.

An expectation on `race / sex` may hide all women to cover for a few of them. One on `sex` alone would see no
reason to. So the groups to hide are chosen once, over the attributes of all the expectations.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product, zip_longest
from typing import Any, NamedTuple

from fairspark.api import audit_each
from fairspark.checks.base import Check
from fairspark.errors import FairsparkError
from fairspark.measures.panel import Panels
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
from fairspark.model.values import fold
from fairspark.model.vocabulary import Vocabulary
from fairspark.privacy.disclosure import Disclosure
from fairspark.privacy.suppression import hidden_cells
from fairspark.results import Audit


@dataclass
class SharedSuppression:
    """Audits that divide the same people in ways that can be laid side by side.

    `rivals` came earlier in the suite, and cut some column of the same people into other groups.
    """

    audits: list[Audit] = field(default_factory=list)
    rivals: list["SharedSuppression"] = field(default_factory=list)
    _disclosures: dict[int, Disclosure] = field(default_factory=dict)

    def admits(self, spec: Spec) -> bool:
        return self.counts_people_as(spec) and not any(_disputed(spec, each.spec) for each in self.audits)

    def counts_people_as(self, spec: Spec) -> bool:
        settings = ("segments", "weight", "weight_kind")
        return all(getattr(spec, name) == getattr(self.audits[0].spec, name) for name in settings)

    def disclosure(self, audit: Audit, min_group_shown: int) -> Disclosure:
        """That of one member, hiding what an audit of all the attributes would."""
        if min_group_shown not in self._disclosures:
            hides_all = min_group_shown > 0 and not all(
                self._is_safe_beside(rival, min_group_shown) for rival in self.rivals
            )
            self._disclosures[min_group_shown] = Disclosure(
                self.audits[0], min_group_shown, self._panels, hides_all
            )
        return self._disclosures[min_group_shown].narrowed_to(audit)

    def _is_safe_beside(self, rival: "SharedSuppression", min_group_shown: int) -> bool:
        """Nothing is hidden, and each merged group is a sum of groups that the other side shows."""
        if any(hidden_cells(each._panels, min_group_shown) for each in (self, rival)):
            return False
        return all(
            _is_finer(one, other) or _is_finer(other, one)
            for mine, theirs in product(self.audits, rival.audits)
            for one, other in _disputed(mine.spec, theirs.spec)
        )

    @cached_property
    def _panels(self) -> Panels:
        return Panels(self._people())

    def _people(self) -> Tally:
        """Good for the sizes of groups only, as the audits may differ in their decisions and labels."""
        tallies = {columns: audit.tally for audit in self.audits for columns in audit.spec.groups}
        specs = [audit.spec for audit in self.audits]
        spec = specs[0].replace(
            groups=list(tallies),
            bands={column: edges for each in specs for column, edges in each.bands.items()},
            merge_groups={column: merges for each in specs for column, merges in each.merge_groups.items()},
            missing_values={
                column: each.missing_groups(column) for each in specs for column in each.categories
            },
        )
        parts = []
        for number, (columns, tally) in enumerate(tallies.items()):
            part = tally.select(tally.spec.narrowed(groups=[columns]))
            groups = [(number, key) for _, key in part.groups]
            orders = Vocabulary(orders=part.vocabulary.orders)
            parts.append(Tally(spec, part.segments, groups, part.cells, vocabulary=orders))
        return Tally.merge(parts)


class _Naming(NamedTuple):
    """How a spec cuts one column into groups."""

    spelling: str
    bands: object
    merges: object
    missing: frozenset[object]

    @classmethod
    def of(cls, spec: Spec, column: str) -> "_Naming":
        missing = spec.missing_numbers(column) if column in spec.bands else spec.missing_groups(column)
        return cls(column, spec.bands.get(column), spec.merge_groups.get(column), frozenset(missing))


def _disputed(one: Spec, other: Spec) -> list[tuple[_Naming, _Naming]]:
    """For each column that the two spell or cut in other ways."""
    pairs = (
        (_Naming.of(one, mine), _Naming.of(other, theirs))
        for mine, theirs in product(one.categories, other.categories)
        if fold(mine.replace("`", "")) == fold(theirs.replace("`", ""))
    )
    return [(mine, theirs) for mine, theirs in pairs if mine != theirs]


def _is_finer(one: _Naming, other: _Naming) -> bool:
    """A missing number takes people out of a band, so there neither side is a sum of the other's groups."""
    return not one.merges and (one.missing == other.missing or not (one.missing or one.bands or other.bands))


def audit_together(
    table: Any, requests: Sequence[tuple[Spec, Check]], subsets: Sequence[str | None] = ()
) -> list[tuple[Audit, SharedSuppression] | FairsparkError]:
    by_subset: dict[str | None, list[SharedSuppression]] = defaultdict(list)

    def join(audit: Audit, suppressions: list[SharedSuppression]) -> tuple[Audit, SharedSuppression]:
        suppression = next((each for each in suppressions if each.admits(audit.spec)), None)
        if suppression is None:
            rivals = [each for each in suppressions if each.counts_people_as(audit.spec)]
            suppressions.append(suppression := SharedSuppression(rivals=rivals))
        suppression.audits.append(audit)
        return audit, suppression

    audits = zip_longest(audit_each(table, requests, subsets), subsets)
    return [join(each, by_subset[subset]) if isinstance(each, Audit) else each for each, subset in audits]

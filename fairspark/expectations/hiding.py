"""Small groups across a suite: what one expectation hides, another must not show.

An expectation on `race / sex` may hide all women to cover for a few of them. One on `sex` alone would see no
reason to. So the groups to hide are chosen once, over the attributes of all the expectations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from fairspark.api import audit_each
from fairspark.checks.base import Check
from fairspark.errors import FairsparkError
from fairspark.measures.panel import Panels
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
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
            _is_as_it_comes(one, column) or _is_as_it_comes(other, column)
            for one, other in product(*([audit.spec for audit in each.audits] for each in (self, rival)))
            for column in _disputed(one, other)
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


def _disputed(one: Spec, other: Spec) -> list[str]:
    """The columns that the two cut into other groups."""

    def naming(spec: Spec, column: str) -> tuple[object, ...]:
        missing = spec.missing_numbers(column) if column in spec.bands else spec.missing_groups(column)
        return spec.bands.get(column), spec.merge_groups.get(column), set(missing)

    shared = set(one.categories) & set(other.categories)
    return [column for column in shared if naming(one, column) != naming(other, column)]


def _is_as_it_comes(spec: Spec, column: str) -> bool:
    return not (column in spec.merge_groups or spec.missing_groups(column))


def audit_together(
    table: Any, requests: Sequence[tuple[Spec, Check]]
) -> list[tuple[Audit, SharedSuppression] | FairsparkError]:
    suppressions: list[SharedSuppression] = []

    def join(audit: Audit) -> tuple[Audit, SharedSuppression]:
        suppression = next((each for each in suppressions if each.admits(audit.spec)), None)
        if suppression is None:
            rivals = [each for each in suppressions if each.counts_people_as(audit.spec)]
            suppressions.append(suppression := SharedSuppression(rivals=rivals))
        suppression.audits.append(audit)
        return audit, suppression

    return [join(each) if isinstance(each, Audit) else each for each in audit_each(table, requests)]

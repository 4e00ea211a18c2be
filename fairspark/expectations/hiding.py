"""Small groups across a suite: what one expectation hides, another must not show.

An expectation on `race / sex` may hide all women to cover for a few of them. One on `sex` alone would see no
reason to. So the groups to hide are chosen once, over the attributes of all the expectations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fairspark.api import audit_each
from fairspark.checks.base import Check
from fairspark.errors import FairsparkError
from fairspark.measures.panel import Panels
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
from fairspark.model.vocabulary import Vocabulary
from fairspark.privacy.disclosure import Disclosure
from fairspark.results import Audit


@dataclass
class SharedSuppression:
    """Audits that divide the same people in ways that can be laid side by side."""

    audits: list[Audit] = field(default_factory=list)
    _disclosures: dict[int, Disclosure] = field(default_factory=dict)

    def admits(self, spec: Spec) -> bool:
        return all(_count_alike(spec, audit.spec) for audit in self.audits)

    def disclosure(self, audit: Audit, min_group_shown: int) -> Disclosure:
        """That of one member, hiding what an audit of all the attributes would."""
        if min_group_shown not in self._disclosures:
            self._disclosures[min_group_shown] = Disclosure(
                self.audits[0], min_group_shown, Panels(self._people())
            )
        return self._disclosures[min_group_shown].narrowed_to(audit)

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


def _count_alike(one: Spec, other: Spec) -> bool:
    def naming(spec: Spec, column: str) -> tuple[object, ...]:
        missing = spec.missing_numbers(column) if column in spec.bands else spec.missing_groups(column)
        return spec.bands.get(column), spec.merge_groups.get(column), set(missing)

    shared = set(one.categories) & set(other.categories)
    return all(
        getattr(one, name) == getattr(other, name) for name in ("segments", "weight", "weight_kind")
    ) and all(naming(one, column) == naming(other, column) for column in shared)


def audit_together(
    table: Any, requests: Sequence[tuple[Spec, Check]]
) -> list[tuple[Audit, SharedSuppression] | FairsparkError]:
    suppressions: list[SharedSuppression] = []

    def join(audit: Audit) -> tuple[Audit, SharedSuppression]:
        suppression = next((each for each in suppressions if each.admits(audit.spec)), None)
        if suppression is None:
            suppressions.append(suppression := SharedSuppression())
        suppression.audits.append(audit)
        return audit, suppression

    return [join(each) if isinstance(each, Audit) else each for each in audit_each(table, requests)]

"""One panel as others may see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairspark.checks.verdict import Verdict
from fairspark.errors import listing
from fairspark.measures.panel import Panel
from fairspark.model.grouping import Array


@dataclass(frozen=True, eq=False)
class View:
    """`hidden` has the `small` groups and those that cover for them."""

    source: Panel
    hidden: frozenset[str]
    small: frozenset[str]
    shows_total: bool

    def hides(self, groups: Iterable[str]) -> Array:
        return np.array([group in self.hidden for group in groups], bool)

    @cached_property
    def together(self) -> str | None:
        """The name of the hidden groups' sum. It is no secret: the total less the others gives it."""
        if not (self.hidden and self.shows_total):
            return None
        names = sorted(self.hidden, key=lambda name: (name in self.small, name))
        name = f"{listing(names)} together" if len(names) <= 3 else f"{len(names):,} hidden groups together"
        return f"({name})" if name in self.source.groups else name

    @cached_property
    def panel(self) -> Panel:
        """The groups that are shown, and last the hidden ones as one."""
        hidden = self.hides(self.source.groups)
        return self.source.select(~hidden, hidden if self.together else None, self.together or "")

    def is_summed_by(self, verdict: Verdict, in_pool: bool = False) -> bool:
        """Whether all hidden groups are judged, or pooled. A sum over some would tell the others."""
        if verdict.rates is None or not self.shows_total:
            return False
        is_among = verdict.rates.is_pooled if in_pool else True
        return int((self.hides(verdict.rates.groups) & is_among).sum()) == len(self.hidden)

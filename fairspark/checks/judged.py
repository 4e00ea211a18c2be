"""A tally with the verdicts of some checks: all that a report is made from."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from fairspark.checks.base import Check
from fairspark.checks.evidence import Status, worst
from fairspark.checks.findings import Finding, find
from fairspark.checks.judging import Judging
from fairspark.checks.verdict import Verdict
from fairspark.errors import ConfigError
from fairspark.measures.impact import Impact
from fairspark.measures.panel import Panels
from fairspark.model.tally import Tally


def as_checks(checks: Check | Iterable[Check]) -> tuple[Check, ...]:
    found = (checks,) if isinstance(checks, Check | type | str) else tuple(checks)
    for check in found:
        if not isinstance(check, Check):
            raise ConfigError(f"{check!r} is not a check. One looks like Independence(min_ratio=0.8).")
    return found


class JudgedTally:
    """`about` says how the tally was made."""

    def __init__(
        self, tally: Tally, checks: Check | Iterable[Check] = (), about: Mapping[str, str] | None = None
    ) -> None:
        tally.refuse_lone_classes()
        self.tally = tally
        self.spec = tally.spec
        self.checks = as_checks(checks)
        self.about = dict(about or {})
        self.panels = Panels(tally)
        self.impact = Impact(self.panels)
        self.judged: list[Verdict] = [
            verdict for check in self.checks for verdict in Judging(check, self.panels).verdicts()
        ]

    @property
    def status(self) -> Status:
        """The worst verdict. A check that is not critical counts as `warn` at worst.

        With no check or no row, nothing was shown, and the status is `inconclusive`.
        """
        return worst(verdict.gate_status for verdict in self.judged) if self.tally.rows else "inconclusive"

    @property
    def success(self) -> bool:
        """Whether the gate is open."""
        return self.status in ("pass", "warn")

    @cached_property
    def found(self) -> list[Finding]:
        return find(self.tally, self.panels, self.checks, self.judged)

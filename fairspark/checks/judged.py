"""A tally with the verdicts of some checks: all that a report is made from."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from fairspark.checks.base import Check
from fairspark.checks.evidence import Status, worst
from fairspark.checks.findings import Finding, find
from fairspark.checks.judging import Judging
from fairspark.checks.verdict import Verdict
from fairspark.errors import ConfigError
from fairspark.measures.impact import Impact
from fairspark.measures.panel import Panels
from fairspark.model.tally import Tally

_Judged = TypeVar("_Judged", bound="JudgedTally")


def as_checks(checks: Check | Iterable[Check]) -> tuple[Check, ...]:
    found = (checks,) if isinstance(checks, Check | type | str) else tuple(checks)
    for check in found:
        if not isinstance(check, Check):
            raise ConfigError(f"{check!r} is not a check. One looks like Independence(min_ratio=0.8).")
    return found


class JudgedTally:
    """`about` says how the tally was made. `obstacles` are reasons why a scheduled run cannot decide."""

    def __init__(
        self, tally: Tally, checks: Check | Iterable[Check] = (), about: Mapping[str, str] | None = None
    ) -> None:
        tally.refuse_lone_classes()
        panels, checks = Panels(tally), as_checks(checks)
        verdicts = [verdict for check in checks for verdict in Judging(check, panels).verdicts()]
        self._hold(panels, checks, verdicts, about or {}, ())

    @classmethod
    def of_verdicts(
        cls: type[_Judged],
        panels: Panels,
        checks: Sequence[Check],
        verdicts: Sequence[Verdict],
        about: Mapping[str, str],
        obstacles: Sequence[str],
    ) -> _Judged:
        """For a scheduled run, some of whose verdicts are about other periods than those of `panels`."""
        judged = cls.__new__(cls)
        judged._hold(panels, checks, verdicts, about, obstacles)
        return judged

    def _hold(
        self,
        panels: Panels,
        checks: Sequence[Check],
        verdicts: Sequence[Verdict],
        about: Mapping[str, str],
        obstacles: Sequence[str],
    ) -> None:
        self.panels, self.tally, self.spec = panels, panels.tally, panels.spec
        self.checks, self.judged = tuple(checks), list(verdicts)
        self.about, self.obstacles = dict(about), list(obstacles)
        self.impact = Impact(panels)

    @property
    def own_verdicts(self) -> list[Verdict]:
        """Those that are about the very rows of `tally`."""
        return [verdict for verdict in self.judged if verdict.panels is self.panels]

    @property
    def status(self) -> Status:
        """The worst verdict. A check that is not critical counts as `warn` at worst.

        With no check or no row, nothing was shown, and the status is `inconclusive`.
        """
        if self.obstacles or not self.tally.rows:
            return "inconclusive"
        return worst(verdict.gate_status for verdict in self.judged)

    @property
    def success(self) -> bool:
        """Whether the gate is open."""
        return self.status in ("pass", "warn")

    @cached_property
    def found(self) -> list[Finding]:
        return find(self.tally, self.panels, self.checks, self.judged)

"""The first screen: whether the gate is open, and why."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fairspark.checks import wording
from fairspark.checks.base import Check
from fairspark.checks.evidence import STATUSES
from fairspark.checks.verdict import Verdict
from fairspark.errors import listing, some
from fairspark.privacy.disclosure import Disclosure
from fairspark.report.blocks import render

_MOST_REASONS = 4
_COUNTED = {"pass": "passed", "warn": "warned", "inconclusive": "inconclusive", "fail": "failed"}


@dataclass(frozen=True)
class Reason:
    status: str
    heading: str
    text: str
    aside: str


def reason(disclosure: Disclosure, verdicts: Sequence[Verdict]) -> Reason:
    """The first of some verdicts, which stands for the others."""
    verdict = verdicts[0]
    alike = sum(other.status == verdict.status for other in verdicts[1:])
    heading = wording.heading(verdict)
    text = disclosure.verdict(verdict)[1].removeprefix(f"{heading}: ")
    asides = []
    if verdict.gate_status != verdict.status:
        asides.append("does not close the gate")
    if alike:
        asides.append(f"{alike:,} more like it")
    return Reason(verdict.status, heading, text[0].upper() + text[1:], " · ".join(asides))


def status_counts(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    return ", ".join(f"{counts[status]:,} {_COUNTED[status]}" for status in STATUSES[::-1] if counts[status])


def _without_repeats(disclosure: Disclosure) -> list[str]:
    """A finding that holds for several attributes is explained once."""
    texts: dict[str, str] = {}
    for found, message in zip(disclosure.audit.found, disclosure.findings(), strict=False):
        lesson = found.headline.replace(f" {found.attribute},", ",")
        again = message.replace(found.headline, f"Likewise for {found.attribute}.")
        texts[lesson] = f"{texts[lesson]} {again}" if lesson in texts else message
    return list(texts.values())


class Summary:
    def __init__(self, disclosure: Disclosure) -> None:
        self.audit = audit = disclosure.audit
        ordered = disclosure.ranked
        self._cells: dict[tuple[int, str], list[Verdict]] = defaultdict(list)
        for verdict in ordered:
            self._cells[id(verdict.check), verdict.attribute].append(verdict)
        # One reason for each check and attribute, so that many segments cannot crowd out another cause.
        notable = [cell for cell in self._cells.values() if cell[0].status != "pass"]
        self.reasons = [reason(disclosure, cell) for cell in notable[:_MOST_REASONS]]
        self.more_reasons = len(notable) - len(self.reasons)
        self.findings = _without_repeats(disclosure)
        self.attributes = list(dict.fromkeys([*(v.attribute for v in ordered), *audit.spec.attributes]))
        self.status = audit.status if audit.checks else "none"
        self.counts = f"{some(len(ordered), 'verdict')}: {status_counts(ordered)}." if ordered else ""

    @property
    def headline(self) -> str:
        if not self.audit.checks:
            return "No verdict"
        return f"The gate is {'open' if self.audit.success else 'closed'}"

    @property
    def explanation(self) -> str:
        audit = self.audit
        if audit.obstacles:
            return " ".join(audit.obstacles)
        if not audit.tally.rows:
            return "The table has no rows, so nothing could be measured."
        if not audit.checks:
            return "No tolerance was set, so the groups are measured but not judged."
        closing = [verdict for verdict in audit.judged if verdict.gate_status == audit.status]
        where = listing(list(dict.fromkeys(verdict.attribute for verdict in closing)))
        if audit.status == "fail" and all(verdict.check.needs_history for verdict in closing):
            return f"A gap has changed for good, for {where}."
        if audit.status == "pass" and any(verdict.is_of_newest for verdict in closing):
            return "Every gap of the window is within tolerance, and no new breach is sure."
        return {
            "fail": f"Groups differ by more than a tolerance allows, for {where}.",
            "inconclusive": f"A check could not be decided for {where}, so nothing was shown either way.",
            "warn": f"Nothing closes it, but there is something to look at for {where}.",
            "pass": "Every measured gap is within its tolerance.",
        }[audit.status]

    def cell(self, check: Check, attribute: str) -> tuple[str, str]:
        """The worst status of a check on an attribute, and how many of its verdicts have it."""
        verdicts = self._cells[id(check), attribute]
        alike = sum(verdict.status == verdicts[0].status for verdict in verdicts)
        return verdicts[0].status, f"{alike:,} of {len(verdicts):,}" if len(verdicts) > 1 else ""

    @staticmethod
    def describe(check: Check) -> tuple[str, str, str]:
        allows = f"Allows {wording.tolerance_text(check)}."
        aside = "" if check.severity == "critical" else " Does not close the gate."
        return check.display_name, check.question, allows + aside


def in_brief(disclosure: Disclosure) -> str:
    """The gate's status and the sentences of its worst verdicts, as lines of plain text."""
    summary = Summary(disclosure)
    lines = [f"{summary.headline}: {summary.status}. {summary.explanation}"]
    for each in summary.reasons:
        lines.append(f"{each.heading}. {each.text}" + (f" ({each.aside})" if each.aside else ""))
    if summary.more_reasons:
        lines.append(f"{some(summary.more_reasons, 'more result')} did not pass.")
    if missing := disclosure.audit.about.get("missing periods"):
        lines.append(f"Missing periods: {missing}.")
    return "\n\n".join(lines)


def notebook_html(disclosure: Disclosure) -> str:
    return render("notebook.html", summary=Summary(disclosure))

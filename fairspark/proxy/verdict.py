"""A search for proxies against a limit, where there is no audit for the verdict to be a part of."""

from dataclasses import dataclass

import numpy as np

from fairspark.checks.evidence import Evidence, Gap, Status
from fairspark.checks.rule import decide, is_certified
from fairspark.checks.wording import OUTCOMES, apart_from, coverage_text
from fairspark.errors import GateError, listing
from fairspark.proxy.limit import Exposure, ProxyLimit


@dataclass(frozen=True)
class ProxyVerdict:
    """`lower` is a one-sided bound that allows for the number of groups, and `upper` a plain one."""

    status: Status
    success: bool  # Whether the gate is open. Only a critical limit can close it.
    certified: bool
    auc: float
    lower: float
    upper: float
    message: str
    coverage: float

    def raise_for_status(self) -> None:
        if not self.success:
            raise GateError(self.message)


def judge(limit: ProxyLimit, found: Exposure, strongest: list[str], min_group_shown: int) -> ProxyVerdict:
    """The message has no figure of a group under `min_group_shown` rows."""
    evidence, group = limit.weigh(found)
    status, coverage = decide(evidence, limit.rule), evidence.coverage
    gap, figures = evidence.gap or Gap(np.nan, np.nan, np.nan), "there is no AUC."
    if group is not None:
        figures = _figures(limit, gap, found.groups[group], found.rows[group], min_group_shown)
    if coverage.cause and min(coverage.lost, coverage.total - coverage.lost) < min_group_shown:
        coverage = coverage.rounded(min_group_shown / coverage.total)
    left_out = f"Rows without a {found.attribute} were left out." if found.rows_without_group else ""
    sentences = [
        f"The proxy limit {OUTCOMES[status]} for {found.attribute}: {figures}",
        _reason(status, evidence, strongest),
        *(problem.text for problem in evidence.problems),
        coverage_text(coverage, limit.min_coverage, None) or left_out,
    ]
    return ProxyVerdict(
        status,
        status in ("pass", "warn") or limit.severity != "critical",
        is_certified(evidence),
        *(gap.difference, gap.lower, gap.upper),
        " ".join(filter(None, sentences)),
        evidence.coverage.share,
    )


def strongest_text(strongest: list[str]) -> str:
    return f"The strongest alone: {listing(strongest)}." if strongest else ""


def _figures(limit: ProxyLimit, gap: Gap, name: str, rows: int, fewest: int) -> str:
    size = f"of {apart_from(gap.difference, limit.max_auc, 3)} ({(1 - limit.alpha) * 100:g}% bounds "
    size += f"{gap.lower:.3f} to {gap.upper:.3f})"
    if rows < fewest:
        name = f"a group of fewer than {fewest:,} people"
        size = f"{'above' if gap.difference > limit.max_auc else 'within'} the limit"
    return f"the features tell {name} from the rest with an AUC {size}; the limit is {limit.max_auc:g}."


def _reason(status: Status, evidence: Evidence, strongest: list[str]) -> str:
    if status == "fail":
        return strongest_text(strongest)
    if status == "warn" and evidence.is_beyond:
        return "Noise can explain that."
    if status == "inconclusive" and not evidence.problems and evidence.coverage.is_enough:
        return "There are too few rows to certify that every group is within it."
    return ""

"""A tolerance on how well features reveal the group, judged by the rule that judges every check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fairspark.checks.base import Severity
from fairspark.checks.plan import SMALL_GROUP
from fairspark.checks.rule import Rule, decide, is_certified
from fairspark.checks.verdict import MIN_COVERAGE, Cause, Coverage, Evidence, Problem, Status
from fairspark.checks.wording import OUTCOMES, apart_from, coverage_text
from fairspark.errors import GateError, listing
from fairspark.measures.intervals import ALPHA, Shares
from fairspark.model.settings import Settings
from fairspark.proxy.areas import family

if TYPE_CHECKING:
    from fairspark.proxy.result import Proxies

CHANCE = 0.5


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


class ProxyLimit(Settings):
    """The features together may tell no group from the rest with an AUC above `max_auc`."""

    max_auc: float = Field(gt=CHANCE, lt=1, description="The largest AUC allowed, as 0.7. Chance gives 0.5.")
    rule: Rule = Field("significant", description="How sampling noise is treated.")
    min_coverage: float = Field(
        MIN_COVERAGE, ge=0, le=1, description="The share of rows that must be in a group with an AUC."
    )
    alpha: float = Field(ALPHA, gt=0, lt=0.5, description="The chance of a false alarm in the whole check.")
    severity: Severity = Field("critical", description="Only a critical check closes the gate.")

    def judge(self, found: "Proxies") -> ProxyVerdict:
        area, problems = found.area, found.problems()
        coverage = self._coverage(found)
        evidence, figures, text = (
            Evidence(problems=problems, coverage=coverage),
            (np.nan,) * 3,
            "there is no AUC.",
        )
        if (defined := ~np.isnan(area.value)).any():
            lower, upper = area.limits(self.alpha / family(area))[0], area.limits(self.alpha)[1]
            beyond = area.value > self.max_auc
            real = beyond & (lower > CHANCE)
            at_chance = Shares.of_size(np.array(CHANCE), area.size.max()).limits(self.alpha)[1]
            if is_too_small := bool(at_chance > self.max_auc):
                # Unlike a gap, a proxy has to be learnt. From a few rows none is, and that must not pass.
                problems += (Problem("There are too few rows to tell a proxy from noise.", "blocking"),)
            evidence = Evidence(
                is_beyond=bool(beyond.any()),
                is_real=bool(real.any()),
                is_proven_within=bool((upper[defined] <= self.max_auc).all()),
                is_too_small=is_too_small,
                problems=problems,
                coverage=coverage,
            )
            telling = next(kind for kind in (real, beyond, defined) if kind.any())
            shown = found.exposed if telling[found.exposed] else int(np.argmax(np.where(telling, lower, -1)))
            figures = float(area.value[shown]), float(lower[shown]), float(upper[shown])
            text = self._figures(found, shown, *figures)

        status = decide(evidence, self.rule)
        opening = f"The proxy limit {OUTCOMES[status]} for {found.attribute}: {text}"
        if coverage.cause and min(coverage.lost, coverage.total - coverage.lost) < SMALL_GROUP:
            coverage = coverage.rounded(SMALL_GROUP / coverage.total)  # As for groups, no figure of so few.
        message = " ".join(
            [opening, *_reasons(found, status, evidence), *self._about(coverage, found)]
        ).strip()
        success = status in ("pass", "warn") or self.severity != "critical"
        return ProxyVerdict(
            status, success, is_certified(evidence), *figures, message, evidence.coverage.share
        )

    def _about(self, coverage: Coverage, found: "Proxies") -> Iterator[str]:
        if text := coverage_text(coverage, self.min_coverage, None):
            yield text
        elif found.rows_without_group:
            yield f"Rows without a {found.attribute} were left out."

    def _coverage(self, found: "Proxies") -> Coverage:
        rows = found.groups()["rows"].to_numpy()
        covered = rows @ ~np.isnan(found.area.value)
        losses = {
            Cause("no_group", found.attribute): found.rows_without_group,
            Cause("not_compared"): rows.sum() - covered,
        }
        return Coverage.of(covered, found.rows, losses, self.min_coverage)

    def _figures(self, found: "Proxies", group: int, auc: float, lower: float, upper: float) -> str:
        name, rows = found.groups().loc[group, ["group", "rows"]]
        size = f"of {apart_from(auc, self.max_auc, 3)} ({(1 - self.alpha) * 100:g}% bounds "
        size += f"{lower:.3f} to {upper:.3f})"
        if rows < SMALL_GROUP:
            name = f"a group of under {SMALL_GROUP} people"
            size = f"{'above' if auc > self.max_auc else 'within'} the limit"
        return f"the features tell {name} from the rest with an AUC {size}; the limit is {self.max_auc:g}."


def _reasons(found: "Proxies", status: Status, evidence: Evidence) -> Iterator[str]:
    alone = found.features()
    if status == "fail" and (strongest := list(alone["feature"][alone["lower"] > CHANCE][:3])):
        yield f"The strongest alone: {listing(strongest)}."
    elif status == "warn" and evidence.is_beyond:
        yield "Noise can explain that."
    elif status == "inconclusive" and not evidence.problems and evidence.coverage.is_enough:
        yield "There are too few rows to certify that every group is within it."
    yield from (problem.text for problem in evidence.problems)

"""An audit: a tally, the checks on it, and every result that follows from the two."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from fairspark.checks.base import Check, On
from fairspark.checks.judged import JudgedTally, as_checks
from fairspark.checks.tables import gaps_frame, verdicts_frame
from fairspark.checks.wording import sentence
from fairspark.errors import GateError
from fairspark.measures.information import information_frame
from fairspark.measures.outcomes import outcome_rates_frame, scores_frame
from fairspark.measures.panel import ALL_SEGMENTS, Panel, require
from fairspark.measures.rates import available_rates, coverage_frame, rates_frame
from fairspark.measures.roc import auc_frame, roc_frame
from fairspark.privacy.disclosure import Disclosure
from fairspark.privacy.options import MIN_GROUP_SHOWN
from fairspark.report.saving import save

if TYPE_CHECKING:
    import altair as alt

    from fairspark.measures.thresholds import Criterion
    from fairspark.policy import Policy
    from fairspark.report.charts import ChartKind


_IN_JSON = (
    *("verdicts", "gaps", "findings", "rates", "outcome_rates", "auc", "scores"),
    *("mutual_information", "coverage", "roc"),
)


class Audit(JudgedTally):
    """The measures of a tally and the verdicts of some checks. It needs no Spark.

    Every table is a pandas frame of fixed shape that starts with `segment` and `attribute`. An
    undefined estimate is NaN. `lower` and `upper` are a 95% interval unless said otherwise.
    `about` says how the tally was made, for reports.
    """

    def raise_for_status(self) -> None:
        """Raise `GateError`, showing the verdicts that close the gate, unless it is open."""
        from fairspark.report.terminal import closed_gate_text

        if not self.success:
            raise GateError(closed_gate_text(self), self)

    def summary(self, *, min_group_shown: int = MIN_GROUP_SHOWN) -> str:
        """The status and the worst verdicts in a few sentences to pass on, with small groups hidden."""
        from fairspark.report.summary import in_brief

        return in_brief(Disclosure(self, min_group_shown))

    def verdicts(self) -> pd.DataFrame:
        """One row for each check, segment, attribute and measure. `check` is its place in `checks`.

        The gap shown is the widest that is more than noise, or else the widest. `lower` is its
        one-sided bound allowing for all the check's comparisons, and `upper` its plain one-sided bound.
        `coverage` is the share of the whole table's people who took part in a comparison.
        In a scheduled run, `window` and `periods` say what each verdict is about.
        """
        return verdicts_frame(self.checks, ((verdict, sentence(verdict)) for verdict in self.judged))

    def gaps(self) -> pd.DataFrame:
        """Each group against the reference, or else the best-served named group, on each judged measure.

        `difference` is the group's rate less the other's. A group that fails only against some other
        group is shown against that one.
        """
        return gaps_frame(self.checks, self.judged)

    def findings(self) -> pd.DataFrame:
        """What is worth knowing about the table beside the verdicts, in plain words."""
        rows = [(ALL_SEGMENTS, finding.attribute, finding.kind, finding.message) for finding in self.found]
        return pd.DataFrame(rows, columns=["segment", "attribute", "kind", "message"])

    def rates(self) -> pd.DataFrame:
        """Each rate that the spec's columns allow, as `events / total`. NaN where `total` is 0.

        The acceptance rate is among rows with a decision, the base rate among rows with a label,
        and the others among rows with both.
        """
        measures = available_rates(self.spec)
        if not measures:
            require(self.spec, "rates()", "decision")
        return rates_frame(self.panels.by_segment, measures)

    def outcome_rates(self) -> pd.DataFrame:
        """The share of positive labels among a group's labelled rows, in up to ten ranges of the score."""
        return outcome_rates_frame(self._panels("outcome_rates()", "score", "label"))

    def roc(self) -> pd.DataFrame:
        """Each group's ROC curve. Every point is exact for the rule `score >= threshold`."""
        return roc_frame(self._panels("roc()", "score", "label"), hull=False)

    def roc_hull(self) -> pd.DataFrame:
        """The rows of `roc()` that are corners of its convex hull."""
        return roc_frame(self._panels("roc_hull()", "score", "label"), hull=True)

    def auc(self) -> pd.DataFrame:
        """The area under each ROC curve, within `error_bound` of the exact one. NaN without both outcomes."""
        return auc_frame(self._panels("auc()", "score", "label"))

    def scores(self) -> pd.DataFrame:
        """Each group's mean score, its standardized difference from the largest group, and its Brier score.

        The Brier score is NaN without labels, or where scores are not probabilities.
        """
        return scores_frame(self._panels("scores()", "score"))

    def mutual_information(self) -> pd.DataFrame:
        """What the decision and the score tell about the group, in nats, with and without chance's part."""
        has = {"decision": self.spec.has_decision, "score": self.spec.has_bins}
        sides = [side for side in has if has[side]]
        return information_frame(self.panels.by_segment, sides)

    def coverage(self) -> pd.DataFrame:
        """Each group's rows, and how many of them lack a decision, a label or a finite score."""
        return coverage_frame(self.panels.by_segment)

    def impact_ratios(self, *, on: On | None = None, exclude_under: float | None = None) -> pd.DataFrame:
        """Each group's selection rate or, `on="score"`, its share above the median, against the highest.

        Groups with a missing value, and those under the share `exclude_under`, are listed without a ratio.
        """
        return self.impact.frame(on, exclude_under)

    def thresholds(
        self,
        criterion: "Criterion",
        *,
        false_positive_cost: float,
        false_negative_cost: float,
        max_difference: float = 0.0,
        attribute: str | tuple[str, ...] | None = None,
    ) -> "Policy":
        """The decision rule of least expected cost that meets a criterion to within `max_difference`.

        `attribute` is needed only where the spec has several.
        """
        from fairspark.policy import best_policy

        costs = false_positive_cost, false_negative_cost
        return best_policy(self.panels, criterion, costs, max_difference, attribute)

    def threshold_costs(
        self, *, false_positive_cost: float, false_negative_cost: float, max_difference: float = 0.0
    ) -> pd.DataFrame:
        """What the best rule under each criterion costs, side by side."""
        from fairspark.measures.thresholds import costs_frame

        panels = self._panels("threshold_costs()", "score", "label")
        return costs_frame(panels, (false_positive_cost, false_negative_cost), max_difference)

    def passing_thresholds(self, checks: Check | Iterable[Check] | None = None) -> pd.DataFrame:
        """The ranges of single thresholds that would meet the tolerances of `checks`, or of this audit's."""
        from fairspark.checks.passing_thresholds import passing_thresholds

        return passing_thresholds(self.tally, self.checks if checks is None else as_checks(checks))

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """The status, the settings and every table as JSON, which is also written to `path` if given."""
        from fairspark.report.json import to_json

        return save(to_json(self, {name: getattr(self, name) for name in _IN_JSON}), path)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        history: pd.DataFrame | None = None,
        min_group_shown: int = MIN_GROUP_SHOWN,
        costs: tuple[float, float] | None = None,
        impact_ratios: bool = False,
        exclude_under: float | None = None,
    ) -> str:
        """One self-contained page to pass on, which hides groups under `min_group_shown` people.

        `history` adds a trend, and `costs`, of a false positive and a false negative, each criterion's cost.
        """
        from fairspark.report.page import page

        sections = {"costs": costs, "impact_ratios": impact_ratios, "exclude_under": exclude_under}
        return save(page(self, history, min_group_shown=min_group_shown, **sections), path)

    def chart(
        self,
        kind: "ChartKind",
        attribute: str | tuple[str, ...] | None = None,
        *,
        segment: str | None = None,
        history: pd.DataFrame | None = None,
        min_group_shown: int = MIN_GROUP_SHOWN,
    ) -> "alt.TopLevelMixin":
        """One of the report's charts, by default of the first attribute over all segments."""
        from fairspark.report.charts import altair_chart

        return altair_chart(Disclosure(self, min_group_shown), kind, attribute, segment, history)

    def _repr_html_(self) -> str:
        from fairspark.report.summary import notebook_html

        return notebook_html(Disclosure(self, 0))

    def _panels(self, what: str, *needs: str) -> list[Panel]:
        require(self.spec, what, *needs)
        return self.panels.by_segment

    def __repr__(self) -> str:
        from fairspark.report.terminal import summary_text

        return summary_text(self)

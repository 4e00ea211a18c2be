"""A proxy limit as one of an audit's checks."""

from typing import ClassVar, Literal

from pydantic import Field, PrivateAttr

from fairspark.checks.base import Check, On
from fairspark.checks.evidence import Evidence
from fairspark.checks.plan import ComparisonPlan
from fairspark.engines.table import Table
from fairspark.errors import ConfigError
from fairspark.measures.catalog import PROXY_AUC
from fairspark.measures.comparisons import Comparisons
from fairspark.model.plan import Input
from fairspark.model.settings import Names
from fairspark.model.spec import JOINER, Spec
from fairspark.proxy.limit import CHANCE, ProxyLimit
from fairspark.proxy.result import Proxies
from fairspark.proxy.sampling import draw
from fairspark.proxy.search import MAX_FEATURES, Search
from fairspark.proxy.verdict import strongest_text


class ProxyCheck(Check):
    """The features together may tell no group of any attribute from the rest with an AUC above `max_auc`.

    A tally cannot tell that, so this reads the rows again. Segments play no part.
    """

    criterion: Literal["proxy"] = "proxy"
    features: Names = Field(min_length=1, max_length=MAX_FEATURES, description="The columns to test.")
    max_auc: float = Field(gt=CHANCE, lt=1, description=ProxyLimit.model_fields["max_auc"].description)

    display_name: ClassVar[str] = "Proxy limit"
    question: ClassVar[str] = "Do other columns reveal the group?"
    needs_label: ClassVar[bool] = False
    needs_rows: ClassVar[bool] = True
    settings_of_no_use: ClassVar[tuple[str, ...]] = (
        "max_difference",
        "reference",
        "exclude",
        "require_groups",
        "max_missing",
    )
    _found: dict[str, Proxies] = PrivateAttr(default_factory=dict)

    @property
    def pools_segments(self) -> bool:
        return True

    def judged_on(self, spec: Spec) -> On:
        return "decision" if spec.has_decision else "score"

    def measure_names(self, spec: Spec) -> tuple[str, ...]:
        return (PROXY_AUC.name,)

    def allowed(self) -> dict[str, tuple[float | None, float | None]]:
        return {PROXY_AUC.unit.name: (self.max_auc, None)}

    def compare(self, plan: ComparisonPlan, measure: str) -> Comparisons:
        raise ConfigError("a proxy check compares no pairs of groups.")

    def validate_for(self, spec: Spec) -> None:
        super().validate_for(spec)
        if spec.weight is not None:
            raise ConfigError(
                "a proxy check takes each row as one person, so it cannot use `weight`. "
                "Give it an audit of its own, on a table with one row a person."
            )

    def inputs(self, spec: Spec) -> list[Input]:
        return self._searches(spec)[0].feature_inputs

    def validate_table(self, table: Table, spec: Spec) -> None:
        for search in self._searches(spec):
            search.validate_for(table)

    def with_rows(self, table: Table, spec: Spec) -> "ProxyCheck":
        """A copy that has searched the table, and keeps figures only."""
        searched = self.model_copy()
        searched._found = {
            JOINER.join(search.group): Proxies(search, draw(table, search)) for search in self._searches(spec)
        }
        return searched

    def evidence_from_rows(self, attribute: str) -> tuple[Evidence, str]:
        if attribute not in self._found:
            raise ConfigError(
                "a proxy check needs the table's rows, which a tally lacks. Give it to `audit`."
            )
        found = self._found[attribute]
        evidence, _ = ProxyLimit(**self.model_dump(include=set(ProxyLimit.model_fields))).weigh(
            found.exposure
        )
        return evidence, strongest_text(found.strongest()) if evidence.is_beyond else ""

    def _searches(self, spec: Spec) -> list[Search]:
        return [Search.of(spec, columns, self.features) for columns in spec.groups]

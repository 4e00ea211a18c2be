"""What a page may be asked to show, checked before any work is done."""

from typing import Annotated

from pydantic import Field, field_validator

from fairspark.measures.panel import require
from fairspark.model.spec import Spec
from fairspark.privacy.options import DisclosureOptions

_Cost = Annotated[float, Field(ge=0)]


class PageOptions(DisclosureOptions):
    costs: tuple[_Cost, _Cost] | None = Field(
        None, description="What a false positive and a false negative cost, to compare thresholds."
    )
    impact_ratios: bool = Field(False, description="Add tables of impact ratios to the report.")
    exclude_under: float | None = Field(
        None, ge=0, lt=1, description="Leave groups under this share out of the impact ratios."
    )

    @field_validator("costs")
    @classmethod
    def _errors_cost_something(cls, costs: tuple[float, float] | None) -> tuple[float, float] | None:
        if costs and not any(costs):
            raise ValueError("the two costs cannot both be 0")
        return costs

    @property
    def has_impact_ratios(self) -> bool:
        return self.impact_ratios or self.exclude_under is not None

    def validate_for(self, spec: Spec) -> None:
        if self.costs:
            require(spec, "`costs`", "score", "label")

"""What a page may be asked to show, checked before any work is done."""

from typing import Annotated

from pydantic import Field

from fairspark.measures.panel import require
from fairspark.model.settings import Settings
from fairspark.model.spec import Spec

_Cost = Annotated[float, Field(ge=0)]


class PageOptions(Settings):
    min_group_shown: int = Field(ge=0)
    costs: tuple[_Cost, _Cost] | None
    impact_ratios: bool
    exclude_under: float | None = Field(ge=0, lt=1)

    @property
    def has_impact_ratios(self) -> bool:
        return self.impact_ratios or self.exclude_under is not None

    def validate_for(self, spec: Spec) -> None:
        if self.costs:
            require(spec, "`costs`", "score", "label")

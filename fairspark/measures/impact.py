"""Impact ratios, as the four-fifths rule and New York City's Local Law 144 define them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairspark.errors import ConfigError, InputError
from fairspark.measures.intervals import SHARE_COLUMNS, Shares, divide
from fairspark.measures.median import Median, find_median
from fairspark.measures.panel import Panel, Panels, require, tidy_frame
from fairspark.measures.rates import rate
from fairspark.model.grouping import Array
from fairspark.model.tally import INFINITE_SCORE

FOUR_FIFTHS = 0.8
_ROUNDING = 1e-13
_COLUMNS = [
    "measure",
    *SHARE_COLUMNS,
    *("impact_ratio", "highest_group", "below_four_fifths", "shortfall", "shortfall_to_four_fifths"),
    *("share", "excluded", "unknown", "not_assessed", "median"),
]


class Impact:
    """The impact ratios of a tally. `recount` gives its panels again, with bins that settle the median."""

    def __init__(self, panels: Panels) -> None:
        self._panels = panels
        self.recount: Callable[[], Panels] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"recount": None}  # A pickle must not carry the table's rows.

    def frame(self, on: str | None, exclude_under: float | None) -> pd.DataFrame:
        panels, median = self.basis(on or ("decision" if self._panels.spec.has_decision else "score"))
        return impact_frame(panels.by_segment, median, exclude_under)

    def basis(self, on: str) -> tuple[Panels, Median | None]:
        spec = self._panels.spec
        if on not in ("decision", "score"):
            raise ConfigError(f"`on` must be 'decision' or 'score', not {on!r}.")
        if on == "decision" or spec.score is None:
            require(spec, f"an impact ratio on the {on}", on)
            return self._panels, None
        return self._at_median

    @cached_property
    def _at_median(self) -> tuple[Panels, Median]:
        panels = self.recount() if self.recount else self._panels
        if panels.spec.has_bins and isinstance(median := find_median(panels.pooled[0]), Median):
            return panels, median
        raise InputError(
            "scoring rates need the exact median, which this tally's score bins do not settle. "
            "An audit made by `fs.audit` or `fairspark audit` can read its table again to find it."
        )


def favored(panel: Panel, median: Median | None) -> Shares:
    """Those who got the favorable decision or, given a median, who score strictly on its favorable side."""
    is_flipped = panel.spec.favorable == "negative"
    if median is None:
        selected = rate(panel, "acceptance_rate")
        return selected.flipped() if is_flipped else selected
    cells = panel.cells
    scored = cells["bin"] > INFINITE_SCORE
    beyond = cells["score_high"] < median.upper if is_flipped else cells["score_low"] > median.lower
    return panel.shares(scored & beyond, scored & ~beyond)


def impact_frame(panels: Sequence[Panel], median: Median | None, exclude_under: float | None) -> pd.DataFrame:
    """Selection rates or, given a median, scoring rates."""
    if exclude_under is not None and not 0 <= exclude_under < 1:
        raise ConfigError(f"`exclude_under` is a share, as 0.02 for 2%, and cannot be {exclude_under!r}.")

    def of_panel(panel: Panel) -> dict[str, Array]:
        shares, size = favored(panel, median), len(panel.values)
        share = divide(shares.total, shares.total.sum())
        unknown = ~panel.is_named
        excluded = ~unknown & (share < (exclude_under or 0) * (1 - _ROUNDING))
        rates = np.where(unknown | excluded, np.nan, shares.value)
        top = int(np.lexsort((shares.total, np.nan_to_num(rates, nan=-1)))[-1])
        ratio = divide(rates, rates[top])

        def shortfall(target: float) -> Array:
            due = target * rates[top] * shares.total * (1 - _ROUNDING)
            return np.where(np.isnan(ratio), np.nan, np.ceil(np.maximum(due - shares.events, 0)))

        return {
            "group": np.arange(size),
            "measure": np.full(size, "scoring_rate" if median else "selection_rate", object),
            **shares.columns(),
            "impact_ratio": ratio,
            "highest_group": np.full(size, panel.groups[top] if rates[top] > 0 else None, object),
            "below_four_fifths": ratio < FOUR_FIFTHS * (1 - _ROUNDING),
            "shortfall": shortfall(1.0),
            "shortfall_to_four_fifths": shortfall(FOUR_FIFTHS),
            "share": share,
            "excluded": excluded,
            "unknown": unknown,
            "not_assessed": np.maximum(panel.per_group() - shares.total, 0).round(6),
            "median": np.full(size, median.value if median else np.nan),
        }

    return tidy_frame([panel for panel in panels if panel.values], _COLUMNS, of_panel)

"""A decision rule by group: solved from a tally, saved as JSON, and applied to rows."""

import io
import json
import os
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fairspark.engines.protocol import RandomisedThresholds
from fairspark.engines.table import Table
from fairspark.errors import ConfigError, InputError, suggest
from fairspark.measures.intervals import divide
from fairspark.measures.panel import ALL_SEGMENTS, Panels, require
from fairspark.measures.thresholds import RULE_RATES, Criterion, Goal, best_rules
from fairspark.model.names import join
from fairspark.model.plan import Input, ScanPlan
from fairspark.model.settings import as_tuple
from fairspark.model.spec import JOINER
from fairspark.policy.rules import FORMAT_VERSION, GroupRule, Rules
from fairspark.report.saving import save
from fairspark.sources.frames import can_take_a_column, with_column
from fairspark.sources.s3 import open_bytes

# A decision takes none of these columns.
_NOT_APPLIED: dict[str, Any] = dict.fromkeys(
    ["decision", "positive_decision", "negative_decision", "label", "positive_label", "negative_label"]
) | {"weight": None, "weight_kind": None}


class Policy:
    """Thresholds for each group and segment. Get one from `Audit.thresholds` or `Policy.from_json`."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.criterion, self.attribute = rules.goal.criterion, JOINER.join(rules.columns)

    @property
    def cost(self) -> float:
        """The expected total cost of its errors on the audited table's labelled rows."""
        return sum(rule.cost for rule in self._rules.rules)

    def table(self) -> pd.DataFrame:
        """For each group, its `thresholds`, their `probabilities`, and the expected rates and cost.

        The decision is positive when `score >= threshold`: never at `inf`, and always at `-inf`.
        """
        rows = [
            {"segment": "", "attribute": self.attribute}
            | dict(rule)
            | {"segment": join(rule.segment) or ALL_SEGMENTS, "group": join(rule.group)}
            for rule in self._rules.rules
        ]
        return pd.DataFrame(rows).astype(dict.fromkeys(RULE_RATES, float))

    def apply(self, data: Any, *, key: str, seed: int = 0, column: str = "decision") -> Any:
        """A Spark or pandas frame, or an Arrow table, with one more column: true for a positive decision.

        Which of a group's thresholds a row gets depends on its `key` and the `seed` alone. A row
        without a finite score gets null. A null key or an unseen group is refused, which on Spark
        takes one aggregation at the time of the call.
        """
        if not isinstance(seed, Integral) or not isinstance(key, str):
            raise ConfigError("`key` must be the name of one column, and `seed` a whole number.")
        if not can_take_a_column(data, column):
            raise ConfigError(f"the table already has a column {column!r}. Name another with `column=`.")
        plan = ScanPlan.of(self._rules.spec)
        rule = RandomisedThresholds(self._rules.steps, self._rules.score, Input(key, "key"), int(seed))
        return with_column(data, column, Table(data, [*plan.inputs, rule.key]).engine.decide(plan, rule))

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """The policy as JSON, which is also written to `path` if given."""
        fields = self._rules.model_dump(mode="json", exclude_unset=True)  # One of format 1 stays as it was.
        return save(json.dumps(fields, allow_nan=False, indent=2) + "\n", path)

    @classmethod
    def from_json(cls, source: str | os.PathLike[str]) -> "Policy":
        """Load what `to_json` made, from its text or its file."""
        is_text = isinstance(source, str) and source.lstrip().startswith("{")
        where = "the text" if is_text else os.fspath(source)
        try:
            with io.StringIO(str(source)) if is_text else open_bytes(where) as stream:
                fields = json.load(stream)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read a policy from {where}: {error}.") from None
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{where} is no policy of format 1 to {FORMAT_VERSION}: its `format_version` is {version!r}. "
                "A later format needs a later fairspark."
            )
        return cls(Rules(**fields))

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Policy) else NotImplemented

    def __repr__(self) -> str:
        rules = len(self._rules.rules)
        return f"<Policy {self.criterion!r} by {self.attribute}: {rules:,} rules, cost {self.cost:,.6g}>"


def best_policy(
    panels: Panels,
    criterion: Criterion,
    costs: tuple[float, float],
    max_difference: float,
    attribute: str | tuple[str, ...] | None,
) -> Policy:
    """Segments are judged separately, so each is solved separately."""
    spec, goal = panels.spec, Goal.of(criterion, costs, max_difference)
    require(spec, "thresholds()", "score", "label")
    if attribute is None and len(spec.groups) > 1:
        raise ConfigError(
            f"a policy is for one attribute, so give `attribute`. {suggest('', spec.attributes)}"
        )
    wanted = JOINER.join(as_tuple(attribute)) or spec.attributes[0]
    if wanted not in spec.attributes:
        raise ConfigError(
            f"{wanted!r} is not among the audit's attributes. {suggest(wanted, spec.attributes)}"
        )
    columns = spec.groups[spec.attributes.index(wanted)]

    rules = []
    for panel in (each for each in panels.by_segment if each.columns == columns):
        segment = panels.segments[panel.cells["segment"][0]]
        for group, best in zip(panel.values, best_rules(panel, goal), strict=True):
            rates = [None if np.isnan(rate) else rate for rate in divide(best.accepted, best.totals)]
            mixture = {"thresholds": best.thresholds.tolist(), "probabilities": best.chances.tolist()}
            expected = dict(zip(RULE_RATES, rates, strict=True))
            rules.append(GroupRule(segment=segment, group=group, cost=best.cost, **mixture, **expected))
    if not rules:
        raise InputError("there are no rows to find thresholds from.")
    applied = spec.narrowed(groups=[columns], **_NOT_APPLIED)
    return Policy(
        Rules(
            format_version=FORMAT_VERSION,
            goal=goal,
            score=spec.score,
            columns=columns,
            segments=spec.segments,
            **applied.model_dump(include={"bands", "missing_values", "merge_groups"}),
            rules=rules,
        )
    )

"""`fairspark thresholds`: what each criterion would cost, and the rule that meets one."""

from typing import Annotated, Any, cast

import pandas as pd
import typer
from rich.console import Console

from fairspark import api
from fairspark.checks.criteria import Independence
from fairspark.checks.wording import tolerance_text
from fairspark.cli import options as o
from fairspark.cli.fields import with_options
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError
from fairspark.measures.catalog import percent
from fairspark.measures.panel import ALL_SEGMENTS
from fairspark.measures.thresholds import CRITERIA, RULE_RATES, Criterion, Goal
from fairspark.model.spec import Spec
from fairspark.pipeline.outputs import require_free
from fairspark.report.terminal import make_console, plain, table_of
from fairspark.results import Audit

_MOST_RANGES = 10
_CAUTION = "Thresholds by group are unlawful in some settings, such as US hiring. Read these as a diagnostic."
_NO_USE = ["decision", "threshold", "positive_decision", "negative_decision"]


@with_options("Columns and what their values mean", Spec, without=_NO_USE)
@o.source_options
def thresholds(
    data: o.Data = None,
    *,
    false_positive_cost: Annotated[float, typer.Option(help="What one false positive costs.")],
    false_negative_cost: Annotated[float, typer.Option(help="What one false negative costs.")],
    max_difference: Annotated[float, typer.Option(help="The gap that a criterion may leave.")] = 0.0,
    min_ratio: Annotated[
        float | None, typer.Option(help="List the single thresholds with this ratio of acceptance rates.")
    ] = None,
    criterion: Annotated[
        str | None, typer.Option(help=f"Show the rule for one of: {', '.join(CRITERIA)}.")
    ] = None,
    policy: Annotated[str | None, typer.Option(help="Save that rule here as JSON.")] = None,
    engine: o.Engine = None,
    **given: Any,
) -> None:
    """Show what the best decision rule under each criterion costs, side by side."""
    if None in (given["score"], given["label"]):
        raise ConfigError("give --score and --label.")
    source, spec = o.source_from(data, given), o.spec_from(given, Spec)
    costs = false_positive_cost, false_negative_cost
    goal = Goal.of(cast(Criterion, criterion or "single"), costs, max_difference)
    ratio = None if min_ratio is None else Independence(min_ratio=min_ratio)
    if policy and (not criterion or len(spec.groups) > 1):
        raise ConfigError("--policy saves one rule, so it needs --criterion and a single --group.")
    require_free(source, policy)
    with progress_bar("Counting") as progress:
        audit = api.audit(source, spec, engine=engine.value if engine else None, progress=progress)

    console, terms = make_console(), goal.model_dump(exclude={"criterion"})
    frame = audit.threshold_costs(**terms)
    counted = f"{audit.about['source']}: {audit.tally.rows:,} rows"
    console.print(plain(f"{counted}. Gaps may be up to {max_difference:g}.\n", "dim"))
    _show_costs(frame, console)
    if frame["cost"].isna().all():
        exit_for("inconclusive")
    for attribute in spec.groups if criterion else ():
        best = audit.thresholds(goal.criterion, **terms, attribute=attribute)
        best.to_json(policy)
        _show_rules(best.table(), console)
    if ratio:
        _show_ranges(audit, ratio, console)
    console.print(plain(_CAUTION, "dim"))


def _by_panel(frame: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [
        (attribute if segment == ALL_SEGMENTS else f"{attribute} in {segment}", own)
        for (segment, attribute), own in frame.groupby(["segment", "attribute"], sort=False)
    ]


def _show_costs(frame: pd.DataFrame, console: Console) -> None:
    headings = ["cost", "extra", "accepted", "acceptance gap", "TPR gap", "FPR gap"]
    shares = ["acceptance_rate", *(f"{rate}_difference" for rate in RULE_RATES)]
    for title, own in _by_panel(frame):
        rows = [
            [row["criterion"], _amount(row["cost"]), _amount(row["extra_cost"])]
            + [percent(round(row[name], 6)) for name in shares]
            for _, row in own[own["reason"] == ""].iterrows()
        ]
        console.print(table_of([title, *headings], rows, left=1))
        for reason in filter(None, own["reason"]):
            console.print(plain(reason))
        console.print()


def _amount(cost: float) -> str:
    return "undefined" if pd.isna(cost) else f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"


def _show_rules(frame: pd.DataFrame, console: Console) -> None:
    for title, own in _by_panel(frame):
        rows = [
            [row["group"], _mixture(row["thresholds"], row["probabilities"])]
            + [percent(row[rate]) for rate in RULE_RATES]
            for _, row in own.iterrows()
        ]
        console.print(table_of([title, "accept from", "accepted", "TPR", "FPR"], rows, left=2))
        console.print()


def _mixture(cuts: tuple[float, ...], chances: tuple[float, ...]) -> str:
    shown = (f"{cut:.6g} ({percent(chance)})" for cut, chance in zip(cuts, chances, strict=True))
    return ", ".join(shown) if len(cuts) > 1 else f"{cuts[0]:.6g}"


def _show_ranges(audit: Audit, check: Independence, console: Console) -> None:
    ranges = audit.passing_thresholds(check)
    sizes = ranges["acceptance_rate_high"] - ranges["acceptance_rate_low"]
    rows = [
        [
            f"{row.threshold_low:.6g} to {row.threshold_high:.6g}",
            f"{percent(row.acceptance_rate_high)} to {percent(row.acceptance_rate_low)}",
        ]
        for row in ranges.loc[sizes.nlargest(_MOST_RANGES).index].sort_index().itertuples()
    ]
    heading = f"single thresholds with {tolerance_text(check)}"
    console.print(table_of([heading, "accepted"], rows or [["none", ""]], left=1))
    if len(ranges) > len(rows):
        console.print(plain(f"... and {len(ranges) - len(rows):,} narrower ranges.", "dim"))
    console.print()

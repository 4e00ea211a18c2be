"""`fairspark audit`: one table, described by options."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from fairspark import api
from fairspark.checks.base import Check
from fairspark.checks.criteria import AucGap, Calibration, Independence, Separation, Sufficiency
from fairspark.checks.names import owners_of
from fairspark.cli import options as o
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError
from fairspark.model.spec import Spec
from fairspark.report.disclosure import MIN_GROUP_SHOWN
from fairspark.report.impact_text import show_impact
from fairspark.report.options import PageOptions
from fairspark.report.terminal import make_console, plain, show


class Criterion(str, Enum):
    independence = "independence"
    separation = "separation"
    sufficiency = "sufficiency"
    calibration = "calibration"
    auc_gap = "auc_gap"


_CHECKS: dict[str, type[Check]] = dict(
    zip(Criterion, (Independence, Separation, Sufficiency, Calibration, AucGap), strict=True)
)
_TOLERANCES = ("max_difference", "min_ratio", "max_mutual_information")


def _check(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Checks", show_default=False)


def _report(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Report")


def audit(
    data: o.Data,
    groups: o.Groups,
    decision: o.Decision = None,
    score: o.Score = None,
    threshold: o.Threshold = None,
    label: o.Label = None,
    segments: o.Segments = None,
    weight: o.Weight = None,
    weight_kind: o.WeightKind = None,
    positive_label: o.PositiveLabel = None,
    negative_label: o.NegativeLabel = None,
    positive_decision: o.PositiveDecision = None,
    negative_decision: o.NegativeDecision = None,
    missing_values: o.MissingValues = None,
    merge_groups: o.MergeGroups = None,
    favorable: o.Favorable = None,
    bands: o.Bands = None,
    resolution: o.Resolution = None,
    score_range: o.ScoreRange = None,
    criteria: Annotated[list[Criterion] | None, _check("What to check. Repeatable.", "--criterion")] = None,
    max_difference: Annotated[
        float | None, _check("The largest gap. Alone, it checks every criterion.")
    ] = None,
    min_ratio: Annotated[float | None, _check("The least ratio. Alone, it checks independence.")] = None,
    max_mutual_information: Annotated[float | None, _check("For independence, in nats.")] = None,
    on: Annotated[str | None, _check("Judge the decision or the score.", metavar="decision|score")] = None,
    measures: Annotated[
        list[str] | None, _check("Only this rate, as true_positive_rate.", "--measure")
    ] = None,
    rule: Annotated[str | None, _check("significant (default), observed or certified.")] = None,
    reference: Annotated[
        list[str] | None, _check("Compare with this group only.", metavar="[COLUMN=]GROUP")
    ] = None,
    exclude: Annotated[
        list[str] | None, _check("Leave a group out of verdicts.", metavar="[COLUMN=]GROUP")
    ] = None,
    require_groups: Annotated[
        list[str] | None, _check("A group that must be there.", metavar="[COLUMN=]GROUP")
    ] = None,
    pool_segments: Annotated[
        bool | None, _check("Compare within segments, then pool.", "--pool-segments")
    ] = None,
    min_coverage: Annotated[
        float | None, _check("The share of people who must take part in a comparison (0.5).")
    ] = None,
    max_missing: Annotated[
        float | None, _check("The share that may lack a decision or score (0.05).")
    ] = None,
    alpha: Annotated[float | None, _check("The chance of a false alarm in one check (0.05).")] = None,
    severity: Annotated[
        str | None, _check("critical (default) closes the gate; warning and info do not.")
    ] = None,
    engine: o.Engine = None,
    file_options: o.FileOptions = None,
    json: Annotated[Path | None, typer.Option(help="Write every result, with exact counts, here.")] = None,
    html: Annotated[Path | None, _report("Write a page to pass on, which needs no network, here.")] = None,
    min_group_shown: Annotated[
        int | None,
        _report(f"The page hides smaller groups ({MIN_GROUP_SHOWN}). 0 shows all.", metavar="PEOPLE"),
    ] = None,
    impact_ratios: Annotated[bool, _report("Add tables of impact ratios.", "--impact-ratios")] = False,
    exclude_under: Annotated[
        float | None, _report("Leave groups under this share, as 0.02, out of them.", metavar="SHARE")
    ] = None,
    costs: Annotated[
        tuple[float, float] | None,
        _report(
            "Add each criterion's cost, given a false positive's and a false negative's.", metavar="FP FN"
        ),
    ] = None,
) -> None:
    """Measure a table by group, and gate it if a tolerance is given."""
    given = dict(locals())
    spec = o.spec_from(given)
    checks = _checks_from(spec, given)
    if costs and not html:
        raise ConfigError("--costs adds a section to the page. Give --html too.")
    if min_group_shown is not None and not html:
        raise ConfigError("--min-group-shown hides groups on the page only. Give --html too.")
    min_group_shown = MIN_GROUP_SHOWN if min_group_shown is None else min_group_shown
    options = PageOptions(
        min_group_shown=min_group_shown, costs=costs, impact_ratios=impact_ratios, exclude_under=exclude_under
    )
    options.validate_for(spec)
    with progress_bar("Counting") as progress:
        table = o.table_from(data, spec.columns, file_options)
        result = api.audit(table, spec, checks, engine=engine.value if engine else None, progress=progress)
        ratios = result.impact_ratios(exclude_under=exclude_under) if options.has_impact_ratios else None
    result.about["source"] = data
    if json:
        result.to_json(json)
    if html:
        result.to_html(html, **dict(options))
    console = make_console()
    console.print(plain(f"{data}: {result.tally.rows:,} rows, counted by {result.about['engine']}.\n", "dim"))
    if ratios is not None:
        show_impact(ratios, result.judged, console)
    show(result, console)
    if checks or not result.tally.rows:
        exit_for(result.status)


def _group_names(setting: str, texts: list[str], spec: Spec) -> Any:
    option = f"--{setting.replace('_', '-')}"
    found: dict[Any, Any] = o.by_column(option, texts, owners_of(spec))
    if None in found and len(found) > 1:
        raise ConfigError(f"give every {option} as COLUMN=GROUP, or none of them.")
    if setting == "reference":
        if any(len(names) > 1 for names in found.values()):
            raise ConfigError(f"{option} takes one group for each column, as {option} COLUMN=GROUP.")
        found = {column: name for column, (name,) in found.items()}
    return found.get(None, found)


def _checks_from(spec: Spec, given: dict[str, Any]) -> list[Check]:
    names = {name for kind in _CHECKS.values() for name in kind.model_fields}
    settings = {name: value for name, value in given.items() if name in names and value is not None}
    for name in ("reference", "exclude", "require_groups"):
        if name in settings:
            settings[name] = _group_names(name, settings[name], spec)
    criteria = given["criteria"] or []
    if not any(name in settings for name in _TOLERANCES):
        if criteria or settings:
            raise ConfigError("a check needs a tolerance. Give --max-difference or --min-ratio.")
        return []

    kinds = [_CHECKS[name] for name in dict.fromkeys(criteria)] or [Independence]
    if not criteria and "max_difference" in settings and spec.label:
        kinds += [Separation, Sufficiency]
    checks = []
    for kind in kinds:
        own = {name: value for name, value in settings.items() if name in kind.model_fields}
        if not criteria and kind is not Independence:
            own.pop("min_ratio", None)
        if "measures" in own and {Separation, Sufficiency} <= set(kinds):
            own["measures"] = [
                name for name in own["measures"] if ("predictive" in name) == (kind is Sufficiency)
            ]
            own = {name: value for name, value in own.items() if value != []}
        checks.append(kind(**own))
    if unused := [name for name in settings if not any(name in kind.model_fields for kind in kinds)]:
        raise ConfigError(f"`{unused[0]}` does not apply to the criteria that are checked.")
    return checks

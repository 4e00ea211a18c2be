"""`fairspark audit`: one table, described by options."""

from enum import Enum
from typing import Annotated, Any

import typer

from fairspark import api
from fairspark.checks.base import Check
from fairspark.checks.criteria import AucGap, Calibration, Independence, Separation, Sufficiency
from fairspark.checks.names import owners_of
from fairspark.cli import options as o
from fairspark.cli.fields import given_for, with_options
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError
from fairspark.model.spec import Spec
from fairspark.pipeline.outputs import require_free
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


@with_options("Columns and what their values mean", Spec)
@with_options("Checks", *_CHECKS.values(), without=["criterion"])
@o.source_options
@with_options("Report", PageOptions)
def audit(
    data: o.Data = None,
    *,
    criteria: Annotated[
        list[Criterion] | None,
        typer.Option(
            "--criterion",
            help="What to check. Repeatable. With none, --max-difference checks the three criteria, "
            "and --min-ratio independence.",
            rich_help_panel="Checks",
            metavar="|".join(Criterion),
        ),
    ] = None,
    engine: o.Engine = None,
    json: Annotated[str | None, typer.Option(help="Write every result, with exact counts, here.")] = None,
    html: Annotated[
        str | None,
        typer.Option(help="Write a page to pass on, which needs no network, here.", rich_help_panel="Report"),
    ] = None,
    **given: Any,
) -> None:
    """Measure a table by group, and gate it if a tolerance is given."""
    source, spec = o.source_from(data, given), o.spec_from(given, Spec)
    checks = _checks_from(spec, criteria or [], given)
    if given["costs"] and not html:
        raise ConfigError("--costs adds a section to the page. Give --html too.")
    if given["min_group_shown"] is not None and not html:
        raise ConfigError("--min-group-shown hides groups on the page only. Give --html too.")
    options = PageOptions(**given_for(given, PageOptions))
    options.validate_for(spec)
    require_free(source, json, html)
    with progress_bar("Counting") as progress:
        result = api.audit(source, spec, checks, engine=engine.value if engine else None, progress=progress)
        ratios = (
            result.impact_ratios(exclude_under=options.exclude_under) if options.has_impact_ratios else None
        )
    if json:
        result.to_json(json)
    if html:
        result.to_html(html, **dict(options))
    console, about = make_console(), result.about
    version = f" at version {about['version']}" if "version" in about else ""
    console.print(
        plain(
            f"{about['source']}{version}: {result.tally.rows:,} rows, counted by {about['engine']}.\n", "dim"
        )
    )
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


def _checks_from(spec: Spec, criteria: list[Criterion], given: dict[str, Any]) -> list[Check]:
    settings = given_for(given, *_CHECKS.values())
    for name in ("reference", "exclude", "require_groups"):
        if name in settings:
            settings[name] = _group_names(name, settings[name], spec)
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

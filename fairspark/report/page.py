"""An audit as one HTML page that needs no network and runs no script."""

import re
from datetime import datetime, timezone
from pathlib import PurePath
from typing import Any

import pandas as pd

from fairspark.checks import wording
from fairspark.checks.judged import JudgedTally
from fairspark.checks.verdict import Verdict
from fairspark.errors import listing, some
from fairspark.model.settings import Settings
from fairspark.privacy.disclosure import Disclosure
from fairspark.report.attribute import Section
from fairspark.report.blocks import Figure, render
from fairspark.report.costs import cost_section
from fairspark.report.coverage import compared_table, lacking_tables
from fairspark.report.focus import Focus
from fairspark.report.impact import impact_tables
from fairspark.report.options import PageOptions
from fairspark.report.summary import Summary
from fairspark.report.trend import MOST_SERIES, Trend
from fairspark.version import __version__

MOST_CHARTED = 4
_RULES = {
    "significant": "A check fails when a gap is beyond its tolerance and sampling noise cannot explain that "
    "the groups differ, allowing for the number of comparisons. A gap beyond the tolerance that noise can "
    "explain is a warning, or inconclusive where there are too few rows to tell.",
    "observed": "A check fails whenever a measured gap is beyond its tolerance, whatever the sampling noise.",
    "certified": "A check passes only when the upper bound of every gap is within its tolerance.",
    "newest period": "It fails on its own only when the bound of a gap is beyond the tolerance, and the gap "
    "is far beyond it or unlike those of earlier periods. It is inconclusive when it lacks the rows or the "
    "values that they have.",
    "drift": "A change in a gap counts when it has lasted three periods or more, is above its tolerance, "
    "and is far more than gaps vary from period to period.",
}


def page(audit: JudgedTally, history: pd.DataFrame | None, **given: Any) -> str:
    options = PageOptions(**given)
    options.validate_for(audit.spec)
    disclosure = Disclosure(audit, options.min_group_shown)
    summary, costs = Summary(disclosure), options.costs
    spec, about = audit.spec, audit.about
    views = dict(zip(spec.attributes, disclosure.pooled, strict=True))
    focuses = [Focus(disclosure, views[name]) for name in summary.attributes]
    rows = some(audit.tally.rows, "row") if disclosure.shows_total else "too few rows to show"
    if disclosure.shows_total and spec.weight_kind == "frequency":
        rows += f" for {wording.count(audit.panels.pooled[0].people.sum())} people"
    made = datetime.now(timezone.utc)
    source = PurePath(re.split(r" in (?=[\w+]+://|\$\{)", about.get("source", ""))[0]).name
    return render(
        "page.html",
        title=about.get("name") or source or f"By {listing(spec.attributes)}",
        facts=[*filter(None, [about.get("period")]), rows, f"made {made:%Y-%m-%d}"],
        summary=summary,
        note=disclosure.note,
        sections=[Section(focus, place < MOST_CHARTED) for place, focus in enumerate(focuses)],
        most_charted=MOST_CHARTED,
        impact=list(impact_tables(disclosure, options.exclude_under)) if options.has_impact_ratios else None,
        costs=None if costs is None else cost_section(focuses[:MOST_CHARTED], costs),
        compared=compared_table(disclosure),
        coverage=lacking_tables(disclosure),
        trend=None if history is None else _trend(Trend(disclosure, history)),
        about={
            **about,
            "counted": rows,
            "made by": f"fairspark {__version__}",
            "made": f"{made:%Y-%m-%d %H:%M} UTC",
        },
        spec={
            **_settings(spec),
            **{f"taken as the negative {role}": value for role, value in audit.tally.negatives.items()},
            "groups": ", ".join(spec.attributes),
            "fingerprint": spec.fingerprint,
        },
        checks=[(check.display_name, _check_text(check)) for check in audit.checks],
        rules={name: _RULES[name] for name in map(_rule_of, audit.judged)},
    )


def _rule_of(verdict: Verdict) -> str:
    return (
        "drift"
        if verdict.check.needs_history
        else "newest period"
        if verdict.is_of_newest
        else verdict.check.rule
    )


def _settings(settings: Settings, *always: str) -> dict[str, str]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{key}: {text(each)}" for key, each in value.items())
        return ", ".join(map(text, value)) if isinstance(value, tuple) else str(value)

    given = settings.model_dump(exclude_defaults=True) | {name: getattr(settings, name) for name in always}
    return {name: text(value) for name, value in given.items()}


def _check_text(check: Settings) -> str:
    settings = _settings(check, "rule", "alpha", "min_coverage", "severity")
    return " · ".join(f"{name} {value}" for name, value in settings.items())


def _trend(trend: Trend) -> Figure | None:
    if not (chart := trend.chart()):
        return None
    caption = "The band is the present tolerance. ■ fail, ◆ inconclusive, ▲ warn, ● pass."
    if trend.has_own_gaps:
        caption += " The line is each period's window, and a hollow mark that period alone."
    if len(trend.verdicts) > MOST_SERIES:
        caption += f" Shown: the worst {MOST_SERIES} of the latest {len(trend.verdicts):,} verdicts."
    if trend.hides_points:
        caption += " Gaps that would tell about a small group are left out."
    latest = "the latest " if len(trend.periods) < len(trend.all_periods) else ""
    return Figure(f"Gaps over {latest}{some(len(trend.periods), 'period')}", caption, chart)

"""One run of a config: count, save, judge, report and alert. Whoever calls it fails afterwards."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from fairspark.checks.verdict import Scope
from fairspark.engines.protocol import Progress
from fairspark.engines.table import EngineName
from fairspark.errors import ConfigError
from fairspark.model import periods
from fairspark.model.periods import Period
from fairspark.model.spellings import as_usual
from fairspark.pipeline.alerts import Alerts
from fairspark.pipeline.config import Config, Output, alerting_in, load_config
from fairspark.pipeline.counting import Counting, with_late_labels
from fairspark.pipeline.history import History
from fairspark.pipeline.night import Night, last_is_missing, no_rows_text, placed
from fairspark.pipeline.outputs import require_free
from fairspark.pipeline.source import PeriodSource
from fairspark.report.options import PageOptions
from fairspark.report.trend import MOST_PERIODS
from fairspark.results import Audit
from fairspark.sources.s3 import is_s3
from fairspark.sources.secrets import Secrets, fill
from fairspark.store.store import Store

Given = Config | Mapping[str, Any] | str | os.PathLike[str]


def run(
    config: Given,
    period: Period | None = None,
    *,
    start: Period | None = None,
    end: Period | None = None,
    from_store: bool = False,
    engine: EngineName | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Run a config on one period, on a range, or else on its whole source, and write its outputs.

    `config` is a YAML file, or a dict of its keys. The audit is of the config's window, which ends at the
    last period, or else of all that was asked for. `from_store` judges stored tallies, reads no row and
    sends no alert. A closed gate is no error: call `raise_for_status()`.
    """
    config = open_config(config, alerts_on_mistakes=not from_store)
    alerts = (
        Alerts(config.name, config.output, config.secrets)
        if config.output.notify and not from_store
        else None
    )
    try:
        with config.secrets.hidden_in_errors():
            chosen = _chosen(config, period, start, end, from_store)
            store = _prepare_outputs(config, chosen[-1] if chosen else None, from_store)
            last: str | None
            late: dict[str, Audit] = {}
            if store and from_store:
                audit, last = _judge_stored(
                    config, store, chosen, is_range=start is not None or not config.window
                )
            else:
                audit, last, late = _count(config, store, chosen, engine, progress)
            audit.about = {"name": config.name, **config.source.about(), **audit.about}
            stored = list(store.current(config.name)) if store and (alerts or config.output.html) else []
            _write_reports(config, audit, store, last, stored)
    except Exception as error:
        if alerts:
            alerts.of_error(error, next((str(each) for each in (period, end) if each is not None), None))
        raise
    # A mistyped year in the store must not make every real night a run of the past.
    newest = next((each for each in reversed(stored) if not periods.is_to_come(each)), None)
    if alerts and last and newest and periods.order_of(last) < periods.order_of(newest):
        audit.about["alert"] = f"none, as the store has a later period, {newest}"
    elif alerts:
        outcomes = [
            alerts.of_audit(each, period, None) for period, each in late.items() if each.status == "fail"
        ]
        if outcome := alerts.of_audit(audit, last, _report_place(config, last)) or "".join(outcomes[-1:]):
            audit.about["alert"] = outcome
    return audit


def open_config(given: Given, alerts_on_mistakes: bool) -> Config:
    """A mistake in a config stops its nightly run too, so its alerts are sent if that part is whole."""
    if isinstance(given, Config):
        return given
    try:
        return Config(**given) if isinstance(given, Mapping) else load_config(given)
    except ConfigError as error:
        if alerts_on_mistakes and (found := alerting_in(given)):
            Alerts(*found, Secrets(found[1].settings())).of_error(error, None)
        raise


def validate(config: Config, engine: EngineName | None = None) -> None:
    """Take the steps that a run takes before it counts."""
    with config.secrets.hidden_in_errors():
        _prepare_outputs(config, None, from_store=False)
        if config.output.notify:
            Alerts(config.name, config.output, config.secrets).validate()
        PeriodSource(config, None, engine)


def store_of(config: Config) -> Store:
    if config.output.store is None:
        raise ConfigError("the config has no `output.store`, so nothing is stored.")
    return Store(fill(config.output.store))


def _prepare_outputs(config: Config, period: str | None, from_store: bool) -> Store | None:
    """A report that cannot be written should not wait for a scan."""
    place = fill(config.output.store or "")
    require_free(config.source, *_report_files(config.output, period), store=None if from_store else place)
    if not (place or from_store):
        return None
    store = store_of(config)
    store.validate(config.name, config.spec, None if from_store else config.dating)
    return store


def _chosen(
    config: Config, period: Period | None, start: Period | None, end: Period | None, from_store: bool
) -> list[str] | None:
    if (start is None) != (end is None) or (period is not None and start is not None):
        raise ConfigError("give either a period, or both a start and an end.")
    given = [periods.as_period(each) for each in (period, start, end) if each is not None]
    given = list(map(as_usual, given)) if config.source.period_column else given
    chosen = periods.between(*given) if start is not None else given or None
    if chosen and (config.window or config.label_delay):
        periods.ending_at(chosen[-1], 1)  # A period of no calendar should not wait for a scan.
    if config.source.period_column is None and not from_store:
        if config.output.store is None and chosen:
            raise ConfigError("to choose periods, the config needs `source.period_column`.")
        if config.output.store and period is None:
            raise ConfigError(
                "the store needs periods. Set `source.period_column`, "
                "or give the one period under which the whole source is to be saved."
            )
    return chosen


def _count(
    config: Config,
    store: Store | None,
    chosen: list[str] | None,
    engine: EngineName | None,
    progress: Progress | None,
) -> tuple[Audit, str | None, dict[str, Audit]]:
    """The audit, its last period, and the audits of earlier periods that came late."""
    stored = store.current(config.name) if store and config.label_delay else {}
    source = PeriodSource(config, with_late_labels(config, chosen, stored), engine, progress)
    late: dict[str, Audit] = {}
    if store:
        counting = Counting(config, store, source, chosen)
        (audit, last), late = counting.run(), counting.late
    else:
        audit, last = _judge_at_once(source, chosen), chosen[-1] if chosen else None
    audit.about |= {**source.versions, "engine": config.secrets.hide(source.route)}
    audit.about |= {f"{kind}, left out": f"{rows:,}" for kind, rows in source.skipped.items() if rows}
    return audit, last, late


def _judge_at_once(source: PeriodSource, chosen: list[str] | None) -> Audit:
    audit, found = source.audit()
    if chosen:
        is_cut_short, scope = chosen[-1] not in found, Scope(len(chosen), periods.in_words(chosen))
        audit.judged = list(
            placed(audit.judged, scope, [last_is_missing(chosen[-1])] if is_cut_short else [])
        )
        audit.obstacles = [no_rows_text(chosen[-1])] if is_cut_short else []
        audit.about["period"] = scope.periods
        if missing := [period for period in chosen if period not in found]:
            audit.about["missing periods"] = periods.in_words(missing)
    return audit


def _judge_stored(
    config: Config, store: Store, chosen: list[str] | None, is_range: bool
) -> tuple[Audit, str]:
    stored, runs = store.require(config.name), store.current(config.name)
    span = chosen or periods.in_order([*stored, *periods.gaps_in(stored)])
    history = History(config.spec, runs, partial(store.tallies, config.name, runs=runs))
    undated = runs.get(span[-1], {}).get("undated") or 0
    audit = Night(config, history, span[-1], span if is_range else None, undated).audit()
    audit.about["engine"] = "the store"
    return audit, span[-1]


def _in_name(template: str, period: str | None) -> str:
    """A period is users' text, and must stay within one file name."""
    return fill(template).replace("{period}", re.sub(r"[^\w.=-]|^\.", "_", period or "all"))


def _report_files(output: Output, period: str | None) -> list[str | None]:
    """Those of the JSON and of the page."""
    return [template and _in_name(template, period) for template in (output.json_file, output.html)]


def _report_place(config: Config, period: str | None) -> str | None:
    """Where an alert's reader finds the page. The JSON has the exact counts of small groups."""
    notify, page = config.output.notify, _report_files(config.output, period)[1]
    if notify and notify.report_url:
        return notify.report_url.replace("{period}", _in_name("{period}", period))
    return page and (page if is_s3(page) else os.path.abspath(page))


def _write_reports(
    config: Config, audit: Audit, store: Store | None, last: str | None, stored: list[str]
) -> None:
    json_file, html_file = _report_files(config.output, last)
    require_free(config.source, json_file, html_file)  # The last period may be known only now.
    if json_file:
        audit.to_json(json_file)
    if html_file:
        shown = [period for period in stored if last and periods.order_of(period) <= periods.order_of(last)]
        history = (
            store.history(config.name, shown[-MOST_PERIODS - 1 :][0], shown[-1]) if store and shown else None
        )
        settings = config.output.model_dump(include=set(PageOptions.model_fields))
        audit.to_html(html_file, history=history, **settings)

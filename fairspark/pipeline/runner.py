"""One run of a config: count, save, judge and report. Whoever calls it fails afterwards."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from fairspark.engines.protocol import Progress
from fairspark.engines.table import EngineName
from fairspark.errors import ConfigError, attempt
from fairspark.model import periods
from fairspark.model.periods import Period
from fairspark.model.tally import Tally
from fairspark.pipeline.config import Config, load_config
from fairspark.pipeline.outputs import require_free
from fairspark.pipeline.source import PeriodSource
from fairspark.report.options import PageOptions
from fairspark.results import Audit
from fairspark.sources.secrets import fill
from fairspark.store.store import Entry, Store, added_up

_SAVED_AT_ONCE = 31

log = logging.getLogger("fairspark")


class _Counted(NamedTuple):
    """A period whose window cannot be judged is saved all the same: it adds to the windows that can."""

    period: str
    tally: Tally
    window: Tally
    audit: Audit | None


def run(
    config: Config | str | os.PathLike[str],
    period: Period | None = None,
    *,
    start: Period | None = None,
    end: Period | None = None,
    from_store: bool = False,
    engine: EngineName | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Run a config on one period, on a range, or else on its whole source, and write its outputs.

    The audit is of the config's window, which ends at the last period, or else of all that was asked for.
    `from_store` judges stored tallies and reads no row. A closed gate is no error: call `raise_for_status()`.
    """
    config = config if isinstance(config, Config) else load_config(config)
    with config.secrets.hidden_in_errors():
        chosen = _chosen(config, period, start, end, from_store)
        store = _prepare_outputs(config, chosen[-1] if chosen else None, from_store)
        if store and from_store:
            is_range = start is not None or not config.window
            audit, last = _judge_stored(config, store, chosen, is_range)
        else:
            source = PeriodSource(config, chosen, engine, progress)
            if store:
                audit, last = _count_and_save(config, store, source, chosen)
            else:
                audit, last = source.audit(), chosen[-1] if chosen else None
                audit.about |= {"period": periods.in_words(chosen)} if chosen else {}
            audit.about |= source.versions
            audit.about["engine"] = config.secrets.hide(source.route)
            audit.about |= {f"{kind}, left out": f"{rows:,}" for kind, rows in source.skipped.items()}
        audit.about = {"name": config.name, **config.source.about(), **audit.about}
        _write_reports(config, audit, store, last)
    return audit


def validate(config: Config, engine: EngineName | None = None) -> None:
    """Take the steps that a run takes before it counts."""
    with config.secrets.hidden_in_errors():
        _prepare_outputs(config, None, from_store=False)
        PeriodSource(config, None, engine)


def _prepare_outputs(config: Config, period: str | None, from_store: bool) -> Store | None:
    """A report that cannot be written should not wait for a scan."""
    place = fill(config.output.store or "")
    require_free(config.source, *_report_files(config, period), store=None if from_store else place)
    return open_store(config) if place or from_store else None


def open_store(config: Config) -> Store:
    """The config's store, unless it holds this name under another spec."""
    if config.output.store is None:
        raise ConfigError("the config has no `output.store`, so nothing is stored.")
    store = Store(fill(config.output.store))
    store.validate(config.name, config.spec)
    return store


def _chosen(
    config: Config, period: Period | None, start: Period | None, end: Period | None, from_store: bool
) -> list[str] | None:
    if (start is None) != (end is None) or (period is not None and start is not None):
        raise ConfigError("give either a period, or both a start and an end.")
    chosen = None if period is None else [periods.as_period(period)]
    if start is not None:
        chosen = periods.between(periods.as_period(start), periods.as_period(end))
    if chosen and config.window:
        periods.ending_at(chosen[-1], config.window)  # A period of no calendar should not wait for a scan.
    if config.source.period_column is None and not from_store:
        if config.output.store is None and chosen:
            raise ConfigError("to choose periods, the config needs `source.period_column`.")
        if config.output.store and period is None:
            raise ConfigError(
                "the store needs periods. Set `source.period_column`, "
                "or give the one period under which the whole source is to be saved."
            )
    return chosen


def _count_and_save(
    config: Config, store: Store, source: PeriodSource, chosen: list[str] | None
) -> tuple[Audit, str | None]:
    saved: list[str] = []
    total = latest = nothing = Tally.empty(config.spec)
    judged = _with_audits(config, store, source.tallies(), is_alone=len(chosen or ()) == 1)
    while batch := list(islice(judged, _SAVED_AT_ONCE)):
        if not saved and store.periods(config.name).empty:
            # Mending such a column takes another spec, which a name that has periods would refuse.
            added_up(each.tally for each in batch).refuse_lone_classes()
        store.save_all(
            config.name, [Entry(each.period, each.tally, each.audit, source.versions) for each in batch]
        )
        saved += [each.period for each in batch]
        log.info("Saved %s.", periods.in_words([each.period for each in batch]))
        latest = batch[-1].window
        total = total if config.window else added_up([total, *(each.tally for each in batch)])
    asked = chosen or saved
    about = {"period": periods.in_words(asked)} if asked else {}
    if empty := sorted(set(asked) - set(saved)):
        about["periods with no rows, not saved"] = periods.in_words(empty)
    last = asked[-1] if asked else None
    if not config.window:
        return Audit(total, config.checks, about), last
    # Earlier periods must not open the gate for one whose rows never came.
    if last is None or last in empty:
        return Audit(nothing, config.checks, about), last
    about |= _about_window(periods.ending_at(last, config.window), store.periods(config.name).period)
    return Audit(latest, config.checks, about), last


def _with_audits(
    config: Config, store: Store, counted: Iterable[tuple[str, Tally]], is_alone: bool
) -> Iterator[_Counted]:
    """Each period with the audit of its window: the new tallies, and stored ones for the rest."""
    in_store = set(store.periods(config.name).period) if config.window else set()
    held: dict[str, Tally] = {}
    for period, tally in counted:
        window = periods.ending_at(period, config.window) if config.window else [period]
        held = {key: each for key, each in held.items() if key in window} | {period: tally}
        stored = store.tallies(config.name, sorted(in_store.intersection(window) - set(held)))
        if not is_alone:  # The next window needs them too. A lone period adds them as they are read.
            held.update(stored)
        together = added_up(chain(held.values(), (each for _, each in stored))).under(config.spec)
        is_refused = attempt(together.refuse_lone_classes)
        audit = None if is_refused else Audit(together, config.checks, {"window": periods.in_words(window)})
        yield _Counted(period, tally, together, audit)


def _judge_stored(
    config: Config, store: Store, chosen: list[str] | None, is_range: bool
) -> tuple[Audit, str | None]:
    stored = store.require(config.name)
    chosen = chosen or stored
    wanted = chosen if is_range else periods.ending_at(chosen[-1], config.window or 1)
    nothing = Tally.empty(config.spec)
    found = store.tallies(config.name, wanted if is_range or wanted[-1] in stored else [])
    about = {"engine": "the store", **_about_window(wanted, stored)}
    return Audit(added_up(chain([nothing], (tally for _, tally in found))), config.checks, about), wanted[-1]


def _about_window(window: list[str], stored: Iterable[str]) -> dict[str, str]:
    missing = sorted(set(window) - set(stored))
    found = f"{periods.in_words(window)} ({len(window) - len(missing):,} of {len(window):,} periods)"
    return {"window": found, **({"missing periods": periods.in_words(missing)} if missing else {})}


def _report_files(config: Config, period: str | None) -> list[str | None]:
    """Those of the JSON and of the page."""
    # A period is users' text, and must stay within one file name.
    name = re.sub(r"[^\w.=-]|^\.", "_", period or "all")
    templates = config.output.json_file, config.output.html
    return [template and fill(template).replace("{period}", name) for template in templates]


def _write_reports(config: Config, audit: Audit, store: Store | None, last: str | None) -> None:
    json_file, html_file = _report_files(config, last)
    require_free(config.source, json_file, html_file)  # The last period may be known only now.
    if json_file:
        audit.to_json(json_file)
    if html_file:
        history = store.history(config.name, end=last) if store else None
        settings = config.output.model_dump(include=set(PageOptions.model_fields))
        audit.to_html(html_file, history=history, **settings)

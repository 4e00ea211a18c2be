"""`fairspark run`: the gate that a config file describes."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer

from fairspark.cli import options as o
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError
from fairspark.pipeline import runner
from fairspark.report.terminal import make_console, plain, show

ConfigFile = Annotated[Path, typer.Argument(help="A YAML file.", show_default=False)]


def period_option(help: str) -> Any:
    return typer.Option(help=help, metavar="PERIOD", show_default=False)


def run(
    config: ConfigFile,
    period: Annotated[str | None, period_option("The one period to count, as 2027-01-02.")] = None,
    start: Annotated[str | None, period_option("The first period of a range.")] = None,
    end: Annotated[str | None, period_option("The last period of a range.")] = None,
    from_store: Annotated[
        bool, typer.Option("--from-store", help="Judge stored tallies. No row is read and nothing is saved.")
    ] = False,
    yesterday: Annotated[
        bool, typer.Option("--yesterday", help="The period is yesterday, in the source's time zone.")
    ] = False,
    engine: o.Engine = None,
) -> None:
    """Count a config's source, save and report, then open or close the gate."""
    settings = runner.open_config(config, alerts_on_mistakes=not from_store)
    if yesterday and period is not None:
        raise ConfigError("give either --period or --yesterday.")
    if yesterday:
        period = str(datetime.now(ZoneInfo(settings.source.time_zone)).date() - timedelta(days=1))
    with progress_bar("Counting") as progress:
        audit = runner.run(
            settings,
            period,
            start=start,
            end=end,
            from_store=from_store,
            engine=engine.value if engine else None,
            progress=progress,
        )
    about, console = dict(audit.about), make_console()
    verb = "read from" if from_store else "counted by"
    lines = [f"{about.pop('name')}: {audit.tally.rows:,} rows, {verb} {about.pop('engine')}."]
    lines += [f"{key.capitalize()}: {text}" for key, text in about.items()]
    console.print(plain("\n".join([*lines, ""])), soft_wrap=True)
    show(audit, console)
    exit_for(audit.status)

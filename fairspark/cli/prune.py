"""`fairspark prune`: clear replaced runs from a gate's store."""

from datetime import timedelta
from typing import Annotated

import typer

from fairspark.cli.run import ConfigFile
from fairspark.errors import some
from fairspark.pipeline.config import load_config
from fairspark.pipeline.runner import store_of
from fairspark.report.terminal import make_console, plain


def prune(
    config: ConfigFile,
    older_than_hours: Annotated[
        float,
        typer.Option(
            min=0, max=1e6, help="Keep what was replaced more lately, for queries that are under way."
        ),
    ] = 1.0,
) -> None:
    """Remove the runs that were replaced or forgotten. No stored period or verdict changes."""
    settings = load_config(config)
    with settings.secrets.hidden_in_errors():
        removed = store_of(settings).prune(settings.name, older_than=timedelta(hours=older_than_hours))
    make_console().print(plain(f"{settings.name}: removed {some(removed, 'run')}."), soft_wrap=True)

"""`fairspark forget`: take periods out of a gate's store."""

from typing import Annotated

from fairspark.cli.run import ConfigFile, period_option
from fairspark.errors import ConfigError
from fairspark.model.periods import in_words
from fairspark.pipeline.config import load_config
from fairspark.pipeline.runner import store_of
from fairspark.report.terminal import make_console, plain


def forget(
    config: ConfigFile,
    period: Annotated[str | None, period_option("The one period to forget.")] = None,
    start: Annotated[str | None, period_option("The first period of a range.")] = None,
    end: Annotated[str | None, period_option("The last period of a range.")] = None,
) -> None:
    """Delete stored periods with their verdicts, as when their rows were withdrawn. This cannot be undone."""
    if (period is None) == (start is None and end is None):
        raise ConfigError("give either --period, or a range with --start, --end or both.")
    settings = load_config(config)
    with settings.secrets.hidden_in_errors():
        gone = store_of(settings).delete(settings.name, period, start=start, end=end)
    make_console().print(plain(f"{settings.name}: forgot {in_words(gone)}."), soft_wrap=True)

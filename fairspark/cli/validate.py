"""`fairspark validate`: whether a config would run."""

from fairspark.cli import options as o
from fairspark.cli.run import ConfigFile
from fairspark.pipeline import runner
from fairspark.pipeline.config import load_config
from fairspark.report.terminal import make_console, plain


def validate(config: ConfigFile, engine: o.Engine = None) -> None:
    """Check a config against its source's columns and its store, without counting a row."""
    settings = load_config(config)
    runner.validate(settings, engine.value if engine else None)
    checked = "its source's columns" + (" and its store" if settings.output.store else "")
    told = f"{config} is valid, and fits {checked}."
    if settings.output.store and not settings.source.period_column:
        told += " It has a store and no `source.period_column`, so each run needs --period or --yesterday."
    make_console().print(plain(told), soft_wrap=True)

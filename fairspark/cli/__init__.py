"""The `fairspark` command."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from fairspark.cli.command import StrictCommand
from fairspark.cli.outcome import exit_on_error
from fairspark.version import __version__

# Each is the function of that name in the module of that name. Only the one asked for is imported.
COMMANDS = ("audit", "run", "validate", "history", "forget", "prune", "proxies", "thresholds", "sample")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairspark {__version__}")
        raise typer.Exit


def _fairspark(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Group fairness audits and gates, in one scan.

    Exit codes: 0 the gate is open, 3 a check failed, 4 a check could not be decided,
    2 bad usage, config or input, 1 a crash.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Success returns without `sys.exit`, which some platforms take for a failure."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Typer's exception hook would print local variables, and confuses job schedulers.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_fairspark)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        app.command(cls=StrictCommand)(getattr(import_module(f"{__name__}.{name}"), name))
    with exit_on_error():
        try:
            app(arguments, prog_name="fairspark")
        except SystemExit as stop:
            if stop.code:
                raise

"""How a command or a job shows its progress and ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairspark.checks.evidence import Status
from fairspark.errors import FairsparkError
from fairspark.report.terminal import make_console, plain

_SECONDS_BETWEEN_LINES = 10
BAD_INPUT = 2
EXIT_CODES: dict[Status, int] = {"pass": 0, "warn": 0, "fail": 3, "inconclusive": 4}


def exit_for(status: Status) -> None:
    if code := EXIT_CODES[status]:
        raise SystemExit(code)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """An expected error is one message and exit code 2. Anything else is a crash, with its traceback."""
    try:
        yield
    except FairsparkError as error:
        make_console(stderr=True).print(plain(f"Error: {error}", "red"), soft_wrap=True)
        raise SystemExit(BAD_INPUT) from None


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A bar that pulses until it is told a share. A log gets a plain line now and then."""
    console = make_console(stderr=True)
    if not console.is_terminal:
        logged = time.monotonic()

        def log(share: float) -> None:
            nonlocal logged
            if time.monotonic() - logged > _SECONDS_BETWEEN_LINES:
                logged = time.monotonic()
                console.print(f"{title}: {share:.0%}")

        yield log
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)

"""A command that takes each option once. Left alone, the parser keeps the last value and drops the others."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from fairspark.errors import ConfigError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise ConfigError(f"{option.opts[0]} is given {times} times, but takes one value.")
        return super().parse_args(ctx, args)

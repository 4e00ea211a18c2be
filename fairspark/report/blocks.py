"""What a page is made of, apart from its words: figures, tables and the templates that lay them out."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fairspark.errors import some
from fairspark.report.focus import PLAIN, Style
from fairspark.report.vega import STATUS_SIGNS, Chart, printable, to_svg


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    chart: Chart
    key: tuple[tuple[str, str, list[int]], ...] = ()  # Names, colours and dashes of other lines.

    @property
    def svg(self) -> Markup:
        return Markup(printable(to_svg(self.chart)))


@dataclass(frozen=True)
class Cell:
    """`detail` goes in small print under the text. `flag` marks a figure to look at."""

    text: str
    detail: str = ""
    flag: bool = False
    status: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    cells: list[Cell]
    style: Style | None = None


@dataclass(frozen=True)
class Table:
    """The first heading is over the rows' names."""

    headings: list[str]
    rows: list[Row]
    title: str = ""
    notes: list[str] = field(default_factory=list)


def more(total: int, shown: int, noun: str, method: str) -> list[str]:
    left = some(total - shown, f"more {noun}")
    return [f"Not listed: {left}. The audit's `{method}` has them all."] if total > shown else []


def _with_code(text: str) -> Markup:
    """Messages put the names of settings and methods in backticks."""
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        text = text.replace(" (", "\u200e (")  # Or a right-to-left name would pull its counts in front of it.
    return Markup(re.sub(r"`([a-z_]+(\(\))?)`", r"<code>\1</code>", str(escape(printable(text)))))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairspark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {"signs": STATUS_SIGNS, "plain": PLAIN, "some": some}
    environment.filters["with_code"] = _with_code
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)

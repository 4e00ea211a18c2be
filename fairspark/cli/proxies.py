"""`fairspark proxies`: how well other columns reveal a protected attribute."""

from typing import Annotated, Any

import typer
from rich.console import Console

from fairspark import proxy
from fairspark.cli import options as o
from fairspark.cli.fields import given_for, with_options
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError, listing
from fairspark.model.spec import GroupSpec
from fairspark.pipeline.outputs import require_free
from fairspark.proxy.search import Search
from fairspark.report.saving import save
from fairspark.report.terminal import STYLES, make_console, more_line, plain, table_of

_MOST_ROWS = 25
_NAMING = ["bands", "missing_values", "merge_groups"]


@with_options("Limit", proxy.ProxyLimit, without=["severity"])
@with_options("Sample", Search, only=["sample_rows", "seed"])
@with_options("Columns", GroupSpec, only=_NAMING)
@o.source_options
def proxies(
    data: o.Data = None,
    *,
    group: Annotated[str, o.column_option("The protected attribute; race,sex is an intersection.")],
    features: Annotated[
        list[str],
        o.column_option("A column to test, or several as a,b,c. Repeatable.", "--feature", "--features"),
    ],
    json: Annotated[str | None, typer.Option(help="Write every figure here.")] = None,
    chart: Annotated[str | None, typer.Option(help="Draw the growth of the AUC in this .svg file.")] = None,
    **given: Any,
) -> None:
    """Find the columns that reveal a protected attribute, alone and together."""
    source, terms = o.source_from(data, given), given_for(given, proxy.ProxyLimit)
    if terms and "max_auc" not in terms:
        raise ConfigError("--rule, --alpha and --min-coverage need a tolerance. Give --max-auc.")
    if chart and not chart.lower().endswith(".svg"):
        raise ConfigError(f"--chart takes a file that ends in .svg, not {chart}.")
    limit = proxy.ProxyLimit(**terms) if terms else None
    naming = o.spec_from(given | {"groups": [group]}, GroupSpec)
    names = [name for text in features for name in o.column_names(text)]
    settings = given_for(given, Search) | naming.model_dump(include=set(_NAMING))
    require_free(source, json, chart)
    with progress_bar("Searching"):
        found = proxy.proxies(source, group=naming.groups[0], features=names, **settings)
    if json:
        found.to_json(json, limit)
    if chart:
        import vl_convert

        save(vl_convert.vegalite_to_svg(found.chart().to_dict(), allowed_base_urls=[]), chart)
    console = make_console()
    if found.group is not None:
        _show_tables(found, console)
    console.print(plain(found))
    if limit:
        verdict = found.verdict(limit)
        console.print(plain(f"\n{verdict.message}", STYLES[verdict.status]))
        exit_for(verdict.status)
    elif found.group is None:
        exit_for("inconclusive")


def _show_tables(found: proxy.Proxies, console: Console) -> None:
    alone, growth = found.features(), found.growth()
    together = [f"{row.features}: + {listing(row.added, 2)}" for row in growth.itertuples()]
    for heading, frame in (("alone", alone), ("together", growth.assign(feature=together))):
        rows = [
            [row.feature, row.group, f"{row.auc:.3f}", f"{row.lower:.3f} to {row.upper:.3f}"]
            for row in frame[:_MOST_ROWS].itertuples()
        ]
        if frame is alone:
            rows = [[*row, f"{nats:.4f}"] for row, nats in zip(rows, frame.mutual_information, strict=False)]
        headings = [heading, "reveals", "AUC", "95% interval", "nats"]
        console.print(
            table_of(headings[: len(rows[0])], rows, left=2), *more_line(len(frame), _MOST_ROWS, "features")
        )
        console.print()

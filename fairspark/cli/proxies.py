"""`fairspark proxies`: how well other columns reveal a protected attribute."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from fairspark.cli import options as o
from fairspark.cli.outcome import exit_for, progress_bar
from fairspark.errors import ConfigError, listing
from fairspark.report.saving import save
from fairspark.report.terminal import STYLES, make_console, more_line, plain, table_of

if TYPE_CHECKING:
    from fairspark.proxy import Proxies

_MOST_ROWS = 25


def proxies(
    data: o.Data,
    group: Annotated[str, o.column_option("The protected attribute; race,sex is an intersection.")],
    features: Annotated[
        list[str],
        o.column_option("A column to test, or several as a,b,c. Repeatable.", "--feature", "--features"),
    ],
    bands: o.Bands = None,
    missing_values: o.MissingValues = None,
    merge_groups: o.MergeGroups = None,
    max_auc: Annotated[float | None, typer.Option(help="Fail above this AUC. Chance gives 0.5.")] = None,
    rule: Annotated[str | None, typer.Option(help="significant (default), observed or certified.")] = None,
    min_coverage: Annotated[
        float | None, typer.Option(help="The share of rows that must have a group (0.5).")
    ] = None,
    sample_rows: Annotated[int | None, typer.Option(help="How many rows to learn from (100,000).")] = None,
    seed: Annotated[int, typer.Option(help="Of the sample and the held-out rows.")] = 0,
    file_options: o.FileOptions = None,
    json: Annotated[Path | None, typer.Option(help="Write every figure here.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw the growth of the AUC in this .svg file.")] = None,
) -> None:
    """Find the columns that reveal a protected attribute, alone and together."""
    from fairspark import proxy

    terms: dict[str, Any] = {
        name: value
        for name, value in {"rule": rule, "min_coverage": min_coverage}.items()
        if value is not None
    }
    if terms and max_auc is None:
        raise ConfigError("--rule and --min-coverage need a tolerance. Give --max-auc.")
    if chart and chart.suffix.lower() != ".svg":
        raise ConfigError(f"--chart takes a file that ends in .svg, not {chart}.")
    limit = None if max_auc is None else proxy.ProxyLimit(max_auc=max_auc, **terms)
    naming = {"bands": bands, "missing_values": missing_values, "merge_groups": merge_groups}
    spec = o.spec_from({"groups": [group], "decision": next(iter(o.column_names(group)), group), **naming})
    names = [name for text in features for name in o.column_names(text)]
    with progress_bar("Searching"):
        table = o.table_from(data, [*spec.groups[0], *names], file_options)
        found = proxy.proxies(
            table,
            group=spec.groups[0],
            features=names,
            sample_rows=sample_rows,
            seed=seed,
            **spec.model_dump(include=set(naming)),
        )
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


def _show_tables(found: "Proxies", console: Console) -> None:
    alone, growth = found.features(), found.growth()
    together = [f"{row.features}: + {listing(row.added, 2)}" for row in growth.itertuples()]
    for heading, frame in (("alone", alone), ("together", growth.assign(feature=together))):
        rows = [
            [row.feature, row.group, f"{row.auc:.3f}", f"{row.lower:.3f} to {row.upper:.3f}"]
            + [f"{row.mutual_information:.4f}" for _ in range(frame is alone)]
            for row in frame[:_MOST_ROWS].itertuples()
        ]
        headings = [heading, "reveals", "AUC", "95% interval", "nats"]
        console.print(
            table_of(headings[: len(rows[0])], rows, left=2), *more_line(len(frame), _MOST_ROWS, "features")
        )
        console.print()

"""`fairspark history`: a gate's statuses and gaps over time."""

from typing import Annotated, Any

import pandas as pd
from rich.text import Text

from fairspark.cli.run import ConfigFile, period_option
from fairspark.model import periods
from fairspark.pipeline.config import load_config
from fairspark.pipeline.runner import store_of
from fairspark.report.terminal import STYLES, make_console, plain, table_of

_WORST_FIRST = {"fail": 0, "inconclusive": 1, "warn": 2, "pass": 3}


def history(
    config: ConfigFile,
    start: Annotated[str | None, period_option("The first period to show.")] = None,
    end: Annotated[str | None, period_option("The last period to show.")] = None,
) -> None:
    """Show each stored period's status as it was saved, with the worst gaps of its window and its own."""
    settings = load_config(config)
    with settings.secrets.hidden_in_errors():
        store = store_of(settings)
        shown = store.require(settings.name, start, end)
        runs = store.periods(settings.name).set_index("period").loc[shown]
        verdicts = store.history(settings.name, start, end)
    ranked = verdicts.assign(rank=verdicts.status.map(_WORST_FIRST), column=_columns(verdicts))
    ranked = ranked.sort_values(["rank", "difference"], ascending=[True, False])
    worst = {(v.period, v.column): v for v in ranked.drop_duplicates(["period", "column"]).itertuples()}
    columns = list(dict.fromkeys(ranked.sort_index().column))
    rows: list[list[str | Text]] = []
    for run in runs.itertuples():
        status = plain("not judged") if pd.isna(run.status) else plain(run.status, STYLES[run.status])
        if pd.notna(run.first_status) and run.first_status != run.status:
            status.append(f" (at first {run.first_status})")
        gaps = [_cell(worst.get((run.Index, column))) for column in columns]
        rows.append([run.Index, status, *gaps, f"{run.rows:,}"])
    console = make_console()
    console.print(table_of(["period", "gate", *columns, "rows"], rows, left=2 + len(columns)))
    if missing := periods.gaps_in(shown):
        console.print(plain(f"\nMissing periods: {periods.in_words(missing)}"))


def _columns(verdicts: pd.DataFrame) -> pd.Series:
    """A period's own gap stands beside its window's."""
    longest = verdicts.groupby(["period", "check"]).window.transform("max")
    is_alone = (verdicts.window == 1) & (longest > 1) & (verdicts.criterion != "drift")
    return verdicts.criterion.where(~is_alone, verdicts.criterion + " alone")


def _cell(verdict: Any) -> Text:
    if verdict is None:
        return Text()
    gap = "" if pd.isna(verdict.difference) else f"{verdict.difference:.3f} "
    where = "" if verdict.status == "pass" else f" ({verdict.attribute})"
    return plain(f"{gap}{verdict.status}{where}", STYLES[verdict.status])

"""Proxies: how well other columns reveal a protected attribute."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairspark.engines.table import Table
from fairspark.proxy.check import ProxyCheck
from fairspark.proxy.limit import ProxyLimit
from fairspark.proxy.result import Proxies
from fairspark.proxy.sampling import draw
from fairspark.proxy.search import Search
from fairspark.proxy.verdict import ProxyVerdict
from fairspark.sources.opening import secrets_of

__all__ = ["Proxies", "ProxyCheck", "ProxyLimit", "ProxyVerdict", "proxies"]


def proxies(
    data: Any,
    *,
    group: str | Sequence[str],
    features: str | Sequence[str],
    bands: Mapping[str, Sequence[float]] | None = None,
    missing_values: Any = (),
    merge_groups: Mapping[str, Mapping[Any, Any]] | None = None,
    sample_rows: int | None = None,
    seed: int = 0,
) -> Proxies:
    """How well each feature, and all together, tell a group from the rest, on rows held out from fitting.

    `data` is anything that `audit` takes. `group` is a column, or several for an intersection.
    `bands`, `missing_values` and `merge_groups` name its groups, as in a `Spec`. A table of over
    `sample_rows` rows (100,000, or fewer with over 200 features) is sampled, so that small groups are kept
    whole. It is read three times at most.
    """
    naming = {"bands": bands or {}, "missing_values": missing_values, "merge_groups": merge_groups or {}}
    search = Search(group=group, features=features, **naming, sample_rows=sample_rows, seed=seed)
    with secrets_of(data).hidden_in_errors():
        table = Table(data, search.inputs)
        return Proxies(search, draw(table, search))

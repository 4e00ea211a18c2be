"""The expectation that features do not reveal a protected attribute. Its name never changes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fairspark.errors import FairsparkError, attempt, listing
from fairspark.expectations.base import FairsparkExpectation, with_fields
from fairspark.expectations.details import MOST_GROUPS, clipped, finite
from fairspark.expectations.fields import build
from fairspark.expectations.sharing import Request
from fairspark.privacy.options import DisclosureOptions
from fairspark.proxy import Proxies, ProxyLimit, proxies
from fairspark.proxy.search import Search
from fairspark.report.json import records

_FIGURES = ["auc", "lower", "upper"]


def _search_each(table: Any, requests: Sequence[tuple[Search]]) -> list[Proxies | FairsparkError]:
    return [attempt(partial(proxies, table, **dict(search))) for (search,) in requests]


class _ProxyExpectation(FairsparkExpectation):
    def _check_together(self, settled: Sequence[Any]) -> None:
        for search in (each for each in settled if isinstance(each, Search)):
            _ = search.spec

    def _request(self, domain: dict[str, Any]) -> Request:
        build(ProxyLimit, vars(self))  # A wrong limit should not wait for the search.
        return Request(_search_each, domain, (build(Search, vars(self)),))

    def _report(self, answer: Proxies) -> dict[str, Any]:
        fewest = build(DisclosureOptions, vars(self)).min_group_shown
        verdict = answer.verdict(build(ProxyLimit, vars(self)), fewest)
        groups, features = answer.groups(), answer.features()
        small = groups[groups["rows"] < fewest]
        is_hidden = bool((small["auc"] == verdict.auc).any())
        figures = {name: None if is_hidden else finite(getattr(verdict, name)) for name in _FIGURES}
        strongest = features[:MOST_GROUPS]
        of_small = strongest["group"].isin(small["group"])
        strongest = strongest[["feature", *_FIGURES]].assign(
            **{name: strongest[name].mask(of_small) for name in _FIGURES}, hidden=of_small
        )
        note = f"AUCs of groups under {fewest:,} people are hidden. Set `min_group_shown` to 0 to show them."
        details = {
            "status": verdict.status,
            "message": verdict.message,
            "lower": figures["lower"],
            "upper": figures["upper"],
            "coverage": None if 0 < answer.rows_without_group < fewest else round(verdict.coverage, 2),
            "unit": "auc",
            "is_hidden": is_hidden,
            **{
                name: None if 0 < (rows := int(getattr(answer, name))) < fewest else rows
                for name in ("rows", "rows_without_group")
            },
            "features": records(strongest),
            "more_features": len(features) - len(strongest),
            "note": note if is_hidden or of_small.any() else "",
        }
        return {"observed_value": figures["auc"], "details": clipped(details)}

    def _demand(self) -> str:
        search, limit = build(Search, vars(self)), build(ProxyLimit, vars(self))
        return (
            f"Proxy limit: {listing(list(search.features))} must not reveal {search.spec.attributes[0]} "
            f"with an AUC above {limit.max_auc:g}"
        )


class ExpectTableToSatisfyProxyLimit(
    with_fields(_ProxyExpectation, Search, ProxyLimit, DisclosureOptions)  # type: ignore[misc]
):
    """Expect features not to reveal a group. Takes the arguments of `proxies` and the fields of `ProxyLimit`.

    It reads the table in passes of its own, which expectations that differ only in their limit share.
    """

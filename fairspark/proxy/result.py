"""What a search for proxies found."""

import json
import os
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from fairspark.checks.evidence import Problem
from fairspark.errors import ConfigError, listing
from fairspark.measures.intervals import ALPHA, Shares
from fairspark.privacy.options import MIN_GROUP_SHOWN, DisclosureOptions
from fairspark.proxy.areas import family, most_exposed
from fairspark.proxy.joint import Growth, grow
from fairspark.proxy.limit import CHANCE, Exposure, ProxyLimit
from fairspark.proxy.sampling import TESTING, Sample
from fairspark.proxy.search import Search
from fairspark.proxy.single import Encoding
from fairspark.proxy.verdict import ProxyVerdict, judge
from fairspark.report.json import records
from fairspark.report.saving import save
from fairspark.report.vega import printable, shorten
from fairspark.version import __version__

_FIGURES = {"group": object, "auc": float, "lower": float, "upper": float}


class Proxies:
    """How well some features reveal a group. It keeps figures only, and no row of the table.

    Each AUC is that of telling one group from all others on held-out rows, with a 95% interval. Where
    one figure stands for several groups, it is of the group whose AUC is surest to be high, and its
    interval allows for that choice.
    """

    def __init__(self, search: Search, sample: Sample) -> None:
        self.attribute, self.seed, self._names = search.spec.attributes[0], search.seed, search.features
        self.rows = int(sample.rows.sum()) + sample.rows_without_group
        self.rows_without_group, self.sampled_rows = sample.rows_without_group, len(sample.group)
        self._groups, self._sizes = sample.groups, {"rows": sample.rows, "sampled_rows": sample.sampled}
        self._empty = [
            name for name, each in zip(self._names, sample.features, strict=False) if each.is_empty
        ]
        self._unlearnable = [
            name
            for name, each in zip(self._names, sample.features, strict=False)
            if each.is_unlearnable and not each.is_empty
        ]
        self._unaided = [search.features[place] for place in sample.unaided]
        unknown = Shares(*np.zeros((4, len(sample.groups))))
        self._alone, self._growth = [(unknown, np.nan)] * len(self._names), Growth([], {})
        if (sample.fold == TESTING).any():
            encodings = [Encoding.best(sample, place) for place in range(len(self._names))]
            held_out = slice(TESTING, None)
            self._alone = [(each.area(held_out), max(each.information(held_out), 0.0)) for each in encodings]
            self._growth = grow(sample, encodings, search.seed_for("trees"))
        self.area = self._growth.areas.get(len(self._names), unknown)
        self.group, self.auc, self.lower, self.upper = self._figures(self.area)

    def _figures(self, area: Shares) -> tuple[str | None, float, float, float]:
        if np.isnan(area.value).all():
            return None, np.nan, np.nan, np.nan
        shown = most_exposed(area)
        lower, upper = area.limits(ALPHA / 2 / family(area))
        return self._groups[shown], float(area.value[shown]), float(lower[shown]), float(upper[shown])

    def features(self) -> pd.DataFrame:
        """Each feature alone, strongest first. `mutual_information` is in nats, and errs on the low side."""
        rows = [
            (name, *self._figures(area), information)
            for name, (area, information) in zip(self._names, self._alone, strict=True)
        ]
        frame = _frame(rows, {"feature": object, **_FIGURES, "mutual_information": float})
        return frame.sort_values("auc", ascending=False, kind="stable", ignore_index=True)

    def groups(self) -> pd.DataFrame:
        """Each group's AUC from all features together. NaN for a group of one row."""
        lower, upper = self.area.limits(ALPHA / 2)
        return pd.DataFrame(
            {"group": self._groups, **self._sizes, "auc": self.area.value, "lower": lower, "upper": upper}
        )

    def growth(self) -> pd.DataFrame:
        """The AUC of the strongest so many `features` together. `added` lists those new in each step.

        They are ranked without the test rows, so the order may differ from that of `features()`.
        """
        names, steps = [self._names[place] for place in self._growth.order], self._growth.areas
        rows = [
            (step, names[before:step], *self._figures(area))
            for before, (step, area) in zip([0, *steps], steps.items(), strict=False)
        ]
        return _frame(rows, {"features": int, "added": object, **_FIGURES})

    def chart(self) -> Any:
        """`growth()` as an Altair chart, which shows in a notebook and has `save("growth.svg")`."""
        import altair as alt

        growth = self.growth()
        labels = [f"{row.features}: + {shorten(listing(row.added, 1))}" for row in growth.itertuples()]
        steps = alt.Chart(growth.drop(columns="added").assign(step=labels)).encode(
            y=alt.Y("step:N", sort=None, title="Features, strongest first", axis=alt.Axis(labelLimit=0))
        )
        scale = alt.Scale(domain=[float(np.fmin(growth["lower"].min(), CHANCE)), 1.0])
        title = "AUC on held-out rows, with 95% interval (0.5 is chance)"
        interval = steps.mark_rule().encode(x=alt.X("lower:Q", scale=scale, title=title), x2="upper:Q")
        line = steps.mark_line(point=True, orient="horizontal").encode(x=alt.X("auc:Q", title=title))
        return (interval + line).properties(
            width=420, title=f"How well features reveal {printable(self.attribute)}"
        )

    def problems(self) -> tuple[Problem, ...]:
        """What stands in the way of a clean pass."""
        groups, found = self._groups, []
        undefined = [groups[number] for number in np.flatnonzero(np.isnan(self.area.value)).tolist()]
        if len(groups) - len(undefined) < 2:
            text = "It takes two named groups of two rows or more." if self.rows else "There are no rows."
            found.append(Problem(text, "blocking"))
        elif undefined:
            found.append(Problem(f"It is undefined for {listing(undefined)}.", "warning", tuple(undefined)))
        has_no_use = len(self._empty) + len(self._unlearnable) == len(self._names)
        if self._empty:
            text = f"No sampled row has a value of {listing(self._empty)}."
            found.append(Problem(text, "blocking" if has_no_use else "warning"))
        if self._unlearnable:
            text = (
                f"Nothing can be learnt from {listing(self._unlearnable)}, whose values hardly repeat. "
                "If they are amounts, give them as plain numbers."
            )
            found.append(Problem(text, "blocking" if has_no_use else "warning"))
        if self._unaided:
            text = f"Too many values to count in {listing(self._unaided)}: the AUC may be higher."
            found.append(Problem(text, "warning"))
        return tuple(found)

    @property
    def exposure(self) -> Exposure:
        sizes = self._sizes["rows"], self.rows_without_group
        return Exposure(self.attribute, list(self._groups), *sizes, self.area, self.problems())

    def strongest(self) -> list[str]:
        """Up to three features that surely reveal something alone."""
        alone = self.features()
        return list(alone["feature"][alone["lower"] > CHANCE][:3])

    def verdict(self, limit: ProxyLimit, min_group_shown: int = MIN_GROUP_SHOWN) -> ProxyVerdict:
        """Judge every group's AUC. An empty table or a single group is `inconclusive`."""
        if not isinstance(limit, ProxyLimit):
            raise ConfigError(f"{limit!r} is not a limit. One looks like ProxyLimit(max_auc=0.7).")
        fewest = DisclosureOptions(min_group_shown=min_group_shown).min_group_shown
        return judge(limit, self.exposure, self.strongest(), fewest)

    def to_json(self, path: str | os.PathLike[str] | None = None, limit: ProxyLimit | None = None) -> str:
        """Every figure, and the verdict on `limit` if given, as JSON. It is also written to `path`."""
        names = ("attribute", *_FIGURES, "rows", "rows_without_group", "sampled_rows", "seed")
        document = {"version": __version__, **_record({name: getattr(self, name) for name in names})}
        document |= {table: records(getattr(self, table)()) for table in ("features", "groups", "growth")}
        if limit is not None:
            document |= {"limit": limit.model_dump(), "verdict": _record(asdict(self.verdict(limit)))}
        return save(json.dumps(document, allow_nan=False), path)

    def __repr__(self) -> str:
        sentences = [f"There is no AUC for {self.attribute}."]
        if self.group is not None:
            used = "all rows" if self.sampled_rows + self.rows_without_group == self.rows else "a sample"
            sentences = [
                f"Together the features reveal {self.attribute} with an AUC of {self.auc:.3f} "
                f"(95% interval {self.lower:.3f} to {self.upper:.3f}), for {self.group} against the rest.",
                f"That is from {used} ({self.sampled_rows:,} of {self.rows:,}, seed {self.seed}).",
            ]
        if self.rows_without_group:
            sentences.append(f"Left out for having no {self.attribute}: {self.rows_without_group:,} rows.")
        return " ".join([*sentences, *(problem.text for problem in self.problems())])


def _frame(rows: list[Any], columns: dict[str, type]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)


def _record(fields: dict[str, Any]) -> dict[str, Any]:
    return records(pd.DataFrame([fields]))[0]

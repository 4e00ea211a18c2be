"""A period to save, as rows of the store's tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pyarrow as pa

from fairspark.checks.tables import verdict_rows
from fairspark.checks.verdict import worst_first
from fairspark.checks.wording import sentence
from fairspark.model.tally import Tally
from fairspark.privacy.disclosure import Disclosure
from fairspark.privacy.options import MIN_GROUP_SHOWN
from fairspark.results import Audit
from fairspark.store.layout import FORMAT_VERSION, TABLES, VERDICT_FIELDS
from fairspark.store.runs import Run
from fairspark.version import __version__

_JUDGEMENT = ("status", "window", "checks", "judged_at")
_FIRST_JUDGEMENT = ("first_status", "first_message", "first_judged_at")


@dataclass(frozen=True)
class Entry:
    """`versions` are those of the tables that were read, and `undated` is the source's rows with no period.

    A period that `is_recounted` keeps the verdicts that it has.
    """

    period: str
    tally: Tally
    audit: Audit | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    dating: Mapping[str, str | None] | None = None
    undated: int = 0
    is_recounted: bool = False
    min_group_shown: int = MIN_GROUP_SHOWN

    def tables(
        self, now: datetime, earlier: Run | None, kept_verdicts: pa.Table | None
    ) -> dict[str, pa.Table]:
        """`earlier` is the run that this one replaces."""
        tally, cells = self.tally, self.tally.to_arrow()
        run: Run = {"saved_at": now, "rows": tally.rows, "cells": len(cells), "version": __version__}
        run |= {
            "spec": tally.spec.model_dump_json(),
            "negatives": json.dumps(tally.negatives),
            "undated": self.undated,
        }
        run |= {
            name: json.dumps(each) if (each := getattr(self, name)) else None
            for name in ("versions", "dating")
        }
        if self.audit and self.audit.checks:
            run |= _judgement(self.audit, now)
        if earlier and earlier["status"]:
            # Formats 1 and 2 have no more than the status, and when it was saved.
            earlier = earlier | {"judged_at": earlier["judged_at"] or earlier["saved_at"]}
            run |= {name: earlier[name] for name in _JUDGEMENT} if self.is_recounted else {}
            run |= {
                "first_status": earlier["status"],
                "first_message": None,
                "first_judged_at": earlier["judged_at"],
            }
        if earlier and earlier["first_status"]:
            run |= {name: earlier[name] for name in _FIRST_JUDGEMENT}
        verdicts = _verdicts(self.audit, self.min_group_shown) if kept_verdicts is None else kept_verdicts
        return {"tallies": cells, "verdicts": verdicts, "runs": record("runs", run)}


def record(table: str, fields: Run) -> pa.Table:
    return pa.Table.from_pylist([fields], TABLES[table])


def keyed(rows: pa.Table, table: str, **keys: Any) -> pa.Table:
    """In the table's columns, with one value in each of some."""
    keys, schema = {"format_version": FORMAT_VERSION, **keys}, TABLES[table]
    columns = [
        pa.repeat(pa.scalar(keys[each.name], each.type), len(rows)) if each.name in keys else rows[each.name]
        for each in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _judgement(audit: Audit, now: datetime) -> Run:
    checks = json.dumps([check.model_dump(mode="json") for check in audit.checks])
    message = next(iter([*audit.obstacles, *map(sentence, worst_first(audit.judged)[:1])]), None)
    judgement = audit.status, audit.about.get("window"), checks, now, audit.status, message, now
    return dict(zip((*_JUDGEMENT, *_FIRST_JUDGEMENT), judgement, strict=True))


def _verdicts(audit: Audit | None, min_group_shown: int) -> pa.Table:
    verdicts = audit.judged if audit else []
    rows = verdict_rows(audit.checks if audit else (), ((each, sentence(each)) for each in verdicts))
    if audit and verdicts:
        # A gap that this night's report hides must stay hidden in the trend of later ones.
        disclosure = Disclosure(audit, min_group_shown or MIN_GROUP_SHOWN)
        for row, each in zip(rows, verdicts, strict=True):
            is_large = each.fewest_people >= disclosure.min_group_shown
            row["fewest_people"] = 0.0 if is_large and disclosure.withholds_gap(each) else each.fewest_people
    columns = [
        pa.array([row.get(name) for row in rows], kind, from_pandas=True)
        for name, kind in VERDICT_FIELDS.items()
    ]
    return pa.table(columns, names=list(VERDICT_FIELDS))

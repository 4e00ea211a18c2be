"""The store's tables. Every later release must read what this one writes, so only add columns.

A run writes its `tallies` and `verdicts` first, and commits them with a row in `runs` for each period.
Nothing is changed in place. Of the committed runs of a period, that with the greatest `run_id` holds.
`alerts` stands apart: each row commits itself, and its `period` is a digest of a destination.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timezone
from typing import Any, Protocol

import pyarrow as pa

from fairspark.model.tally import SCHEMA

FORMAT_VERSION = 3
PERIODS_AT_ONCE = 31  # In one run, and in one read through Spark.

_TEXT, _NUMBER, _MOMENT = pa.string(), pa.float64(), pa.timestamp("us", "UTC")
_KEYS = {"format_version": pa.int32(), **dict.fromkeys(["name", "period", "run_id", "fingerprint"], _TEXT)}
VERDICT_FIELDS = {
    **dict.fromkeys(["segment", "attribute", "criterion", "measure", "status"], _TEXT),
    "certified": pa.bool_(),
    "severity": _TEXT,
    **dict.fromkeys(["difference", "ratio", "lower", "upper"], _NUMBER),
    **dict.fromkeys(["group", "other_group"], _TEXT),
    **dict.fromkeys(["estimate", "other_estimate", "largest_difference", "score_low", "score_high"], _NUMBER),
    "check": pa.int64(),
    "message": _TEXT,
    **dict.fromkeys(["coverage", "ratio_lower", "ratio_upper", "fewest_people"], _NUMBER),
    "window": pa.int64(),
    **dict.fromkeys(["periods", "since"], _TEXT),
    **dict.fromkeys(["gap_before", "gap_after"], _NUMBER),
}
_RUN_FIELDS = {
    "saved_at": _MOMENT,
    "rows": pa.int64(),
    "cells": pa.int64(),
    **dict.fromkeys(["status", "window", "spec", "checks", "version", "negatives", "versions"], _TEXT),
    **dict.fromkeys(["dating", "first_status", "first_message"], _TEXT),
    **dict.fromkeys(["judged_at", "first_judged_at"], _MOMENT),
    "undated": pa.int64(),
    "deleted": pa.bool_(),
}

TABLES = {
    "tallies": pa.schema([*_KEYS.items(), *SCHEMA]),
    "verdicts": pa.schema(_KEYS | VERDICT_FIELDS),
    "runs": pa.schema(_KEYS | _RUN_FIELDS),
    "alerts": pa.schema(_KEYS | {"sent_at": _MOMENT, "state": _TEXT}),
}
OF_A_RUN = ("tallies", "verdicts", "runs")  # In the order of writing.

Written = Mapping[str, Mapping[str, pa.Table]]  # By table, then by period.
Record = dict[str, Any]


class Backend(Protocol):
    """Where the tables are kept."""

    has_a_file_a_period: bool

    def write(self, name: str, run_id: str, tables: Written) -> None:
        """Add one run's rows, table by table."""

    def records(self, table: str, name: str) -> list[Record]:
        """Every row of a name in `runs` or `alerts`, replaced ones too."""

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        """The rows of each period in turn, from the run that `runs` gives for it. Fewer if that is gone."""

    def run_ids(self, name: str) -> set[str]:
        """Of all that is written, committed or not."""

    def remove(self, name: str, run_ids: Sequence[str]) -> None:
        """Their commits first."""


def as_records(rows: pa.Table) -> list[Record]:
    """Several times as fast as `to_pylist`."""
    columns = [
        [
            None if each is None else each.replace(tzinfo=timezone.utc)
            for each in column.to_numpy().astype(object)
        ]
        if column.type == _MOMENT
        else column.to_numpy().tolist()
        if column.type == _TEXT
        else column.to_pylist()
        for column in rows.columns
    ]
    names = rows.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def conformed(rows: pa.Table, table: str) -> pa.Table:
    """In this release's columns. Unknown ones are left out, and those of a later format are null."""
    schema = TABLES[table]
    if rows.schema == schema:
        return rows
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, names=schema.names).cast(schema)


def key_of(text: str) -> str:
    """Any text as a short file name that is safe everywhere, also where letter case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-")
    return f"{readable or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def folder_of(table: str, name: str, run_id: str = "") -> str:
    return f"{table}/gate={key_of(name)}" + (f"/run={run_id}" if run_id else "")

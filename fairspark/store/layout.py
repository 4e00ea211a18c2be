"""The store's three tables. Every later release must read what this one writes, so only add columns.

A run writes its `tallies` and `verdicts` first, and commits them with a row in `runs` for each period.
Nothing is changed in place. Of the committed runs of a period, that with the greatest `run_id` holds.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Protocol

import pyarrow as pa

from fairspark.model.tally import SCHEMA

FORMAT_VERSION = 3

_TEXT, _NUMBER = pa.string(), pa.float64()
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
}
_RUN_FIELDS = {
    "saved_at": pa.timestamp("us", "UTC"),
    "rows": pa.int64(),
    "cells": pa.int64(),
    **dict.fromkeys(["status", "window", "spec", "checks", "version", "negatives", "versions"], _TEXT),
}

# In the order of writing.
TABLES = {
    "tallies": pa.schema([*_KEYS.items(), *SCHEMA]),
    "verdicts": pa.schema(_KEYS | VERDICT_FIELDS),
    "runs": pa.schema(_KEYS | _RUN_FIELDS),
}

Written = Mapping[str, Mapping[str, pa.Table]]  # By table, then by period.


class Backend(Protocol):
    """Where the tables are kept."""

    def write(self, name: str, run_id: str, tables: Written) -> None:
        """Add one run's rows, table by table."""

    def runs(self, name: str) -> pa.Table:
        """Every committed run of a name, replaced ones too."""

    def read(self, table: str, name: str, runs: Mapping[str, str]) -> Iterator[pa.Table]:
        """The rows of each period in turn, from the run that `runs` gives for it."""


def conformed(rows: pa.Table, table: str) -> pa.Table:
    """In this release's columns. Unknown ones are left out, and those of a later format are null."""
    schema = TABLES[table]
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, names=schema.names).cast(schema)


def key_of(text: str) -> str:
    """Any text as a short file name that is safe everywhere, also where letter case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-")
    return f"{readable or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def folder_of(table: str, name: str, run_id: str = "") -> str:
    return f"{table}/gate={key_of(name)}" + (f"/run={run_id}" if run_id else "")

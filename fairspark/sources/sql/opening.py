"""A source in a database: read, filtered, joined and dated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from fairspark.model.plan import Input
from fairspark.sources.dating import Dating
from fairspark.sources.joins import left_keys
from fairspark.sources.source import Source
from fairspark.sources.sql.database import Database
from fairspark.sources.sql.dating import dated
from fairspark.sources.sql.join import joined
from fairspark.sources.sql.rows import SqlRows, all_of, open_query, open_relation


def open_in_database(source: Source, inputs: Sequence[Input], dating: Dating | None) -> SqlRows:
    database = Database.at(str(source.url), source.text_options)
    rows = open_relation(database, source, [*inputs, *left_keys(source.join)], "fs_")
    for number in range(len(source.join)):
        rows = joined(rows, source.join, number, inputs)
    return dated(rows, dating) if dating else rows


@dataclass(frozen=True)
class Selected:
    """What another library has selected from a database, as Great Expectations does for a batch.

    `conditions` has that of each subset in use, by the name of its mark. None stands for all rows.
    """

    database: Database
    selectable: Any
    conditions: Mapping[str | None, Any] = field(default_factory=dict)

    def open(self, inputs: Sequence[Input]) -> SqlRows:
        rows = self.selectable if isinstance(self.selectable, sa.FromClause) else self.selectable.subquery()
        query, marked = all_of(rows), {mark: each for mark, each in self.conditions.items() if mark}
        if marked and None not in self.conditions:
            query = query.where(sa.or_(*marked.values()))
        return open_query(self.database, query, inputs, "fs_", marked)

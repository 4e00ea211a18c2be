"""Samples and counts of features by group, from a database. Only the sampled rows leave it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from fairspark.engines import counts as limits
from fairspark.engines.counts import encode
from fairspark.engines.members import NO_GROUP, Members
from fairspark.engines.protocol import ValueCounts
from fairspark.engines.sql.cells import count_by, fetch
from fairspark.engines.sql.columns import Selection
from fairspark.model.grouping import Array, Floats
from fairspark.model.marks import SKIPPED
from fairspark.model.plan import Input, Key, ScanPlan
from fairspark.sources.sql.dialect import FLOATS, Kind
from fairspark.sources.sql.rows import SqlRows, select

_PRIME = 2**31 - 1  # A square of what is below it fits in 64 bits.


class SqlGroupedRows:
    def __init__(self, rows: SqlRows, plan: ScanPlan, features: Sequence[Input], members: Members) -> None:
        self._rows, self._plan, self.members = rows, plan, members
        selection = Selection(rows)
        self._fields = selection.apply(plan)[1]
        self._keys = {f"fs_key{place}": field for place, field in enumerate(self._fields.values())}
        self._features = {
            f"fs_feature{place}": selection.category(each) for place, each in enumerate(features)
        }
        self._relation = selection.relation

    def sample(self, chances: Floats, seed: int) -> tuple[Array, list[list[pa.Array]]]:
        """The database knows spellings and not groups. It keeps enough of each, which are thinned here."""
        most = float(np.max(chances * self.members.rows))
        fields = self._keys | self._features
        named = select(self._relation, {name: field.sql for name, field in fields.items()}).subquery()
        dialect = self._rows.database.dialect
        keys = (
            dialect.partition_key(name) if each.kind in FLOATS else name for name, each in self._keys.items()
        )
        alike = f"PARTITION BY {', '.join(keys)}"
        numbered = select(
            named,
            {name: name for name in fields}
            | {"fs_alike": f"COUNT(*) OVER ({alike})"}
            # In an order of their own, so that a seed gives the same sample however the rows are stored.
            | {"fs_place": f"ROW_NUMBER() OVER ({alike} ORDER BY {', '.join(self._features)})"},
        ).subquery()
        drawn = select(
            numbered, {name: name for name in (*fields, "fs_alike")} | {"fs_draw": self._draw(seed)}
        )
        number = dialect.number
        kept = select(drawn.subquery(), {name: name for name in (*fields, "fs_alike", "fs_draw")}).where(
            sa.literal_column(f"fs_draw * {number(1 / _PRIME)} * fs_alike < {number(most)}")
        )
        kinds = {name: field.kind for name, field in fields.items()}
        table = fetch(self._rows, kept, kinds | dict.fromkeys(["fs_alike", "fs_draw"], Kind.FLOAT64))
        table = table.sort_by([(name, "ascending") for name in ("fs_draw", *fields)])
        group = self._groups(table)
        is_kept = (group != NO_GROUP) & (table["fs_draw"].to_numpy() / _PRIME < chances[group])
        return group[is_kept], [[table[name].filter(is_kept).combine_chunks()] for name in self._features]

    def value_counts(self, features: Sequence[int]) -> Iterator[ValueCounts]:
        for place in features:
            name = f"fs_feature{place}"
            cells = count_by(self._rows, self._relation, self._keys | {name: self._features[name]})
            if len(cells) <= limits.MAX_CELLS:
                group = self._groups(cells)
                own = cells.filter(group != NO_GROUP)
                values, rows = own[name].combine_chunks(), own["fs_rows"].to_numpy()
                yield ValueCounts(place, values, group[group != NO_GROUP], rows)

    def _draw(self, seed: int) -> str:
        """A scrambled number below `_PRIME`. Most databases have no random numbers that take a seed."""
        remainder = self._rows.database.dialect.remainder
        draw = remainder(f"fs_place * 48271 + fs_alike * 69621 + {seed % _PRIME}", _PRIME)
        for step in (12_345, 1_013_904_223):
            draw = remainder(f"{draw} * ({draw} + {step}) + {draw}", _PRIME)
        return draw

    def _groups(self, table: pa.Table) -> Array:
        coded = {
            key: encode(self._plan, key, table[name])
            for key, name in zip(self._fields, self._keys, strict=True)
        }
        group = self.members.of(coded)
        if skipped := coded.get(Key("value", SKIPPED)):
            group[skipped.whole_numbers() > 0] = NO_GROUP
        return group

"""The period of each row of the Arrow engine, and the files that some periods need."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.model.marks import PERIOD, SKIPPED, Skipped
from fairspark.model.periods import (
    MOMENT,
    WRITTEN_DATE,
    ZONED_MOMENT,
    is_day,
    require_days,
    require_numbers,
    usual_form,
)
from fairspark.model.plan import Input
from fairspark.model.spellings import ANOTHER_SPELLING, NO_DIGIT, TIME_OF_DAY
from fairspark.sources.arrow_columns import as_category
from fairspark.sources.columns import find_column, present_columns, wrong_type
from fairspark.sources.listing import Listing
from fairspark.sources.parts import ArrowRows, ColumnPath, Part, Wanted

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.null())
_SKIPPED = Wanted((SKIPPED,), is_numeric=False)


@dataclass(frozen=True)
class Dating:
    """The rows of the `chosen` periods, or else of all. Rows with no period stay, marked as skipped.

    Text that is not written as the chosen periods are may still be one of them. Until the `spellings` of the
    whole column are known, it all has the period `ANOTHER_SPELLING`. Then each keeps its own date.
    """

    column: str
    time_zone: str
    chosen: Sequence[str] | None
    spellings: Mapping[str, str | None] | None = None

    @property
    def usual_form(self) -> str | None:
        return usual_form(self.chosen[0]) if self.chosen else None

    @property
    def wanted(self) -> list[str]:
        """The texts whose rows are read."""
        if self.spellings is None:
            return [*(self.chosen or ()), ANOTHER_SPELLING]
        chosen = set(self.chosen or ())
        return sorted(chosen | {text for text, period in self.spellings.items() if period in chosen})

    @property
    def no_periods(self) -> list[str]:
        return sorted(text for text, period in (self.spellings or {}).items() if period is None)

    @property
    def input(self) -> Input:
        return Input(self.column, "period")

    @property
    def has_days(self) -> bool:
        return bool(self.chosen) and is_day(next(iter(self.chosen or ())))

    def span(self, of_instants: bool) -> tuple[datetime, datetime]:
        """From the start of the chosen days to their end: in UTC for instants, and else on any clock."""
        assert self.chosen
        require_days(self.chosen, self.column)
        start, last = (datetime.fromisoformat(self.chosen[place]) for place in (0, -1))
        stop = last + timedelta(days=1)
        if not of_instants:
            return start, stop
        zone = timezone.utc if self.time_zone == "UTC" else ZoneInfo(self.time_zone)
        return start.replace(tzinfo=zone).astimezone(timezone.utc), stop.replace(tzinfo=zone).astimezone(
            timezone.utc
        )

    def numbers(self) -> list[int]:
        """The chosen periods that a column of whole numbers can hold."""
        require_numbers(self.chosen or [], self.column)
        return [int(each) for each in self.chosen or () if re.fullmatch(r"0|-?[1-9]\d{0,17}", each)]

    def bounds(self, kind: pa.DataType) -> tuple[Any, Any] | None:
        """The least value of the chosen periods in a column of this type, and the first after them."""
        if self.chosen is None:
            return None
        if pa.types.is_timestamp(kind):
            return self.span(of_instants=kind.tz is not None)
        if pa.types.is_date(kind):
            start, stop = self.span(of_instants=False)
            return start.date(), stop.date()
        numbers = self.numbers() if pa.types.is_integer(kind) else []
        return (min(numbers), max(numbers) + 1) if numbers else None

    def flat_column(self, columns: Sequence[ColumnPath]) -> str | None:
        """The table's own name for the period column, if that can narrow what is read."""
        path = present_columns([self.input], columns).get(self.input, ())
        return path[0] if self.chosen is not None and len(path) == 1 else None

    def keeps(self, texts: Sequence[str | None]) -> list[bool]:
        """Whether the rows with each text are needed."""
        wanted = {*self.wanted, None}
        periods = _periods_of_text(pa.array(texts, pa.string()), self).to_pylist()
        return [self.chosen is None or period in wanted for period in periods]

    def prune(self, listing: Listing) -> Listing:
        """Set the partitions of other periods aside. One file always stays, to show the columns."""
        name = self.flat_column([(name,) for name in listing.partition_columns])
        if name is None:
            return listing
        place = listing.partition_columns.index(name)
        is_kept = self.keeps([list(file.partition.values())[place] for file in listing.files])
        is_kept[-1] |= not any(is_kept)
        kept = [file for file, keeps in zip(listing.files, is_kept, strict=True) if keeps]
        others = [file for file, keeps in zip(listing.files, is_kept, strict=True) if not keeps]
        return replace(listing, files=kept, set_aside=others)

    def apply(self, rows: ArrowRows) -> ArrowRows:
        """The rows with `PERIOD` and `SKIPPED`."""
        path = find_column(self.input, rows.columns)
        columns = list(dict.fromkeys([*rows.columns, (SKIPPED,), (PERIOD,)]))
        return replace(rows, columns=columns, parts=[_Dated(part, path, self) for part in rows.parts])


@dataclass(frozen=True)
class _Dated:
    inner: Part
    path: ColumnPath
    dating: Dating

    def read(self, columns: Sequence[Wanted]) -> Iterator[list[pa.Array]]:
        batches = (self._dated(columns, arrays) for arrays in self.inner.read(self._needed(columns)))
        return (batch for batch in batches if len(batch[0]))

    def read_none(self, columns: Sequence[Wanted]) -> list[pa.Array]:
        return self._dated(columns, self.inner.read_none(self._needed(columns)))

    def _needed(self, columns: Sequence[Wanted]) -> list[Wanted]:
        stored = (column for column in columns if column.path not in ((PERIOD,), (SKIPPED,)))
        return [Wanted(self.path, is_numeric=False), _SKIPPED, *stored]

    def _dated(self, columns: Sequence[Wanted], arrays: Sequence[pa.Array]) -> list[pa.Array]:
        days = self._as_days(arrays[0])
        coded = days if pa.types.is_dictionary(days.type) else days.dictionary_encode()
        # The added null stands for rows with no value, so that they are kept like any other.
        names = pa.concat_arrays([self._periods(coded.dictionary), pa.nulls(1, pa.string())])
        codes = coded.indices.cast(pa.int32()).fill_null(len(names) - 1)
        periods, skipped = names.dictionary_encode().take(codes), arrays[1]
        if periods.null_count:
            is_undated = pc.and_(periods.is_null(), pc.equal(skipped, 0))
            skipped = pc.if_else(is_undated, pa.scalar(int(Skipped.UNDATED), pa.int8()), skipped)
        own = dict(zip(self._needed(columns), arrays, strict=True)) | {_SKIPPED: skipped}
        batch = [own.get(column, periods) for column in columns]
        if self.dating.chosen is None:
            return batch
        is_kept = pc.is_in(names, pa.array([*self.dating.wanted, None], pa.string())).take(codes)
        return [array.filter(is_kept) for array in batch] if is_kept.false_count else batch

    def _as_days(self, values: pa.Array) -> pa.Array:
        if isinstance(values.type, pa.BaseExtensionType):  # As pandas keeps its periods.
            values = as_category(self.dating.input, values)
        kind = values.type
        if pa.types.is_timestamp(kind) and kind.tz:
            values = pc.local_timestamp(values.cast(pa.timestamp(kind.unit, self.dating.time_zone)))
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            require_days(self.dating.chosen or [], self.dating.column)
            return values.cast(pa.date32(), safe=False)
        if pa.types.is_dictionary(kind):
            kind = kind.value_type
        is_whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
        if not (is_whole or kind in _TEXT_TYPES):
            raise wrong_type(self.dating.input, str(kind))
        if is_whole:
            require_numbers(self.dating.chosen or [], self.dating.column)
        return values

    def _periods(self, values: pa.Array) -> pa.Array:
        texts = values.cast(pa.string())
        return _periods_of_text(texts, self.dating) if values.type in _TEXT_TYPES else texts


def _periods_of_text(texts: pa.Array, dating: Dating) -> pa.Array:
    periods = _as_written(texts, dating.time_zone)
    is_date = pc.match_substring_regex(periods, WRITTEN_DATE)
    dates = pc.if_else(is_date, pc.replace_substring_regex(periods, TIME_OF_DAY, ""), periods)
    if dating.usual_form is None:
        return dates if dating.chosen is None else periods
    is_none = pc.or_(
        pc.is_in(dates, pa.array(dating.no_periods, pa.string())), pc.match_substring_regex(periods, NO_DIGIT)
    )
    others = pc.if_else(
        is_none, pa.scalar(None, pa.string()), ANOTHER_SPELLING if dating.spellings is None else dates
    )
    return pc.if_else(pc.match_substring_regex(periods, dating.usual_form), periods, others)


def _as_written(texts: pa.Array, time_zone: str) -> pa.Array:
    texts = pc.utf8_trim(texts, " ")
    periods = pc.if_else(
        pc.match_substring_regex(texts, MOMENT), pc.utf8_slice_codeunits(texts, 0, 10), texts
    )
    is_zoned = pc.match_substring_regex(texts, ZONED_MOMENT).fill_null(False)
    if is_zoned.true_count:
        zoned = pc.replace_substring_regex(texts.filter(is_zoned), " ?(UTC|GMT)$", "Z")
        zoned = pc.replace_substring_regex(zoned, " ([Z+-])", r"\1").to_pylist()
        moments = pd.to_datetime(zoned, format="ISO8601", utc=True, errors="coerce").tz_convert(time_zone)
        periods = pc.replace_with_mask(
            periods, is_zoned, pa.array(moments.date, from_pandas=True).cast("string")
        )
    return pc.if_else(pc.equal(periods, ""), None, periods)

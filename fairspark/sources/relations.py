"""A relation with its files listed or its lake table found, and whether reading it takes Spark."""

from dataclasses import dataclass

from fairspark.errors import ConfigError
from fairspark.sources.dating import Dating
from fairspark.sources.files import TYPED_FORMATS, refuse_unused
from fairspark.sources.lakes.finding import Lake, lake_at
from fairspark.sources.listing import LISTING_OPTIONS, SUFFIXES, Listing, is_uri, list_files
from fairspark.sources.s3 import is_s3
from fairspark.sources.source import Relation


@dataclass(frozen=True)
class OpenRelation:
    """A relation with its variables filled in and, if it is files, with those listed."""

    relation: Relation
    listing: Listing | None = None
    lake: Lake | None = None

    @classmethod
    def of(
        cls, relation: Relation, dating: Dating | None, is_changed: bool, on_spark: bool = True
    ) -> "OpenRelation":
        """A relation that `is_changed`, as by a condition or a join, is read by Spark itself."""
        path = relation.path
        if path and (lake := lake_at(path, relation.format, on_spark, s3_by_spark=is_changed)):
            return cls(relation, lake=lake)
        if relation.version is not None and not relation.table:
            raise ConfigError(f"`version` needs a Delta or an Iceberg table, and there is none at {path}.")
        if path is None or (relation.format or "parquet").lower() not in SUFFIXES:
            return cls(relation)
        listing = list_files(path, relation.format, relation.text_options, on_spark, s3_by_spark=is_changed)
        if listing.format in TYPED_FORMATS:
            refuse_unused(listing.format, list(relation.options))
        return cls(relation, dating.prune(listing) if dating else listing)

    @property
    def needs_spark(self) -> bool:
        listing, relation = self.listing, self.relation
        if listing is None or listing.is_stream_output:
            return True
        if not is_s3(relation.path) and (not listing.is_local or is_uri(str(relation.path))):
            return True
        return listing.format in TYPED_FORMATS and bool(
            set(map(str.lower, relation.options)) - LISTING_OPTIONS
        )

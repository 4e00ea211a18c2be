"""A relation with its files listed, and whether reading them takes Spark."""

from dataclasses import dataclass

from fairspark.sources.dating import Dating
from fairspark.sources.files import TYPED_FORMATS, refuse_unused
from fairspark.sources.listing import LISTING_OPTIONS, SUFFIXES, Listing, is_uri, list_files
from fairspark.sources.source import Relation


@dataclass(frozen=True)
class OpenRelation:
    """A relation with its variables filled in and, if it is files, with those listed."""

    relation: Relation
    listing: Listing | None

    @classmethod
    def of(cls, relation: Relation, dating: Dating | None, on_spark: bool) -> "OpenRelation":
        if relation.path is None or (relation.format or "parquet").lower() not in SUFFIXES:
            return cls(relation, None)
        listing = list_files(relation.path, relation.format, relation.text_options, on_spark)
        if listing.format in TYPED_FORMATS:
            refuse_unused(listing.format, list(relation.options))
        return cls(relation, dating.prune(listing) if dating else listing)

    @property
    def needs_spark(self) -> bool:
        listing, relation = self.listing, self.relation
        if listing is None or listing.is_stream_output or not listing.is_local or is_uri(str(relation.path)):
            return True
        return listing.format in TYPED_FORMATS and bool(
            set(map(str.lower, relation.options)) - LISTING_OPTIONS
        )

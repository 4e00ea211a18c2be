"""The one limit on what is passed on."""

from pydantic import Field

from fairspark.model.settings import Settings

MIN_GROUP_SHOWN = 11


class DisclosureOptions(Settings):
    """What a page or a stored result may show."""

    min_group_shown: int = Field(MIN_GROUP_SHOWN, ge=0, description="Hide the figures of smaller groups.")

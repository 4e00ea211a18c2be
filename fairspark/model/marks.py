"""The columns that a source adds to its rows."""

from enum import IntEnum

PERIOD = "fairspark period"
SKIPPED = "fairspark skipped"
SUBSET = "fairspark subset"  # And a number. Such a column is 1 in the rows of that subset, and else 0.


class Skipped(IntEnum):
    """Why a row is in no group, or 0. It still goes through the engine, so that it is counted."""

    BLANK = 1
    ABOVE_THE_HEADER = 2
    REPEATED_HEADER = 3
    UNDATED = 4

    @property
    def rows(self) -> str:
        names = ("blank rows", "rows above the header", "repeats of the header", "rows with no period")
        return names[self - 1]

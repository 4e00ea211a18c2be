"""One day in many spellings, as New York's clock has it."""

from tests.pipeline.nights import day
from tests.tables import stacked

JANUARY_2 = [
    *("2027-01-02", " 2027-01-02 ", "2027/01/02", "2027.1.2", "2027-1-2", "2027-01-2", "20270102"),
    *(
        "02/01/2027",
        "2/1/2027 3:30 PM",
        "02.01.2027 23:59:59",
        "02-Jan-2027",
        "2 January 2027",
        "Jan 2, 2027",
    ),
    *("2027-01-02 3:30", "2027/01/03 03:30:00 +00:00", "2027-01-03 03:30:00 UTC"),
]
OTHER_DAYS = ["2027-01-20", "2027/01/03", "31/01/2027", "01/02/2027", "2026-12-31", "2027/01/02 03:30:00Z"]
NO_DATES = [None, "N/A", "0000-00-00", "31/02/2027"]


def spelled_table():
    return stacked(*(day(text, rows=2) for text in (*JANUARY_2, *OTHER_DAYS, *NO_DATES)))

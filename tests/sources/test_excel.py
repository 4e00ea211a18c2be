from datetime import date, datetime

import openpyxl
import pytest

from fairspark.errors import InputError

from .reading import read


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def test_the_table_is_found_and_its_cells_come_as_their_text(tmp_path):
    values = [1, "01", True, 0.5, date(2027, 1, 2), datetime(2027, 1, 2, 9, 30), None]
    header = [None, "Group ", "score"]
    rows = [
        [],
        ["Hiring"],
        header,
        *([None, value, 1.234] for value in values),
        [],
        header,
        [None, "a", "0,5"],
    ]
    file = workbook(tmp_path, notes=[["score", "from 0 to 1"]], hidden=rows[:4], data=rows)
    assert read(file, "group", "#score") == [
        ["1", "01", "true", "0.5", "2027-01-02", "2027-01-02 09:30:00", "", "a"],
        [1.234] * 7 + [0.5],
    ]


def test_of_two_like_sheets_the_user_chooses(tmp_path):
    file = workbook(tmp_path, Jan=[["g"], ["a"]], Feb=[["g"], ["b"]])
    assert read(file, "g", sheet="feb") == [["b"]]
    with pytest.raises(InputError, match=r"'Jan' and 'Feb'.*`sheet`"):
        read(file, "g")
    with pytest.raises(InputError, match="Did you mean 'Feb'"):
        read(file, "g", sheet="Febr")


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    file = workbook(tmp_path, data=[["team", "hired"], ["a", 1], [None, 0], [None, 1]])
    book = openpyxl.load_workbook(file)
    book["data"].merge_cells("A2:A3")
    book.save(file)
    assert read(file, "team") == [["a", "a", ""]]


def test_a_row_of_totals_is_refused(tmp_path):
    file = workbook(tmp_path, data=[[None, "g", "y"], [None, "a", 1], [None, "Total", 1]])
    with pytest.raises(InputError, match="sheet 'data', row 3: the row 'Total'"):
        read(file, "g", "y")

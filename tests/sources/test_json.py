import json

import pytest

from fairspark.errors import InputError
from fairspark.sources.readers import json_files, text

from .reading import open_files, read, save


def lines(tmp_path, records):
    return save(tmp_path / "a.jsonl", "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("block", [1, 9999])
@pytest.mark.parametrize("first", [("01", "01"), (2, "2"), (False, "false")])
def test_mixed_types_come_as_their_text(tmp_path, monkeypatch, block, first):
    monkeypatch.setattr(text, "BLOCK", block)
    values = [first[0], 1, 1.0, 0.5, True, "2027-01-02", None, 10**20]
    file = lines(tmp_path, [{"g": value, "odd": [value, {}]} for value in values])
    assert read(file, "g") == [[first[1], "1", "1", "0.5", "true", "2027-01-02", None, str(10**20)]]


def test_true_numbers_do_not_follow_a_decimal_comma(tmp_path):
    assert read(lines(tmp_path, [{"x": 1.234}, {"x": "0,5"}, {}]), "#x") == [[1.234, 0.5, None]]


def test_nested_fields_lists_and_vectors(tmp_path):
    record = {"person": {"sex": "F"}, "list": [0.25, 1], "vector": {"type": 1, "values": [0.25, 0.75]}}
    file = lines(tmp_path, [{"person": None}, record])
    assert open_files(file).columns == [("person", "sex"), ("list",), ("vector",)]
    assert read(file, "person/sex") == [[None, "F"]]
    vector = {"size": None, "indices": None, **record["vector"]}
    assert read(file, "#list", "#vector") == [[None, [0.25, 1]], [None, vector]]


def test_a_key_may_come_late_or_change_its_case(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "SAMPLE", 1)
    file = lines(tmp_path, [{"g": "a"}, {"G": "b"}, {"g": "c", "y": 1}])
    assert read(file, "g", "y") == [["a", "b", "c"], [None, None, "1"]]


@pytest.mark.parametrize("step", [2, 7, 1000])
def test_an_array_is_read_in_pieces_of_any_size(tmp_path, monkeypatch, step):
    monkeypatch.setattr(json_files, "_ARRAY_STEP", step)
    text = json.dumps([{"g": "a]"}, {"g": "b", "n": 12345}, {"g": "},{"}], indent=2)
    file = save(tmp_path / "a.json", text, "utf-8-sig")
    assert read(file, "g", "n") == [["a]", "b", "},{"], [None, "12345", None]]
    save(file, text[:-1])
    with pytest.raises(InputError, match="invalid JSON"):
        read(file, "g")


@pytest.mark.parametrize("fault", ['{"g": "cut', "[1]", "null", "text"])
def test_a_fault_names_its_line(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(json_files, "SAMPLE", 1)
    monkeypatch.setattr(text, "BLOCK", 12)
    with pytest.raises(InputError, match=r"a\.json, line 6"):
        read(save(tmp_path / "a.json", '{"g": "a"}\n' * 5 + fault), "g")


@pytest.mark.parametrize("column", [["a", "b"], {"0": "a", "1": "b"}])
def test_a_table_saved_by_column_is_refused(tmp_path, column):
    with pytest.raises(InputError, match="JSON Lines"):
        read(lines(tmp_path, [{"g": column}]), "g")

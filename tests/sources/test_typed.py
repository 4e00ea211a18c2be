import pickle

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from fairspark.errors import InputError
from fairspark.sources.parts import Wanted
from fairspark.sources.readers import parquet_files
from fairspark.sources.readers.typed import ML_VECTOR

from .reading import open_files, read, save

VECTOR = {"type": 1, "size": None, "indices": None, "values": [0.25, 0.75]}
TABLE = pa.table(
    {
        "sex": ["F", None, "M"],
        "person": [{"sex": "f", "age": 30}, None, {"sex": "m", "age": 40}],
        "person.sex": ["a", "b", "c"],
        "probability": pa.array([VECTOR] * 3, ML_VECTOR),
        "scores": [[0.5], None, [1.0]],
        "odd": pa.array([[("k", 1)]] * 3, pa.map_(pa.string(), pa.timestamp("ns"))),
    }
)


@pytest.fixture(params=["parquet", "row groups", "orc"])
def file(request, tmp_path):
    path = tmp_path / "part-0"
    if request.param == "orc":
        pyarrow.orc.write_table(TABLE, path)
    else:
        pq.write_table(TABLE, path, row_group_size=1 if request.param == "row groups" else None)
    return path


def test_leaves(file):
    flat = [("person.sex",), ("probability",), ("scores",), ("odd",)]
    assert set(open_files(file).columns) == {("sex",), ("person", "sex"), ("person", "age"), *flat}


def test_nested_and_repeated_columns(file):
    assert read(file, "person/sex", "#person/age", "SEX", "sex", "#probability", "#scores") == [
        ["f", None, "m"],
        [30, None, 40],
        *[["F", None, "M"]] * 2,
        [VECTOR] * 3,
        [[0.5], None, [1.0]],
    ]


def test_a_dotted_name_is_not_a_nested_field(file):
    assert read(file, "person.sex") == [["a", "b", "c"]]


def test_a_shipped_part_gives_text_categories_as_dictionaries(file):
    (part,) = pickle.loads(pickle.dumps(open_files(file).parts))
    (batch,) = part.read([Wanted(("sex",), False), Wanted(("person", "sex"), False), Wanted(("sex",), True)])
    assert [type(array) for array in batch] == [pa.DictionaryArray, pa.DictionaryArray, pa.StringArray]


@pytest.mark.parametrize("format", [None, "parquet", "orc"])
def test_a_truncated_file_is_refused(file, format):
    with pytest.raises(InputError, match=r"Cannot read .*part-0"):
        read(save(file, file.read_bytes()[:-20]), "sex", format=format)


@pytest.mark.parametrize(("group", "parts"), [(3, 4), (10, 3), (30, 1)])
def test_row_groups_are_joined_and_split_into_batches(tmp_path, monkeypatch, group, parts):
    monkeypatch.setattr(parquet_files, "BATCH_ROWS", 10)
    file, names = tmp_path / "a.parquet", [str(i) for i in range(30)]
    pq.write_table(pa.table({"g": names}), file, row_group_size=group)
    files = open_files(file)
    assert len(files.parts) == parts
    assert max(len(array) for part in files.parts for (array,) in part.read([Wanted(("g",), False)])) <= 10
    assert read(file, "g") == [names]


def test_no_rows(tmp_path):
    pq.write_table(TABLE[:0], tmp_path / "a.parquet")
    pq.ParquetWriter(tmp_path / "b.parquet", TABLE.schema).close()
    assert read(tmp_path, "sex") == [[]]


def test_a_repeated_name_is_refused(tmp_path):
    pq.write_table(pa.table([[1], [2], [3]], ["g", "g", "h"]), tmp_path / "a.parquet")
    assert read(tmp_path, "h") == [[3]]
    with pytest.raises(InputError, match="several columns 'g'"):
        read(tmp_path, "g")

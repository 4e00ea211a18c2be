import subprocess
import sys

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import fairspark as fs
from fairspark.errors import InputError
from fairspark.sources.listing import list_files

from .reading import open_files, read, save

WRITERS = {
    "parquet": pq.write_table,
    "orc": pyarrow.orc.write_table,
    "csv": lambda table, path: table.to_pandas().to_csv(path, index=False),
    "json": lambda table, path: table.to_pandas().to_json(path, orient="records", lines=True),
    "xlsx": lambda table, path: table.to_pandas().to_excel(path, index=False),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_partitioned_folder_is_read_by_name(tmp_path, suffix):
    for day, columns in {
        "10%3A30": {"sex": ["F", "X"], "score": [0.5, 1.5], "late": ["a", "b"]},
        "__HIVE_DEFAULT_PARTITION__": {"Score": [0.25], "SEX": ["M"]},
    }.items():
        for skipped in ("_SUCCESS", ".part.crc", "_temporary/0/part.csv", "~$part.xlsx"):
            save(tmp_path / f"day={day}" / skipped, "x")
        WRITERS[suffix](pa.table(columns), tmp_path / f"day={day}" / f"part.{suffix}")
    files = open_files(tmp_path)
    assert files.columns[:4] == [("sex",), ("score",), ("late",), ("day",)]
    days = ["10:30", "10:30", None]
    assert read(tmp_path, "sex", "#score", "day") == [["F", "X", "M"], [0.5, 1.5, 0.25], days]
    assert read(tmp_path / "day=*" / "*", "day") == [days]
    if suffix == "json":  # It has no key for a null.
        assert read(tmp_path, "late") == [["a", "b", None]]
        return
    with pytest.raises(InputError, match=rf"PARTITION__.part\.{suffix} has no column 'late'"):
        read(tmp_path, "sex", "late")


def test_globs_and_relative_paths(tmp_path, monkeypatch):
    for name in ("a.csv", "deep/b.csv", "_tmp/c.csv", "notes.md"):
        save(tmp_path / "run[1]" / name, f"g\n{name}\n")
    save(tmp_path / "run[1]" / "empty.csv", "")
    monkeypatch.chdir(tmp_path)
    assert read("run[1]/**/*.csv", "g") == [["a.csv", "deep/b.csv"]]
    assert open_files("run[1]/a.csv").parts[0].file.path == str(tmp_path / "run[1]" / "a.csv")
    assert read("run[1]/notes.md", "g", format="csv") == [["notes.md"]]


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/x", "_spark_metadata/0", "metadata/v1.metadata.json"]
)
@pytest.mark.parametrize("path", ["", "table", "table/day=1", "table/day=1/a.csv", "table/*/*.csv"])
def test_tables_with_a_log_are_refused(tmp_path, log, path):
    save(tmp_path / "table" / log, "{}")
    save(tmp_path / "table/day=1/a.csv", "g\na\n")
    if (log, path) == ("_spark_metadata/0", "table"):
        assert list_files(str(tmp_path / path)).is_stream_output  # Spark reads it, by its log.
        return
    with pytest.raises(InputError, match="pass the Spark DataFrame"):
        open_files(tmp_path / path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "No file or folder"),
        (["_SUCCESS"], "no data files"),
        (["a.csv", "b.json"], "mixed formats"),
        (["a.csv", "README.md"], r"README\.md does not tell its format"),
        (["a.csv", "day=1/b.csv"], "different partition columns"),
        (["a.xlsx"], r"Cannot read .*a\.xlsx"),
    ],
)
def test_refusals(tmp_path, names, message):
    for name in names:
        save(tmp_path / "data" / name, "g\na\n")
    with pytest.raises(InputError, match=message):
        open_files(tmp_path / "data")


def test_a_csv_file_loads_no_other_reader(tmp_path):
    script = (
        "import sys, fairspark as fs; fs.scan(sys.argv[1], groups='g', decision='d'); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, save(tmp_path / "a.csv", "g,d\na,1\n")], text=True
    )
    heavy = {"pyarrow.dataset", "pyarrow.parquet", "pyarrow.orc", "python_calamine", "pyspark"}
    assert not heavy & set(loaded.split())


def test_a_link_to_one_file_of_a_delta_table_is_refused(tmp_path):
    (tmp_path / "table" / "_delta_log").mkdir(parents=True)
    (tmp_path / "table" / "a.csv").write_text("g,d\nA,1\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "table" / "a.csv")
    with pytest.raises(fs.InputError, match="is a Delta table"):
        fs.scan(tmp_path / "link.csv", groups="g", decision="d")

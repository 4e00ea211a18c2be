"""What Spark's reader would misread by default is right, or is refused with its cause."""

import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import fairspark as fs

SPEC = fs.Spec(groups="g", decision="d")


@pytest.fixture
def count(spark, tmp_path):
    """Write some files, and count each group's rows through their URI."""

    def count(files, spec=SPEC, path="", format=None, **options):
        for name, content in files.items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                (pyarrow.orc if name.endswith("orc") else pq).write_table(pa.table(content), file)
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        source = fs.Source(path=f"file://{tmp_path}/{path}", format=format, options=options)
        return dict(fs.audit(source, spec).coverage()[["group", "rows"]].to_numpy())

    return count


NANOS = pa.array([pd.Timestamp("2027-01-01 00:00:00.000000001")], pa.timestamp("ns"))
ONE = {"g": ["a"], "d": [1]}

RIGHT = {
    "codes and quotes": (
        {"a.csv": '\ufeff,g,d\n0,01,1\n1,1,0\n2,"x ""y"", z",1\n3,NA,1\n4,,1\n'},
        {},
        {"01": 1, "1": 1, 'x "y", z': 1, "NA": 1, "(missing)": 1},
    ),
    "tabs": ({"a.tsv": "g\td\na\t1\n"}, {}, {"a": 1}),
    "latin-1": ({"a.csv": "g,d\né,1\nè,1\n".encode("latin-1")}, {"encoding": "iso-8859-1"}, {"é": 1, "è": 1}),
    "line break": ({"a.csv": 'g,d,note\na,1,"x\ny"\nb,1,z\n'}, {"multiLine": "true"}, {"a": 1, "b": 1}),
    "json lines": ({"a.jsonl": '{"g":"01","d":true}\n{"g":1,"d":false}\n'}, {}, {"01": 1, "1": 1}),
    "json array": (
        {"a.json": '[{"g":"a","d":1},\n{"g":"b","d":1}]'},
        {"multiLine": "true"},
        {"a": 1, "b": 1},
    ),
    "unused nanoseconds": ({"a.parquet": {**ONE, "at": NANOS}}, {}, {"a": 1}),
    "unused column in one file": ({"a.parquet": {**ONE, "x": [1]}, "b.parquet": ONE}, {}, {"a": 2}),
    "folder codes": ({"g=01/a.parquet": {"d": [1]}, "g=1/a.parquet": {"d": [1]}}, {}, {"01": 1, "1": 1}),
    "glob": ({"g=a/a.orc": {"d": [1]}, "g=b/a.orc": {"d": [1]}}, {"path": "g=[a]"}, {"a": 1}),
}
REFUSED = {
    "short row": ({"a.csv": "g,d,x\na,1,2\nb,1\n"}, {}, "too few or too many fields"),
    "long row": ({"a.csv": "g,d,x\na,1,2\nb,1,2,3\n"}, {}, "too few or too many fields"),
    "column order": ({"a.csv": "g,d\n1,1\n", "b.csv": "d,g\n1,0\n"}, {}, "same header"),
    "unclosed quote": ({"a.csv": 'g,d,x\na,1,"x\nb,1,y\nb,1,y\n'}, {"multiLine": "true"}, "not closed"),
    "repeated header": ({"a.csv": "g,d,g\na,1,a\n"}, {}, "repeats 'g'"),
    "semicolons": ({"a.csv": "g;d\na;1\n"}, {}, "`sep`"),
    "latin-1": ({"a.csv": "g,d\né,1\nè,1\n".encode("latin-1")}, {}, "a.csv has bytes .* `encoding`"),
    "dropping": ({"a.csv": "g,d\na,1\n"}, {"mode": "DROPMALFORMED"}, "uncounted"),
    "decimal comma": (
        {"a.csv": 'g,s\na,"0,7"\n'},
        {"spec": fs.Spec(groups="g", score="s")},
        "not numbers: '0,7'",
    ),
    "json lines as one": (
        {"a.json": '{"g":"a","d":1}\n{"g":"b","d":1}\n'},
        {"multiLine": "true"},
        "first record",
    ),
    "broken json": ({"a.json": '{"g":"a","d":1}\n{"g":"b",\n'}, {}, "cut short"),
    "renamed": ({"a.parquet": ONE, "b.parquet": {"h": ["a"], "d": [1]}}, {}, "b.parquet has no column 'g'"),
    "renamed in orc": ({"a.orc": {"g": ["a"], "e": [1]}, "b.orc": ONE}, {}, "a.orc has no column 'd'"),
    "renamed flag": (
        {"a.parquet": {"g": ["a"], "d": [True]}, "b.parquet": {"g": ["a"], "e": [True]}},
        {},
        "b.parquet has no column 'd'",
    ),
    "corrupt": ({"a.parquet": "PAR1 and no more"}, {}, "complete"),
    "delta": ({"a.parquet": ONE, "_delta_log/0.json": "{}"}, {"format": "parquet"}, "delta format"),
    "delta partition": (
        {"p=1/a.parquet": ONE, "_delta_log/0.json": "{}"},
        {"path": "p=1"},
        "delta format",
    ),
    "iceberg": (
        {"data/a.parquet": ONE, "metadata/v1.metadata.json": "{}"},
        {"path": "data"},
        "iceberg format",
    ),
    "no such path": ({}, {"path": "nothing"}, "No file or folder"),
    "no such format": ({}, {"format": "nonesuch"}, "--packages"),
}


@pytest.mark.parametrize(("files", "options", "rows"), RIGHT.values(), ids=RIGHT)
def test_is_read_right(count, files, options, rows):
    assert count(files, **options) == rows


@pytest.mark.parametrize(("files", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_is_refused_with_its_cause(count, files, options, cause):
    with pytest.raises(fs.FairsparkError, match=cause) as refusal:
        count(files, **options)
    assert "\n" not in str(refusal.value)
    assert "org.apache" not in str(refusal.value)

import csv
import io
import random

import pyarrow as pa
import pytest

from fairspark.errors import ConfigError, InputError
from fairspark.sources.readers import text

from .reading import open_files, read, save

PLAIN = "sex,score\nMännlich,0.5\nFéminin,0.25\n"
TABLE = [["Männlich", "Féminin"], [0.5, 0.25]]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data.csv"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.strip(),
        *(PLAIN.replace(",", sep) for sep in ";\t|"),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r")),
        "sep=:\n" + PLAIN.replace(",", ":"),
        "Scores, by sex\n\nRows:,2\n" + PLAIN,
        "sex;score;Sum, EUR\nMännlich;0,5;1\nFéminin;0,25;2\n",
        '"a;b",sex,score\n1,Männlich,0.5\n2,Féminin,0.25\n',
        '"two\nlines";sex;score\n"x\ny";Männlich;0.5\n5" nail;Féminin;0.25\n',
        "sex,score\n\nMännlich,0.5\n,\n  \n,,,,\nFéminin,0.25\n,\n",
        ' SEX , score \nMännlich, "0.5"\nFéminin, 0.25\n',
        "sex,score,\nMännlich,0.5\nFéminin,0.25\n",
        "sex,score\nMännlich,0.5,\nFéminin,0.25,\n",
        ",sex,score\n0,Männlich,0.5\n1,Féminin,0.25\n",
        "sex,score,sex,x,x\nMännlich,0.5,Männlich,1,2\nFéminin,0.25,Féminin,1,2\n",
        "sex,score\nMännlich,0.5\n\ufeffSex,Score\nFéminin,0.25\n",
    ],
)
def test_layouts(file, content):
    assert read(save(file, content), "sex", "#score") == TABLE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("copies", [1, 12_000])
def test_encodings(file, encoding, copies):
    save(file, PLAIN + PLAIN.partition("\n")[2] * (copies - 1), encoding)
    assert read(file, "sex", "#score") == [column * copies for column in TABLE]


def test_a_late_foreign_byte_is_refused_until_the_encoding_is_given(file):
    save(file, "sex,score\n" + "F,1\n" * text.SAMPLE + "é,1\nè,1\n", "cp1252")
    with pytest.raises(InputError, match=r"data\.csv.*`encoding`"):
        read(file, "sex")
    assert read(file, "sex", encoding="cp1252")[0][-2:] == ["é", "è"]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "zst", "lz4"])
def test_compressed_files_are_read_unless_truncated(tmp_path, suffix):
    file = tmp_path / f"data.csv.{suffix}"
    with pa.output_stream(file) as stream:
        stream.write(PLAIN.encode())
    assert read(file, "sex", "#score") == TABLE
    with pytest.raises(InputError, match="Cannot read"):
        read(save(file, file.read_bytes()[:-9]), "sex")


def test_categories_stay_as_written_and_blank_ones_are_rows(file):
    save(file, "code,other\n01,a\n1,a\nNA,a\nnull,a\n,a\ncode,a\n")
    assert read(file, "code") == [["01", "1", "NA", "null", "", "code"]]


def test_total_can_be_a_name(file):
    assert read(save(file, "loss,y\nTotal,1\nTotal,0\n"), "loss") == [["Total", "Total"]]


def test_a_column_can_be_wanted_twice(file):
    assert read(save(file, "age\n07\n"), "age", "#age", "age") == [["07"], [7.0], ["07"]]


def test_a_header_alone_has_no_rows(file):
    assert read(save(file, "sex,score"), "sex", "#score") == [[], []]


def test_a_misspelt_name_still_finds_the_header(file):
    files = open_files(save(file, "Report\nsex;score;y\nF;0,5;1\n"), ["sxe"])
    assert files.columns[:3] == [("sex",), ("score",), ("y",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nsex,score,x\nF,1,1\n\nF,1\nF,1,1\n", "line 5: the row has 2 fields"),
        ("sex,score\nF,0,5\n", "line 2: the row has 3 fields"),
        ('sex,score,x\nF,1,"a\nb"\nF,1,"open\nM,1,c\n', "line 4: a quote"),
        ('sex,score,x\nF,1,"open\nM,1,"again\nM,1,c\n', "line 2: a quote"),
        ('sex,score,x\nF,1,"cut', "line 2: a quote"),
        ('sex,score,"x\nF,1,a\nM,1,b\n', "line 1: a quote"),
        ("sex,score,sex\nF,1,M\n", "2 columns named 'sex'"),
        ("sex,score\nF,1\nscore,sex\n1,F\n", "line 3: the header comes again"),
        ("F,1,a\nsex,score,x\nz,1,a\n", "data above its header"),
        ("sex,score\nF,1\nTotal,1\n,\n", "line 3: the row 'Total'"),
        ("sex,score,\nF,1,\nF,1,\n1,\n", "line 4: the row has 2 fields instead of 3"),
        ("sex,points\nF,1\n", "no column 'score'"),
        ("\n\n", "is empty"),
        ("", "is empty"),
        (bytes(range(256)) * 9, "not UTF-8|binary"),
    ],
)
def test_faults_name_their_place(file, content, message):
    with pytest.raises(InputError, match=rf"data\.csv.*({message})"):
        read(save(file, content), "sex", "#score")


@pytest.mark.parametrize("seed", range(30))
def test_what_a_writer_wrote_comes_back_across_blocks(file, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text, "BLOCK", rng.choice([1, 20, 90, 9999]))
    sep = rng.choice(",;\t|")
    rows = [["".join(rng.choices('aé1,;\t|"\n ', k=rng.randrange(4))) for _ in range(3)] for _ in range(30)]
    rows = [[f"x{a}", b.lstrip(" "), c] for a, b, c in rows]
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(out, delimiter=sep, quoting=quoting).writerows([["one", "two", "three"], *rows])
    assert read(save(file, out.getvalue()), "two", "one") == [[row[i] for row in rows] for i in (1, 0)]
    line = out.getvalue().count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}:"):
        read(save(file, out.getvalue() + "ragged\n"), "one")


@pytest.mark.parametrize(
    ("values", "options", "numbers"),
    [
        (["0,5", "1,234", "1.234,5", "2.000", "-1,5E-2"], {}, [0.5, 1.234, 1234.5, 2000, -0.015]),
        (["1,234.5", "1,234", "1,23,456"], {}, [1234.5, 1234, 123456]),
        (["1 234,5", "1\u00a0000", "2'000"], {}, [1234.5, 1000, 2000]),
        (["1.234", "2"], {}, [1.234, 2]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1.234"], {"decimal": ","}, [1234]),
        (["0,5", "n/a", "", "1,2,3"], {}, ["0.5", "n/a", "", "1,2,3"]),
    ],
)
def test_numbers(file, values, options, numbers):
    save(file, "g|x\n" + "".join(f"a|{value}\n" for value in values))
    assert read(file, "#x", **options) == [numbers]


def test_another_column_settles_the_decimal_mark(file):
    assert read(save(file, "x;y\n52.000;0,5\n"), "#x", "#y") == [[52000], [0.5]]


@pytest.mark.parametrize("content", ["x|y\n1,234|a\n", "x;y\n1.234;a\n", "x|y\n1.234|a\n0,5|a\n"])
def test_ambiguous_numbers_are_refused(file, monkeypatch, content):
    monkeypatch.setattr(text, "BLOCK", 1)
    with pytest.raises(InputError, match=r"'1.234' in column 'x'.*`decimal`"):
        read(save(file, content), "#x")


@pytest.mark.parametrize("options", [{"quotechar": "'"}, {"sep": ";;"}, {"decimal": "x"}, {"encoding": "no"}])
def test_bad_options(file, options):
    with pytest.raises(ConfigError):
        open_files(save(file, PLAIN), options=options)

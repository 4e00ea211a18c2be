"""`fs.Source` in Python and on the command line, and the secrets that it may hold."""

import json
import traceback
from urllib.parse import quote, quote_plus

import pytest

import fairspark as fs
from fairspark.sources.secrets import Secrets
from tests.pipeline.gates import exit_code
from tests.tables import counts_of

SPEC = fs.Spec(groups="g", decision="d")


def test_a_file_with_no_header(tmp_path, capsys):
    (file := tmp_path / "people.data").write_text("39, A, 1\n50, B, 0\n38, A, 0\n")
    source = fs.Source(path=file, format="csv", options={"columns": ["age", "g", "d"]})
    assert counts_of(fs.audit(source, SPEC)) == {"A": (1, 2), "B": (0, 1)}
    with pytest.raises(fs.InputError, match="has 3 columns, but the option `columns` names 2"):
        fs.audit(source.replace(options={"columns": ["g", "d"]}), SPEC)
    options = ["--format", "csv", "--option", "columns=age,g,d", "--group", "g", "--decision", "d"]
    assert exit_code("audit", file, *options) == 0
    assert "3 rows" in capsys.readouterr().out


def test_a_table_and_a_condition_on_the_command_line(spark, capsys):
    spark.sql("SELECT string(id % 2) AS g, id % 3 = 0 AS d, id FROM range(100)").createOrReplaceTempView(
        "made"
    )
    options = ["--where", "id < 40", "--group", "g", "--decision", "d"]
    assert exit_code("audit", "--table", "made", *options) == 0
    assert "made where id < 40: 40 rows" in capsys.readouterr().out
    assert exit_code("audit", "file.csv", "--table", "made", *options) == 2
    assert exit_code("audit", *options) == 2


@pytest.mark.parametrize("where", [None, pytest.param("g <> 'Z'", marks=pytest.mark.spark)])
def test_rows_that_are_no_part_of_the_table_are_counted(tmp_path, where, request):
    if where:
        request.getfixturevalue("spark")
    (file := tmp_path / "a.csv").write_text("Hires,\n2027,\ng,d\nA,1\n,\ng,d\nB,0\n,\n")
    audit = fs.audit(fs.Source(path=file, where=where), SPEC)
    assert audit.tally.rows == 2
    assert [message.partition(": ")[2] for message in audit.findings().message] == [
        "blank rows (2).",
        "repeats of the header (1).",
        "rows above the header (2).",
    ]


SECRET = "s3cr/et p@ss'wörd\\Q9"


@pytest.mark.parametrize(
    "spell", [str, repr, ascii, json.dumps, quote, quote_plus, str.upper, lambda s: s[:9]]
)
def test_a_secret_is_hidden_however_it_is_quoted(monkeypatch, spell):
    monkeypatch.setenv("DB_PASSWORD", SECRET)
    for setting in (("password", SECRET), ("url", "jdbc:x://host/db?user=me&password=${DB_PASSWORD}")):
        with pytest.raises(RuntimeError) as raised, Secrets([setting]).hidden_in_errors():
            raise ValueError(f"cannot connect with {spell(SECRET)}")
        told = "".join(traceback.format_exception(raised.value)).lower()
        assert "cannot connect with" in told
        assert "s3cr" not in told
        assert "q9" not in told


def test_a_variable_is_hidden_where_its_path_was_resolved(tmp_path, monkeypatch):
    (tmp_path / "client-acme").mkdir()
    (tmp_path / "client-acme" / "a.csv").write_text("g,d\nA,1,1\nB,0\nB,0\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLACE", "./client-acme/")
    with pytest.raises(fs.InputError, match=r"\$\{PLACE\}") as raised:
        fs.audit(fs.Source(path="${PLACE}a.csv"), SPEC)
    assert "acme" not in str(raised.value)

"""`fairspark audit` as a user runs it."""

import json
import os
import subprocess
import sys

import pytest

from fairspark.cli import main
from tests.tables import from_counts

COUNTS = ["--group", "g", "--decision", "d", "--weight", "n", "--weight-kind", "frequency"]


def run(*arguments):
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code
    return 0


@pytest.fixture(scope="module")
def lending(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "lending.parquet"
    assert run("sample", path, "--rows", 50_000) == 0
    return [path, "--score", "p_repay", "--threshold", 0.5, "--label", "repaid"]


@pytest.mark.parametrize(
    ("groups", "code"),
    [
        ({"A": (50, 100), "B": (45, 100)}, 0),
        ({"A": (50, 100), "B": (10, 100)}, 3),
        ({"A": (50, 100)}, 4),
        ({}, 4),
    ],
)
def test_exit_codes(tmp_path, groups, code):
    from_counts(**groups).to_csv(tmp_path / "t.csv", index=False)
    assert run("audit", tmp_path / "t.csv", *COUNTS, "--min-ratio", 0.8) == code


@pytest.mark.parametrize(
    ("options", "criteria"),
    [
        ([], []),
        (["--min-ratio", 0.8], ["independence"]),
        (["--max-difference", 0.2], ["independence", "separation", "sufficiency"]),
        (
            ["--max-difference", 0.2, "--criterion", "auc_gap", "--criterion", "calibration"],
            ["auc_gap", "calibration"],
        ),
        (
            ["--min-ratio", 0.8, "--criterion", "separation", "--measure", "true_positive_rate"],
            ["separation"],
        ),
    ],
)
def test_options_choose_the_checks(lending, tmp_path, options, criteria):
    groups = ["--group", "race,sex", "--group", "age", "--bands", "age=30,50"]
    assert run("audit", *lending, *groups, *options, "--json", tmp_path / "new" / "a.json") == 0
    written = json.loads((tmp_path / "new" / "a.json").read_text())
    assert [check["criterion"] for check in written["checks"]] == criteria
    assert {row["attribute"] for row in written["rates"]} == {"race / sex", "age"}
    assert written["roc"][0]["threshold"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--group", "rase"], "group column 'rase' not found. Did you mean 'race'?"),
        (["--group", "application_id"], "Is it an ID?"),
        (["--group", "race", "--criterion", "separation"], "needs a tolerance"),
        (["--group", "race", "--max-difference", 5], "less than 1"),
        (["--group", "race", "--min-ratio", 0.8, "--measure", "accuracy"], "does not apply"),
        (["--group", "race", "--bands", "age"], "takes NAME=VALUE"),
    ],
)
def test_expected_errors_are_one_message(lending, capsys, options, message):
    assert run("audit", *lending, *options) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) == 1


def test_names_stay_text_in_the_terminal(tmp_path, capsys):
    from_counts(**{"[red]x[/red] :smile:": (50, 100), "\x1b[2Jy": (5, 100)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert run("audit", tmp_path / "t.csv", *COUNTS, "--min-ratio", 0.8) == 3
    shown = capsys.readouterr().out
    assert "[red]x[/red] :smile:" in shown
    assert "\x1b" not in shown


def test_an_ascii_log_takes_any_name(tmp_path):
    from_counts(Métis=(50, 100), B=(45, 100)).to_csv(tmp_path / "t.csv", index=False)
    command = [sys.executable, "-m", "fairspark", "audit", tmp_path / "t.csv", *COUNTS, "--min-ratio", "0.8"]
    shown = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert rb"M\xe9tis" in shown


def test_sample_does_not_overwrite(lending):
    assert run("sample", lending[0]) == 2


def test_compas_in_a_process_that_loads_nothing_heavy(reference_data, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "fairspark", "audit", reference_data / "compas.csv"]
    options = "--group race --score decile_score --threshold 5 --label two_year_recid --max-difference 0.1"
    done = subprocess.run(
        [*command, *options.split(), "--json", tmp_path / "a.json"], capture_output=True, text=True
    )
    assert done.returncode == 3
    assert "805 of" in done.stdout
    for heavy in ("pyspark", "great_expectations", "altair", "sklearn", "scipy.stats"):
        assert heavy not in done.stderr
    written = json.loads((tmp_path / "a.json").read_text())
    assert [verdict["status"] for verdict in written["verdicts"]] == ["fail", "fail", "fail", "warn"]
    counts = {(row["group"], row["measure"]): (row["events"], row["total"]) for row in written["rates"]}
    assert counts["Caucasian", "false_positive_rate"] == (349, 1488)
    assert counts["African-American", "false_negative_rate"] == (532, 1901)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "approved"], "--label is given 2 times"),
        (["--min-ratio", 0.9, "--min-ratio=0.1"], "--min-ratio is given 2 times"),
        (["--group", "age", "--bands", "age=30", "--bands", "age=50"], "--bands is given twice for 'age'"),
        (["--min-ratio", 0.8, "--reference", "White", "--reference", "Black"], "one group for each column"),
        (["--min-ratio", 0.8, "--exclude", "race=Asian", "--exclude", "Black"], "or none of them"),
        (["--missing-values", "rase=Asian"], "Did you mean 'race'?"),
        (["--merge-groups", "race=Other"], "COLUMN=NAME:GROUP,GROUP"),
        (["--min-group-shown", 50], "Give --html too"),
        (["--min-coverage", 0.9], "needs a tolerance"),
        (["--option", "sep=;"], "no use with parquet files"),
    ],
)
def test_no_option_is_dropped(lending, capsys, options, message):
    assert run("audit", *lending, "--group", "race", *options) == 2
    assert message in capsys.readouterr().err


def test_values_and_names_by_column(tmp_path):
    groups = {">=25": (60, 100), "<25": (20, 100), "a,b": (20, 100), "x=y": (1, 2), "?": (1, 2)}
    table = from_counts(**groups).astype({"d": object})
    table.loc[len(table)] = ["<25", 7, 1]
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--missing-values", "g=?", "--missing-values", 7, "--merge-groups", 'g=young:<25,"a,b"']
    options += [
        "--min-ratio",
        0.8,
        "--reference",
        ">=25",
        "--exclude",
        "G=x=y",
        "--json",
        tmp_path / "a.json",
    ]
    assert run("audit", tmp_path / "t.csv", *COUNTS, *options) == 3
    gaps = json.loads((tmp_path / "a.json").read_text())["gaps"]
    assert [(row["group"], row["other_group"], row["estimate"]) for row in gaps] == [
        (">=25", ">=25", 0.6),
        ("young", ">=25", 0.2),
        ("(missing)", ">=25", 0.5),
    ]


def test_no_name_aborts_the_process(tmp_path):
    program = """if True:
        import fairspark as fs
        odd = "".join(map(chr, [0xFFFE, 0xFFFF, 0, 8, 0x1B, 0x85, 0xFDD0, 0x1FFFF, 0x10FFFF])) + "<&]]>"
        loans = fs.lending_sample(1500)
        loans[odd], loans[odd + "s"], loans[odd + "r"] = odd + loans.sex, loans.p_repay, odd + loans.region
        fields = {"score": odd + "s", "threshold": 0.5, "label": "repaid", "segments": odd + "r"}
        audit = fs.audit(loans, groups=odd, **fields, checks=fs.Independence(min_ratio=0.99))
        history = audit.verdicts().assign(period=odd, fewest_people=100)
        audit.to_html("page.html", history=history, costs=(1, 1), impact_ratios=True)
        audit.chart("roc").save("roc.svg")
        fs.proxies(loans, group=odd, features=odd + "s").chart().save("growth.svg")
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert r"\ufffe" in (tmp_path / "roc.svg").read_text("utf-8")

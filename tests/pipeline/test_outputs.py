"""No output replaces the data, or is read as data by the next run."""

import pytest

from tests.pipeline.gates import DAYS, config_file, daily_table, exit_code

TABLE = daily_table(rows=300)
COLUMNS = ["--group", "sex", "--score", "s", "--label", "y"]
COSTS = ["--false-positive-cost", 1, "--false-negative-cost", 1, "--criterion", "single"]


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLACE", str(tmp_path))
    (tmp_path / "data").mkdir()
    TABLE.to_json(file := tmp_path / "data" / f"{DAYS[-1]}.json", orient="records")
    (tmp_path / "link.json").symlink_to(file)
    before = file.read_bytes()
    yield
    assert file.read_bytes() == before


@pytest.mark.parametrize("data", ["data", "data/*.json", f"data/{DAYS[-1]}.json", "link.json"])
@pytest.mark.parametrize(
    "command",
    [
        ["audit", *COLUMNS, "--json"],
        ["audit", *COLUMNS, "--html"],
        ["thresholds", *COLUMNS, *COSTS, "--policy"],
        ["proxies", "--group", "sex", "--feature", "s", "--json"],
    ],
)
def test_a_command_does_not_write_over_its_data(command, data, capsys):
    assert exit_code(command[0], data, *command[1:], f"./data/{DAYS[-1]}.json") == 2
    assert "where the data is read from" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "file", "code"),
    [("data", "data/new.json", 2), ("data", "data/_new.json", 0), ("data/2027*", "data/new.json", 0)],
)
def test_an_output_may_lie_beside_the_data_but_not_among_it(data, file, code):
    assert exit_code("audit", data, *COLUMNS, "--json", file) == code


@pytest.mark.parametrize(
    "output",
    [
        {"json": "link.json"},
        {"json": "gate0.yaml"},
        {"store": "data/store"},
        {"store": "file://${PLACE}/data/store"},
        {"json": "report", "html": "./report"},
        {"json": "kept", "store": "kept"},
    ],
)
@pytest.mark.parametrize("command", ["validate", "run"])
def test_a_config_is_refused_before_its_scan(tmp_path, command, output, capsys):
    source = {"path": "data", "period_column": "day"}
    assert exit_code(command, config_file(tmp_path, source, output=output)) == 2
    assert "cannot write" in capsys.readouterr().err


def test_a_period_does_not_lead_an_output_to_the_data(tmp_path):
    source = {"path": "data/2027*", "period_column": "day"}
    gate = config_file(tmp_path, source, output={"store": "store", "json": "data/{period}.json"})
    assert exit_code("run", gate) == 2


def test_only_an_earlier_output_is_replaced(tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "link.json").rename(tmp_path / "links" / "link.json")
    assert exit_code("audit", "links", *COLUMNS, "--json", f"data/{DAYS[-1]}.json") == 2
    for command in (
        ["audit", *COLUMNS, "--json"],
        ["thresholds", *COLUMNS, *COSTS, "--policy"],
        ["proxies", "--group", "sex", "--feature", "s", "--json"],
        ["audit", *COLUMNS, "--json"],
    ):
        assert exit_code(command[0], "links", *command[1:], "out.json") == 0

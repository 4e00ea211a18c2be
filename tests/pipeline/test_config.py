import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

import fairspark as fs
from fairspark.model import periods
from fairspark.pipeline.config import json_schema, load_config
from tests.conftest import ROOT
from tests.pipeline.gates import config_file, daily_table, exit_code, settings

SCHEMA = json.loads((ROOT / "conf" / "schema.json").read_text("utf-8"))
CONFIGS = sorted(ROOT.glob("conf/*.yaml"))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_shipped_configs_fit_the_models_and_the_schema(path):
    assert load_config(path).checks
    jsonschema.validate(YAML(typ="safe").load(path), SCHEMA)


def test_the_schema_has_every_key_and_refuses_others():
    def keys(schema):
        return {name: list(model["properties"]) for name, model in {"": schema, **schema["$defs"]}.items()}

    assert keys(SCHEMA) == keys(json.loads(json_schema())), "python -m fairspark.pipeline.config writes it"
    with pytest.raises(jsonschema.ValidationError, match="wher"):
        jsonschema.validate(settings({"path": "x", "wher": "y"}), SCHEMA)


def test_all_mistakes_are_reported_with_their_keys(tmp_path):
    source = {"path": "x", "period_colum": "day", "time_zone": "Mars", "join": {"table": "t"}}
    checks = [{"criterion": "independence", "min_ration": 0.8}, {"criterion": "separation", "min_ratio": 0.8}]
    spec = {"groups": "g", "decision": "d"}
    with pytest.raises(fs.ConfigError) as error:
        load_config(config_file(tmp_path, source, spec=spec, checks=checks, window=30, output={"jsn": "x"}))
    lines = dict(line.strip().split(": ", 1) for line in str(error.value).splitlines()[1:])
    assert set(lines) == {
        "source.period_colum",
        "source.time_zone",
        "source.join.0.on",
        "checks.0.independence.min_ration",
        "checks.1",
        "output.jsn",
    }
    assert "'period_column'" in lines["source.period_colum"]
    assert "'json'" in lines["output.jsn"]
    assert "needs `label`" in lines["checks.1"]


@pytest.mark.parametrize(
    ("source", "others", "message"),
    [
        ({"path": "x"}, {"checks": []}, "checks: a gate needs a check"),
        ({"path": "x", "table": "t"}, {}, "source: give exactly one"),
        ({}, {}, "source: give exactly one"),
        ({"path": "x"}, {"window": 7}, "window: needs `source.period_column` and `output.store`"),
        ({"path": "x"}, {"output": {"html": "s3a://bucket/x.html"}}, "output.html: must be a file"),
    ],
)
def test_senseless_configs_are_refused(tmp_path, source, others, message):
    with pytest.raises(fs.ConfigError, match=re.escape(message)):
        load_config(config_file(tmp_path, source, **others))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a map"),
        ("a: 1\npassword: hunter2\npassword: hunter2", "line 3: not valid YAML"),
        ("a: [hunter2", "not valid YAML"),
        ("a: &a [*a, *a]", "aliases"),
        (
            "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
            "aliases",
        ),
        ("#" * (2 << 20), "1 MB"),
    ],
    ids=["empty", "repeated key", "cut short", "endless", "merges", "huge"],
)
def test_bad_files_are_refused_without_quoting_values(tmp_path, text, message):
    (tmp_path / "gate.yaml").write_text(text)
    with pytest.raises(fs.FairsparkError, match=message) as error:
        load_config(tmp_path / "gate.yaml")
    assert "hunter2" not in str(error.value)


def test_no_is_a_name(tmp_path):
    (tmp_path / "gate.yaml").write_text(
        "{name: a, source: {path: x}, spec: {groups: g, decision: d},"
        " checks: [{criterion: independence, on: decision, min_ratio: 0.8, reference: NO}]}"
    )
    assert load_config(tmp_path / "gate.yaml").checks[0].reference == "NO"


def test_validate_checks_columns_and_reads_no_row(tmp_path, capsys):
    data = tmp_path / "rows.csv"
    data.write_text(daily_table().to_csv(index=False) + "a,ragged,row\n")
    good = config_file(tmp_path, {"path": data, "period_column": "day"}, output={"store": tmp_path / "store"})
    assert exit_code("validate", good) == 0
    assert not (tmp_path / "store").exists()
    assert exit_code("run", good) == 2
    assert exit_code("validate", config_file(tmp_path, {"path": data, "period_column": "dya"})) == 2
    assert "period column 'dya' not found. Did you mean 'day'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    "expected",
    [
        ["2028-02-28", "2028-02-29", "2028-03-01"],
        ["20261231", "20270101", "20270102"],
        ["2027-01-01T23", "2027-01-02T00", "2027-01-02T01"],
        ["2026-W52", "2026-W53", "2027-W01"],
        ["2026-11", "2026-12", "2027-01"],
        ["202611", "202612", "202701"],
        ["2026-Q3", "2026-Q4", "2027-Q1"],
        ["2025", "2026", "2027"],
    ],
)
def test_calendars(expected):
    first, middle, last = expected
    assert periods.between(first, last) == periods.ending_at(last, 3) == expected
    assert periods.gaps_in([first, last]) == [middle]
    assert periods.in_words(expected) == f"{first} to {last}"


@pytest.mark.parametrize(
    ("start", "end"), [("2027-1-2", "2027-1-3"), ("2027-01-02", "2027-01-01"), ("2027-01", "2027-01-02")]
)
def test_bad_ranges_are_refused(start, end):
    with pytest.raises(fs.ConfigError):
        periods.between(start, end)

"""A proxy limit among an audit's checks."""

import numpy as np
import pandas as pd
import pytest

import fairspark as fs
from tests.pipeline.gates import config_file, exit_code
from tests.report.pages import words
from tests.tables import random_table

TABLE = random_table(0, 3000).assign(height=lambda rows: (rows.sex == "M") + rows.s)
CHECK = fs.ProxyCheck(features=["height", "age"], max_auc=0.7)


def test_it_gives_the_verdict_of_a_search(on_engine):
    checks = [CHECK, fs.Independence(max_difference=0.5)]
    audit = fs.audit(on_engine(TABLE), groups=["race", "sex"], segments="region", decision="d", checks=checks)
    verdicts = audit.verdicts().query("criterion == 'proxy'").set_index("attribute")
    alone = fs.proxies(on_engine(TABLE), group="sex", features=CHECK.features).verdict(
        fs.ProxyLimit(max_auc=0.7)
    )
    assert dict(verdicts.status) == {"race": "pass", "sex": "fail"}
    assert verdicts.difference["sex"] == pytest.approx(alone.auc, abs=0.01)
    assert audit.status == "fail"
    assert "The strongest alone: height" in words(audit.to_html())
    assert "an AUC of at most 0.7" in repr(audit)
    assert set(audit.gaps().criterion) == {"independence"}


def test_a_tally_alone_cannot_pass_it():
    with pytest.raises(fs.ConfigError, match="needs the table's rows"):
        fs.Audit(fs.scan(TABLE, groups="sex", decision="d"), CHECK)
    with pytest.raises(fs.ConfigError, match="`exclude` has no use"):
        CHECK.replace(exclude="F")


def test_a_config_can_name_it(tmp_path, capsys):
    TABLE.to_parquet(source := tmp_path / "t.parquet")

    def outcome(command, features, **others):
        checks = [{"criterion": "proxy", "features": features, "max_auc": 0.7}]
        return exit_code(command, config_file(tmp_path, {"path": source}, checks=checks, **others))

    assert outcome("run", ["height"]) == 3
    assert outcome("validate", ["hieght"]) == 2
    assert outcome("validate", ["height"], output={"store": tmp_path / "store"}) == 2
    errors = capsys.readouterr().err
    assert "Did you mean 'height'" in errors
    assert "a proxy check needs rows" in errors


def test_weights_are_not_ignored():
    with pytest.raises(fs.ConfigError, match="cannot use `weight`"):
        fs.audit(TABLE, groups="sex", decision="d", weight="age", weight_kind="frequency", checks=CHECK)


def test_validate_refuses_a_list_as_a_feature(tmp_path, capsys):
    TABLE.assign(tags=[[1]] * len(TABLE)).to_parquet(source := tmp_path / "t.parquet")
    checks = [{"criterion": "proxy", "features": "tags", "max_auc": 0.7}]
    assert exit_code("validate", config_file(tmp_path, {"path": source}, checks=checks)) == 2
    assert "must hold single values" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y", "%b %d, %Y"])
def test_a_date_reveals_as_much_however_it_is_written(tmp_path, form):
    born = pd.Series(pd.date_range("1950-01-01", periods=2000, freq="9D"))
    table = pd.DataFrame({"age": np.where(born < "1975-06-15", "older", "younger"), "born": born})
    table.assign(born=born.dt.strftime(form)).to_csv(file := tmp_path / "t.csv", index=False)
    typed, written = (fs.proxies(data, group="age", features="born").features() for data in (table, file))
    assert written.auc[0] == typed.auc[0] > 0.99


@pytest.mark.parametrize(("features", "status"), [(["income"], "inconclusive"), (["income", "age"], "warn")])
def test_text_that_never_repeats_is_no_evidence(features, status):
    table = TABLE.assign(income=[f"${height * 50_000:,.2f}" for height in TABLE.height])
    assert (
        fs.audit(table, groups="sex", decision="d", checks=CHECK.replace(features=features)).status == status
    )

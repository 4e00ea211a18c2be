"""A proxy limit among an audit's checks."""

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

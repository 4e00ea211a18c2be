"""Periods, joins, rights and failures of a database source."""

import json
import re
import sys
import threading
import time
import traceback
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairspark as fs
from fairspark import extras
from tests.pipeline.gates import DAYS, SPEC, config, config_file, daily_table, direct, exit_code
from tests.pipeline.spellings import JANUARY_2, NO_DATES, spelled_table
from tests.servers import PASSWORD, free_port
from tests.warehouse.databases import LOOSE_TEXT

FIELDS = {"groups": "g", "decision": "d"}
# Around the night on which New York's clocks go forward.
MOMENTS = pd.date_range("2027-03-12 20:07", "2027-03-16", freq="23min", tz="UTC", unit="us")
OFFSETS = [timezone(timedelta(minutes=minutes)) for minutes in (0, 345, -210, 780)]
SPELLINGS = ["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M %z", "%Y-%m-%d %H:%M:%S.%f%z"]
PERIODS = {
    "instants": MOMENTS,
    "local times": MOMENTS.tz_localize(None),
    "dates": MOMENTS.date,
    "text": MOMENTS.strftime(" %Y-%m-%d"),
    "text with a time": MOMENTS.strftime("%Y-%m-%d %H:%M:%S"),
    "text with an offset": [at.astimezone(OFFSETS[n % 4]).isoformat() for n, at in enumerate(MOMENTS)],
    "other offsets": [
        at.astimezone(OFFSETS[n % 4]).strftime(SPELLINGS[n % 3]) for n, at in enumerate(MOMENTS)
    ],
    "whole hours": MOMENTS.tz_convert("Etc/GMT+8").strftime("%Y-%m-%d %H:%M:%S-08"),
    "text in UTC": MOMENTS.strftime("%Y-%m-%dT%H:%MZ"),
}


def stored_rows(source, folder, *period, zone="America/New_York"):
    dated = source.replace(period_column="decided", time_zone=zone).model_dump(exclude_defaults=True)
    audit = fs.run(config(dated, spec=FIELDS, output={"store": folder}), *period)
    return dict(fs.Store(folder).periods("gate")[["period", "rows"]].to_numpy()), audit


@pytest.mark.parametrize("kind", PERIODS)
def test_periods(database, kind, tmp_path):
    values = pa.concat_arrays([pa.array(PERIODS[kind]), pa.nulls(2, pa.array(PERIODS[kind]).type)])
    turns = np.arange(len(values))
    source = database.source({"decided": values, "g": turns % 2, "d": turns // 2 % 2})
    is_instant = kind not in ("local times", "dates", "text", "text with a time")
    days = (MOMENTS.tz_convert("America/New_York") if is_instant else MOMENTS).strftime("%F").value_counts()
    assert stored_rows(source, tmp_path / "all")[0] == dict(days)
    found, audit = stored_rows(source, tmp_path / "one", "2027-03-14")
    assert found == {"2027-03-14": days["2027-03-14"]}
    assert audit.about["rows with no period, left out"] == "2"


def test_dates_in_other_spellings(database, tmp_path):
    source = database.source(spelled_table().rename(columns={"day": "decided"}))
    for folder, period in (("all", ()), ("one", ["2027-01-02"])):
        found, audit = stored_rows(source, tmp_path / folder, *period)
        assert found["2027-01-02"] == 4 * len(JANUARY_2)
        assert audit.about["rows with no period, left out"] == str(4 * len(NO_DATES))


def test_infinity_in_postgresql_is_no_period(postgresql, tmp_path):
    source = postgresql.source(
        {"decided": ["2027-01-02 12:00Z"] * 2 + ["infinity"], "g": [1, 2, 1], "d": [0, 1, 1]},
        decided="TIMESTAMPTZ",
    )
    for folder, period in (("all", ()), ("one", ["2027-01-02"])):
        assert (
            stored_rows(source, tmp_path / folder, *period)[1].about["rows with no period, left out"] == "1"
        )


def test_periods_that_are_no_days(database, tmp_path):
    months = database.source({"decided": [202701, 202701, 202702], "g": [1, 2, 1], "d": [0, 1, 1]})
    assert stored_rows(months, tmp_path / "months", 202701)[0] == {"202701": 2}
    rows = {"decided": ["o'clock", "o'clock", "O'CLOCK"], "g": [1, 2, 1], "d": [0, 1, 1]}
    names = database.source(rows, decided=LOOSE_TEXT[database.name])
    assert stored_rows(names, tmp_path / "names", "o'clock")[0] == {"o'clock": 2}


def test_zero_dates_of_mariadb_have_no_period(mariadb, tmp_path):
    for kind in ("DATE", "DATETIME", "TIMESTAMP"):
        rows = {
            "decided": ["2027-01-02 12:00"[: 10 if kind == "DATE" else 16]] * 2 + ["0000-00-00"],
            "g": [1, 2, 1],
            "d": [0, 1, 1],
        }
        found, audit = stored_rows(mariadb.source(rows, decided=kind), tmp_path / kind, "2027-01-02")
        assert (found, audit.about["rows with no period, left out"]) == ({"2027-01-02": 2}, "1")


def test_a_night_reads_its_own_rows_by_the_index(postgresql, statements, tmp_path):
    postgresql.run(
        "CREATE TABLE year AS SELECT timestamptz '2027-01-01' + n * interval '5 min' AS decided, "
        "n % 2 AS g, n / 2 % 2 AS d FROM generate_series(1, 100000) n",
        "CREATE INDEX ON year (decided)",
        "ANALYZE year",
    )
    assert stored_rows(fs.Source(url=postgresql.url, table="public.year"), tmp_path, "2027-06-01")[0] == {
        "2027-06-01": 288
    }
    with postgresql.engine.connect() as connection:
        plan = (
            connection.exec_driver_sql(
                f"EXPLAIN {statements[0]}", dict.fromkeys(["periods_1", "periods_2"], "2027-06-01")
            )
            .scalars()
            .all()
        )
    assert "Index" in str(plan)
    assert "Seq Scan" not in str(plan)


def test_several_joins(database, statements):
    table = daily_table().assign(s=lambda rows: rows.s.clip(upper=1), loan=lambda rows: rows.id + 5000)
    people = database.source(table[["id", "race", "sex", "loan"]].assign(id=table.id.astype(str))[100:])
    outcomes = database.source(table[["loan", "y"]].rename(columns={"loan": "ref"}).astype({"ref": float}))
    joins = [
        {"table": people.table, "on": "id"},
        {"query": f"SELECT * FROM {outcomes.table}", "on": {"loan": "ref"}},
    ]
    source = database.source(table[["id", "s", "day"]]).replace(join=joins, period_column="day")
    table.loc[:99, ["race", "sex", "y"]] = None
    assert fs.scan(source, SPEC) == direct(table)
    assert len(statements) == 1
    assert fs.run(config(source.model_dump()), DAYS[1]).tally == direct(table, DAYS[1:2])


def test_join_keys_match_as_they_do_on_spark(database):
    def groups(mine, theirs, **types):
        left = database.source({"id": mine, "d": [1] * len(mine)}, **types)
        right = database.source({"id": theirs, "g": [f"g{n}" for n in range(len(theirs))]}, **types)
        tally = fs.scan(left.replace(join={"table": right.table, "on": "id"}), **FIELDS)
        return {
            tally.groups[group][1][0]: rows
            for group, rows in zip(tally.cells["group"], tally.cells["rows"], strict=True)
        }

    assert groups([1, 3, 4], ["01", "3.0", " 4 ", "", ""]) == {"g1": 1, "g2": 1, None: 1}
    assert groups([1e15, 2.5, None], ["1000000000000000", "2.5", None]) == {"g0": 1, "g1": 1, None: 1}
    assert groups(["a", "é"], ["A", "e", "a"], id=LOOSE_TEXT[database.name]) == {"g2": 1, None: 1}
    assert groups([2**60], [2**60 + 1, 2**60]) == {"g1": 1}
    assert groups([1], [1, 2, 2]) == {"g0": 1}
    assert groups([b"\xff\x01", b"\xfe\x01", b" a"], [b"\xfe\x01", b"\xfd\x01", b"a "]) == {"g0": 1, None: 2}
    if database.name != "sqlite":
        midnight = datetime(2027, 1, 2)
        assert groups([midnight.date()], [midnight.replace(hour=1), midnight]) == {"g1": 1}
        with pytest.raises(fs.InputError, match="cannot be compared safely"):
            groups([midnight], [midnight.replace(tzinfo=timezone.utc)])
    with pytest.raises(fs.InputError, match="several rows for one value"):
        groups([1, 2], [1, 2, 2])
    with pytest.raises(fs.InputError, match="too long to be exact"):
        groups([2**60], [float(2**60)])


def test_a_database_joins_only_its_own_tables():
    with pytest.raises(fs.ConfigError, match="only `join` its own"):
        fs.Source(url="sqlite:///a.db", table="t", join={"path": "people.csv", "on": "id"})
    with pytest.raises(fs.ConfigError, match="jdbc format"):
        fs.Source(path="t.csv", join={"url": "sqlite:///a.db", "table": "t", "on": "id"})


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_a_role_that_may_only_read_suffices(server, request):
    database, password = request.getfixturevalue(server), "p@ss word/%40#"
    source = database.source({"g": ["a", "b"], "d": [0, 1]})
    role = "reader LOGIN PASSWORD" if server == "postgresql" else "reader IDENTIFIED BY"
    database.run(f"CREATE USER {role} '{password}'", f"GRANT SELECT ON {source.table} TO reader")
    audit = fs.audit(source.replace(options={"user": "reader", "password": password}), **FIELDS)
    assert audit.tally.rows == 2
    assert not any(secret in audit.to_json() + audit.to_html() for secret in (password, PASSWORD))


def test_a_query_changes_nothing(database):
    source = database.source({"g": ["a", "b"], "d": [0, 1]})
    delete = f"DELETE FROM {source.table}"
    for changed in (
        {"table": None, "query": f"{delete} RETURNING *"},
        {"where": f"1 = 1); {delete} WHERE (1 = 1"},
    ):
        with pytest.raises(fs.InputError):
            fs.scan(source.replace(**changed), **FIELDS)
    assert fs.scan(source, **FIELDS).rows == 2


def refusal(source, error=fs.FairsparkError):
    with pytest.raises(error) as raised:
        fs.scan(source, **FIELDS)
    assert "\n" not in str(raised.value)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value)) + repr(source)
    return str(raised.value)


def test_mistakes_are_one_line(database):
    source = database.source({"g": ["a"], "e": [1]})
    assert "nowhere" in refusal(source.replace(table="nowhere"))
    assert "nothing" in refusal(source.replace(where="nothing = 1"))
    assert "column 'd' not found" in refusal(source)
    twice = f"SELECT *, 1 AS d FROM {source.table} AS one JOIN {source.table} AS other USING (e)"
    assert re.search("ambiguous|Duplicate", refusal(source.replace(table=None, query=twice)))


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_no_way_in_is_one_line(server, request):
    url = request.getfixturevalue(server).engine.url
    for changed in ({"password": f"{PASSWORD} too"}, {"port": free_port()}, {"database": "nothing"}):
        address = url.set(**changed).render_as_string(hide_password=False)
        assert "could not be reached" in refusal(fs.Source(url=address, table="t"), fs.InputError)
    given = url.render_as_string(hide_password=False)
    assert refusal(fs.Source(url=given, table="t", options={"charset": "none"}))
    assert "colour" in refusal(fs.Source(url=given, table="t", options={"colour": "red"}))
    assert "option `password`" in refusal(fs.Source(url=given.replace(PASSWORD, f"a@{PASSWORD}"), table="t"))


def test_what_is_not_installed_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    told = refusal(fs.Source(url=f"mysql://me:{PASSWORD}@127.0.0.1:{free_port()}/db", table="t"))
    assert "`pip install pymysql`, and begin the `url` with mysql+pymysql://" in told
    assert "jdbc format" in refusal(fs.Source(url=f"oracle://127.0.0.1:{free_port()}/db", table="t"))
    assert "no database file" in refusal(fs.Source(url=f"sqlite:///{tmp_path}/typo.db", table="t"))
    assert not list(tmp_path.iterdir())
    monkeypatch.setitem(extras._OLDEST, "sqlalchemy", (99, 0))
    assert 'pip install "sqlalchemy>=99.0"' in refusal(fs.Source(url="sqlite://", table="t"))


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_a_lost_connection_stores_nothing(server, request, tmp_path, capsys):
    database = request.getfixturevalue(server)
    sleep, find, end = {
        "postgresql": (
            "pg_sleep(60) IS NULL",
            "pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
            "SELECT pg_terminate_backend({})",
        ),
        "mariadb": (
            "SLEEP(60)",
            "id FROM information_schema.processlist WHERE state = 'User sleep'",
            "KILL {}",
        ),
    }[server]
    table = database.source({"g": ["a", "b"], "d": [0, 1]}).table

    def cut():
        while True:
            with database.engine.connect() as connection:
                if found := connection.exec_driver_sql(f"SELECT {find}").scalar():
                    return connection.exec_driver_sql(end.format(found)).close()
            time.sleep(0.05)

    threading.Thread(target=cut, daemon=True).start()
    source = {"url": database.url, "table": table, "where": f"d = 0 OR {sleep}"}
    gate = config_file(tmp_path, source, spec=FIELDS, output={"store": tmp_path / "store"})
    assert exit_code("run", gate, "--period", DAYS[0]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "the connection was lost" in line
    assert not (tmp_path / "store").exists()


def test_the_command_line_and_a_job(sqlite, tmp_path, monkeypatch, capsys):
    rows = pa.table({"g": ["a", "b"] * 200, "d": [1, 0] * 200})
    source = sqlite.source(rows)
    monkeypatch.setenv("WAREHOUSE", sqlite.url)
    monkeypatch.setenv("PATH", "")  # No Java.
    terms = ["--group", "g", "--decision", "d", "--min-ratio", 0.8, "--json", tmp_path / "result.json"]
    assert (
        exit_code("audit", "--url", "${WAREHOUSE}", "--query", f"SELECT * FROM {source.table}", *terms) == 3
    )
    assert "counted by one query in SQLite" in " ".join(capsys.readouterr().out.split())
    assert json.loads((tmp_path / "result.json").read_text())["about"]["source"].endswith(" in ${WAREHOUSE}")
    gate = config_file(tmp_path, source.model_dump(), spec=FIELDS)
    assert exit_code("run", gate, "--engine", "spark") == 3
    pq.write_table(rows, tmp_path / "rows.parquet")
    assert exit_code("audit", tmp_path / "rows.parquet", "--url", sqlite.url, *terms) == 2

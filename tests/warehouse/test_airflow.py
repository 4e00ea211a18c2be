"""The shipped DAG, under `airflow dags test`."""

import os
import sqlite3
import subprocess

import pytest

from tests.conftest import ROOT, need
from tests.pipeline.nights import day, gate_file
from tests.tables import stacked

AIRFLOW = ROOT / ".venv-airflow/bin/airflow"


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Runs the DAG at noon on a day. Gives the task's state, its number of tries and the log."""
    need(AIRFLOW.exists(), "run `make test-warehouse`")
    home = tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    dag = (ROOT / "jobs/airflow_dag.py").read_text()
    (home / "dags/gate.py").write_text(dag.replace("timedelta(minutes=10)", "timedelta(seconds=0)"))
    config = gate_file(home, stacked(day("2027-01-01"), day("2027-01-02", 0.6, 0.3)), window=1)
    environment = os.environ | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}

    def airflow(*arguments, **more):
        return subprocess.run(
            [AIRFLOW, *arguments], env=environment | more, capture_output=True, text=True, timeout=600
        )

    def run(date, config=config):
        done = airflow(
            "dags", "test", "fairness_gate", f"{date}T12:00:00+00:00", FAIRSPARK_CONFIG=str(config)
        )
        query = "SELECT state, try_number FROM task_instance ORDER BY start_date DESC"
        return *sqlite3.connect(home / "airflow.db").execute(query).fetchone(), done.stdout + done.stderr

    assert airflow("db", "migrate").returncode == 0
    return run


def test_an_open_gate_succeeds(night):
    state, tries, log = night("2027-01-02")
    assert (state, tries) == ("success", 1), log[-3000:]


def test_a_closed_gate_fails_once_with_its_sentence(night):
    state, tries, log = night("2027-01-03")
    assert (state, tries) == ("failed", 1), log[-3000:]
    assert "30.0% for B (300 of 1,000) and 60.0% for A (600 of 1,000)" in log


def test_an_error_is_retried(night):
    state, tries, log = night("2027-01-04", config="nowhere.yaml")
    assert (state, tries) == ("failed", 3), log[-3000:]

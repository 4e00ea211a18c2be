"""A nightly gate as an Airflow 3 DAG. Copy it to the DAGs folder, and set FAIRSPARK_CONFIG on the workers.

Each run judges the day before its own, in the source's time zone. Put what must wait for an open gate
downstream of `gate`.
"""

import os
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException
from airflow.timetables.trigger import CronTriggerTimetable


def judge_yesterday(**context: Any) -> str:
    import fairspark as fs  # In the task, so that Airflow parses this file quickly.
    from fairspark.pipeline.runner import open_config

    config = open_config(os.environ["FAIRSPARK_CONFIG"], alerts_on_mistakes=True)
    moment = context.get("logical_date") or context["dag_run"].run_after
    yesterday = moment.astimezone(ZoneInfo(config.source.time_zone)).date() - timedelta(days=1)
    audit = fs.run(config, yesterday)
    summary = audit.summary(min_group_shown=config.output.min_group_shown)
    if not audit.success:
        # A retry would find the same. An error, such as a lost connection, is retried.
        raise AirflowFailException(summary)
    print(summary)
    return audit.status


with DAG(
    "fairness_gate",
    schedule=CronTriggerTimetable("0 12 * * *", timezone="UTC"),
    start_date=datetime(2027, 1, 1, tzinfo=ZoneInfo("UTC")),
    catchup=False,
    max_active_runs=1,
) as dag:
    gate = task(judge_yesterday, task_id="gate", retries=2, retry_delay=timedelta(minutes=10))()

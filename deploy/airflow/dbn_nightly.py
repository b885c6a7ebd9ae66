"""An Airflow 3 DAG that runs a job file each night, on the 90 days up to the run's date.

It calls the `dbn` command, which is best installed apart from Airflow. In the environment of
Airflow's workers, set DBN_JOB to the job file, DBN_COMMAND if `dbn` is not on the PATH, and
whatever the job file and the store need.
"""

import os
import subprocess
from datetime import UTC, datetime, timedelta

from airflow.sdk import dag, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

WINDOW = timedelta(days=90)
WRONG_INPUT = 2


@dag(
    schedule="30 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
)
def dbn_nightly() -> None:
    @task(retries=3, retry_delay=timedelta(minutes=10), execution_timeout=timedelta(hours=6))
    def fit() -> None:
        run = get_current_context()["dag_run"]
        day = (run.logical_date or run.run_after).date()
        window = {"SINCE": str(day - WINDOW), "UNTIL": str(day)}
        command = [os.environ.get("DBN_COMMAND", "dbn"), "run", os.environ["DBN_JOB"]]
        finished = subprocess.run(command, env=os.environ | window, check=False)
        if finished.returncode == WRONG_INPUT:
            raise AirflowFailException("The input is wrong, so a retry is useless. See the log.")
        finished.check_returncode()

    fit()


dbn_nightly()

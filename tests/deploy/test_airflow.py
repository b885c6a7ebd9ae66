"""The DAG, imported and run by a real Airflow, which starts no server for that."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import dbn
from tests.support import need_program

pytestmark = pytest.mark.deploy

ROOT = Path(__file__).parents[2]


def test_the_dag_fits_its_window_and_does_not_retry_wrong_input(lake, tmp_path):
    program = need_program("airflow")
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "deploy/airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "DBN_COMMAND": str(Path(sys.executable).with_name("dbn")),
        "DBN_JOB": str(ROOT / "jobs/nightly.toml"),
        "LAKE": str(lake),
    }

    def airflow(*words):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([program, *words], env=environment, timeout=300, **output)

    airflow("db", "migrate").check_returncode()
    night = airflow("dags", "test", "dbn_nightly", "2026-06-01")
    assert night.returncode == 0, night.stdout
    record = dbn.load(lake / "model").fit
    assert record["options"]["filter"] == ["day>=2026-03-03", "day<=2026-06-01"]
    assert record["rows"] == 100

    (lake / "graph.csv").write_text("from,to\na,misspelt\n")
    night = airflow("dags", "test", "dbn_nightly", "2026-06-02")
    assert night.returncode != 0
    assert night.stdout.count("has no column 'misspelt'") == 1
    assert "a retry is useless" in night.stdout

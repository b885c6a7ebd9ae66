"""Every failure ends in bounded time, with its own status, and leaves the last model in place."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dbn
from tests.reference import gaussian_chain
from tests.runtime.processes import DBN, dask_cluster, process, wait_until
from tests.services import free_port

ROOT = Path(__file__).parents[2]
GRAPH = "[a][b|a]"


@pytest.fixture
def job(tmp_path):
    """Runs `dbn fit` as a process, after a fit that succeeded, and sees that it changes nothing."""
    dbn.simulate(gaussian_chain("ab"), 500, tmp_path / "data", files=2)
    dbn.fit(tmp_path / "data", GRAPH, out=tmp_path / "out")
    before = (tmp_path / "out" / "model.json").read_bytes()

    def run(*words, data=tmp_path / "data", limit=None, **variables):
        command = [*DBN, "fit", data, "--graph", GRAPH, "--out", tmp_path / "out", *words]
        options = {"capture_output": True, "text": True, "timeout": 120, "preexec_fn": limit}
        result = subprocess.run(command, env=os.environ | variables, **options)
        assert (tmp_path / "out" / "model.json").read_bytes() == before
        return result

    return run


def test_an_unreachable_scheduler(job):
    patience = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    result = job("--scheduler", f"tcp://127.0.0.1:{free_port()}", **patience)
    assert (result.returncode, "Cannot reach a Dask scheduler" in result.stderr) == (3, True)


def test_no_workers_and_then_one_of_another_version(job, tmp_path):
    (tmp_path / "older" / "dbn").mkdir(parents=True)
    (tmp_path / "older" / "dbn" / "__init__.py").write_text("__version__ = '0.0.1'")
    with dask_cluster(tmp_path) as cluster:
        result = job("--scheduler", cluster.address, DASK_DBN__WORKER_TIMEOUT="1s")
        assert (result.returncode, "no workers" in result.stderr) == (3, True)
        cluster.add_workers(1, PYTHONPATH=str(tmp_path / "older"))
        result = job("--scheduler", cluster.address)
        assert (result.returncode, "has dbn 0.0.1" in result.stderr) == (2, True)


def test_an_unreachable_store(job):
    result = job(data="s3://lake/data", AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, "s3://lake/data" in result.stderr) == (3, True)


def test_wrong_credentials_are_named_but_not_shown(job, s3, minio_only):
    result = job(data=f"{s3}/data", AWS_SECRET_ACCESS_KEY="not-the-secret")
    assert (result.returncode, "Check the credentials" in result.stderr) == (2, True)
    assert "not-the-secret" not in result.stderr


def test_a_full_disk(job):
    result = job(limit=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert (result.returncode, "the disk is full" in result.stderr) == (3, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_long_job(tmp_path, number):
    command = [*DBN, "simulate", "--random", "graph", "--rows", 10**8, "--out", tmp_path]
    with process(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as running:
        wait_until(lambda: any(tmp_path.rglob("*.parquet")))
        running.send_signal(number)
        assert running.wait(30) == 128 + number
    assert not (tmp_path / "_SUCCESS").exists()


def test_one_trial_of_each_fault_in_the_campaign(minio_only):
    command = [sys.executable, "-m", "jobs.faults", "--trials", "8"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert "| all | 8 |" in result.stdout

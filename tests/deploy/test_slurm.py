"""The Slurm example on a real Slurm of one node, on loopback."""

import ipaddress
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import dbn
from tests.runtime.processes import process, wait_until
from tests.services import free_port
from tests.support import lacking, need, need_program

pytestmark = pytest.mark.deploy

ROOT = Path(__file__).parents[2]

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm():
    """The environment in which Slurm's commands reach it."""
    munged, controller, node = map(need_program, ("munged", "slurmctld", "slurmd"))
    need("dask_jobqueue")
    host = socket.gethostname().partition(".")[0]
    # Slurm's daemons listen at the address of the machine's name.
    if os.geteuid() or not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback:
        lacking("root, on a machine whose name stands for loopback")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # Short, for sockets.
        text = CONFIGURATION.format(host=host, ports=(free_port(), free_port()), folder=folder)
        (folder / "slurm.conf").write_text(text)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key-file").write_bytes(os.urandom(64))
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
        files = [
            f"--{n}={folder}/munge.{n}" for n in ("socket", "key-file", "pid-file", "seed-file")
        ]
        stack.enter_context(process([munged, "--foreground", "--force", *files]))
        wait_until((folder / "munge.socket").exists)
        for daemon in (controller, node):
            stack.enter_context(process([daemon, "-D"], env=environment))
        wait_until(lambda: ask(environment, "sinfo", "--format=%T") == "idle")
        yield environment


def ask(environment, *words):
    answer = subprocess.run([*words, "--noheader"], env=environment, capture_output=True, text=True)
    return answer.stdout.strip()


def test_the_example_fits_on_workers_from_slurm_and_gives_them_back(slurm, lake):
    command = [sys.executable, ROOT / "deploy/slurm/fit.py", ROOT / "jobs/nightly.toml"]
    command += ["--interface=lo", "--jobs=1", "--cores=2", "--wait=3m"]
    environment = slurm | {"LAKE": str(lake), "SINCE": "2026-06-01"}
    subprocess.run(command, env=environment, cwd=lake.parent, check=True)

    model = dbn.load(lake / "model")
    expected = dbn.fit(lake / "events", lake / "graph.csv", filter="day>=2026-06-01")
    assert model.fit["scheduler"] == "cluster"
    assert model.nodes["b"].coefficients == pytest.approx(expected.nodes["b"].coefficients, 1e-12)
    wait_until(lambda: ask(slurm, "squeue") == "")
    assert "Registered to:" in next(lake.parent.glob("slurm-*.out")).read_text()

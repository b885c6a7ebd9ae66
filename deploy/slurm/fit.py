"""Runs a job file on workers from Slurm, and exits as `dbn run` does.

    pip install dask-jobqueue cryptography
    python deploy/slurm/fit.py jobs/nightly.toml --interface ib0 --jobs 10

The nodes must share this Python environment and the working folder.
"""

import signal
import sys

import click
import dask
from dask_jobqueue import SLURMCluster
from distributed import Client

from dbn.cli.app import app

# The status pages have no password, so they stay on loopback.
LOOPBACK = "127.0.0.1:0"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("job")
@click.option("--interface", required=True, help="Of the cluster's own network, such as ib0.")
@click.option("--jobs", default=4, help="Slurm jobs to ask for.")
@click.option("--cores", default=8, help="For each job: one worker process on each.")
@click.option("--walltime", default="02:00:00")
@click.option("--queue", help="The partition.")
@click.option("--wait", default="2h", help="How long to go on without any worker.")
def fit(job: str, jobs: int, cores: int, wait: str, **slurm: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwinding cancels the Slurm jobs.
    with (
        dask.config.set({"dbn.worker-timeout": wait}),
        SLURMCluster(
            job_name="dbn",
            n_workers=jobs * cores,
            cores=cores,
            processes=cores,
            memory=f"{2 * cores}GiB",
            security=True,  # TLS with throw-away keys, since other users share the network.
            scheduler_options={"dashboard": False, "dashboard_address": LOOPBACK},
            worker_extra_args=["--no-dashboard", "--dashboard-address", LOOPBACK],
            **slurm,
        ) as cluster,
        Client(cluster),
    ):
        app(["run", job], prog_name="dbn")


if __name__ == "__main__":
    fit()

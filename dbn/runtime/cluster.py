"""Runs a job on a Dask cluster, and gives up in bounded time when the cluster cannot run it."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, LocalCluster

from dbn.errors import InfrastructureError
from dbn.runtime.graphs import Job, unique, version_mismatch
from dbn.runtime.progress import Progress
from dbn.storage.failures import redact
from dbn.version import __version__

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_MOST_MARKERS = 32


class Cluster:
    name = "cluster"

    def __init__(self, client: Client) -> None:
        self.client = client
        self.address = redact(client.scheduler.address if client.scheduler else "the client")
        self.patience = parse_timedelta(dask.config.get("dbn.worker-timeout", "60s"))
        self.last_seen = time.monotonic()
        with self._explained():
            while not self._has_workers():
                time.sleep(_POLL_SECONDS / 5)
            self._check_versions()

    def compute(self, job: Job, progress: Progress) -> Any:
        # A future would keep a step's result in memory, so progress is read from empty markers.
        graph, name = dict(job.graph), unique("done")
        watched = job.steps[:: len(job.steps) // _MOST_MARKERS + 1]
        markers = [(name, at) for at in range(len(watched))]
        for marker, step in zip(markers, watched, strict=True):
            graph[marker] = Task(marker, _nothing, TaskRef(step))
        self.last_seen = time.monotonic()
        with self._explained():
            result, *marks = self.client.get(graph, [job.result, *markers], sync=False)
            try:
                while not _finishes(result):
                    progress.show(len(job.steps) * sum(mark.done() for mark in marks) // len(marks))
                    self._has_workers()
                return result.result()
            finally:
                for future in (result, *marks):
                    future.release()

    def _has_workers(self) -> bool:
        """Raises once there has been none for too long: Dask itself would wait for ever."""
        if self.client.nthreads():
            self.last_seen = time.monotonic()
            return True
        if time.monotonic() - self.last_seen > self.patience:
            raise InfrastructureError(
                f"The scheduler at {self.address} has had no workers for {self.patience:g} s. "
                "Start some, or allow more time with DASK_DBN__WORKER_TIMEOUT=10m."
            )
        return False

    def _check_versions(self) -> None:
        def installed() -> str | None:  # Nested, so that it is sent as code and needs no dbn.
            try:
                return str(__import__("dbn").__version__)
            except (ImportError, AttributeError):
                return None

        answers = self.client.run(installed, on_error="ignore")
        versions = {f"The worker at {address}": theirs for address, theirs in answers.items()}
        versions["The scheduler"] = self.client.run_on_scheduler(installed)
        for who, theirs in versions.items():
            if theirs != __version__:
                raise version_mismatch(who, theirs, __version__)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise InfrastructureError(
                "Several workers died while running one task. If they ran out of memory, give "
                "them 1 GB for each thread; otherwise a retry may help."
            ) from None
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                raise InfrastructureError(
                    f"Lost the cluster at {self.address} ({error}). A retry may help."
                ) from None
            raise


def _nothing(_: Any) -> None:
    return None


def _finishes(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=_POLL_SECONDS)
    return future.done() and future.status != "lost"


@contextmanager
def open_cluster(where: Client | str) -> Iterator[Cluster]:
    """Use a client, start a "local" cluster or connect to an address; close only what we open."""
    with ExitStack() as stack:
        target: Any = where
        if where == "local":
            target = stack.enter_context(local_cluster(CPU_COUNT))
        if not isinstance(target, Client):
            try:
                target = stack.enter_context(Client(target, set_as_default=False))
            except OSError:
                raise InfrastructureError(
                    f"Cannot reach a Dask scheduler at {redact(str(where))}. Check the address, "
                    "and that the scheduler is running."
                ) from None
        yield Cluster(target)


def local_cluster(workers: int) -> LocalCluster:
    """One-thread worker processes. Nothing, not even the dashboard, listens beyond loopback."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )

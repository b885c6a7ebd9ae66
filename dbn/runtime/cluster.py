"""Runs a job on a Dask cluster, and gives up in bounded time when the cluster cannot run it."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, LocalCluster

from dbn.errors import DbnError, InfrastructureError, InputError
from dbn.runtime.graphs import Job, version_mismatch
from dbn.runtime.progress import Progress
from dbn.storage.failures import redact
from dbn.version import __version__

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_MOST_WATCHED = 64
_VERSION_SECONDS = 5
_CLOSING_SECONDS = 2

_LOCAL_SETTINGS = {
    # These two feed a dashboard, and there is none.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Dask's own value hands every freed array back to the system, which must zero the next one.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class Cluster:
    name = "cluster"

    def __init__(self, client: Client) -> None:
        self.client = client
        self.address = redact(client.scheduler.address if client.scheduler else "the client")
        self.patience = _seconds("dbn.worker-timeout", "60s")
        self.reply_seconds = max(self.patience, _seconds("distributed.comm.timeouts.connect"))
        self.last_seen = time.monotonic()
        with self._explained():
            while not self._has_workers():
                time.sleep(_POLL_SECONDS / 5)
            self._check_versions()

    def compute(self, job: Job, progress: Progress) -> Any:
        self.last_seen = time.monotonic()
        with self._explained():
            result = self.client.get(job.graph, job.result, sync=False)
            try:
                while not _finishes(result):
                    self._has_workers()
                    progress.show(self._steps_done(job))
                return self._fetch(result)
            finally:
                result.release()

    def _steps_done(self, job: Job) -> int:
        """Asked about a sample, since a future for each step would keep its result in memory."""
        watched = job.steps[:: len(job.steps) // _MOST_WATCHED + 1]
        ask = self.client.scheduler.get_task_status
        states = self.client.sync(ask, keys=watched, callback_timeout=self.reply_seconds)
        done = sum(state in ("memory", "released") for state in states.values())
        return len(job.steps) * done // len(watched)

    def _fetch(self, result: Future[Any]) -> Any:
        """The result may be large, but its worker may also have been the last, and have died."""
        seconds = self.reply_seconds
        while True:
            try:
                return result.result(timeout=seconds)
            except TimeoutError:
                if result.status == "error":  # The task's own.
                    raise
                self._has_workers()
                seconds *= 2

    def _has_workers(self) -> bool:
        """Raises once there has been none for too long: Dask itself would wait for ever."""
        if self.client.nthreads(callback_timeout=self.reply_seconds):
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

        answers = {}
        with suppress(TimeoutError):  # One worker may be dying. Each task checks again.
            answers = self.client.run(
                installed, on_error="ignore", callback_timeout=_VERSION_SECONDS
            )
        versions = {f"The worker at {address}": theirs for address, theirs in answers.items()}
        versions["The scheduler"] = self.client.run_on_scheduler(
            installed, callback_timeout=self.reply_seconds
        )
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
        except DbnError:
            raise
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                cause = redact(str(error)).rstrip(".") or "no answer"
                raise InfrastructureError(
                    f"The cluster at {self.address} failed ({cause}). A retry may help."
                ) from None
            raise


def _seconds(setting: str, default: str | None = None) -> float:
    value = dask.config.get(setting, default)
    try:
        return float(parse_timedelta(value))
    except (ValueError, KeyError, IndexError):
        raise InputError(f"Dask's {setting} is {value!r}. Write a time such as 90s.") from None


def _finishes(future: Future[Any]) -> bool:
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
            target = _connect(target)
            stack.callback(_disconnect, target)
        yield Cluster(target)


def _connect(target: Any) -> Client:
    try:
        return Client(target, set_as_default=False)
    except OSError:
        raise InfrastructureError(
            f"Cannot reach a Dask scheduler at {redact(str(target))}. Check the address, that the "
            "scheduler is running, and that both sides have the same TLS settings."
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(redact(f"Cannot use the scheduler {target!r}: {error}")) from None


def _disconnect(client: Client) -> None:
    with suppress(TimeoutError):  # A scheduler that hangs takes no leave.
        client.close(timeout=_CLOSING_SECONDS)


def local_cluster(workers: int) -> LocalCluster:
    """One-thread worker processes. Nothing, not even the dashboard, listens beyond loopback."""
    with dask.config.set(_LOCAL_SETTINGS):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,  # A task's error is told once, by the driver.
        )

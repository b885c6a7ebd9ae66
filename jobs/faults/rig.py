"""What the trials share: a store, the proxy before it, a cluster, and a way to start drivers."""

import multiprocessing
import os
import signal
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dask
import s3fs
from distributed import Client, LocalCluster

from dbn.cli import main
from dbn.runtime.cluster import local_cluster
from jobs.faults.proxy import Proxy, proxy_to
from tests.services import free_port, s3_environment, s3_server

BUCKET = "faults"
WORKERS = 2

_FORKS = multiprocessing.get_context("forkserver")
# Waits are counted in ticks, and not by the clock, so a suspended machine fails no trial.
_TICK_SECONDS = 0.1
_MOST_TICKS = 1800


class Driver:
    """The `dbn` command, in a process of its own."""

    def __init__(self, words: list[str], folder: Path) -> None:
        self.log = folder / f"{uuid.uuid4().hex}.log"
        self.log.touch()
        self.process = _FORKS.Process(target=_command, args=(words, self.log))
        self.process.start()

    def send(self, number: signal.Signals) -> bool:
        """Whether it was still there."""
        with suppress(ProcessLookupError):
            if self.process.pid and self.process.is_alive():
                os.kill(self.process.pid, number)
                return True
        return False

    def wait(self) -> int | None:
        """The exit status, negative for a signal; None if it hung."""
        for _ in range(_MOST_TICKS):
            self.process.join(_TICK_SECONDS)
            if self.process.exitcode is not None:
                return self.process.exitcode
        self.process.kill()
        return None


def _command(words: list[str], log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["dbn", *words]
    main()


@dataclass(frozen=True)
class Rig:
    folder: Path
    store: s3fs.S3FileSystem
    """Goes straight to the server, while dbn goes through the proxy."""
    proxy: Proxy
    cluster: LocalCluster
    client: Client

    def kill_workers(self, count: int) -> None:
        """Their nannies start new ones, as Kubernetes would."""
        for nanny in list(self.cluster.workers.values())[:count]:
            with suppress(ProcessLookupError):
                if pid := nanny.pid:
                    os.kill(pid, signal.SIGKILL)


@contextmanager
def open_rig() -> Iterator[Rig]:
    """Replaces this process's AWS settings by dummy keys and the proxy's address."""
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        proxy = stack.enter_context(proxy_to(port))
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            del os.environ[name]
        os.environ.update(s3_environment(proxy.server_port))
        stack.enter_context(s3_server(port, folder / "store"))
        store = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{port}", use_listings_cache=False)
        store.mkdir(BUCKET)

        _FORKS.set_forkserver_preload(["jobs.faults.warm", __name__])
        Driver(["--version"], folder).wait()  # Starts the fork server before Dask does.
        stack.enter_context(
            dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})
        )
        cluster = stack.enter_context(local_cluster(WORKERS))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        yield Rig(folder, store, proxy, cluster, client)

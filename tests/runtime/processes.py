"""`dask scheduler`, `dask worker` and `dbn`, each as a process of its own on loopback."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from distributed import Client

from tests.services import free_port

DBN = [sys.executable, "-m", "dbn"]
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def process(command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as started:
        try:
            yield started
        finally:
            started.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class DaskCluster:
    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, []
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start("scheduler", "--port", port)

    def add_workers(self, count, **environment):
        for _ in range(count):
            words = (self.address, "--nthreads", 1, "--no-nanny")
            self.workers.append(self._start("worker", *words, **environment))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=120)

    def signal(self, number):
        for each in (self.scheduler, *self.workers):
            each.send_signal(number)

    def _start(self, *words, **environment):
        command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
        options = {"cwd": self.folder, "env": os.environ | environment}
        return self.stack.enter_context(process(command, stderr=subprocess.DEVNULL, **options))


@contextmanager
def dask_cluster(folder):
    with ExitStack() as stack:
        yield DaskCluster(stack, folder)

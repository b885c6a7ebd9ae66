"""One trial: publish a model, change the data, fit again under faults, and once more in peace."""

import random
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import fsspec

import dbn
from jobs.faults.audit import Audit
from jobs.faults.rig import BUCKET, WORKERS, Driver, Rig
from jobs.faults.workload import FILES, FITS, Fit, shard

_SECRET = "dummy-secret"

Hook = tuple[int, Callable[[], Any]]
"""The number of a request, and what to do when the proxy gets it."""


@dataclass
class Verdict:
    fault: str
    fit: str
    struck: bool = False
    """False where the run had ended before the fault's moment."""
    statuses: list[int | None] = field(default_factory=list)
    resumed: bool = False
    violations: list[str] = field(default_factory=list)


class Trial:
    def __init__(self, rig: Rig, seed: int, fault: str) -> None:
        self.rig, self.random = rig, random.Random(seed)
        self.verdict = Verdict(fault, self.random.choice(list(FITS)))
        self.fit = FITS[self.verdict.fit]
        self.data = f"s3://{BUCKET}/{seed}/data"
        local = self.random.random() < 0.3
        self.out = str(rig.folder / str(seed)) if local else f"s3://{BUCKET}/{seed}/out"
        self.audit = Audit(fsspec.filesystem("file") if local else rig.store, self.out)
        self.scheduler = self.random.choice([rig.cluster.scheduler_address] * 3 + ["threads"])
        self.files: list[int] = []
        self.requests = 0
        self.drivers: list[Driver] = []
        self.timers: list[threading.Timer] = []
        self.allowed: set[int] = {0}
        self.right: list[Any] = []
        """The nodes of every model that the disturbed runs may publish."""
        self.changed = False

    def run(self) -> Verdict:
        rig, verdict = self.rig, self.verdict
        rig.client.wait_for_workers(WORKERS)
        for number in range(FILES):
            self._write(number)
        rig.proxy.reset()
        old = self._fit_here(self.fit, self.out).to_dict()["nodes"]
        self.requests = rig.proxy.requests
        self._write(FILES)
        self._change_a_file()
        self.right = [latest := self._fresh(self.fit)]

        self.changed = False
        self._disturbed_runs()
        if self.changed:
            self.right.append(latest := self._fresh(self.fit))
        ever = [old, *self.right]
        verdict.violations += self.audit.violations(
            ever, self.right if 0 in verdict.statuses else ever
        )

        self.audit.seen.clear()
        verdict.resumed = self._fit_here(self.fit, self.out).fit["resumed_passes"] > 0
        verdict.violations += [f"{v}, afterwards" for v in self.audit.violations([], [latest])]
        return verdict

    def _disturbed_runs(self) -> None:
        proxy, verdict = self.rig.proxy, self.verdict
        hooks = [arm(self) for arm in FAULTS[verdict.fault]]
        proxy.reset(self.random.getrandbits(32))
        proxy.hooks = hooks
        with self.audit.watching():
            self._start(self.fit)
            self.drivers[0].wait()
            with proxy.lock:
                proxy.hooks = []
            for timer in self.timers:
                timer.cancel()
                timer.join()
            verdict.statuses = [driver.wait() for driver in self.drivers]
        verdict.struck |= proxy.spoiled > 0
        proxy.reset()
        for driver, status in zip(self.drivers, verdict.statuses, strict=True):
            log = driver.log.read_text()
            if status not in self.allowed:
                verdict.violations.append(f"exit status {status}: {log[-2000:]}")
            if _SECRET in log:
                verdict.violations.append("a secret in the log")

    def kill_workers(self) -> Hook:
        self.scheduler, count = self.rig.cluster.scheduler_address, self.random.randint(1, WORKERS)
        return self._at_random(lambda: self.rig.kill_workers(count))

    def kill_driver(self) -> Hook:
        self.allowed.add(-signal.SIGKILL)
        return self._at_random(lambda: self.drivers[0].send(signal.SIGKILL))

    def terminate_driver(self) -> Hook:
        self.allowed.add(128 + signal.SIGTERM)
        return self._at_random(lambda: self.drivers[0].send(signal.SIGTERM))

    def spoil_requests(self) -> Hook:
        share = self.random.uniform(0.05, 0.2)
        return 1, lambda: setattr(self.rig.proxy, "share", share)

    def cut_off_store(self) -> Hook:
        """Every request fails for three seconds."""

        def cut() -> None:
            self.rig.proxy.share = 1.0
            self._after(3.0, lambda: setattr(self.rig.proxy, "share", 0.0))

        return self.random.randint(1, self.requests), cut

    def overlap(self) -> Hook:
        """A second run on the same output, half of the time with another option."""
        other = self.fit
        if self.random.random() < 0.5:
            other = replace(other, options=other.options | {"no_intercept": True})
            self.right.append(self._fresh(other))
        return self._at_random(lambda: self._start(other))

    def change_input(self) -> Hook:
        self.allowed.add(3)
        return self._at_random(self._change_a_file)

    def _at_random(self, action: Callable[[], Any]) -> Hook:
        """Just before a random request, or some milliseconds after it.

        So moments spread over a run's steps, publishing included, however fast the machine is.
        """

        def strike() -> None:
            self.verdict.struck |= self.drivers[0].process.is_alive()
            action()

        number, delay = self.random.randint(1, self.requests), self.random.uniform(-0.05, 0.1)
        return number, lambda: self._after(delay, strike) if delay > 0 else strike()

    def _after(self, seconds: float, action: Callable[[], Any]) -> None:
        self.timers.append(timer := threading.Timer(seconds, action))
        timer.start()

    def _start(self, fit: Fit) -> None:
        words = ["fit", self.data, "--out", self.out, "--scheduler", self.scheduler, *fit.words()]
        self.drivers.append(Driver(words, self.rig.folder))

    def _fit_here(self, fit: Fit, out: str | None, **options: Any) -> dbn.Model:
        return dbn.fit(self.data, fit.graph, out=out, scheduler="threads", **fit.options | options)

    def _fresh(self, fit: Fit) -> Any:
        return self._fit_here(fit, None, incremental=False).to_dict()["nodes"]

    def _write(self, number: int) -> None:
        self.rig.store.pipe_file(self._path(number), shard(self.random.getrandbits(32)))
        self.files = sorted({*self.files, number})

    def _change_a_file(self) -> None:
        number, self.changed = self.random.choice(self.files), True
        if self.random.random() < 0.5:
            self._write(number)
        else:
            self.files.remove(number)
            self.rig.store.rm_file(self._path(number))

    def _path(self, number: int) -> str:
        return f"{self.data}/part-{number:02}.parquet"


FAULTS: dict[str, list[Callable[[Trial], Hook]]] = {
    "kill -9 of workers": [Trial.kill_workers],
    "kill -9 of the driver": [Trial.kill_driver],
    "SIGTERM to the driver": [Trial.terminate_driver],
    "spoiled requests": [Trial.spoil_requests],
    "store cut off": [Trial.cut_off_store],
    "overlapping runs": [Trial.overlap],
    "file changed": [Trial.change_input],
    "four at once": [Trial.kill_workers, Trial.kill_driver, Trial.spoil_requests, Trial.overlap],
}

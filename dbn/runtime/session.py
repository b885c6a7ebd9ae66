"""Chooses the scheduler, and runs passes and plain maps on it."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import dask

from dbn.errors import InputError, listing
from dbn.runtime.frames import chunk_tasks
from dbn.runtime.graphs import Job, Result, map_reduce, merge, summarize_chunk
from dbn.runtime.mixing import mixed_scan
from dbn.runtime.progress import Progress
from dbn.runtime.threads import Threads
from dbn.stats.block import Layout
from dbn.stats.passes import Pass, S
from dbn.storage.dataset import Dataset
from dbn.storage.failures import storage_errors


class Scheduler(Protocol):
    name: str

    def compute(self, job: Job, progress: Progress) -> Any: ...


@dataclass(frozen=True)
class Runtime:
    scheduler: Scheduler

    def scan(self, dataset: Dataset, layout: Layout, question: Pass[S], label: str = "Pass") -> S:
        """The summary of all the dataset's rows."""
        if not question.mixed_blocks:
            chunks, upstream = chunk_tasks(dataset, layout)
            job = map_reduce(summarize_chunk, chunks, (layout, question), merge, upstream)
            summary = self.compute(job, label)
        elif isinstance(self.scheduler, Threads):
            summary = self._scan_through_disk(dataset, layout, question, label)
        else:
            summary = self.compute(mixed_scan(dataset, layout, question, None), label)
        return require_rows(summary, dataset)

    def map(
        self, function: Callable[[Any], Result], items: Sequence[Any], label: str
    ) -> list[Result]:
        """`function` of each item. Results come to the driver, so they must be small."""
        if not items:
            return []
        return list(self.compute(map_reduce(_listed, items, (function,), _joined), label))

    def compute(self, job: Job, label: str) -> Any:
        progress = Progress(label, len(job.steps))
        result = self.scheduler.compute(job, progress)
        progress.finish()
        return result

    def _scan_through_disk(
        self, dataset: Dataset, layout: Layout, question: Pass[S], label: str
    ) -> Any:
        parent = dask.config.get("temporary_directory", None) or tempfile.gettempdir()
        with (
            storage_errors(f"{parent} (where rows are mixed; set DASK_TEMPORARY_DIRECTORY)"),
            tempfile.TemporaryDirectory(prefix="dbn-", dir=parent) as spill,
        ):
            return self.compute(mixed_scan(dataset, layout, question, spill), label)


def require_rows(summary: S | None, dataset: Dataset) -> S:
    if summary is None:
        tests = listing(map(str, dataset.filters))
        raise InputError(f"No row passes the filter {tests}. Check its value.")
    return summary


def _listed(item: Any, function: Callable[[Any], Result]) -> list[Result]:
    return [function(item)]


def _joined(*lists: list[Result]) -> list[Result]:
    return [result for results in lists for result in results]


@contextmanager
def connect(scheduler: Any = None) -> Iterator[Runtime]:
    """`scheduler` is "threads", "local", an address or a Dask client; None picks as Dask would."""
    where = scheduler or _active_client() or dask.config.get("scheduler-address", None) or "threads"
    if where == "threads":
        yield Runtime(Threads())
        return
    if isinstance(where, str) and where != "local" and ":" not in where:
        raise InputError(
            f"Unknown scheduler {where!r}. Give threads, local or an address such as "
            "tcp://scheduler:8786."
        )
    from dbn.runtime.cluster import open_cluster  # `distributed` takes long to import.

    with open_cluster(where) as cluster:
        yield Runtime(cluster)


def _active_client() -> Any:
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return sys.modules["distributed"].default_client()
    return None

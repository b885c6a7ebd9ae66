"""More rows, workers and files, a slow store, and nightly reruns."""

import os
import resource
import shutil
import signal
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa
import s3fs

import dbn
from dbn.estimators.gaussian.methods import METHODS
from jobs.benchmarks.speed import Job, Lines
from jobs.benchmarks.timing import (
    CLOSE_REPEATS,
    REPEATS,
    Action,
    decode,
    in_turns,
    run_process,
    seconds,
    shards,
)
from jobs.benchmarks.workloads import Store
from jobs.faults.proxy import proxy_to
from tests.runtime.processes import DaskCluster, dask_cluster
from tests.services import free_port, s3_environment, s3_server


def memory(store: Store) -> Lines:
    yield "Method", "G, MB", "Ten times the rows, MB", "Ratio", "Passes"
    jobs = Job.of(store, "G"), Job.of(store, "G10")
    for method in METHODS:
        peaks = [run_process(job.command(method))[1] for job in jobs]
        yield f"`{method}`", *peaks, peaks[1] / peaks[0], dbn.load(jobs[1].out).fit["passes"]


def rows(store: Store) -> Lines:
    yield "Work", "G, s", "Ten times the rows, s", "Ratio"
    jobs = Job.of(store, "G"), Job.of(store, "G10")
    # One workload after the other, since both at once may not fit in the page cache.
    small, large = (in_turns(job.fit, job.decode) for job in jobs)
    for title, first, second in zip(("`ls`", "D"), small, large, strict=True):
        yield title, first, second, second / first


def workers(store: Store) -> Lines:
    yield "Work", "One worker, s", "Two workers, s", "Speed-up"
    job, gaps, folder = Job.of(store, "G10"), Job.of(store, "A-gaps-4"), store.scratch()
    with dask_cluster(folder) as one, dask_cluster(folder) as two:
        one.add_workers(1)
        two.add_workers(2)

        def contest(work: Callable[..., Any]) -> tuple[Action, Action]:
            return partial(_alone, work, one, two), partial(_alone, work, two, one)

        ls, score = contest(job.fit), contest(partial(dbn.score, gaps.folder, gaps.graph))
        for title, actions, repeats in (
            ("`ls`, G at ten times the rows", ls, CLOSE_REPEATS),
            ("`score`, A with gaps", score, REPEATS),
        ):
            slow, quick = in_turns(*actions, repeats=repeats)
            yield title, slow, quick, slow / quick
    store.release("G10")


def _alone(work: Callable[..., Any], cluster: DaskCluster, other: DaskCluster) -> None:
    """An idle Dask process takes 2 to 4% of a core, which only two workers would miss."""
    other.signal(signal.SIGSTOP)
    cluster.signal(signal.SIGCONT)
    work(scheduler=cluster.address)


def files(store: Store) -> Lines:
    yield "100,000 files, two workers", "Seconds in all", "Seconds of processor", "Peak MB"
    job = Job.of(store, "many")
    with dask_cluster(store.scratch()) as cluster:
        cluster.add_workers(2)
        job.fit(data=shards(job.folder)[:64], scheduler=cluster.address)
        scheduler = psutil.Process(cluster.scheduler.pid)

        def processor() -> list[float]:
            driver = resource.getrusage(resource.RUSAGE_CHILDREN)
            return [driver.ru_utime + driver.ru_stime, sum(scheduler.cpu_times()[:2])]

        before = processor()
        taken, peak = run_process((*job.command(), "--scheduler", cluster.address))
        used = [now - then for now, then in zip(processor(), before, strict=True)]
        status = Path(f"/proc/{scheduler.pid}/status").read_text()
        yield "Driver", taken, used[0], peak
        yield "Scheduler", "", used[1], int(status.partition("VmHWM:")[2].split()[0]) / 1024
    store.release("many")


def incremental(store: Store) -> Lines:
    yield "2,000 files of 5,000 rows", "Seconds", "Share of the first run"
    job = Job.of(store, "nightly")
    every, times = shards(job.folder), []
    for _ in range(REPEATS):
        shutil.rmtree(job.out)
        first = seconds(partial(job.fit, incremental=True))
        added = [job.folder / f"new-{file.name}" for file in every[: len(every) // 100]]
        for source, copy in zip(every, added, strict=False):
            shutil.copy(source, copy)
        times.append((first, seconds(partial(job.fit, incremental=True))))
        for copy in added:
            copy.unlink()
    first, again = map(statistics.median, zip(*times, strict=True))
    yield "First run", first, ""
    yield "With 1% new files", again, again / first
    store.release("nightly")


def s3(store: Store) -> Lines:
    """The store and the proxy that slows it share the machine's cores with dbn."""
    yield "G on MinIO", "`ls`, s", "Fetching each file whole and decoding it, s", "Ratio"
    job, port = Job.of(store, "G"), free_port()
    with s3_server(port, store.scratch()), proxy_to(port) as proxy:
        os.environ.update(s3_environment(proxy.server_port))
        direct = s3fs.S3FileSystem(endpoint_url=f"http://127.0.0.1:{port}")
        direct.mkdir("lake")
        direct.put(f"{job.folder}/*.parquet", "lake/G/")
        slowed, names = s3fs.S3FileSystem(), direct.ls("lake/G")
        for latency in (0, 30):
            proxy.latency = latency / 1000
            ours, floor = in_turns(
                partial(dbn.fit, "s3://lake/G", job.graph, out="s3://lake/model"),
                partial(decode, names, [*job.model.nodes], lambda n: pa.py_buffer(slowed.cat(n))),
            )
            yield f"{latency} ms added to each request", ours, floor, ours / floor

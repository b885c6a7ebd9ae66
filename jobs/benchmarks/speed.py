"""Each command, method and interface beside D and the peers. A section yields a table's lines."""

import importlib.util
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from dask.system import CPU_COUNT

import dbn
from dbn.estimators.gaussian.methods import METHODS
from dbn.report import page
from dbn.runtime.cluster import local_cluster
from jobs.benchmarks import peers
from jobs.benchmarks.timing import (
    CLOSE_REPEATS,
    DBN,
    REPEATS,
    Action,
    beside_floor,
    decode,
    in_threads,
    in_turns,
    run_process,
    seconds,
    shards,
    whole_process,
)
from jobs.benchmarks.workloads import ALARM, WORKLOADS, Store

Lines = Iterator[tuple[Any, ...]]

_HEADER = ("Seconds", "D", "Times D", "Whole process, s", "Peak MB")
_SHAPES = ("tiny", "nodes", "files", "row-group", "unused", "float32", "zstd", "plain")
_PYAGRUM_ROWS = 2_000


@dataclass(frozen=True)
class Job:
    folder: Path
    out: Path

    @classmethod
    def of(cls, store: Store, workload: str) -> "Job":
        return cls(store.open(workload), store.scratch())

    @property
    def graph(self) -> Path:
        return self.folder / "_model.json"

    @cached_property
    def model(self) -> dbn.Model:
        return dbn.load(self.graph)

    def decode(self) -> None:
        decode(shards(self.folder), list(self.model.nodes))

    def fit(self, method: str = "ls", data: Any = None, **options: Any) -> dbn.Model:
        data = self.folder if data is None else data
        return dbn.fit(data, self.graph, method, self.out, **options)

    def command(self, method: str = "ls") -> tuple[Any, ...]:
        options = ("--graph", self.graph, "--out", self.out, "--method", method)
        return (*DBN, "fit", self.folder, *options)

    def measure(
        self, action: Action, command: tuple[Any, ...], runs: int = REPEATS
    ) -> tuple[float, ...]:
        taken, floor = beside_floor(self.decode, action)
        return taken, floor, taken / floor, *whole_process(command, runs)

    def measure_fit(self, method: str = "ls", runs: int = REPEATS) -> tuple[float, ...]:
        figures = self.measure(partial(self.fit, method), self.command(method), runs)
        return *figures, dbn.load(self.out).fit["passes"]


def methods(store: Store) -> Lines:
    job = Job.of(store, "G")
    yield "Method", *_HEADER, "Passes", "First run ever, s"
    for method in METHODS:
        figures = job.measure_fit(method)
        compiling = run_process(job.command(method), NUMBA_CACHE_DIR=str(store.scratch()))[0]
        yield f"`{method}`", *figures, compiling


def against_peers(store: Store) -> Lines:
    yield "Workload", "Tool", *_HEADER
    contests = {"G": [*peers.PEERS], "A": ["pgmpy", "pybnesian"], "tiny": ["pgmpy"]}
    for workload, names in contests.items():
        job = Job.of(store, workload)
        yield workload, "dbn", *job.measure(job.fit, job.command())
        for name in names:
            if importlib.util.find_spec(name.partition("_")[0]):
                command = (sys.executable, "-m", peers.__name__, name, job.folder)
                yield workload, name, *job.measure(partial(peers.run, name, job.folder), command)


def shapes(store: Store) -> Lines:
    yield "Workload", *_HEADER, "Passes"
    for name in (*_SHAPES, "parents", "chain", "strings", "G-gaps"):
        yield WORKLOADS[name].about, *Job.of(store, name).measure_fit(runs=1)
        store.release(name)


def commands(store: Store) -> Lines:
    yield "Command", *_HEADER
    for workload in ("G", "A"):
        job = Job.of(store, workload)
        model, target, out = job.graph, next(reversed(job.model.nodes)), store.scratch()
        score = (*DBN, "score", job.folder, "--model", model)
        predict = (*DBN, "predict", job.folder, "--model", model, "--target", target)
        work = {
            "score": (partial(dbn.score, job.folder, model), score),
            "score --out": (
                partial(dbn.score, job.folder, model, out / "s"),
                (*score, "--out", out / "s"),
            ),
            "predict --target": (
                partial(dbn.predict, job.folder, model, out / "p", target=target),
                (*predict, "--out", out / "p"),
            ),
        }
        for name, (action, command) in work.items():
            yield f"`{name}` on {workload}", *job.measure(action, command)


def others(store: Store) -> Lines:
    """What is compared with something other than D."""
    yield "Work", "Figure", "Compared with", "Figure", "Ratio"
    job, out = Job.of(store, "G"), store.scratch()
    table = pq.read_table(shards(job.folder)[0])
    ours, theirs = in_turns(
        partial(dbn.simulate, job.graph, WORKLOADS["G"].rows, out / "drawn", files=16),
        lambda: in_threads(lambda at: pq.write_table(table, out / f"{at}.parquet"), range(16)),
    )
    yield "`simulate` G, s", ours, "pyarrow writing such files, s", theirs, ours / theirs

    tables = Job.of(store, "A")
    rival = partial(peers.run, "pybnesian", tables.folder)
    if importlib.util.find_spec("pybnesian"):
        ours, theirs, floor = beside_floor(tables.decode, tables.fit, rival, repeats=CLOSE_REPEATS)
        yield "fitting A, s", ours, "D", floor, ours / floor
        yield "fitting A, s", ours, "PyBNesian, s", theirs, ours / theirs

    fitted = job.fit()
    report, floor = beside_floor(job.decode, partial(page.render, fitted, fitted))
    yield "G's report, s", report, "D", floor, report / floor

    ours, theirs = (whole_process(c)[0] for c in ((*DBN, "--help"), (sys.executable, "-c", "")))
    yield "`dbn --help`, s", ours, "Python doing nothing, s", theirs, ours / theirs


def em(store: Store) -> Lines:
    yield "Tool", "Rows", "Iterations", "Seconds", "Rows a second, per iteration", "Peak MB"
    for workload in ("A-gaps", "A-gaps-4"):
        job, rows = Job.of(store, workload), WORKLOADS[workload].rows
        job.fit(data=shards(job.folder)[0])
        _, peak = run_process(job.command())
        record = dbn.load(job.out).fit
        steps, taken = record["em"]["steps"], record["seconds"]
        yield "dbn", rows, steps, taken, round(rows * steps / taken), peak
    sample = job.out / "rows.csv"
    frame = pq.read_table(shards(job.folder)[0])[:_PYAGRUM_ROWS].to_pandas()
    frame.to_csv(sample, index=False, na_rep="?")
    counts: list[int] = []
    with warnings.catch_warnings(action="ignore"):
        taken = seconds(lambda: counts.append(peers.pyagrum_em(sample, ALARM)))
    yield "pyAgrum", len(frame), counts[0], taken, round(len(frame) * counts[0] / taken), ""


def interfaces(store: Store) -> Lines:
    import dask.dataframe as dd
    import polars
    from distributed import Client

    yield "G, given as", "`ls`, s", "`robust`, s"
    job = Job.of(store, "G")

    def line(title: str, data: Any, **options: Any) -> tuple[Any, ...]:
        fits = (partial(job.fit, method, data, **options) for method in ("ls", "robust"))
        return title, *in_turns(*fits)

    table = pq.read_table(job.folder)
    yield line("an Arrow table", table)
    yield line("a pandas DataFrame", table.to_pandas())
    yield line("a Polars DataFrame", polars.from_arrow(table))
    del table
    yield line("a Dask DataFrame of the files", dd.read_parquet(f"{job.folder}/*.parquet"))
    with local_cluster(CPU_COUNT) as cluster, Client(cluster, set_as_default=False) as client:
        yield line("files, on a running cluster", job.folder, scheduler=client)

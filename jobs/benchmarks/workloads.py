"""The data sets that are timed. Each is written once, with pyarrow's defaults unless it says so."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dbn
from dbn.formats import model_json
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.random_networks import random_graph

ALARM = Path(__file__).resolve().parents[3] / "shared/data/networks/alarm.bif"


@dataclass(frozen=True)
class Workload:
    about: str
    network: Callable[[], Network] = random_graph
    rows: int = 2_000_000
    files: int = 16
    change: Callable[[pa.Table], pa.Table] = lambda table: table
    damage: str | None = None
    writing: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> Path:
        """The shards, with the true model beside them as `_model.json`."""
        if (folder / "_model.json").exists():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        network, rows = self.network(), self.rows // self.files
        together = min(max(1, 100_000 // rows), self.files)
        for first in range(0, self.files, together):
            frame = dbn.simulate(network, rows * together, seed=first, damage=self.damage)
            table = self.change(pa.Table.from_pandas(frame).replace_schema_metadata())
            for at in range(together):
                shard = folder / f"part-{first + at:05}.parquet"
                pq.write_table(table.slice(at * rows, rows), shard, **self.writing)
        (folder / "_model.json").write_bytes(model_json.dumps(network))
        return folder


def _cast(to: pa.DataType, table: pa.Table) -> pa.Table:
    return table.cast(pa.schema((name, to) for name in table.column_names))


def _with_unused_columns(table: pa.Table) -> pa.Table:
    filler = pa.array(np.random.default_rng(0).integers(0, 100, len(table), dtype=np.int32))
    columns = {}
    for name in table.column_names:
        columns |= {name: table[name]} | {f"{name}_unused_{at}": filler for at in range(9)}
    return pa.table(columns)


def _chain(nodes: int = 20_000) -> Network:
    links = {f"x{at}": Gaussian((f"x{at - 1}",), 1, np.array([0.5]), 1) for at in range(1, nodes)}
    return Network({"x0": Gaussian((), 0, np.empty(0), 1)} | links)


def _star(parents: int = 300) -> Network:
    roots = {f"x{at}": Gaussian((), 1, np.empty(0), 1) for at in range(parents)}
    return Network(roots | {"y": Gaussian(tuple(roots), 1, np.linspace(-1, 1, parents), 1)})


_alarm = partial(dbn.load, ALARM)

WORKLOADS = {
    "G": Workload("100 Gaussian nodes, 2,000,000 rows in 16 files"),
    "A": Workload("alarm's 37 tables, 2,000,000 rows of dictionary strings", _alarm),
    "G10": Workload("G at ten times the rows", rows=20_000_000, files=160),
    "tiny": Workload("G's graph, 1,000 rows", rows=1_000, files=1),
    "nodes": Workload("5,000 nodes, 50,000 rows", partial(random_graph, 5_000), 50_000),
    "files": Workload("G in 20,000 files of 100 rows", files=20_000),
    "row-group": Workload(
        "one row group of 2 GB", rows=2_500_000, files=1, writing={"row_group_size": 2_500_000}
    ),
    "unused": Workload("G's columns among 900 unused ones", change=_with_unused_columns),
    "float32": Workload("G in single precision", change=partial(_cast, pa.float32())),
    "zstd": Workload("G compressed by zstd", writing={"compression": "zstd"}),
    "plain": Workload(
        "G without dictionaries or compression",
        writing={"compression": "none", "use_dictionary": False},
    ),
    "strings": Workload("A as plain strings", _alarm, change=partial(_cast, pa.string())),
    "G-gaps": Workload("G with 1% of cells null", damage="missing:0.01"),
    "A-gaps": Workload("A, 1,000,000 rows, 20% null", _alarm, 1_000_000, damage="missing:0.2"),
    "A-gaps-4": Workload("the same, 4,000,000 rows", _alarm, 4_000_000, damage="missing:0.2"),
    "nightly": Workload("G's graph, 2,000 files of 5,000 rows", rows=10_000_000, files=2_000),
    "many": Workload("10 nodes, 100,000 files", partial(random_graph, 10), 10_000_000, 100_000),
    "parents": Workload("a node with 300 parents, 500,000 rows", _star, 500_000),
    "chain": Workload("a chain 20,000 nodes deep, 10,000 rows", _chain, 10_000, files=4),
}


@dataclass(frozen=True)
class Store:
    """Where workloads are written. Together they would take some 60 GB, so most are let go."""

    root: Path
    temporary: Path
    keep: bool

    def open(self, name: str) -> Path:
        folder = WORKLOADS[name].write(self.root / name)
        os.sync()  # Or writing back would take a core from the timings.
        return folder

    def release(self, name: str) -> None:
        if not self.keep:
            shutil.rmtree(self.root / name)

    def scratch(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.temporary))

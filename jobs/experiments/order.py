"""Every method on Parquet files that are sorted across files, and on the same rows unsorted."""

import tempfile
from pathlib import Path

import numpy as np

import dbn
from dbn.model.random_networks import random_graph
from jobs.experiments.common import METHODS, Record, fitted_kl, markdown, median

REPEATS = 10
FILES = 20
ORDERS = ("Shuffled", "Sorted by a parent", "Sorted by a child")


def cases(quick: bool) -> list[Record]:
    return [{"order": order, "rows": 2000 if quick else 200_000} for order in ORDERS]


def run(order: str, rows: int, seed: int) -> Record:
    truth = random_graph(10, degree=5, seed=seed)
    data = dbn.simulate(truth, rows, seed=seed)
    parents = {name: node.parents for name, node in truth.nodes.items()}
    if order == "Sorted by a parent":
        data = data.sort_values(max(parents, key=lambda n: sum(n in p for p in parents.values())))
    elif order == "Sorted by a child":
        data = data.sort_values(max(parents, key=lambda name: len(parents[name])))
    with tempfile.TemporaryDirectory() as folder:
        for at, own in enumerate(np.array_split(np.arange(rows), FILES)):
            data.iloc[own].to_parquet(Path(folder) / f"part-{at:02}.parquet", index=False)
        return {method: fitted_kl(truth, folder, method=method) for method in METHODS}


def report(records: list[Record], figures: Path) -> str:
    rows = [[order, *(median(records, m, order=order) for m in METHODS)] for order in ORDERS]
    return markdown(["Median KL", *METHODS], rows)

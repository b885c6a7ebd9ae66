"""Other tools' ways to read a workload and fit it: `python -m jobs.benchmarks.peers NAME FOLDER`.

Each imports its own library, so that a whole process pays for that one alone.
"""

import json
import sys
from pathlib import Path
from typing import Any

Parents = dict[str, list[str]]


def _edges(parents: Parents) -> list[tuple[str, str]]:
    return [(parent, name) for name, own in parents.items() for parent in own]


def pgmpy(folder: Path, parents: Parents) -> Any:
    import pandas as pd
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    frame = pd.read_parquet(folder)
    gaussian = frame.dtypes.iloc[0] == "float64"
    network = (LinearGaussianBayesianNetwork if gaussian else DiscreteBayesianNetwork)()
    network.add_nodes_from(parents)
    network.add_edges_from(_edges(parents))
    return network.fit(frame)


def pybnesian(folder: Path, parents: Parents) -> Any:
    import pyarrow.parquet as pq
    import pybnesian

    table = pq.read_table(folder).unify_dictionaries().combine_chunks()
    kind = pybnesian.GaussianNetwork if table[0].type == "double" else pybnesian.DiscreteBN
    return kind(list(parents), _edges(parents)).fit(table.to_batches()[0])


def duckdb(folder: Path, parents: Parents) -> Any:
    """Only the sums and sums of products that least squares needs."""
    import duckdb

    families = ([*own, name] for name, own in parents.items())
    pairs = {(a, b) for family in families for a in family for b in family if a <= b}
    sums = [f"sum({name})" for name in parents] + [f"sum({a} * {b})" for a, b in sorted(pairs)]
    return duckdb.read_parquet(f"{folder}/*.parquet").aggregate(", ".join(sums)).fetchall()


def dask_dataframe(folder: Path, parents: Parents) -> Any:
    """Only X'X, summed over the partitions."""
    import dask
    import dask.dataframe as dd

    def products(frame: Any) -> Any:
        values = frame.to_numpy()
        return values.T @ values

    parts = dd.read_parquet(f"{folder}/*.parquet").to_delayed()
    return sum(dask.compute(*map(dask.delayed(products), parts)))


def pyagrum_em(rows: Path, template: Path) -> int:
    """A few iterations of EM on a CSV file. Returns how many."""
    import pyagrum

    network = pyagrum.loadBN(str(template))
    learner = pyagrum.BNLearner(str(rows), network, ["?"])
    learner.useSmoothingPrior(0.5)
    learner.useEMWithDiffCriterion(1e-9)
    learner.EMsetMaxIter(3)
    learner.learnParameters(network.dag())
    return int(learner.EMnbrIterations())


PEERS = {peer.__name__: peer for peer in (pgmpy, pybnesian, duckdb, dask_dataframe)}


def run(name: str, folder: Path) -> None:
    nodes = json.loads((folder / "_model.json").read_text())["nodes"]
    PEERS[name](folder, {node: own["parents"] for node, own in nodes.items()})


if __name__ == "__main__":
    run(sys.argv[1], Path(sys.argv[2]))

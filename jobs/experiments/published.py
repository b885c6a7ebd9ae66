"""The experiments of Bhattacharyya and others (2022): 100 nodes, zero means, no intercepts."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import dbn
from dbn.model.graph import Graph
from dbn.model.random_networks import random_graph, random_tree
from jobs.experiments.common import METHODS, Record, distinct, fitted_kl, markdown, select
from jobs.experiments.curves import every_method, report_curves, row_counts

REPEATS = 10
CLEAN = "Random graph"
SETTINGS: dict[str, Record] = {
    CLEAN: {},
    "Random tree": {"network": random_tree},
    "5 nodes with noise of 1e-10": {"quiet": 5},
    "Gaussian outliers near 1000": {"damage": "noise:0.05:5"},
    "Cauchy outliers near 1000": {"damage": "cauchy:0.05:5"},
    "4 edges missing": {"missing_edges": 4},
}
DISJOINT = ("cauchy-tree", "cauchy")


def cases(quick: bool) -> list[Record]:
    return [
        {"setting": setting, "nodes": 12 if quick else 100, "rows": rows}
        for setting in SETTINGS
        for rows in row_counts(quick)
    ]


def run(setting: str, nodes: int, rows: int, seed: int) -> Record:
    how = SETTINGS[setting]
    truth = how.get("network", random_graph)(nodes, seed=seed, quiet=how.get("quiet", 0))
    data = dbn.simulate(truth, rows, seed=seed, damage=how.get("damage"))
    graph = _without_edges(truth.graph, how.get("missing_edges", 0), seed)
    options = {"no_intercept": True, "variance": None if "damage" in how else "empirical"}
    found = every_method(truth, data, graph, **options)
    if setting == CLEAN:
        for method in DISJOINT:
            found[f"{method}, disjoint"] = fitted_kl(truth, data, method=method, **options)
    return found


def report(records: list[Record], figures: Path) -> str:
    labels = [*METHODS[:-1], *(f"{method}, disjoint" for method in DISJOINT)]

    def spread(rows: int, label: str) -> str:
        found = [record[label] for record in select(records, setting=CLEAN, rows=rows)]
        return f"{np.median(found):.3g} ({min(found):.2g} to {max(found):.2g})"

    counts = distinct(records, "rows")
    ends = (counts[0], counts[-1])
    header = [f"{CLEAN}: median KL (range)", *(f"{rows:,} rows" for rows in ends)]
    clean = markdown(header, [[label, *(spread(r, label) for r in ends)] for label in labels])
    return f"{report_curves(records, figures / 'published.png', columns=3)}\n\n{clean}"


def _without_edges(graph: Graph, count: int, seed: int) -> Graph:
    edges = [(parent, name) for name, spec in graph.nodes.items() for parent in spec.parents]
    dropped = {edges[at] for at in np.random.default_rng(seed).permutation(len(edges))[:count]}
    return Graph(
        {
            name: replace(spec, parents=tuple(p for p in spec.parents if (p, name) not in dropped))
            for name, spec in graph.nodes.items()
        }
    )

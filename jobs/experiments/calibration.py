"""How often the rows that `plan` asks for meet its target, and how often two thirds of them do."""

from functools import cache
from pathlib import Path

import numpy as np

import dbn
from dbn.model.network import Network
from dbn.model.random_networks import random_graph
from jobs.experiments.common import (
    Record,
    available,
    fitted_kl,
    markdown,
    reference_network,
    select,
)
from jobs.experiments.noisy_or import causes_and_effect

REPEATS = 500
GAUSSIAN = {"Gaussian, 10 nodes": 10, "Gaussian, 100 nodes": 100}
NOISY_OR = {"noisy-OR, 3 parents": 3, "noisy-OR, 8 parents": 8}
TABLES = ("asia.bif", "child.bif", "alarm.bif")


def cases(quick: bool) -> list[Record]:
    small, large = GAUSSIAN
    sizes = [(small, 0.4)] if quick else [(small, 0.01), (small, 0.4), (large, 0.5)]
    methods = ("ls", "batch-avg", "cauchy", "robust")
    listed = [(network, method, target) for method in methods for network, target in sizes]
    listed += [(file, "ls", 0.05) for file in TABLES if available(file)]
    listed += [(network, "ls", target) for network in NOISY_OR for target in (0.001, 0.05)]
    return [{"network": n, "method": method, "target": target} for n, method, target in listed]


@cache
def _truth(network: str) -> Network:
    if network in GAUSSIAN:
        return random_graph(GAUSSIAN[network])
    if network in NOISY_OR:
        return causes_and_effect(NOISY_OR[network], seed=0)
    return reference_network(network)


@cache
def _planned(network: str, method: str, target: float) -> int:
    return int(dbn.plan(_truth(network), kl=target, method=method).rows)


def run(network: str, method: str, target: float, seed: int) -> Record:
    truth, rows = _truth(network), _planned(network, method, target)
    data = dbn.simulate(truth, rows, seed=seed)
    model = dbn.fit(data, truth, method, seed=seed)
    return {
        "rows": rows,
        "kl": dbn.compare(truth, model).kl,
        "claim": model.fit["accuracy"]["kl"],
        "fewer": fitted_kl(truth, data[: rows * 2 // 3], method=method, seed=seed),
    }


def report(records: list[Record], figures: Path) -> str:
    lines = []
    for first in select(records, seed=0):
        network, method, target = first["network"], first["method"], first["target"]
        own = select(records, network=network, method=method, target=target)
        kl, claim, fewer = np.array([(r["kl"], r["claim"], r["fewer"]) for r in own], float).T
        lines.append(
            [
                network.removesuffix(".bif"),
                method if network in GAUSSIAN else "",
                target,
                first["rows"],
                f"{np.mean(kl <= target):.1%}",
                f"{np.mean(fewer <= target):.1%}",
                f"{np.quantile(kl, 0.95, method='inverted_cdf') / target:.2f}",
                f"{np.sum(kl <= claim)} of {np.sum(~np.isnan(claim))}",
            ]
        )
    header = ["Network", "Method", "Target KL", "Planned rows", "Met", "With 2/3 of the rows"]
    return markdown([*header, "95th percentile / target", "Fits' own claims that held"], lines)

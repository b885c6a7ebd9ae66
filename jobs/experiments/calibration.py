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
GAUSSIAN, NOISY_OR = "Gaussian, 10 nodes", "noisy-OR, 8 parents"


def cases() -> list[Record]:
    methods = ("ls", "batch-avg", "cauchy", "robust")
    gaussian = [(GAUSSIAN, method, target) for method in methods for target in (0.01, 0.4)]
    tables = [(file, "ls", 0.05) for file in ("asia.bif", "child.bif") if available(file)]
    listed = [*gaussian, *tables, (NOISY_OR, "ls", 0.005), (NOISY_OR, "ls", 0.05)]
    return [{"network": n, "method": method, "target": target} for n, method, target in listed]


@cache
def _truth(network: str) -> Network:
    if network == GAUSSIAN:
        return random_graph(10, degree=4, seed=0)
    return causes_and_effect(8, seed=0) if network == NOISY_OR else reference_network(network)


@cache
def _planned(network: str, method: str, target: float) -> int:
    return int(dbn.plan(_truth(network), kl=target, method=method).rows)


def run(network: str, method: str, target: float, seed: int) -> Record:
    truth, rows = _truth(network), _planned(network, method, target)
    data = dbn.simulate(truth, rows, seed=seed)
    return {
        "rows": rows,
        "planned": fitted_kl(truth, data, method=method, seed=seed),
        "fewer": fitted_kl(truth, data[: rows * 2 // 3], method=method, seed=seed),
    }


def report(records: list[Record], out: Path) -> str:
    lines = []
    for case in cases():
        own, target = select(records, **case), case["target"]
        planned, fewer = np.array([(record["planned"], record["fewer"]) for record in own]).T
        lines.append(
            [
                case["network"].removesuffix(".bif"),
                case["method"] if case["network"] == GAUSSIAN else "",
                target,
                own[0]["rows"],
                f"{np.mean(planned <= target):.1%}",
                f"{np.quantile(planned, 0.95, method='inverted_cdf') / target:.2f}",
                f"{np.mean(fewer <= target):.1%}",
            ]
        )
    header = ["Network", "Method", "Target KL", "Planned rows", "Met", "95th percentile / target"]
    return markdown([*header, "Met with 2/3 of the rows"], lines)

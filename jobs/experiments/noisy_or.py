"""The rows that one node with k parents needs, fitted as a noisy-OR and as a table."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import dbn
from dbn.model.graph import Graph, Kind
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from jobs.experiments.common import COLOURS, Record, distinct, markdown, median, save

REPEATS = 41
PARENTS = (2, 4, 6, 8, 10, 12)
TARGET = 0.01
KINDS: dict[Kind, str] = {"table": COLOURS["ls"], "noisy_or": COLOURS["robust"]}


def causes_and_effect(parents: int, seed: int) -> Network:
    """Fair coins, and a noisy-OR of them called y."""
    coin = Table((), (False, True), np.array([[0.5, 0.5]]))
    causes = {f"x{at}": coin for at in range(parents)}
    strengths = np.random.default_rng(seed).uniform(0.1, 0.4, parents)
    return Network({**causes, "y": NoisyOr(tuple(causes), coin.states, 0.1, strengths)})


def cases(quick: bool) -> list[Record]:
    return [{"parents": parents} for parents in (PARENTS[:2] if quick else PARENTS)]


def run(parents: int, seed: int) -> Record:
    truth = causes_and_effect(parents, seed)
    return {kind: _rows_needed(truth, kind, seed) for kind in KINDS}


def _rows_needed(truth: Network, kind: Kind, seed: int) -> float:
    """Double the rows until y's term is within the target, and interpolate the last step."""
    graph = Graph({**truth.graph.nodes, "y": replace(truth.graph.nodes["y"], kind=kind)})
    rows, before = 16, math.inf
    while True:
        model = dbn.fit(dbn.simulate(truth, rows, seed=seed), graph)
        kl = dbn.compare(truth, model).nodes["y"]
        if kl <= TARGET:
            return rows / 2 ** (math.log(TARGET / kl) / math.log(before / kl))
        rows, before = 2 * rows, kl


def report(records: list[Record], figures: Path) -> str:
    sizes = distinct(records, "parents")
    needed = {kind: [round(median(records, kind, parents=k)) for k in sizes] for kind in KINDS}
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.add_subplot(yscale="log", xlabel="parents, k", ylabel=f"rows for KL {TARGET}")
    k = np.arange(sizes[0], sizes[-1] + 1)
    laws = {"table": ("$2^k$", 2**k), "noisy_or": ("$(k + 1)$", k + 1)}
    for kind, colour in KINDS.items():
        formula, parameters = laws[kind]
        axes.plot(sizes, needed[kind], "o", color=colour, label=f"{kind}, measured")
        axes.plot(k, parameters / (2 * TARGET), color=colour, label=f"{formula} / (2 KL)")
    axes.legend()
    save(figure, figures / "noisy_or.png")
    return markdown(["Parents", *map(str, sizes)], [[kind, *needed[kind]] for kind in KINDS])

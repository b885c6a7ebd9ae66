"""Every method on damaged rows, beside least squares on the same rows before the damage."""

from pathlib import Path

from matplotlib.figure import Figure

import dbn
from dbn.model.random_networks import random_graph
from jobs.experiments.common import (
    COLOURS,
    METHODS,
    Record,
    as_published,
    fitted_kl,
    markdown,
    median,
    save,
)

REPEATS = 10
IDEAL = "ls before the damage"
DAMAGE = {
    "None": None,
    "Noise of 1000, passed on (5 nodes, 5% of rows)": "noise:0.05",
    "Overwritten (5 nodes, 5% of rows)": "overwrite:0.05",
    "Overwritten (5 nodes, 20% of rows)": "overwrite:0.2",
    "Overwritten (1% of all cells)": "cells:0.01",
    "First 10% of rows near -9999": "sentinel:0.1",
    "Shifted by 6 (5 nodes, 5% of rows)": "shift:0.05",
}


def cases(quick: bool) -> list[Record]:
    nodes, rows = (12, 1000) if quick else (100, 5000)
    return [{"damage": damage, "nodes": nodes, "rows": rows} for damage in DAMAGE]


def run(damage: str, nodes: int, rows: int, seed: int) -> Record:
    truth = random_graph(nodes, seed=seed)
    data = dbn.simulate(truth, rows, seed=seed, damage=DAMAGE[damage])
    found = {method: fitted_kl(truth, data, **as_published(method)) for method in METHODS}
    return found | {IDEAL: fitted_kl(truth, dbn.simulate(truth, rows, seed=seed))}


def report(records: list[Record], figures: Path) -> str:
    kl = {key: [median(records, key, damage=d) for d in DAMAGE] for key in (*METHODS, IDEAL)}
    figure = Figure((9.5, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="KL from the truth (less is better)")
    for method, marker in zip(METHODS, "s^vD*o", strict=True):
        size = 90 if method == "robust" else 40
        axes.scatter(kl[method], list(DAMAGE), size, COLOURS[method], marker=marker, label=method)
    axes.axvline(kl[IDEAL][0], color="black", linewidth=1, linestyle=":", label=IDEAL)
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(kl), handletextpad=0.2, columnspacing=1.2)
    save(figure, figures / "damage.png")
    ratios = [robust / ideal for robust, ideal in zip(kl["robust"], kl[IDEAL], strict=True)]
    rows = zip(DAMAGE, *kl.values(), ratios, strict=True)
    return markdown(["Median KL", *kl, "robust over that"], rows)

"""What an operator must know of an EM fit: no convergence, an empty column, a collapse."""

from collections.abc import Iterator

import numpy as np

from dbn.errors import listing
from dbn.estimators.em.climb import Ascent
from dbn.estimators.em.setting import Setting
from dbn.estimators.em.steps import Point
from dbn.estimators.gaussian.regressions import count
from dbn.model.network import Finding
from dbn.stats.arrays import Flags

_LEAST_CLASS_ROWS = 2


def not_converged(ascent: Ascent) -> Iterator[Finding]:
    if not ascent.converged:
        gain = ascent.trace[-1] - ascent.trace[-2:][0]
        yield Finding(
            "not_converged",
            None,
            f"EM had not converged after {ascent.steps:,} steps: the last gained {gain:.2g} nats, "
            "so the parameters are approximate. The likelihood is nearly flat. Give hidden nodes "
            "fewer states or more observed children, and nodes with many gaps fewer parents.",
            {"steps": ascent.steps, "last_gain": gain},
        )


def never_observed(setting: Setting) -> Iterator[Finding]:
    message = (
        "Its column is null in every row, so it was fitted as a hidden node. If that is not "
        "meant, fill the column or take the node out of the graph."
    )
    for name in sorted(setting.latent - setting.problem.layout.absent):
        yield Finding("empty_column", name, message)


def scarce(setting: Setting) -> Iterator[Finding]:
    """Regressions whose complete rows alone could not be fitted."""
    graph = setting.problem.graph
    for name, rows in zip(setting.structure.names, setting.whole.rows.tolist(), strict=True):
        if name in setting.blind or graph.nodes[name].discrete:
            continue
        if rows <= len(graph.continuous_parents(name)) + 1:
            message = (
                f"It and its parents are all present in only {rows:,.0f} of the rows, so its fit "
                "rests on filled-in values and a weak prior. Add complete rows, or remove parents."
            )
            yield Finding("few_complete_rows", name, message, {"complete_rows": count(rows)})


def collapsed_cases(setting: Setting, point: Point) -> Flags:
    """The regressions under a hidden class that have shrunk onto a few rows, or onto one value."""
    graph, moments = setting.problem.graph, point.moments
    classed = np.zeros(len(graph.nodes), dtype=bool)
    for name in setting.latent:
        if graph.nodes[name].discrete:
            classed[[setting.structure.number[child] for child in setting.children[name]]] = True
    tight = point.successor.variances <= setting.floors
    few = moments.weights < moments.families.widths + _LEAST_CLASS_ROWS
    return classed[setting.case_nodes] & (moments.weights > 0) & (tight | few)


def collapsed(setting: Setting, point: Point) -> Iterator[Finding]:
    structure, nodes = setting.structure, setting.problem.graph.nodes
    remedy = "Give the hidden node fewer states, or try another --seed."
    for name in sorted(setting.latent.intersection(setting.problem.names("table"))):
        states = nodes[name].states or ()
        rows = point.counts[structure.span(name, "cell")].reshape(-1, len(states)).sum(axis=0)
        empty = [state for state, n in zip(states, rows, strict=True) if n < _LEAST_CLASS_ROWS]
        if empty and rows.any():
            message = f"The class {listing(empty)} has collapsed to almost no rows. {remedy}"
            yield Finding("collapsed", name, message, {"states": empty})
    numbers, counts = np.unique(
        setting.case_nodes[collapsed_cases(setting, point)], return_counts=True
    )
    for number, cases in zip(numbers, counts.tolist(), strict=True):
        message = (
            f"Under a hidden class, {cases:,} of its cases collapsed onto a few rows or a single "
            f"value, where the likelihood has no bound. {remedy}"
        )
        yield Finding("collapsed", structure.names[number], message, {"cases": cases})

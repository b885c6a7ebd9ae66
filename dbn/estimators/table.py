"""Probability tables: one pass of counts, plus the prior."""

from collections.abc import Mapping

import numpy as np

from dbn.estimators.priors import parse_prior
from dbn.estimators.problem import Fitted, Problem, combine
from dbn.estimators.states import refuse_identifiers, settle_states
from dbn.model.network import Finding
from dbn.model.table import MAX_CELLS, Table
from dbn.stats.arrays import Floats
from dbn.stats.block import States
from dbn.stats.census import CensusPass
from dbn.stats.counts import Axes, CountPass, sizes_of
from dbn.stats.passes import Bundle, Estimator, ask


def fit_tables(problem: Problem) -> Estimator[Fitted]:
    names, nodes = problem.names("table"), problem.graph.nodes
    if not names:
        return Fitted({})
    axes = Axes.of(problem.layout, [(*nodes[name].parents, name) for name in names], MAX_CELLS)
    # Declared states alone may pass the limit, and then no row need be read.
    axes.bounds(sizes_of([nodes[name].states or () for name in axes.columns]))

    found = yield from ask(Bundle({"census": CensusPass(), "counts": CountPass(axes)}))
    census = found["census"]
    refuse_identifiers(problem, census.states, max(census.rows, census.weight))
    states = settle_states(problem, census.states)
    return combine(
        table_from_counts(problem, name, states, counts, skipped)
        for name, (counts, skipped) in zip(names, found["counts"].tables(states), strict=True)
    )


def table_from_counts(
    problem: Problem, name: str, states: Mapping[str, States], counts: Floats, skipped: float = 0
) -> Fitted:
    """One node from its counts, observed or expected, as configurations by states."""
    parents = problem.graph.nodes[name].parents
    prior = parse_prior(problem.settings.prior)
    case_rows = counts.sum(axis=1)
    table = Table(
        parents,
        states[name],
        prior.probabilities(counts, len(problem.graph.nodes)),
        case_rows,
        skipped_details(skipped),
    )
    if case_rows.all():
        return Fitted({name: table})
    return Fitted({name: table}, (_empty_cases(name, {p: states[p] for p in parents}, case_rows),))


def skipped_details(skipped: float) -> dict[str, float]:
    """A node's record of the rows that lacked one of its family. Weights may be fractional."""
    return {"skipped_rows": int(skipped) if skipped % 1 == 0 else skipped} if skipped else {}


def _empty_cases(name: str, parents: Mapping[str, States], case_rows: Floats) -> Finding:
    empty = np.flatnonzero(case_rows == 0)
    codes = np.unravel_index(empty[0], [len(states) for states in parents.values()] or [1])
    example = {p: states[code] for (p, states), code in zip(parents.items(), codes, strict=False)}
    shown = ", ".join(f"{parent} = {state!r}" for parent, state in example.items())
    message = (
        f"No rows for {len(empty):,} of the {len(case_rows):,} configurations of its parents, "
        f"such as {shown}. There every state gets the same probability. "
        "More rows or fewer parents would fill them."
        if parents
        else "No row has a value for it, so every state gets the same probability."
    )
    details = {"empty": len(empty), "cases": len(case_rows), "example": example}
    return Finding("empty_cases", name, message, details)

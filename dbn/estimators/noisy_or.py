"""Noisy-OR nodes at the maximum of their likelihood.

The first pass counts patterns of active parents. Where it holds them all, that is the only pass.
Otherwise its sample of them gives a start, and each Newton step is one more pass.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dbn.errors import listing
from dbn.estimators.noisy_or_newton import CERTAIN, MAX_STEPS, Optimum, climb, first_guess
from dbn.estimators.priors import parse_prior
from dbn.estimators.problem import Fitted, Problem, combine
from dbn.estimators.states import refuse_many_states, settle_states
from dbn.estimators.table import skipped_details
from dbn.model.network import Finding
from dbn.model.noisy_or import NoisyOr
from dbn.stats.activations import Curve, PatternPass, Patterns
from dbn.stats.arrays import Flags, Floats
from dbn.stats.block import States
from dbn.stats.census import CensusPass
from dbn.stats.passes import Bundle, Estimator, ask, drive, together


def fit_noisy_ors(problem: Problem) -> Estimator[Fitted]:
    families = {n: (*problem.graph.nodes[n].parents, n) for n in problem.names("noisy_or")}
    if not families:
        return Fitted({})
    refuse_many_states(problem)
    counting = Bundle({name: PatternPass(family) for name, family in families.items()})
    found = yield from ask(Bundle({"census": CensusPass(), "patterns": counting}))
    states, patterns = settle_states(problem, found["census"].states), found["patterns"]
    optima = yield from together({n: _search(families[n], patterns[n]) for n in families})
    return combine(_finish(problem, n, states, patterns[n], optima[n]) for n in families)


def maximize(active: Flags, counts: Floats) -> Optimum:
    """The optimum for patterns at hand: causes by patterns, and rows off and on by patterns."""
    margins, on = _margins(active, counts), counts[1] > 0
    causes, weights = active.compress(on, axis=1), counts[1, on]

    def answer(question: Any) -> Curve:
        return Curve.of(causes, weights, question.rates)

    return drive(climb((), margins, first_guess(margins), last_step=1e-5), answer)


def _search(family: tuple[str, ...], patterns: Patterns) -> Estimator[Optimum]:
    optimum = maximize(patterns.active(), patterns.counts)
    if patterns.complete:
        return optimum
    # The sample cannot tell a rate below one of its own rows from 0.
    resolution = 1 / (1 + _margins(patterns.active(), patterns.counts)[0])
    start = np.maximum(optimum.rates, np.minimum(resolution, first_guess(patterns.margins)))
    return (yield from climb(family, patterns.margins, start, last_step=0.02))


def _margins(active: Flags, counts: Floats) -> Floats:
    return np.array([counts[:, cause].sum(axis=1) for cause in active]).T


def _finish(
    problem: Problem, name: str, states: Mapping[str, States], patterns: Patterns, optimum: Optimum
) -> Fitted:
    parents = problem.graph.nodes[name].parents
    chances = -np.expm1(-optimum.rates)
    leak, strengths = parse_prior(problem.settings.prior).shift_noisy_or(
        float(chances[0]), chances[1:], len(problem.graph.nodes)
    )
    errors, tied = _rate_errors(optimum)
    node = NoisyOr(
        parents,
        states[name],
        leak,
        strengths,
        rows=float(patterns.margins[:, 0].sum()),
        standard_errors=errors * (1 - chances),
        details=skipped_details(patterns.skipped),
    )
    return Fitted({name: node}, tuple(_findings(name, parents, patterns, optimum, tied)))


def _rate_errors(optimum: Optimum) -> tuple[Floats, Flags]:
    """Standard errors, and which causes cannot be told apart. A rate on a bound has no error."""
    spread = np.sqrt(optimum.information.diagonal())
    inside = (optimum.rates > 0) & (optimum.rates < CERTAIN) & (spread > 0)
    scaled = optimum.information[np.ix_(inside, inside)] / np.outer(spread[inside], spread[inside])
    values, vectors = np.linalg.eigh(scaled)
    flat = values < 1e-10
    errors, tied = np.full(len(spread), np.nan), np.zeros(len(spread), dtype=bool)
    errors[inside] = np.sqrt(vectors[:, ~flat] ** 2 @ (1 / values[~flat])) / spread[inside]
    tied[inside] = (vectors[:, flat] ** 2).sum(axis=1) > 1e-8
    errors[tied] = np.nan
    return errors, tied


def _findings(
    name: str, parents: tuple[str, ...], patterns: Patterns, optimum: Optimum, tied: Flags
) -> Iterator[Finding]:
    off, on = patterns.margins
    if idle := [p for p, rows in zip(parents, (off + on)[1:], strict=True) if not rows]:
        yield Finding(
            "empty_cases",
            name,
            f"No row has {listing(idle)} active, so the strength is unknown and is set to 0.",
            {"parents": idle},
        )
    if on[0] and not off[0] and parents:
        yield Finding(
            "unidentified",
            name,
            "It is active in every row, so the leak is set to 1 and the strengths to 0.",
        )
    if confounded := [p for p, is_tied in zip(parents, tied[1:], strict=True) if is_tied]:
        yield Finding(
            "collinear",
            name,
            f"The data cannot separate the strengths of {listing(confounded)}"
            f"{' and the leak' if tied[0] else ''}: other values fit equally well. "
            "Remove a parent that repeats others or is always active.",
            {"parents": confounded},
        )
    if not optimum.converged:
        yield Finding(
            "not_converged",
            name,
            f"Its likelihood was still rising after {MAX_STEPS} Newton steps, so the strengths are "
            "approximate. Remove parents that nearly repeat others.",
        )

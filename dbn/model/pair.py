"""Two networks over the same nodes, and how each node's density differs between them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dbn.errors import InputError, listing
from dbn.model.conditionals import Columns, log_probability, regression
from dbn.model.labels import match_states
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats
from dbn.stats.block import MISSING

_ROUNDING = 1e-9
"""Two exact nodes agree if they differ by less than this share of the numbers that make them."""


class Pair:
    """Every method takes columns that are coded by P's states."""

    def __init__(self, p: Network, q: Network) -> None:
        _check_nodes(p, q)
        self.p, self.q = p, q
        self._rank = {name: at for at, name in enumerate(p.graph.order)}
        self._q_codes = {
            name: np.array(match_states(states, q.states[name]))
            for name, states in p.states.items()
        }

    def discrete_scope(self, names: Iterable[str]) -> tuple[str, ...]:
        """The discrete nodes in the families of these nodes, in either network."""
        members = (
            member
            for name in names
            for member in (*self.p.nodes[name].parents, *self.q.nodes[name].parents, name)
        )
        return tuple(dict.fromkeys(member for member in members if member in self.p.states))

    def agrees_on_order(self, name: str) -> bool:
        """Whether the node's parents in Q come before it in P, and so are free of its noise."""
        return all(self._rank[parent] < self._rank[name] for parent in self.q.nodes[name].parents)

    def may_be_infinite(self, name: str) -> bool:
        """False only where Q gives the node every value that P does, whatever its parents are."""
        node = self.q.nodes[name]
        if name not in self._q_codes or MISSING in self._q_codes[name]:
            return True
        if isinstance(node, NoisyOr):
            return not (0 < node.leak < 1 and (node.strengths < 1).all())
        return not (isinstance(node, Table) and node.probabilities.all())

    def log_ratio(self, name: str, columns: Columns) -> Floats:
        """A discrete node's log probability in P, less that in Q."""
        recoded, known = self._parents_in_q(name, columns)
        own = self._q_codes[name][columns[name]]
        in_q = log_probability(self.q, name, {**recoded, name: np.maximum(own, 0)})
        ratio = log_probability(self.p, name, columns) - in_q
        return np.where(own == MISSING, np.inf, np.where(known, ratio, 0.0))

    def gaussian_terms(self, names: Sequence[str], columns: Columns) -> Floats:
        """The terms of all continuous nodes, in P's order, given one row of discrete parents."""
        from dbn.model.linear_forms import moments  # Loads numba, which discrete networks spare.

        in_p = {name: regression(self.p, name, columns) for name in names}
        recoded, known = zip(*(self._parents_in_q(name, columns) for name in names), strict=True)
        in_q = [regression(self.q, name, own) for name, own in zip(names, recoded, strict=True)]
        residuals = [
            (-intercept, {name: 1.0} | {parent: -a for parent, a in slopes.items()}, 0.0)
            for name, (intercept, slopes, _) in zip(names, in_q, strict=True)
        ]
        means, variances = moments(in_p, residuals)
        squares = means**2 + variances
        size = dict(zip(names, np.sqrt(squares), strict=False))
        terms = _gaussian_term(
            np.array([variance for _, _, variance in in_p.values()]),
            np.array([variance for _, _, variance in in_q]),
            squares[len(names) :],
            np.array([sum(abs(w) * size[n] for n, w in form.items()) for _, form, _ in residuals]),
        )
        return np.where(known, terms, 0.0)

    def gaussian_term_by_row(self, name: str, columns: Columns) -> Floats:
        recoded, known = self._parents_in_q(name, columns)
        intercept, slopes, variance = regression(self.p, name, columns)
        q_intercept, q_slopes, q_variance = regression(self.q, name, recoded)
        if self.agrees_on_order(name):
            gap = intercept - q_intercept
            for parent in slopes | q_slopes:
                gap = gap + (slopes.get(parent, 0) - q_slopes.get(parent, 0)) * columns[parent]
            square = variance + gap**2
        else:
            fitted = q_intercept + sum(a * columns[parent] for parent, a in q_slopes.items())
            square = (columns[name] - fitted) ** 2
        size = abs(columns[name]) + sum(abs(a * columns[parent]) for parent, a in q_slopes.items())
        return np.where(known, _gaussian_term(variance, q_variance, square, size), 0.0)

    def _parents_in_q(self, name: str, columns: Columns) -> tuple[Columns, Any]:
        """Q's codes for a node's discrete parents there, and the rows in which Q has them all.

        In the other rows the parent's own term is infinite, and the child's is left at zero.
        """
        recoded, known = {}, True
        for parent in self.q.nodes[name].parents:
            if parent in self._q_codes:
                codes = self._q_codes[parent][columns[parent]]
                recoded[parent], known = np.maximum(codes, 0), known & (codes != MISSING)
        return recoded, known


def _gaussian_term(p_variance: Any, q_variance: Any, square: Any, size: Any) -> Floats:
    """From the mean square under P of the residual of Q's regression, whose parts have `size`."""
    term = (np.log(q_variance) - np.log(p_variance) + np.divide(square, q_variance) - 1) / 2
    holds = square <= (_ROUNDING * size) ** 2
    both_exact = np.where(holds, 0.0, np.inf)
    only_q_exact = np.where(holds & (square < _ROUNDING * p_variance), -np.inf, np.inf)
    return np.where(q_variance > 0, term, np.where(p_variance > 0, only_q_exact, both_exact))


def _check_nodes(p: Network, q: Network) -> None:
    for label, one, other in (("P", p, q), ("Q", q, p)):
        if extra := [name for name in one.nodes if name not in other.nodes]:
            raise InputError(
                f"Only {label} has the nodes {listing(extra)}. Compare models of the same nodes."
            )
    if mixed := [name for name in p.nodes if (name in p.states) != (name in q.states)]:
        raise InputError(
            f"The nodes {listing(mixed)} are discrete in one model and continuous in the other. "
            "Fit both with the same --discrete and --continuous options."
        )

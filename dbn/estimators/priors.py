"""The values of `--prior`: how counts become probabilities."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from dbn.errors import InputError, suggestion
from dbn.stats.arrays import Floats


@dataclass(frozen=True)
class Prior:
    per_cell: float = 0.0
    """Imaginary rows added to each cell."""
    per_table: float = 0.0
    """Imaginary rows spread evenly over each table."""
    epsilon: float = 0.0
    """The most log-likelihood a row may lose to Dasgupta's shift, over the whole network."""

    def pseudo_count(self, cells: int) -> float:
        """What is added to each cell of a table of this size."""
        return self.per_cell + self.per_table / cells

    def probabilities(self, counts: Floats, nodes: int) -> Floats:
        """From configurations by states, in a network of `nodes` nodes. No rows gives uniform."""
        table = counts + self.pseudo_count(counts.size)
        table[~table.any(axis=1)] = 1.0
        table /= table.sum(axis=1, keepdims=True)
        states = table.shape[1]
        if self.epsilon and states > 1:
            # Lifting all states but one takes at most e / (1 + e) of the mass from the rest.
            share = self._share(nodes)
            return _lift(table, floor=share / (1 + share) / (states - 1))
        return table

    def shift_noisy_or(self, leak: float, strengths: Floats, nodes: int) -> tuple[float, Floats]:
        """Keep both outcomes possible under `bounded`. The other priors leave noisy-OR alone."""
        if not self.epsilon:
            return leak, strengths
        share = self._share(nodes)
        floor = max((share / 2) ** max(len(strengths), 1), sys.float_info.min)
        ceiling = 1 / (1 + share)
        return min(max(leak, floor), ceiling), np.minimum(strengths, ceiling)

    def _share(self, nodes: int) -> float:
        """One node's part of epsilon. The shift is defined up to 1/2."""
        return min(self.epsilon / nodes, 0.5)


_PLAIN = {"jeffreys": Prior(per_cell=0.5), "none": Prior()}
_WITH_NUMBER = {"bdeu": ("per_table", "bdeu:10"), "bounded": ("epsilon", "bounded:0.05")}


def parse_prior(text: str) -> Prior:
    if text in _PLAIN:
        return _PLAIN[text]
    name, _, argument = text.partition(":")
    if name not in _WITH_NUMBER:
        raise InputError(
            f"Unknown prior {text!r}. Use jeffreys, none, bdeu:ESS or bounded:EPS."
            + suggestion(name, [*_PLAIN, *_WITH_NUMBER])
        )
    field, example = _WITH_NUMBER[name]
    try:
        number = float(argument)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"The prior {text!r} needs a positive number, as in {example}.")
    return Prior(**{field: number})


def _lift(table: Floats, floor: float) -> Floats:
    """max(floor, c * table), with the c for each row that makes it sum to 1."""
    descending = -np.sort(-table, axis=1)
    lifted = np.arange(table.shape[1])[::-1]
    # Each guess at how many states end on the floor gives a c that is right or too large.
    scale = ((1 - floor * lifted) / descending.cumsum(axis=1)).min(axis=1, keepdims=True)
    return np.maximum(floor, scale * table)

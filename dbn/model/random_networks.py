"""Random Gaussian networks, as in the experiments of Bhattacharyya and others (2022)."""

from collections.abc import Sequence

import numpy as np

from dbn.errors import InputError
from dbn.model.gaussian import Gaussian
from dbn.model.graph import MAX_NODES
from dbn.model.network import Network

MAX_DEGREE = 100
QUIET_NOISE = 1e-10
"""The standard deviation of a nearly noise-free node's noise. The other nodes have 1."""


def random_graph(nodes: int = 100, degree: float = 5, seed: int = 0, quiet: int = 0) -> Network:
    """Each pair of nodes is joined with the same chance, so a node has `degree` neighbours."""
    _check_size(nodes, quiet)
    if not 0 <= degree <= MAX_DEGREE:
        raise InputError(f"The degree is {degree}, but must be from 0 to {MAX_DEGREE}.")
    random = np.random.default_rng(seed)
    counts = random.binomial(np.arange(nodes), min(1, degree / max(1, nodes - 1)))
    parents = [random.choice(at, count, replace=False).tolist() for at, count in enumerate(counts)]
    return _with_weights(parents, quiet, random)


def random_tree(nodes: int = 100, seed: int = 0, quiet: int = 0) -> Network:
    """A polytree: each node joins a random earlier one, and the edges point either way."""
    _check_size(nodes, quiet)
    random = np.random.default_rng(seed)
    rank = random.permutation(nodes).tolist()
    parents: list[list[int]] = [[] for _ in range(nodes)]
    for at, earlier in enumerate(random.integers(np.arange(1, nodes)), start=1):
        parent, child = sorted((rank[at], rank[earlier]))
        parents[child].append(parent)
    return _with_weights(parents, quiet, random)


def _check_size(nodes: int, quiet: int) -> None:
    if not 1 <= nodes <= MAX_NODES:
        raise InputError(f"A random network takes 1 to {MAX_NODES:,} nodes, not {nodes:,}.")
    if not 0 <= quiet <= nodes:
        raise InputError(f"The number of quiet nodes must be from 0 to {nodes:,}, not {quiet:,}.")


def _with_weights(
    parents: Sequence[Sequence[int]], quiet: int, random: np.random.Generator
) -> Network:
    """Nodes x0, x1, ... with zero means and weights of either sign, from 0.5 to 2 in size."""
    weights = [random.uniform(0.5, 2, len(p)) * random.choice([-1, 1], len(p)) for p in parents]
    variances = np.ones(len(parents))
    variances[random.choice(len(parents), quiet, replace=False)] = QUIET_NOISE**2
    return Network(
        {
            f"x{at}": Gaussian(
                tuple(f"x{parent}" for parent in sorted(own)), 0.0, weights[at], variance
            )
            for at, (own, variance) in enumerate(zip(parents, variances.tolist(), strict=True))
        }
    )

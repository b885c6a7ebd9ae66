"""Random Gaussian networks, as in the experiments of Bhattacharyya and others (2022)."""

from collections.abc import Sequence

import numpy as np

from dbn.model.gaussian import Gaussian
from dbn.model.network import Network

NODES, DEGREE = 100, 5
QUIET_NOISE = 1e-10
"""The standard deviation of a nearly noise-free node's noise. The other nodes have 1."""


def random_graph(
    nodes: int = NODES, degree: float = DEGREE, seed: int = 0, quiet: int = 0
) -> Network:
    """Each pair of nodes is joined with the same chance, so a node has `degree` neighbours."""
    random = np.random.default_rng(seed)
    counts = random.binomial(np.arange(nodes), min(1, degree / max(1, nodes - 1)))
    parents = [random.choice(at, count, replace=False).tolist() for at, count in enumerate(counts)]
    return _with_weights(parents, quiet, random)


def random_tree(nodes: int = NODES, seed: int = 0, quiet: int = 0) -> Network:
    """A polytree: each node joins a random earlier one, and the edges point either way."""
    random = np.random.default_rng(seed)
    rank = random.permutation(nodes).tolist()
    parents: list[list[int]] = [[] for _ in range(nodes)]
    for at, earlier in enumerate(random.integers(np.arange(1, nodes)), start=1):
        parent, child = sorted((rank[at], rank[earlier]))
        parents[child].append(parent)
    return _with_weights(parents, quiet, random)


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

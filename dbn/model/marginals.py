"""Exact joint probabilities of small sets of discrete nodes, from one junction tree."""

import heapq
import math
from collections.abc import Iterable, Sequence

import numpy as np

from dbn.model.conditionals import Columns, log_probability
from dbn.model.network import Network
from dbn.stats.arrays import Floats

Scope = tuple[str, ...]

MAX_SCOPE_CELLS = 2**21
MAX_TREE_CELLS = 2**25


def grid(network: Network, scope: Scope) -> Columns:
    """Every joint state of the nodes, each along an axis of its own."""
    shape = [len(network.states[name]) for name in scope]
    return dict(zip(scope, np.indices(shape, sparse=True), strict=True))


def marginals(network: Network, scopes: Iterable[Scope]) -> dict[Scope, Floats]:
    """The joint distribution of each scope that is within reach, with its axes in that order."""
    small: set[str] = set()  # Nodes whose family, and every ancestor's, fits in a table.
    for name in network.graph.order:
        parents = network.nodes[name].parents
        if name in network.states and small.issuperset(parents):
            small |= {name} if _cells(network, (*parents, name)) <= MAX_SCOPE_CELLS else set()
    wanted = [s for s in scopes if small.issuperset(s) and _cells(network, s) <= MAX_SCOPE_CELLS]
    found = {scope: np.ones(()) for scope in wanted if not scope}
    families = {name: (*network.nodes[name].parents, name) for name in _ancestry(network, wanted)}
    cliques = _eliminate(network, [*families.values(), *wanted])
    if cliques is None:
        return found

    rank = {name: at for at, name in enumerate(cliques)}
    beliefs = {name: np.ones(_shape(network, clique, clique)) for name, clique in cliques.items()}
    for name, family in families.items():
        home = min(family, key=rank.__getitem__)
        beliefs[home] *= np.exp(log_probability(network, name, grid(network, cliques[home])))
    _calibrate(network, cliques, beliefs)
    for scope in filter(None, wanted):
        home = min(scope, key=rank.__getitem__)
        found[scope] = _project(beliefs[home], cliques[home], scope)
    return found


def _cells(network: Network, names: Iterable[str]) -> int:
    """A node with one state counts as two, which keeps the number of axes within NumPy's limit."""
    return math.prod(max(2, len(network.states[name])) for name in names)


def _ancestry(network: Network, scopes: Sequence[Scope]) -> list[str]:
    needed = {name for scope in scopes for name in scope}
    for name in reversed(network.graph.order):
        if name in needed:
            needed.update(network.nodes[name].parents)
    return [name for name in network.graph.order if name in needed]


def _eliminate(network: Network, scopes: Sequence[Scope]) -> dict[str, Scope] | None:
    """Each node's clique, in a greedy order of elimination; None if they are too large."""
    near: dict[str, set[str]] = {}
    for scope in scopes:
        for name in scope:
            near.setdefault(name, set()).update(scope)

    def cost(name: str) -> tuple[float, float]:
        """The edges that eliminating it would add, then its cells. A hub is put off unexamined."""
        if len(near[name]) > MAX_TREE_CELLS.bit_length():
            return math.inf, math.inf
        added = sum(len(near[name] - near[other]) for other in near[name])
        return added, _cells(network, near[name])

    costs = {name: cost(name) for name in near}
    queue = sorted((price, name) for name, price in costs.items())
    cliques: dict[str, set[str]] = {}
    cells = 0.0
    while queue:
        price, name = heapq.heappop(queue)
        if name in cliques or price != costs[name]:
            continue
        cells += price[1]
        if cells > MAX_TREE_CELLS:
            return None
        clique = cliques[name] = near[name]
        for other in clique - {name}:
            near[other] |= clique
            near[other].remove(name)
        for other in clique - {name}:
            costs[other] = cost(other)
            heapq.heappush(queue, (costs[other], other))
    rank = {name: at for at, name in enumerate(cliques)}
    return {name: tuple(sorted(clique, key=rank.__getitem__)) for name, clique in cliques.items()}


def _calibrate(network: Network, cliques: dict[str, Scope], beliefs: dict[str, Floats]) -> None:
    """Turn products of tables into joint distributions. A clique's second node names the next."""
    links = [(name, clique[1:]) for name, clique in cliques.items() if len(clique) > 1]
    for name, shared in links:
        message = beliefs[name].sum(axis=0)
        beliefs[shared[0]] *= message.reshape(_shape(network, shared, cliques[shared[0]]))
        beliefs[name] /= np.where(message > 0, message, 1)
    for name, shared in reversed(links):
        beliefs[name] *= _project(beliefs[shared[0]], cliques[shared[0]], shared)


def _shape(network: Network, scope: Scope, clique: Scope) -> list[int]:
    return [len(network.states[name]) if name in scope else 1 for name in clique]


def _project(belief: Floats, clique: Scope, scope: Scope) -> Floats:
    kept = [name for name in clique if name in scope]
    summed = belief.sum(axis=tuple(at for at, name in enumerate(clique) if name not in scope))
    return summed.transpose([kept.index(name) for name in scope])

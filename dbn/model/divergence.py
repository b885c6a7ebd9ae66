"""KL(P || Q) as one term for each node: the mean under P of its log density in P less that in Q.

Terms are exact where the distribution of the node's families is within reach, and otherwise
averaged over rows drawn from P.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbn.errors import InputError, listing
from dbn.model.conditionals import Columns, case_index, log_probability
from dbn.model.marginals import Scope, grid, marginals
from dbn.model.network import Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.pair import Pair
from dbn.model.sampling import columns_of, sample
from dbn.model.table import Table
from dbn.stats.arrays import Floats

_SAMPLE_CELLS = 2**24
_SAMPLE_ROWS = (2000, 100_000)
"""A large network gets fewer rows by default, since each row then adds up more terms."""
_MAX_REGRESSIONS = 200_000
"""Continuous nodes times the configurations of their discrete parents, for an exact answer."""
_BLOCK_CELLS = 2**25


@dataclass(frozen=True)
class Divergence:
    kl: float
    """In nats. Infinite where P can give rows that Q cannot."""
    nodes: dict[str, float]
    """Terms that sum to `kl`. One can be negative where Q has an edge against P's order."""
    standard_error: float = 0.0
    samples: int = 0
    """The rows drawn from P; none where the result is exact."""

    @property
    def tv_bound(self) -> float:
        return total_variation_bound(self.kl)


def total_variation_bound(kl: float) -> float:
    """By Pinsker's inequality."""
    return min(1.0, math.sqrt(kl / 2))


def divergence(p: Network, q: Network, samples: int | None = None, seed: int = 0) -> Divergence:
    samples = samples or int(np.clip(_SAMPLE_CELLS // len(p.nodes), *_SAMPLE_ROWS))
    pair = Pair(p, q)
    with np.errstate(all="ignore"):  # Infinite terms are results, and 0 * infinity is masked.
        terms = _exact_terms(pair)
        rest = [name for name in p.nodes if name not in terms]
        error = 0.0
        if rest:
            sampled, error = _sampled_terms(pair, p, rest, samples, seed)
            terms |= sampled
            if risky := [name for name in rest if pair.may_be_infinite(name)]:
                rare, _ = _sampled_terms(pair, _flattened(p), risky, samples // 10 + 2, seed)
                terms |= {name: term for name, term in rare.items() if math.isinf(term)}
    if unmatched := [name for name, term in terms.items() if term == -math.inf]:
        raise InputError(
            f"Q makes {listing(unmatched)} an exact function of other nodes, and P holds the same "
            "relation the other way round. Give those edges one direction in both models."
        )
    # NaN comes from values beyond the range of floats, where any difference is as good as infinite.
    nodes = {name: math.inf if math.isnan(terms[name]) else terms[name] for name in p.nodes}
    kl = max(0.0, sum(nodes.values()))
    return Divergence(kl, nodes, error if math.isfinite(kl) else 0.0, samples if rest else 0)


def _exact_terms(pair: Pair) -> dict[str, float]:
    p = pair.p
    scopes = {name: pair.discrete_scope([name]) for name in p.states}
    continuous = [name for name in p.graph.order if name not in p.states]
    switches = pair.discrete_scope(continuous)
    configurations = math.prod(len(p.states[name]) for name in switches)
    affordable = configurations == 1 or configurations * len(continuous) <= _MAX_REGRESSIONS
    joint = marginals(p, [*scopes.values(), *([switches] if affordable else [])])

    terms = {}
    for name, scope in scopes.items():
        if scope in joint:
            terms[name] = _expectation(joint[scope], pair.log_ratio(name, grid(p, scope)))
    if continuous and affordable and switches in joint:
        terms |= _continuous_terms(pair, continuous, switches, joint[switches])
    return terms


def _continuous_terms(
    pair: Pair, names: Sequence[str], switches: Scope, joint: Floats
) -> dict[str, float]:
    """Given the states of their discrete parents, the continuous nodes are a Gaussian network."""
    total = np.zeros(len(names))
    for codes in np.argwhere(joint > 0):
        columns = dict(zip(switches, codes, strict=True))
        total += joint[tuple(codes)] * pair.gaussian_terms(names, columns)
    return dict(zip(names, total.tolist(), strict=True))


def _expectation(probabilities: Floats, values: Floats) -> float:
    return float(np.sum(probabilities * values, where=probabilities > 0))


def _sampled_terms(
    pair: Pair, source: Network, names: Sequence[str], samples: int, seed: int
) -> tuple[dict[str, float], float]:
    """The terms' means over rows drawn from `source`, and the standard error of their sum."""
    width = max([len(source.nodes), *map(len, source.states.values())])
    step = min(samples, max(100, _BLOCK_CELLS // width))
    sums = dict.fromkeys(names, 0.0)
    totals = np.zeros(samples)
    for start in range(0, samples, step):
        rows = min(step, samples - start)
        columns = columns_of(sample(source, rows, seed, start=start))
        for name in names:
            term = np.broadcast_to(_term_by_row(pair, name, columns), rows)
            sums[name] += float(term.sum())
            totals[start : start + rows] += term
    error = float(totals.std(ddof=1)) / math.sqrt(samples)
    return {name: total / samples for name, total in sums.items()}, error


def _term_by_row(pair: Pair, name: str, columns: Columns) -> Floats:
    if name not in pair.p.states:
        return pair.gaussian_term_by_row(name, columns)
    scope = pair.discrete_scope([name])
    shape = [len(pair.p.states[member]) for member in scope]
    if math.prod(max(2, size) for size in shape) > len(columns[name]):
        return _discrete_term(pair, name, columns)
    # There are fewer configurations than rows, so each is worked out once.
    configurations = dict(zip(scope, np.indices(shape).reshape(len(scope), -1), strict=True))
    terms = np.broadcast_to(_discrete_term(pair, name, configurations), math.prod(shape))
    return terms.take(case_index(pair.p, scope, columns))


def _discrete_term(pair: Pair, name: str, columns: Columns) -> Floats:
    """The node's own value is averaged out exactly, unless a parent in Q may depend on it."""
    if not pair.agrees_on_order(name):
        return pair.log_ratio(name, columns)
    every_state = {other: columns[other] for other in pair.discrete_scope([name])}
    every_state[name] = np.arange(len(pair.p.states[name]))[:, None]
    probabilities = np.exp(log_probability(pair.p, name, every_state))
    terms = probabilities * pair.log_ratio(name, every_state)
    return np.where(probabilities > 0, terms, 0.0).sum(axis=0)


def _flattened(network: Network) -> Network:
    """The same possible rows with the rare ones made common: any of them may make KL infinite."""

    def even(chances: Floats) -> Floats:
        return np.where((chances > 0) & (chances < 1), 0.5, chances)

    def flatten(node: Node) -> Node:
        if isinstance(node, Table):
            possible = node.probabilities > 0
            return replace(node, probabilities=possible / possible.sum(axis=1, keepdims=True))
        if isinstance(node, NoisyOr):
            leak = float(even(np.array(node.leak)))
            return replace(node, leak=leak, strengths=even(node.strengths))
        return node

    return Network({name: flatten(node) for name, node in network.nodes.items()})

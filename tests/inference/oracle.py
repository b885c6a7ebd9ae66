"""Random small networks of every kind, and inference on them by brute force."""

import itertools
import math

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.block import Block, Layout

MIXES = {
    "tables": "tttttt",
    "noisy_or": "nnnnnnnn",
    "discrete": "tntntn",
    "gaussian": "gggggggg",
    "mixture": "ttggggg",
    "everything": "ntntgggg",
}


def random_network(mix, rng):
    nodes, sizes = {}, {}
    for at, letter in enumerate(MIXES[mix]):
        name = f"{letter}{at}"
        allowed = {"t": list(sizes), "n": [n for n in sizes if sizes[n] == 2], "g": list(nodes)}
        parents = tuple(str(p) for p in rng.permutation(allowed[letter]) if rng.random() < 0.55)
        cases = math.prod(sizes.get(parent, 1) for parent in parents)
        if letter == "t":
            sizes[name] = int(rng.integers(2, 4))
            table = rng.dirichlet(np.ones(sizes[name]), cases)
            nodes[name] = Table(parents, tuple("abc"[: sizes[name]]), table)
        elif letter == "n":
            sizes[name] = 2
            nodes[name] = NoisyOr(
                parents, (False, True), rng.random() / 2, rng.random(len(parents))
            )
        else:
            slopes = tuple(parent for parent in parents if parent not in sizes)
            lines = tuple(
                Gaussian(slopes, rng.normal(), rng.normal(size=len(slopes)), rng.uniform(0.3, 2))
                for _ in range(cases)
            )
            nodes[name] = lines[0] if slopes == parents else ConditionalGaussian(parents, lines)
    return Network({str(name): nodes[name] for name in rng.permutation(list(nodes))})


def block_of(network, columns, weights=None):
    """From {name: values or codes}, with NaN for a gap of either kind."""
    discrete = tuple(network.states)
    continuous = tuple(name for name in network.nodes if name not in discrete)
    rows = len(next(iter(columns.values())))
    codes = np.nan_to_num([columns[name] for name in discrete], nan=-1)
    return Block(
        Layout(continuous, discrete),
        np.array([columns[name] for name in continuous], dtype=float).reshape(-1, rows),
        codes.astype(np.int16).reshape(-1, rows),
        tuple(network.states.values()),
        np.arange(rows),
        frozenset(name for name in columns if np.isnan(columns[name]).any()),
        weights,
    )


def random_rows(network, rows, share_missing, rng):
    columns = {}
    for name in network.nodes:
        states = network.states.get(name)
        values = rng.integers(len(states), size=rows) if states else rng.normal(0, 2, rows)
        columns[name] = np.where(rng.random(rows) < share_missing, np.nan, values)
    return columns


def worlds(network, row):
    """For each joint state that fits the row: (codes, log weight, means, covariances by name)."""
    discrete = list(network.states)
    continuous = [name for name in network.nodes if name not in discrete]
    seen = np.array([not np.isnan(row[name]) for name in continuous], dtype=bool)
    values = np.array([row[name] for name in continuous])[seen]
    choices = [
        range(len(network.states[name])) if np.isnan(row[name]) else [int(row[name])]
        for name in discrete
    ]
    for states in itertools.product(*choices):
        codes = dict(zip(discrete, states, strict=True))
        log = sum(math.log(_probability(network, name, codes)) for name in discrete)
        mean, covariance = _joint_gaussian(network, continuous, codes)
        if seen.any():
            inner = covariance[np.ix_(seen, seen)]
            log += multivariate_normal(mean[seen], inner).logpdf(values)
            gain = np.linalg.solve(inner, covariance[seen]).T
            mean, covariance = (
                mean + gain @ (values - mean[seen]),
                covariance - gain @ covariance[seen],
            )
        yield (
            codes,
            log,
            dict(zip(continuous, mean, strict=True)),
            dict(zip(continuous, covariance.diagonal(), strict=True)),
        )


def brute_force(network, row):
    """The log-likelihood of a row, and each node's probabilities or its mean and variance."""
    codes, logs, means, variances = zip(*worlds(network, row), strict=True)
    total = logsumexp(logs)
    shares = np.exp(np.array(logs) - total)
    beliefs = {}
    for name in network.nodes:
        if name in network.states:
            beliefs[name] = np.bincount([c[name] for c in codes], shares, len(network.states[name]))
        else:
            centres = np.array([mean[name] for mean in means])
            spreads = np.array([variance[name] for variance in variances])
            mean = shares @ centres
            beliefs[name] = np.array([mean, shares @ (spreads + (centres - mean) ** 2)])
    return total, beliefs


def _case(network, parents, codes):
    case = 0
    for parent in parents:
        if parent in codes:
            case = case * len(network.states[parent]) + codes[parent]
    return case


def _probability(network, name, codes):
    node = network.nodes[name]
    if isinstance(node, Table):
        return node.probabilities[_case(network, node.parents, codes), codes[name]]
    off = (1 - node.leak) * np.prod((1 - node.strengths) ** [codes[p] for p in node.parents])
    return 1 - off if codes[name] else off


def _joint_gaussian(network, names, codes):
    slopes, intercepts, noise = np.zeros((len(names), len(names))), [], []
    for at, name in enumerate(names):
        line = network.nodes[name]
        if isinstance(line, ConditionalGaussian):
            line = line.cases[_case(network, line.parents, codes)]
        slopes[at, [names.index(parent) for parent in line.parents]] = line.coefficients
        intercepts.append(line.intercept)
        noise.append(line.variance)
    effects = np.linalg.inv(np.eye(len(names)) - slopes)
    return effects @ intercepts, effects * noise @ effects.T

"""Small networks of every kind, and brute-force oracles for them."""

import itertools
import math

import numpy as np

from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table


def gaussian(variance=1.0, intercept=0.0, **slopes):
    return Gaussian(tuple(slopes), intercept, np.array([*slopes.values()], float), variance)


def table(rows, parents=(), states=(False, True)):
    return Table(tuple(parents), tuple(states), np.array(rows, float).reshape(-1, len(states)))


def random_network(seed, discrete=4, continuous=3):
    """The same nodes for every seed, with another order, graph, kinds and order of states."""
    random = np.random.default_rng(seed)
    nodes = {}

    def some(names):
        return tuple(name for name in names if random.random() < 0.5)

    def count(parents):
        return math.prod(len(nodes[parent].states) for parent in parents)

    def regression(parents):
        slopes = {parent: random.normal() for parent in parents}
        return gaussian(random.uniform(0.5, 2), random.normal(), **slopes)

    for at in random.permutation(discrete):
        states = tuple(random.permutation(list("abc" if at == 0 else "ab")).tolist())
        parents = some(nodes)
        if at and parents and "d0" not in parents and random.random() < 0.5:
            strengths = random.uniform(0.1, 0.9, len(parents))
            nodes[f"d{at}"] = NoisyOr(parents, states, 0.1, strengths)
        else:
            rows = random.dirichlet(np.full(len(states), 2), count(parents))
            nodes[f"d{at}"] = Table(parents, states, rows)
    for at in random.permutation(continuous):
        switches = some(name for name in nodes if name[0] == "d")
        parents = some(name for name in nodes if name[0] == "c")
        cases = tuple(regression(parents) for _ in range(count(switches)))
        nodes[f"c{at}"] = ConditionalGaussian(parents + switches, cases) if switches else cases[0]
    return Network(nodes)


def joint_states(network):
    names = sorted(network.states)
    for states in itertools.product(*(network.states[name] for name in names)):
        yield dict(zip(names, states, strict=True))


def _case(network, parents, row):
    return list(network.configurations(parents)).index(tuple(row[parent] for parent in parents))


def chance(network, row):
    """Of a joint state of all the discrete nodes."""
    product = 1.0
    for name, states in network.states.items():
        node = network.nodes[name]
        if isinstance(node, Table):
            own = node.probabilities[_case(network, node.parents, row)]
        else:
            active = [row[parent] == network.states[parent][1] for parent in node.parents]
            off = (1 - node.leak) * np.prod(1 - node.strengths[active])
            own = (off, 1 - off)
        product *= own[states.index(row[name])]
    return product


def dense_gaussian(network, row=None):
    """The mean and covariance of the continuous nodes, sorted by name, given the discrete ones."""
    names = sorted(name for name in network.nodes if name not in network.states)
    system, intercepts, variances = np.eye(len(names)), [], []
    for at, name in enumerate(names):
        node = network.nodes[name]
        if isinstance(node, ConditionalGaussian):
            node = node.cases[_case(network, node.discrete_parents, row)]
        system[at, [names.index(parent) for parent in node.parents]] = -node.coefficients
        intercepts.append(node.intercept)
        variances.append(node.variance)
    loadings = np.linalg.inv(system)
    return loadings @ intercepts, loadings * variances @ loadings.T


def brute_force_kl(p, q):
    total = 0.0
    for row in joint_states(p):
        (p_mean, p_cov), (q_mean, q_cov) = dense_gaussian(p, row), dense_gaussian(q, row)
        gap = p_mean - q_mean
        spread = np.trace(np.linalg.solve(q_cov, p_cov + np.outer(gap, gap))) - len(gap)
        volume = np.linalg.slogdet(q_cov)[1] - np.linalg.slogdet(p_cov)[1]
        total += chance(p, row) * (
            math.log(chance(p, row) / chance(q, row)) + (spread + volume) / 2
        )
    return total

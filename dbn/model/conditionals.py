"""Each kind of node's distribution given its parents, over many rows at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats, Ints

Columns = Mapping[str, NDArray[Any]]
"""Values of continuous nodes and codes of discrete ones, in shapes that broadcast together."""


def case_index(network: Network, parents: Sequence[str], columns: Columns) -> Ints:
    """Which configuration of the discrete parents each row is in."""
    index = np.zeros((), dtype=np.int64)
    for parent in parents:
        index = index * len(network.states[parent]) + columns[parent]
    return index


def log_probability(network: Network, name: str, columns: Columns) -> Floats:
    """Of a discrete node's state given its parents' states."""
    node = network.nodes[name]
    with np.errstate(divide="ignore"):
        if isinstance(node, NoisyOr):
            log_off = log_probability_off(node, columns)
            return np.where(columns[name] == 1, np.log(-np.expm1(log_off)), log_off)
        assert isinstance(node, Table)
        return np.log(node.probabilities[case_index(network, node.parents, columns), columns[name]])


def log_probability_off(node: NoisyOr, columns: Columns) -> Floats:
    with np.errstate(divide="ignore"):
        total = np.log1p(np.array(-node.leak))
        for parent, log_failure in zip(node.parents, np.log1p(-node.strengths), strict=True):
            total = total + np.where(columns[parent] == 1, log_failure, 0.0)
    return total


def regression(network: Network, name: str, columns: Columns) -> tuple[Any, dict[str, Any], Any]:
    """A continuous node's intercept, coefficients and variance: numbers, or one for each row."""
    node = network.nodes[name]
    if isinstance(node, Gaussian):
        coefficients = dict(zip(node.parents, node.coefficients, strict=True))
        return node.intercept, coefficients, node.variance
    assert isinstance(node, ConditionalGaussian)
    cases = case_index(network, node.discrete_parents, columns)
    intercept, *slopes, variance = node.parameters[:, cases]
    return intercept, dict(zip(node.continuous_parents, slopes, strict=True)), variance

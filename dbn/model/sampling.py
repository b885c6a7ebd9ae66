"""Draw rows from a network, parents first, and set nodes from outside."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.errors import InputError, listing, suggestion
from dbn.model.conditionals import Columns, case_index, log_probability_off, regression
from dbn.model.gaussian import Gaussian
from dbn.model.labels import match_states
from dbn.model.network import Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats, Ints
from dbn.stats.block import MISSING, Block, Layout, State


def sample(
    network: Network,
    rows: int,
    seed: int = 0,
    *,
    start: int = 0,
    shocks: Mapping[str, Floats] | None = None,
) -> Block:
    """Independent rows of every node, hidden ones too, with ids from `start`.

    Each `start` has a random stream of its own, so the parts of a dataset can be drawn anywhere.
    `shocks` are added to continuous nodes before their children see them.
    """
    continuous = tuple(name for name in network.nodes if name not in network.states)
    layout = Layout(continuous, tuple(network.states), states=network.states)
    random = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[start])))
    block = Block(
        layout,
        values=np.empty((len(continuous), rows)),
        codes=np.empty((len(network.states), rows), dtype=np.int16),
        states=tuple(network.states.values()),
        ids=np.arange(start, start + rows, dtype=np.int64),
    )
    columns = columns_of(block)
    for name in network.graph.order:
        node, column = network.nodes[name], columns[name]
        if isinstance(node, Table):
            cases = case_index(network, node.parents, columns)
            column[:] = _invert(node.probabilities, cases, random.random(rows))
        elif isinstance(node, NoisyOr):
            column[:] = random.random(rows) >= np.exp(log_probability_off(node, columns))
        else:
            random.standard_normal(out=column)
            _regress(network, name, columns)
            if shocks and name in shocks:
                column += shocks[name]
    return block


def columns_of(block: Block) -> dict[str, NDArray[Any]]:
    """Each node's row of the block, as a view."""
    names = (*block.layout.continuous, *block.layout.discrete)
    return dict(zip(names, (*block.values, *block.codes), strict=True))


def intervene(network: Network, values: Mapping[str, State]) -> Network:
    """The network with the given nodes cut from their parents and held at the given values."""
    held = {name: _constant(network, name, value) for name, value in values.items()}
    return Network({**network.nodes, **held}, network.hidden)


def _regress(network: Network, name: str, columns: Columns) -> None:
    """Turn the standard noise in a node's column into its values."""
    intercept, coefficients, variance = regression(network, name, columns)
    column = columns[name]
    column *= np.sqrt(variance)
    column += intercept
    with np.errstate(over="ignore", invalid="ignore"):
        for parent, coefficient in coefficients.items():
            column += coefficient * columns[parent]
    if not np.isfinite(column).all():
        raise InputError(
            f"The values of node {name!r} are too large for 64-bit floats. "
            "Use smaller coefficients along the paths that lead to it."
        )


def _invert(probabilities: Floats, cases: Ints, uniform: Floats) -> Ints:
    """The state at which each row's cumulative probability passes its draw, by bisection."""
    cumulative = probabilities.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    count = probabilities.shape[1]
    first = cases * count
    codes = np.zeros(len(uniform), dtype=np.int64)
    for bit in reversed(range((count - 1).bit_length())):
        probe = np.minimum(codes + ((1 << bit) - 1), count - 1)
        codes += (uniform >= cumulative.take(first + probe)) << bit
    return codes


def _constant(network: Network, name: str, value: State) -> Node:
    if name not in network.nodes:
        raise InputError(
            f"Cannot set {name!r}: the model has no such node." + suggestion(name, network.nodes)
        )
    if states := network.states.get(name):
        (code,) = match_states([value], states)
        if code == MISSING:
            raise InputError(f"Cannot set {name!r} to {value!r}: its states are {listing(states)}.")
        return Table((), states, np.eye(1, len(states), code))
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"Cannot set {name!r} to {value!r}: it takes a finite number.")
    return Gaussian((), number, np.empty(0), 0.0)

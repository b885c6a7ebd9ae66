"""Means and variances of linear functions of a Gaussian network's nodes.

A covariance matrix would be quadratic in the nodes, and would lose a variance of 1e-20 beside one
of 1. So each function is rewritten in terms of the independent noises, by putting the regression
of its latest node in that node's place, and its variance is then a sum of squares.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from dbn.stats.arrays import Floats, Ints, kernel

Form = tuple[float, Mapping[str, float], float]
"""A constant, a weight for each of some nodes, and the variance of a noise of its own."""

_GROUP_BITS = 6
_NEGLIGIBLE = 1e-36
"""A share of the variance so small that even its square root is lost in rounding."""


def moments(nodes: Mapping[str, Form], forms: Sequence[Form]) -> tuple[Floats, Floats]:
    """The means and variances of the nodes, given parents first, and then of the other forms."""
    position = {name: at for at, name in enumerate(nodes)}
    constants, weights, noises = zip(*nodes.values(), *forms, strict=True)
    return _substitute(
        np.array(constants, dtype=float),
        np.array(noises, dtype=float),
        np.cumsum([0, *map(len, weights)]),
        np.array([position[name] for own in weights for name in own], dtype=np.int64),
        np.array([weight for own in weights for weight in own.values()], dtype=float),
    )


@kernel
def _substitute(
    constants: Floats, noises: Floats, starts: Ints, nodes: Ints, weights: Floats
) -> tuple[Floats, Floats]:
    count = len(constants)
    means, variances = np.zeros(count), np.zeros(count)
    pending = np.zeros(count)  # The weight of each node that is still to be replaced.
    in_group = np.zeros(count, dtype=np.int64)  # Lets the search for the next one take strides.
    for form in range(count):
        at, weight, waiting = form, 1.0, 0
        mean, variance = 0.0, 0.0
        while True:
            alone = waiting == 0 or weight * weight * variances[at] < _NEGLIGIBLE * variance
            if at != form and alone:  # It has nothing to cancel with, so its moments will do.
                mean += weight * means[at]
                variance += weight * weight * variances[at]
            else:
                mean += weight * constants[at]
                variance += weight * weight * noises[at]
                latest = 0
                for entry in range(starts[at], starts[at + 1]):
                    node = nodes[entry]
                    before = pending[node]
                    pending[node] += weight * weights[entry]
                    change = int(pending[node] != 0) - int(before != 0)
                    in_group[node >> _GROUP_BITS] += change
                    waiting += change
                    latest = max(latest, node)
                if at == form:
                    at = latest
            if waiting == 0:
                break
            while pending[at] == 0:
                group = at >> _GROUP_BITS
                at = at - 1 if in_group[group] else (group << _GROUP_BITS) - 1
            weight, pending[at] = pending[at], 0.0
            in_group[at >> _GROUP_BITS] -= 1
            waiting -= 1
        means[form], variances[form] = mean, variance
    return means, variances

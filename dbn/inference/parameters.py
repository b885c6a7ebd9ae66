"""The parameters of every node in three flat arrays, laid out as a Structure says."""

from dataclasses import dataclass

import numpy as np

from dbn.inference.structure import CAUSE_CELLS, FIRES, HOLDS, Structure
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats

EXACT_SPREAD = 1e-6
"""A variance of 0 has no density. It is read as noise this small beside the node's own spread."""


@dataclass(frozen=True, eq=False)
class Parameters:
    probabilities: Floats
    equations: Floats
    """Each regression's (-intercept, -coefficients, 1): times (1, parents, node), the residual."""
    variances: Floats
    """Of each regression. Kernels need them positive."""

    @classmethod
    def empty(cls, structure: Structure) -> "Parameters":
        return cls(*(np.zeros(structure.lengths[field]) for field in ("cell", "equation", "case")))

    @classmethod
    def of(cls, structure: Structure, network: Network) -> "Parameters":
        parameters = cls.empty(structure)
        for name, node in network.nodes.items():
            parameters.store(structure, name, node)
        if not parameters.variances.all():
            for name, scale in _scales(network).items():
                variances = parameters.variances[structure.span(name, "case")]
                variances[variances == 0] = (EXACT_SPREAD * scale) ** 2
        return parameters

    def store(self, structure: Structure, name: str, node: Node) -> None:
        """Write one node's parameters in their place."""
        if isinstance(node, Table):
            self.probabilities[structure.span(name, "cell")] = node.probabilities.ravel()
        elif isinstance(node, NoisyOr):
            self.probabilities[structure.span(name, "cell")] = chain(node.leak, node.strengths)
        else:
            cases = regressions(node)
            self.equations[structure.span(name, "equation")] = [
                term for case in cases for term in (-case.intercept, *-case.coefficients, 1)
            ]
            self.variances[structure.span(name, "case")] = [case.variance for case in cases]


def regressions(node: Node) -> tuple[Gaussian, ...]:
    if isinstance(node, ConditionalGaussian):
        return node.cases
    return (node,) if isinstance(node, Gaussian) else ()


def chain(leak: float, strengths: Floats) -> Floats:
    """The cells of a noisy-OR: once on, the chain stays on, and only an active parent fires it."""
    causes = np.tile([1.0, 0, 0, 0, 0, 1, 0, 1], len(strengths))
    causes[HOLDS::CAUSE_CELLS] = 1 - strengths
    causes[FIRES::CAUSE_CELLS] = strengths
    return np.concatenate([[1 - leak, leak], causes])


def _scales(network: Network) -> dict[str, float]:
    """The rough spread of each continuous node, in its own units. Correlations are ignored."""
    means: dict[str, float] = {}
    spreads: dict[str, float] = {}
    for name in network.graph.order:
        if cases := regressions(network.nodes[name]):
            slopes = np.array([case.coefficients for case in cases])
            centres = slopes @ [means[parent] for parent in cases[0].parents]
            centres += [case.intercept for case in cases]
            inherited = slopes**2 @ np.square([spreads[parent] for parent in cases[0].parents])
            noise = np.mean([case.variance for case in cases])
            means[name] = float(centres.mean())
            spreads[name] = float(np.sqrt(noise + inherited.mean() + centres.var()))
    # Rounding blurs a value in proportion to its size, so a large mean counts as a little spread.
    return {name: max(spreads[name], EXACT_SPREAD * abs(means[name])) or 1.0 for name in means}


def exact_nodes(network: Network) -> list[str]:
    """The nodes with a variance of 0, in any of their cases."""
    nodes = network.nodes.items()
    return [name for name, node in nodes if any(not case.variance for case in regressions(node))]

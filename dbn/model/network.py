"""A network: nodes with their parameters, and what the fit that made it has to say."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.graph import Graph, NodeSpec
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.block import States

Node = Gaussian | ConditionalGaussian | Table | NoisyOr


@dataclass(frozen=True)
class Finding:
    """Something about the data or the fit that an operator should know."""

    kind: str
    """A stable word to filter on, such as "outliers" or "collinear"."""
    node: str | None
    message: str
    """Whole sentences that do not repeat the node's name: what was found, and what to do."""
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Network:
    nodes: Mapping[str, Node]
    hidden: frozenset[str] = frozenset()
    findings: tuple[Finding, ...] = ()
    fit: Mapping[str, Any] = field(default_factory=dict)
    """The run's record, as JSON values. Empty in a model written by hand."""

    @cached_property
    def states(self) -> dict[str, States]:
        """The states of every discrete node."""
        return {
            n: node.states for n, node in self.nodes.items() if isinstance(node, Table | NoisyOr)
        }

    @cached_property
    def graph(self) -> Graph:
        return Graph(
            {
                name: NodeSpec(node.parents, node.kind, self.states.get(name), name in self.hidden)
                for name, node in self.nodes.items()
            }
        )

    def configurations(self, parents: Sequence[str]) -> Iterator[States]:
        """The joint states of discrete nodes, in the order in which cases are stored."""
        return itertools.product(*(self.states[parent] for parent in parents))

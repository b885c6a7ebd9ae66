"""What every estimator is given, and what it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dbn.model.graph import Graph
from dbn.model.network import Finding, Node
from dbn.stats.block import Layout


@dataclass(frozen=True)
class Settings:
    """The options that change the parameters, with every default filled in."""

    method: str = "ls"
    batch_size: int | None = None
    overlap: bool = False
    variance: Literal["empirical", "mad"] | None = None
    """None leaves the choice to the method."""
    intercept: bool = True
    prior: str = "jeffreys"
    missing: Literal["em", "skip"] = "em"
    seed: int = 0


@dataclass(frozen=True)
class Problem:
    graph: Graph
    """Every node has its kind. States are there only where they are declared."""
    layout: Layout
    settings: Settings
    files: Sequence[str] = ()
    """The names of the input's files, for findings that point to some."""

    def names(self, kind: str) -> tuple[str, ...]:
        return tuple(name for name, spec in self.graph.nodes.items() if spec.kind == kind)


@dataclass(frozen=True)
class Fitted:
    """Some nodes' parameters, with what was noticed on the way."""

    nodes: Mapping[str, Node]
    findings: tuple[Finding, ...] = ()
    record: Mapping[str, Any] = field(default_factory=dict)
    """JSON values for the model's `fit` object."""


def combine(parts: Iterable[Fitted]) -> Fitted:
    nodes: dict[str, Node] = {}
    findings: list[Finding] = []
    record: dict[str, Any] = {}
    for part in parts:
        nodes |= part.nodes
        findings += part.findings
        record |= part.record
    return Fitted(nodes, tuple(findings), record)

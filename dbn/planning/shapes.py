"""All that the need for rows depends on: how many parameters each node has, and of what kind."""

import math
from dataclasses import dataclass, replace

from dbn.errors import InputError
from dbn.model.graph import Graph, Kind

_MAX_CASES = 2**200
"""Far beyond any fit, so that a plan can show why, yet within the range of floats."""


@dataclass(frozen=True)
class Shape:
    name: str
    kind: Kind
    parents: int
    """Of a continuous node, only the continuous ones."""
    cases: int
    """The configurations of the discrete parents; one for a noisy-OR."""
    states: int
    """Zero for a continuous node."""
    boolean: bool
    """Whether the node and all its parents have two states."""
    hidden: bool
    intercept: bool

    @property
    def parameters(self) -> int:
        if self.kind == "table":
            return self.cases * (self.states - 1)
        if self.kind == "noisy_or":
            return self.parents + 1
        return self.cases * (self.parents + self.intercept + 1)

    def as_noisy_or(self) -> "Shape":
        """The noisy-OR that could stand in for a table, if one could and would be smaller."""
        if self.kind == "table" and self.boolean and self.parents > 1:
            return replace(self, kind="noisy_or", cases=1)
        return self


def shapes_of(graph: Graph, intercept: bool = True) -> list[Shape]:
    """Every node must have its kind. A discrete one without states is taken to have two."""
    counts = {
        n: len(spec.states or "01") if spec.discrete else 0 for n, spec in graph.nodes.items()
    }
    shapes = []
    for name, spec in graph.nodes.items():
        assert spec.kind is not None
        discrete = [counts[parent] for parent in spec.parents if counts[parent]]
        cases = 1 if spec.kind == "noisy_or" else math.prod(discrete)
        if cases > _MAX_CASES:
            raise InputError(
                f"The {len(discrete):,} discrete parents of {name!r} have more configurations than "
                'any data could fill. Give it fewer, or type = "noisy_or".'
            )
        parents = len(spec.parents) - (0 if spec.discrete else len(discrete))
        boolean = {counts[name], *discrete} == {2}
        shapes.append(
            Shape(name, spec.kind, parents, cases, counts[name], boolean, spec.hidden, intercept)
        )
    return shapes

"""A network as flat arrays, which is how kernels read it and how EM extrapolates it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.model.graph import Graph
from dbn.stats.arrays import Ints

Records = NDArray[Any]

GAUSSIAN, TABLE, NOISY_OR = range(3)

NODE = np.dtype(
    [
        ("kind", np.int64),
        ("size", np.int64),  # Its states; 0 if it is continuous.
        # Ranges of `links`: discrete parents, continuous parents, the node itself, its children.
        ("discrete", np.int64),
        ("continuous", np.int64),
        ("itself", np.int64),
        ("end", np.int64),
        ("cases", np.int64),  # Configurations of its discrete parents; 1 for a noisy-OR.
        # Where it starts in the arrays of parameters, statistics and beliefs.
        ("cell", np.int64),
        ("equation", np.int64),
        ("case", np.int64),
        ("sums", np.int64),
        ("belief", np.int64),
    ]
)
LINK = np.dtype([("node", np.int64), ("stride", np.int64)])

LEAK_CELLS = 2
CAUSE_CELLS = 8
"""A noisy-OR is a chain: the leak, then for each parent P(on after it | on before it, parent)."""
HOLDS, FIRES = 2, 3
"""The cells of a cause in which the chain was off, and the parent is active."""


@dataclass(frozen=True, eq=False)
class Structure:
    """The nodes, numbered with parents first, and where each keeps its numbers."""

    names: tuple[str, ...]
    nodes: Records
    links: Records
    """A discrete parent's stride counts cases; under a noisy-OR it is its cause's first cell."""
    lengths: Mapping[str, int]
    """The length of each flat array, by the field of NODE that points into it."""

    @classmethod
    def of(cls, graph: Graph) -> "Structure":
        """From a graph in which every discrete node has its states."""
        number = {name: at for at, name in enumerate(graph.order)}
        sizes = [len(graph.nodes[name].states or ()) for name in graph.order]
        children: list[list[int]] = [[] for _ in graph.order]
        for name in graph.order:
            for source in graph.nodes[name].parents:
                children[number[source]].append(number[name])

        nodes: list[tuple[int, ...]] = []
        links: list[tuple[int, int]] = []
        starts = [0] * 5
        for at, (name, size) in enumerate(zip(graph.order, sizes, strict=True)):
            parents = [number[parent] for parent in graph.nodes[name].parents]
            discrete = [parent for parent in parents if sizes[parent]]
            first = len(links)
            if graph.nodes[name].kind == "noisy_or":
                kind, cases, cells = NOISY_OR, 1, LEAK_CELLS + CAUSE_CELLS * len(parents)
                # Chains that meet their parents in one order tangle the least.
                links += sorted(zip(parents, range(LEAK_CELLS, cells, CAUSE_CELLS), strict=True))
            else:
                kind = TABLE if size else GAUSSIAN
                stride = cases = math.prod(sizes[parent] for parent in discrete)
                cells = cases * size
                for parent in discrete:
                    stride //= sizes[parent]
                    links.append((parent, stride))
            links += [(other, 0) for other in parents if not sizes[other]]
            links += [(other, 0) for other in (at, *children[at])]
            ranges = (first, first + len(discrete), first + len(parents), len(links))
            nodes.append((kind, size, *ranges, cases, *starts))

            width = len(parents) - len(discrete) + 2
            lengths = (
                (cells, 0, 0, 0, size) if size else (0, cases * width, cases, cases * width**2, 2)
            )
            starts = [start + length for start, length in zip(starts, lengths, strict=True)]
        fields = ("cell", "equation", "case", "sums", "belief")
        return cls(
            graph.order,
            np.array(nodes, dtype=NODE),
            np.array(links, dtype=LINK),
            dict(zip(fields, starts, strict=True)),
        )

    @cached_property
    def number(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _bounds(self) -> dict[str, list[int]]:
        return {field: [*self.nodes[field].tolist(), end] for field, end in self.lengths.items()}

    def span(self, name: str, field: str) -> slice:
        """A node's part of the flat array that `field` points into."""
        at = self.number[name]
        return slice(*self._bounds[field][at : at + 2])

    @cached_property
    def distribution_sizes(self) -> Ints:
        """The length of each run of cells that sums to one."""
        discrete = self.nodes[self.nodes["size"] > 0]
        cells = np.diff(discrete["cell"], append=self.lengths["cell"])
        return np.repeat(discrete["size"], cells // discrete["size"])

    def reduce_distributions(self, operation: np.ufunc, cells: NDArray[Any]) -> NDArray[Any]:
        """For each cell, the sum or maximum over the distribution that it belongs to."""
        sizes = self.distribution_sizes
        return np.repeat(operation.reduceat(cells, np.cumsum(sizes) - sizes), sizes)

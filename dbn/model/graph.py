"""The graph that the user gives: each node's parents, and whatever is declared about it."""

import graphlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from dbn.errors import InputError, suggestion
from dbn.stats.block import States

Kind = Literal["gaussian", "table", "noisy_or", "conditional_gaussian"]
DISCRETE_KINDS = ("table", "noisy_or")

MAX_NODES = 100_000
MAX_PARENTS = 1_000


def check_node_count(count: int) -> None:
    """Readers call this with the nodes so far, to refuse a huge file before its end."""
    if count > MAX_NODES:
        raise InputError(
            f"The graph has {count:,} nodes or more, and the limit is {MAX_NODES:,}. "
            "Nodes are fitted independently, so fit it in parts."
        )


@dataclass(frozen=True)
class NodeSpec:
    parents: tuple[str, ...] = ()
    kind: Kind | None = None
    """None until the node's column settles it."""
    states: States | None = None
    """None for a continuous node, and for a discrete one until the data gives them."""
    hidden: bool = False

    @property
    def discrete(self) -> bool:
        return self.kind in DISCRETE_KINDS or self.states is not None


@dataclass(frozen=True)
class Graph:
    """A directed acyclic graph within the stated limits. Anything else fails to construct."""

    nodes: Mapping[str, NodeSpec]
    order: tuple[str, ...] = field(init=False, repr=False, compare=False)
    """The nodes with every parent before its children."""

    def __post_init__(self) -> None:
        if not self.nodes:
            raise InputError("The graph has no nodes. Give at least one edge or node.")
        check_node_count(len(self.nodes))
        for name, spec in self.nodes.items():
            self._check_parents(name, spec.parents)
        object.__setattr__(self, "order", self._sorted())

    @classmethod
    def from_edges(cls, edges: Iterable[tuple[str, str]], nodes: Iterable[str] = ()) -> "Graph":
        """From (parent, child) pairs and any nodes without edges. A repeated edge counts once."""
        parents: dict[str, dict[str, None]] = {name: {} for name in nodes}
        for parent, child in edges:
            parents.setdefault(parent, {})
            parents.setdefault(child, {})[parent] = None
        return cls({name: NodeSpec(tuple(names)) for name, names in parents.items()})

    def discrete_parents(self, name: str) -> tuple[str, ...]:
        return tuple(p for p in self.nodes[name].parents if self.nodes[p].discrete)

    def continuous_parents(self, name: str) -> tuple[str, ...]:
        return tuple(p for p in self.nodes[name].parents if not self.nodes[p].discrete)

    def _check_parents(self, name: str, parents: tuple[str, ...]) -> None:
        if len(parents) > MAX_PARENTS:
            raise InputError(
                f"Node {name!r} has {len(parents):,} parents, and the limit is {MAX_PARENTS:,}. "
                "Check that the edges run from parent to child."
            )
        seen = set()
        for parent in parents:
            if parent not in self.nodes:
                raise InputError(
                    f"Node {name!r} has the parent {parent!r}, which is not in the graph."
                    + suggestion(parent, self.nodes)
                )
            if parent in seen:
                raise InputError(f"Node {name!r} lists the parent {parent!r} twice. Remove one.")
            seen.add(parent)

    def _sorted(self) -> tuple[str, ...]:
        """Kahn's method, which here takes a fifth of the time that graphlib does."""
        children: dict[str, list[str]] = {}
        for name, spec in self.nodes.items():
            children.setdefault(name, [])
            for parent in spec.parents:
                children.setdefault(parent, []).append(name)
        waiting = {name: len(spec.parents) for name, spec in self.nodes.items()}
        order = [name for name in children if not waiting[name]]
        for name in order:
            for child in children[name]:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        if len(order) < len(self.nodes):
            self._refuse_cycle()
        return tuple(order)

    def _refuse_cycle(self) -> None:
        try:
            graphlib.TopologicalSorter({n: s.parents for n, s in self.nodes.items()}).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            shown = cycle if len(cycle) <= 30 else [*cycle[:20], "...", *cycle[-5:]]
            raise InputError(
                f"The graph has a cycle: {' -> '.join(shown)}. Remove or reverse one of its edges."
            ) from None


def is_polytree(parents: Mapping[str, Iterable[str]]) -> bool:
    """Whether the edges, taken without their directions, close no loop."""
    leader = {name: name for name in parents}

    def group(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    for name, own in parents.items():
        for parent in own:
            one, other = group(name), group(parent)
            if one == other:
                return False
            leader[one] = other
    return True

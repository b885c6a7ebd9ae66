"""Graphs as Python holds them, in pairs or in networkx; and GML, which networkx reads."""

import numbers
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from dbn.errors import InputError, listing
from dbn.formats.fields import excerpt, repeated
from dbn.model.gaussian import Gaussian
from dbn.model.graph import Graph, NodeSpec, check_node_count
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr

if TYPE_CHECKING:
    import networkx


def from_python(graph: Any) -> Graph:
    if hasattr(graph, "is_directed"):
        return _from_networkx(graph, {node: _name(node) for node in graph})
    if isinstance(graph, Mapping) or not isinstance(graph, Iterable):
        raise InputError(
            f"The graph is a {type(graph).__name__}. Give a file, a list of (parent, child) "
            "pairs, a networkx.DiGraph or a model."
        )
    return Graph.from_edges(map(_edge, graph))


def read_gml(text: str) -> Graph:
    check_node_count(len(re.findall(r"node\s*\[", text)))
    import networkx

    try:
        graph = networkx.parse_gml(text, label="id")
    # networkx checks little of the structure, so a misplaced value fails in any of these ways.
    except (networkx.NetworkXError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"this is not valid GML ({error}). Repair it there.") from None
    except RecursionError:
        raise InputError("this GML is nested too deeply. Check its brackets.") from None
    nodes = graph.nodes(data=True)
    return _from_networkx(graph, {n: _name(a.get("label", a.get("name", n))) for n, a in nodes})


def to_networkx(network: Network) -> "networkx.DiGraph[str]":
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for name, node in network.nodes.items():
        graph.add_node(name, type=node.kind, latent=name in network.hidden)
        if name in network.states:
            graph.nodes[name]["states"] = list(network.states[name])
    for name, node in network.nodes.items():
        edges = [(parent, name) for parent in node.parents]
        graph.add_edges_from(edges)
        if isinstance(node, Gaussian):
            graph.nodes[name].update(intercept=float(node.intercept), variance=float(node.variance))
            for edge, coefficient in zip(edges, node.coefficients.tolist(), strict=True):
                graph.edges[edge]["coefficient"] = coefficient
        elif isinstance(node, NoisyOr):
            graph.nodes[name]["leak"] = float(node.leak)
            for edge, strength in zip(edges, node.strengths.tolist(), strict=True):
                graph.edges[edge]["strength"] = strength
    return graph


def _from_networkx(graph: Any, names: Mapping[Any, str]) -> Graph:
    if not graph.is_directed():
        raise InputError(
            "the graph is undirected. Give each edge a direction, from parent to child: "
            "use a DiGraph in networkx, or 'directed 1' in GML."
        )
    if twice := repeated(names.values()):
        raise InputError(f"several nodes have the name {listing(twice)}. Give each its own.")
    return Graph(
        {
            name: NodeSpec(
                tuple(names[parent] for parent in graph.pred[node]),
                hidden=graph.nodes[node].get("latent") == 1,
            )
            for node, name in names.items()
        }
    )


def _edge(pair: Any) -> tuple[str, str]:
    ordered = isinstance(pair, Iterable) and not isinstance(pair, str | bytes | set | Mapping)
    ends = tuple(pair) if ordered else ()
    if len(ends) != 2:
        raise InputError(f"The graph holds {excerpt(pair)}. Give each edge as (parent, child).")
    return _name(ends[0]), _name(ends[1])


def _name(node: Any) -> str:
    """A DataFrame's numbered columns are named by their digits."""
    if not isinstance(node, str | numbers.Integral):
        raise InputError(f"The graph has the node {excerpt(node)}. Name each by its column.")
    return str(node)

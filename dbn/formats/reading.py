"""Which reader a graph or a model goes to."""

import re
from typing import Any

from dbn.errors import InputError
from dbn.formats import bif, edge_list, graph_toml, pgmpy_json
from dbn.formats.fields import parse_json
from dbn.formats.model_document import network_of
from dbn.model.graph import Graph
from dbn.model.network import Network

MODEL_SUFFIXES = (".json", ".bif")


def is_inline_graph(text: str) -> bool:
    return bool(re.fullmatch(r"\[.*\]", text))


def read_model(text: str, suffix: str) -> Network:
    if suffix == ".bif":
        return bif.read_model(text)
    document = parse_json(text)
    return pgmpy_json.read_model(document) if "cpds" in document else network_of(document)


def read_graph(text: str, suffix: str) -> Graph:
    return (graph_toml if suffix == ".toml" else edge_list).read_graph(text)


def graph_of(value: Any) -> Graph:
    if hasattr(value, "edges"):
        return Graph.from_edges(value.edges(), value.nodes)
    try:
        return Graph.from_edges(value)
    except (TypeError, ValueError):
        raise InputError("A graph is a file, (parent, child) pairs or a DiGraph.") from None

"""Models and graphs, from wherever the user keeps them."""

import os
from pathlib import PurePosixPath
from typing import Any

from dbn.errors import InputError
from dbn.formats import digraph, reading
from dbn.formats.fields import located
from dbn.model.graph import Graph
from dbn.model.network import Network
from dbn.pipeline.model import Model
from dbn.storage.location import Location, Url

MAX_GRAPH_BYTES = 64 * 2**20


def load(model: Url | Network) -> Model:
    """Open a `model.json`, the folder that holds one, a BIF file or pgmpy's Gaussian JSON."""
    if isinstance(model, Network):
        return Model.of(model)
    location = locate(model)
    content = location.read()
    with located(location):
        return Model.of(reading.read_model(content, _suffix(location)))


def locate(model: Url) -> Location:
    """The file that holds a model."""
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"A model is a path, a URL or a dbn.Model, not a {type(model).__name__}.")
    location = Location.of(model)
    is_file = _suffix(location) in reading.MODEL_SUFFIXES or not location.is_folder()
    return location if is_file else location / "model.json"


def load_graph(graph: Any) -> Graph:
    """From a file in any format, a model string, (parent, child) pairs, a DiGraph or a model."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, Network):
        return graph.graph
    if not isinstance(graph, str | os.PathLike):
        return digraph.from_python(graph)
    if isinstance(graph, str) and reading.is_inline_graph(graph):
        with located("The graph"):
            return reading.read_inline_graph(graph)
    location = locate(graph)
    if (size := location.size()) > MAX_GRAPH_BYTES:
        raise InputError(
            f"{location}: the file has {size / 2**20:,.1f} MB, and the limit for a graph is "
            f"{MAX_GRAPH_BYTES >> 20} MB. Check that it is the graph and not the data."
        )
    content = location.read()
    with located(location):
        return reading.read_graph(content, _suffix(location))


def _suffix(location: Location) -> str:
    return PurePosixPath(location.name.partition("?")[0]).suffix.lower()

"""Which reader a file goes to: by its suffix or, where that says nothing, by how it starts."""

import re
import unicodedata
from typing import Any

from dbn.errors import InputError
from dbn.formats import bif, digraph, dot, edge_list, graph_toml, model_string, pgmpy_json
from dbn.formats.fields import decode, parse_json, repeated
from dbn.formats.model_document import graph_of, network_of
from dbn.model.graph import Graph
from dbn.model.network import Network

MODEL_SUFFIXES = (".json", ".bif")

_GRAPH_READERS = {
    ".csv": edge_list.read_graph,
    ".tsv": edge_list.read_graph,
    ".toml": graph_toml.read_graph,
    ".dot": dot.read_graph,
    ".gv": dot.read_graph,
    ".dagitty": dot.read_graph,
    ".gml": digraph.read_gml,
}
_MODEL_START = re.compile(r"\s*(\{|network\b[^\n]*\s\{)")
_DOT_START = re.compile(r"\s*(strict\s+)?(digraph|graph|dag|pdag|mag|pag)\b[^{/]*\{", re.IGNORECASE)


def is_inline_graph(text: str) -> bool:
    """Whether this is a model string, dagitty or DOT, and not the name of a file."""
    text = text.strip()
    if text.startswith("["):
        return text.endswith("]") or "|" in text
    return text.endswith("}") and bool(_DOT_START.match(text))


def read_inline_graph(text: str) -> Graph:
    return (dot if _DOT_START.match(text) else model_string).read_graph(text)


def read_graph(content: bytes, suffix: str) -> Graph:
    graph = _parse_graph(content, suffix)
    if twice := repeated(map(_as_seen, graph.nodes)):
        spellings = " and ".join(ascii(n) for n in graph.nodes if _as_seen(n) == twice[0])
        raise InputError(
            f"the name {twice[0]!r} is spelt in two ways that look alike, {spellings}: with "
            "separate accents or a no-break space. Copy the column's own spelling to every place."
        )
    return graph


def _as_seen(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\xa0", " ")


def _parse_graph(content: bytes, suffix: str) -> Graph:
    text = _text(content, "a graph")
    if suffix in _GRAPH_READERS:
        return _GRAPH_READERS[suffix](text)
    if suffix in MODEL_SUFFIXES or _MODEL_START.match(text):
        found = _parse_model(text, suffix)
        return found.graph if isinstance(found, Network) else graph_of(found)
    if _DOT_START.match(text):
        return dot.read_graph(text)
    if text.lstrip().startswith("[nodes."):
        return graph_toml.read_graph(text)
    if text.lstrip().startswith(("[", '"[')):
        return model_string.read_graph(text)
    try:
        return edge_list.read_graph(text)
    except InputError as error:
        raise InputError(
            f"{error} If it is not an edge list, give it its suffix: .toml, .dot, .dagitty or .gml."
        ) from None


def read_model(content: bytes, suffix: str) -> Network:
    text = _text(content, "a model")
    if suffix not in MODEL_SUFFIXES and not _MODEL_START.match(text):
        raise InputError(
            "this is not a model. Give a model.json, the folder that holds one, a BIF file or "
            "pgmpy's Gaussian JSON. `dbn fit` makes a model from a graph and data."
        )
    found = _parse_model(text, suffix)
    return found if isinstance(found, Network) else network_of(found)


def _parse_model(text: str, suffix: str) -> Any:
    """The network in another tool's file, or the contents of a `model.json`."""
    if suffix != ".json" and not text.lstrip().startswith("{"):
        return bif.read_model(text)
    document = parse_json(text)
    if isinstance(document, dict) and "cpds" in document:
        return pgmpy_json.read_model(document)
    return document


def _text(content: bytes, wanted: str) -> str:
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        raise InputError(f"this is Parquet data, not {wanted}. Check the order of the arguments.")
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"this is a workbook or an archive, not {wanted}. Save it as CSV.")
    return decode(content)

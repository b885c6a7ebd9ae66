"""The JSON in which pgmpy keeps a linear Gaussian network. Every number is in a list of one."""

import json
from typing import Any

from dbn.errors import InputError, listing
from dbn.formats.fields import Fields, located
from dbn.formats.model_document import assemble
from dbn.model.gaussian import Gaussian
from dbn.model.graph import check_node_count
from dbn.model.network import Network

_INTERCEPT = "(Intercept)"


def read_model(document: Any) -> Network:
    top = Fields(document)
    cpds = top.get("cpds", dict)
    check_node_count(len(cpds))
    entries = {}
    for name in dict.fromkeys((*top.names("nodes"), *cpds)):
        with located(f"node {name!r}"):
            if name not in cpds:
                raise InputError("it has no entry in 'cpds'. Add one.")
            entries[name] = _entry(Fields(cpds[name]))
    network = assemble(entries)
    edges = {(parent, name) for name, node in network.nodes.items() for parent in node.parents}
    for arc in top.get("arcs", list, []):
        if not isinstance(arc, list) or tuple(map(str, arc)) not in edges:
            raise InputError(f"the arc {arc} has no coefficient in 'cpds'. Make the two agree.")
    return network


def _entry(cpd: Fields) -> dict[str, Any]:
    weights = {key: _only(value) for key, value in cpd.get("coefficients", dict).items()}
    parents = cpd.get("parents", default=[])
    return {
        "type": "gaussian",
        "parents": [parents] if isinstance(parents, str) else parents,
        "intercept": Fields(weights).number(_INTERCEPT),
        "coefficients": {key: value for key, value in weights.items() if key != _INTERCEPT},
        "variance": _only(cpd.get("variance")),
    }


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def write_model(network: Network) -> str:
    nodes = {name: node for name, node in network.nodes.items() if isinstance(node, Gaussian)}
    if others := [name for name in network.nodes if name not in nodes]:
        raise InputError(
            f"pgmpy's JSON holds only Gaussian nodes, which {listing(others)} are not. "
            "Export a discrete network to bif, and the graph of a mixed one to dot."
        )
    if any(_INTERCEPT in node.parents for node in nodes.values()):
        raise InputError(f"pgmpy's JSON reserves the name {_INTERCEPT!r}. Rename that node.")
    document = {
        "nodes": list(nodes),
        "arcs": [[parent, name] for name, node in nodes.items() for parent in node.parents],
        "cpds": {name: _cpd(node) for name, node in nodes.items()},
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _cpd(node: Gaussian) -> dict[str, Any]:
    terms = zip((_INTERCEPT, *node.parents), (node.intercept, *node.coefficients), strict=True)
    return {
        "coefficients": {name: [float(value)] for name, value in terms},
        "variance": [float(node.variance)],
        "parents": node.parents,
    }

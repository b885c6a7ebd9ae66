"""The reference networks, by name."""

import json

from dbn.formats.model_document import assemble
from dbn.pipeline.load import load

GAUSSIAN = ("ecoli70", "arth150", "magic-niab", "magic-irri")
MIXED = ("healthcare", "sangiovese")
DISCRETE = ("asia", "alarm", "child", "insurance", "hepar2", "win95pts", "andes")


def reference_network(shared_data, name):
    """Any network of GAUSSIAN, MIXED or DISCRETE, as a Model."""
    path = shared_data / "networks" / f"{name}.{'bif' if name in DISCRETE else 'json'}"
    if name not in MIXED:
        return load(path)
    nodes = json.loads(path.read_text())["nodes"]
    return load(assemble({name: _converted(node) for name, node in nodes.items()}))


def _converted(node):
    """The mixed networks come in a form of their own, with standard deviations."""
    if node["type"] == "discrete":
        return node | {"type": "table", "cases": node["table"]}
    if node["type"] == "gaussian":
        return _with_variance(node)
    return node | {"cases": [_with_variance(case) for case in node["configurations"]]}


def _with_variance(regression):
    return regression | {"variance": regression["sd"] ** 2}

"""The reference networks by name, and two small models."""

import json
from pathlib import Path

from dbn.formats.model_document import assemble
from dbn.pipeline.load import load

EVERY_KIND = Path(__file__).parent / "formats" / "every_kind.v1.json"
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


def every_kind():
    """A small model of all four kinds, exactly as format version 1 wrote it."""
    return load(EVERY_KIND)


def gaussian_chain(names, **fields):
    """Each node is twice the one before, plus noise."""
    parents = [[], *([name] for name in names)]
    regression = {"type": "gaussian", "intercept": 1.0, "variance": 0.5, **fields}
    nodes = {
        name: regression | {"parents": own, "coefficients": dict.fromkeys(own, 2.0)}
        for name, own in zip(names, parents, strict=False)
    }
    return load(assemble(nodes))

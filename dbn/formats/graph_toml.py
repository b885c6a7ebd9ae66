"""A graph as TOML, the one graph format that can declare types, states and hidden nodes."""

from dbn.errors import InputError
from dbn.formats.fields import Fields, located, parse_toml
from dbn.formats.model_document import KINDS
from dbn.model.graph import DISCRETE_KINDS, Graph, NodeSpec, check_node_count


def read_graph(text: str) -> Graph:
    check_node_count(text.count("\n[nodes.") + text.startswith("[nodes."))
    top = Fields(parse_toml(text))
    top.allow_only("nodes")
    specs = {}
    for name, entry in top.get("nodes", dict, {}).items():
        with located(f"node {name!r}"):
            specs[name] = _spec(name, Fields(entry))
    # A parent needs no table of its own.
    roots = {p: NodeSpec() for spec in specs.values() for p in spec.parents if p not in specs}
    return Graph(roots | specs)


def _spec(name: str, fields: Fields) -> NodeSpec:
    keys = ("parents", "type", "states", "hidden")
    for key, value in fields.values.items():
        if isinstance(value, dict) and key not in keys:
            raise InputError(f'a name with a dot needs quotes, as in [nodes."{name}.{key}"].')
    fields.allow_only(*keys)
    kind = fields.choice("type", KINDS, None)
    states = fields.states() if "states" in fields.values else None
    if states is not None and kind not in (None, *DISCRETE_KINDS):
        raise InputError(f"a {kind} node has no states. Remove them, or change its type.")
    return NodeSpec(fields.names("parents"), kind, states, fields.get("hidden", bool, False))

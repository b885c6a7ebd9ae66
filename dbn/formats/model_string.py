"""bnlearn's model strings: `[A][B|A][C|A:B]` gives each node with its parents."""

import re

from dbn.errors import InputError
from dbn.formats.fields import excerpt
from dbn.model.graph import Graph, NodeSpec, check_node_count

_FAMILY = re.compile(r"\s*\[([^\[\]|]*)(?:\|([^\[\]|]*))?\]")


def read_graph(text: str) -> Graph:
    # R prints a string as `[1] "..."`, and people paste all of that.
    text = re.sub(r'^(?:\[1\] )?"(.*)"$', r"\1", text.strip(), flags=re.DOTALL)
    check_node_count(text.count("["))
    specs: dict[str, NodeSpec] = {}
    at = 0
    while at < len(text):
        family = _FAMILY.match(text, at)
        names = [family[1], *(family[2].split(":") if family[2] else ())] if family else [""]
        name, *parents = names = [name.strip() for name in names]
        if family is None or not all(names):
            raise InputError(
                f"cannot read {excerpt(text[at:].strip())} as part of a model string. "
                "Write each node with its parents, as in [A][B|A][C|A:B]."
            )
        if name in specs:
            raise InputError(f"the node {name!r} is given twice. List its parents once: [C|A:B].")
        specs[name], at = NodeSpec(tuple(parents)), family.end()
    return Graph(specs)

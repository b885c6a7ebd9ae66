"""Graphviz's DOT, and dagitty's dialect of it.

The grammar is compiled by lark. pydot takes over a millisecond an edge, and twice as long for
each level of braces.
"""

import re
from dataclasses import replace
from typing import Any

from dbn.errors import InputError
from dbn.formats.fields import excerpt
from dbn.model.gaussian import Gaussian
from dbn.model.graph import MAX_PARENTS, Graph, check_node_count
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr

_GRAMMAR = r"""
start: NAME+ block
block: enter (statement | setting | ";")* "}"
enter: "{"
setting: NAME "=" NAME
statement: _end (ARROW _end)* ("[" (attribute | _COMMA | ";")* "]")*
attribute: NAME ("=" NAME)?
_end: names | subgraph
subgraph: ("subgraph"i NAME?)? block
names: NAME _port* (_COMMA NAME _port*)*
_port: ":" port
port: NAME

_COMMA: ","
ARROW.2: /<->|<-@|@->|@-@|--@|@--|->|<-|--/
NAME: /(?:[\w.]|[^\x00-\x7f\s])+|(?<![\w.])-[\d.]+/
    | /"(?:[^"\\]|\\.)*"/s | /<(?:[^<>]|<[^<>]*>)*>/
%ignore /\s+|\/\/[^\n]*|#[^\n]*|\/\*.*?\*\//s
"""

_DAGITTY = re.compile(r"^\s*(dag|pdag|mag|pag)\b", re.MULTILINE)
_HEADS = {"strict", "digraph", "graph", "dag", "pdag", "mag", "pag"}
_LATENT = ("latent", "unobserved")


def read_graph(text: str) -> Graph:
    import lark

    dagitty = bool(_DAGITTY.search(text.partition("{")[0]))
    builder = _Builder(dagitty)
    grammar = _GRAMMAR + "%ignore _COMMA" * dagitty
    try:
        lark.Lark(grammar, parser="lalr", transformer=builder).parse(text)
    except lark.UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        found = "the end" if ended else excerpt(text[error.pos_in_stream :].partition("\n")[0])
        raise InputError(
            f"line {error.line}: did not expect {found}. Write the graph as in "
            "'digraph { a -> b }', with double quotes around a name that is not one word."
        ) from None
    graph = Graph.from_edges(builder.edges, builder.nodes)
    hidden = {name: replace(graph.nodes[name], hidden=True) for name in builder.latent}
    return Graph({**graph.nodes, **hidden}) if hidden else graph


class _Builder:
    """lark calls the method of each rule as it completes one, in the order of the text."""

    def __init__(self, dagitty: bool) -> None:
        self.keywords = () if dagitty else ("node", "edge", "graph")
        self.nodes: dict[str, None] = {}
        self.edges: list[tuple[str, str]] = []
        self.latent: set[str] = set()
        self.edge_defaults: list[dict[str, str]] = [{}]

    def start(self, children: list[Any]) -> None:
        if children[0].lower() not in _HEADS:
            raise InputError(f"it starts with {excerpt(str(children[0]))}, not 'digraph' or 'dag'.")

    def enter(self, _: list[Any]) -> None:
        self.edge_defaults.append(dict(self.edge_defaults[-1]))

    def block(self, statements: list[Any]) -> list[str]:
        self.edge_defaults.pop()
        return list(dict.fromkeys(name for names in statements if names for name in names))

    def subgraph(self, children: list[Any]) -> Any:
        return children[-1]

    def setting(self, _: list[Any]) -> None:
        """Settings and ports only steer the drawing."""

    port = setting

    def names(self, tokens: list[Any]) -> list[str] | str:
        """The nodes; or the keyword, where a statement sets defaults."""
        if tokens[0].lower() in self.keywords:
            return str(tokens[0].lower())
        names = [_unquoted(token) for token in tokens if token is not None]
        self.nodes.update(dict.fromkeys(names))
        check_node_count(len(self.nodes))
        return names

    def attribute(self, tokens: list[Any]) -> tuple[str, str]:
        return _unquoted(tokens[0]), _unquoted(tokens[1]) if tokens[1:] else "true"

    def statement(self, children: list[Any]) -> list[str]:
        attributes: dict[str, str] = dict(child for child in children if isinstance(child, tuple))
        chain = [child for child in children if not isinstance(child, tuple)]
        ends, arrows = chain[::2], chain[1::2]
        if keyword := next((end for end in ends if isinstance(end, str)), None):
            if arrows:
                raise InputError(f'line {arrows[0].line}: put the name "{keyword}" in quotes.')
            if keyword == "edge":
                self.edge_defaults[-1] |= attributes
            return []
        if not arrows and any(attributes.get(key, "").lower() == "true" for key in _LATENT):
            self.latent.update(ends[0])
        for at, arrow in enumerate(arrows):
            self._connect(ends[at], arrow, ends[at + 1], self.edge_defaults[-1] | attributes)
        return [name for names in ends for name in names]

    def _connect(self, left: list[str], arrow: Any, right: list[str], look: dict[str, str]) -> None:
        if "invis" in look.get("style", "") or not (left and right):
            return
        direction = look.get("dir", "forward")
        if arrow not in ("->", "<-") or direction != "forward":
            edge = f"{left[0]} {arrow} {right[0]}" + f" [dir={direction}]" * ("dir" in look)
            remedy = "Write it as parent -> child"
            if arrow == "<->" or direction == "both":
                fault, remedy = "bidirected", remedy + ", or give both nodes a hidden parent"
            else:
                fault = "drawn backwards" if direction == "back" else "undirected"
            raise InputError(f"line {arrow.line}: the edge {excerpt(edge)} is {fault}. {remedy}.")
        parents, children = (left, right) if arrow == "->" else (right, left)
        # One child is enough for the graph to refuse too many parents.
        children = children[:1] if len(parents) > MAX_PARENTS else children
        self.edges += [(parent, child) for child in children for parent in parents]


def _unquoted(token: str) -> str:
    if token[0] not in '"<':
        return str(token)
    return re.sub(r'\\(["\\])|\\\r?\n', r"\1", token[1:-1])


def write_graph(network: Network) -> str:
    """Discrete nodes are boxes, hidden ones are dashed, and edges show their coefficients."""
    lines = ["digraph dbn {"]
    for name in network.nodes:
        look = ["shape=box" if name in network.states else "shape=ellipse"]
        if name in network.hidden:
            look.append("style=dashed, latent=true")
        if "&" in name:  # Graphviz would draw an entity such as &lt; as its character.
            look.append(f"label={_quoted(name.replace('&', '&amp;'))}")
        lines.append(f"  {_quoted(name)} [{', '.join(look)}];")
    for name, node in network.nodes.items():
        labels = [""] * len(node.parents)
        if isinstance(node, Gaussian | NoisyOr):
            weights = node.coefficients if isinstance(node, Gaussian) else node.strengths
            labels = [f' [label="{weight:.3g}"]' for weight in weights]
        for parent, label in zip(node.parents, labels, strict=True):
            lines.append(f"  {_quoted(parent)} -> {_quoted(name)}{label};")
    return "\n".join([*lines, "}\n"])


def _quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

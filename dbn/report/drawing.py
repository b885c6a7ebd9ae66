"""The graph as inline SVG. Of a large graph, only the surroundings of a few nodes are drawn."""

import graphlib
import itertools
from collections.abc import Collection, Mapping, Sequence

from dbn.model.network import Network
from dbn.report.layout import Slot, arrange
from dbn.report.markup import Markup, tag
from dbn.report.wording import KIND_NAMES, printable

_WHOLE_NODES, _WHOLE_EDGES = 120, 400
_PART_NODES, _PART_EDGES = 60, 120
_NEIGHBOURS = 5

_LABEL_LENGTH = 24
_CHARACTER_WIDTH = 7.3
_BOX_HEIGHT = 24
_GAP = 52
_PAGE_WIDTH = 1100
_SMALLEST_SCALE = 0.7
"""A drawing shrinks this far to fit the page, and past that it scrolls."""

_ARROWHEAD = Markup(
    '<svg class="shapes"><marker id="arrow" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="8" '
    'markerHeight="8" markerUnits="userSpaceOnUse"><path d="M0 .5L8 4L0 7.5z"/></marker></svg>'
)


def choose(network: Network, flagged: Sequence[str]) -> list[str]:
    """All the nodes, or else the flagged and the best connected ones with their neighbours."""
    nodes = network.nodes
    edges = sum(len(node.parents) for node in nodes.values())
    if len(nodes) <= _WHOLE_NODES and edges <= _WHOLE_EDGES:
        return list(nodes)
    near = {name: list(node.parents) for name, node in nodes.items()}
    for name, node in nodes.items():
        for parent in node.parents:
            near[parent].append(name)
    centres = itertools.chain(flagged, sorted(nodes, key=lambda name: -len(near[name])))
    chosen: dict[str, None] = {}
    edges = 0
    for name in (n for centre in centres for n in (centre, *near[centre][:_NEIGHBOURS])):
        if len(chosen) >= _PART_NODES or edges >= _PART_EDGES:
            break
        if name not in chosen:
            edges += sum(other in chosen for other in near[name])
            chosen[name] = None
    return list(chosen)


def draw(
    network: Network, names: Collection[str], flagged: Collection[str], anchors: Mapping[str, str]
) -> Markup:
    """A picture of each connected part, so that small parts can stand side by side."""
    parents = {name: [p for p in network.nodes[name].parents if p in names] for name in names}
    pictures = (_picture(network, part, flagged, anchors) for part in _connected_parts(parents))
    return tag("figure", _ARROWHEAD, *pictures)


def _connected_parts(parents: Mapping[str, list[str]]) -> list[dict[str, list[str]]]:
    """The largest first, each with parents before their children."""
    parts: list[dict[str, list[str]]] = []
    for name in graphlib.TopologicalSorter(parents).static_order():
        joined = [part for part in parts if not part.keys().isdisjoint(parents[name])]
        parts = [part for part in parts if part.keys().isdisjoint(parents[name])]
        parts.append({n: own for part in joined for n, own in part.items()} | {name: parents[name]})
    return sorted(parts, key=len, reverse=True)


def _picture(
    network: Network,
    parents: Mapping[str, list[str]],
    flagged: Collection[str],
    anchors: Mapping[str, str],
) -> Markup:
    """Each node links to its parameters, and lights up the edges into it under the pointer."""
    tracks = arrange(parents)
    labels = {name: _label(name) for name in parents}
    widths = {name: _width(label) for name, label in labels.items()}
    column_widths = [0] * (max(track[0].column for track in tracks.values()) + 1)
    for name, (box, *_) in tracks.items():
        column_widths[box.column] = max(column_widths[box.column], widths[name])
    lefts = list(itertools.accumulate((width + _GAP for width in column_widths), initial=4))

    routes = {name: _routes(track, lefts, widths[name]) for name, track in tracks.items()}
    groups = []
    for name, (box, *_) in tracks.items():
        x, y = lefts[box.column], round(box.y)
        steps = [routes[p][box.column - 1 - tracks[p][0].column] for p in parents[name]]
        edges = "".join([f'<path d="{way}{_curve(x - 7, at, y)}"/>' for way, at in steps])
        rounding = 3 if name in network.states else _BOX_HEIGHT // 2
        size = f'width="{widths[name]}" height="{_BOX_HEIGHT}" rx="{rounding}"'
        kind = network.nodes[name].kind
        link = tag(
            "a",
            tag("title", f"{name}: {KIND_NAMES[kind]}"),
            Markup(f'<rect x="{x}" y="{y - _BOX_HEIGHT // 2}" {size}/>'),
            tag("text", labels[name], x=str(x + widths[name] // 2), y=str(y + 4)),
            href=f"#{anchors[name]}" if name in anchors else "",
        )
        look = kind + " hidden" * (name in network.hidden) + " flagged" * (name in flagged)
        groups.append(tag("g", Markup(edges), link, class_=look))

    width = lefts[-1] - _GAP + 4
    height = max(slot.y + slot.height / 2 for track in tracks.values() for slot in track)
    scale = min(1.0, max(_SMALLEST_SCALE, _PAGE_WIDTH / width))
    return tag("svg", *groups, viewBox=f"0 0 {width} {height:.0f}", width=f"{width * scale:.0f}")


def _routes(track: Sequence[Slot], lefts: Sequence[int], width: int) -> list[tuple[str, int]]:
    """The path from a node to the right side of each column on its track, and its height there."""
    y = round(track[0].y)
    way = f"M{lefts[track[0].column] + width} {y}H{lefts[track[0].column + 1] - _GAP}"
    routes = [(way, y)]
    for slot in track[1:]:
        way += f"{_curve(lefts[slot.column] - 7, y, round(slot.y))}H{lefts[slot.column + 1] - _GAP}"
        y = round(slot.y)
        routes.append((way, y))
    return routes


def _curve(x: int, start: int, end: int) -> str:
    """Across the gap between two columns, level at both ends."""
    return f"C{x - 22} {start} {x - 22} {end} {x} {end}"


def _label(name: str) -> str:
    text, half = printable(name), _LABEL_LENGTH // 2
    return text if len(text) <= _LABEL_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def _width(label: str) -> int:
    """In a fixed-width font, where Chinese, Japanese and Korean characters take two places."""
    return round(_CHARACTER_WIDTH * (len(label) + sum(c >= "\u2e80" for c in label))) + 18

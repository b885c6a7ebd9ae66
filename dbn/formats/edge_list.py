"""A graph as CSV, with the columns `from` and `to`. An empty `to` names a node with no edge."""

import csv
import io
from collections.abc import Iterator

from dbn.errors import InputError
from dbn.formats.fields import excerpt
from dbn.model.graph import Graph, check_node_count

_DELIMITERS = ",;\t|"
_HEADER_LINES = 20
"""How far down the header may stand, below a title."""


def read_graph(text: str) -> Graph:
    header_line, delimiter, header = _find_header(text)
    source, target = header.index("from"), header.index("to")
    nodes: dict[str, None] = {}
    edges = []
    for line, cells in _rows(text, delimiter):
        if line <= header_line:
            if line < header_line and sum(map(bool, cells)) > 1:
                raise InputError(
                    f"line {line} stands above the header, which is on line {header_line}. "
                    "Remove it, or move it below."
                )
            continue
        if len(cells) <= max(source, target) or any(cells[len(header) :]):
            raise InputError(
                f"line {line} has {len(cells)} field{'s' * (len(cells) > 1)}, {excerpt(cells)}, "
                f"and the header has {len(header)}. Write an edge as 'a{delimiter}b', a node "
                f"with no edge as 'a{delimiter}', and a name that holds {delimiter!r} in quotes."
            )
        parent, child = cells[source], cells[target]
        if "\n" in parent or "\n" in child:
            raise InputError(
                f"line {line} has a quote that runs past its end. Close the quote, or take the "
                "line break out of the name."
            )
        if not parent:
            raise InputError(
                f"line {line} has nothing under 'from'. Name the parent there, or remove the line."
            )
        if (parent.lower(), child.lower()) == ("from", "to"):
            raise InputError(f"line {line} repeats the header. Remove it.")
        nodes[parent] = None
        if child:
            nodes[child] = None
            edges.append((parent, child))
        check_node_count(len(nodes))
    return Graph.from_edges(edges, nodes)


def _find_header(text: str) -> tuple[int, str, list[str]]:
    """The header's line, the delimiter that it uses, and its columns."""
    lines = io.StringIO(text[:65536], newline=None).readlines()[:_HEADER_LINES]
    for line, content in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            header = [cell.strip().strip('"').lower() for cell in content.split(delimiter)]
            if header.count("from") == header.count("to") == 1:
                return line, delimiter, header
    first = next((content.strip() for content in lines if content.strip()), None)
    raise InputError(
        "an edge list needs the header 'from,to', but this one "
        + (f"starts with {excerpt(first)}" if first else "is empty")
        + ". Put that header above the edges."
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} is not valid CSV ({error}). Check its quotes.") from None

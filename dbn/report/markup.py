"""HTML in which every string is text unless this module made it.

A template engine would take longer to start than a whole report takes to write.
"""

import html
from collections.abc import Iterable, Sequence

from dbn.report.wording import printable


class Markup(str):
    """HTML that is already safe."""


def escaped(text: str) -> str:
    return text if isinstance(text, Markup) else html.escape(printable(text))


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join(map(escaped, parts)))


def tag(name: str, *children: str, **attributes: str) -> Markup:
    """An element. Empty attributes are left out, and `class_` is written as `class`."""
    written = "".join(
        [f' {key.rstrip("_")}="{escaped(value)}"' for key, value in attributes.items() if value]
    )
    return Markup(f"<{name}{written}>{''.join(map(escaped, children))}</{name}>")


def row(cells: Iterable[str]) -> Markup:
    return Markup(f"<tr><td>{'</td><td>'.join([c and escaped(c) for c in cells])}</td></tr>\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], class_: str = "") -> Markup:
    return tag("table", head(headings), tag("tbody", *map(row, rows)), class_=class_)


def head(headings: Sequence[str]) -> Markup:
    return tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))

"""The parameters as HTML, in the report and in a notebook."""

import html
from collections.abc import Sequence

from dbn.model.gaussian import Gaussian
from dbn.model.network import Network, Node
from dbn.report import text
from dbn.report.grids import Grid, Row, grids
from dbn.report.markup import Markup, tag
from dbn.report.wording import KIND_NAMES, printable

_BRIEF_NODES = 10_000
_BRIEF_TERMS = 8


def notebook_table(network: Network, most: int) -> str:
    shown = list(grids(network, network.nodes, most, most))
    rest = text.left_out(network, network.nodes, shown)
    return tag(
        "div",
        *(tag("div", line) for line in text.summary(network).split("\n")),
        *map(card, shown),
        tag("div", f"... and {rest:,} more: see to_pandas().") if rest else "",
        class_="tex2jax_ignore mathjax_ignore",  # Or names with a $ would be set as formulas.
    )


def card(grid: Grid, anchor: str = "") -> Markup:
    """A node's title and table. This is most of a report, so it does without `tag`."""
    rows: Sequence[Row] = grid.rows
    if grid.beneath:
        rows = [_annotated(grid.labels, *pair) for pair in zip(rows, grid.beneath, strict=True)]
    body = "".join([_row(row[: grid.labels], row[grid.labels :]) for row in rows])
    words, numbers = grid.headings[: grid.labels], grid.headings[grid.labels :]
    head = _row(words, list(map(html.escape, numbers)))
    title = f"<p><b>{html.escape(grid.name)}</b> {html.escape(grid.about)}</p>"
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return tag("article", Markup(title + table), id=anchor)


def _annotated(labels: int, row: Row, spans: Row) -> Row:
    cells = list(row)
    for at, span in enumerate(spans, labels):
        if span:
            cells[at] += f"<br><small>{span}</small>"
    return cells


def _row(words: Row, numbers: Row) -> str:
    lead = f"<th>{'</th><th>'.join(map(html.escape, words))}</th>" if words else ""
    return f"<tr>{lead}<td>{'</td><td>'.join(numbers)}</td></tr>\n"


def brief(network: Network, names: Sequence[str]) -> Markup:
    """A line for each node, which the browser's search can find."""
    lines = [printable(_line(name, network.nodes[name])) for name in names[:_BRIEF_NODES]]
    if len(names) > _BRIEF_NODES:
        lines.append(f"... and {len(names) - _BRIEF_NODES:,} more in parameters.parquet")
    return tag("pre", Markup(html.escape("\n".join(lines))))


def _line(name: str, node: Node) -> str:
    parents = node.parents[:_BRIEF_TERMS]
    cut = " ..." * (len(node.parents) > _BRIEF_TERMS)
    if not isinstance(node, Gaussian):
        return f"{name}: {KIND_NAMES[node.kind]}" + f" of {', '.join(parents)}{cut}" * bool(parents)
    terms = zip(node.coefficients.tolist(), parents, strict=False)
    slopes = "".join([f" {'-' if a < 0 else '+'} {abs(a):.4g} {parent}" for a, parent in terms])
    return f"{name} = {node.intercept:.4g}{slopes}{cut}, variance {node.variance:.4g}"

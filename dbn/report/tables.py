"""The parameters as HTML: in a notebook, and with their intervals in the report."""

import math
from collections.abc import Mapping, Sequence

from dbn.formats.parameters import count_values
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network, Node
from dbn.report import text, wording
from dbn.report.markup import Markup, head, joined, row, table, tag
from dbn.report.wording import KIND_NAMES, Parameter, amount, counted, number

_NORMAL_QUANTILE = 1.959963984540054
_ROWS_OF_A_NODE = 120
_BRIEF_NODES = 10_000
_BRIEF_TERMS = 8


def notebook_table(network: Network, most: int) -> str:
    rows = text.table_rows(network, wording.leading_parameters(network, network.nodes, most, most))
    rest = wording.left_out(network, network.nodes, len(rows))
    return tag(
        "div",
        *(tag("div", line) for line in text.summary(network).split("\n")),
        table(text.HEADINGS, rows),
        tag("div", f"... and {rest:,} more: see to_pandas().") if rest else "",
        class_="tex2jax_ignore mathjax_ignore",  # Or names with a $ would be set as formulas.
    )


def interval(parameter: Parameter, coefficients: int = 0) -> tuple[float, float] | None:
    """At 95%: Wilson's for a table, Student's for a regression, and normal for a noisy-OR."""
    value, error, rows = parameter.value, parameter.standard_error, parameter.rows
    z = _NORMAL_QUANTILE
    if error is None:
        return None
    if parameter.type == "table" and rows:
        pull = z * z / rows
        value, error = (value + pull / 2) / (1 + pull), math.hypot(error, z / rows / 2) / (1 + pull)
    if parameter.type in ("table", "noisy_or"):
        return max(0.0, value - z * error), min(1.0, value + z * error)
    if rows is not None and rows <= coefficients:
        return None
    reach = error * (z if rows is None else _student_quantile(rows - coefficients))
    return value - reach, value + reach


def _student_quantile(freedom: float) -> float:
    z = _NORMAL_QUANTILE
    if freedom >= 200:  # Within 0.0001, and spares most fits the import.
        return z + (z**3 + z) / (4 * freedom)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def detailed(network: Network, names: Sequence[str], anchors: Mapping[str, str]) -> Markup:
    """One table, with a heading row for each node."""
    bodies = []
    intercepts = int(network.fit.get("options", {}).get("intercept", True))
    for name in names:
        node = network.nodes[name]
        some = wording.parameters(network, [name], _ROWS_OF_A_NODE)
        continuous = sum(parent not in network.states for parent in node.parents)
        title = tag("th", tag("b", name), _about(network, name), colspan="6")
        rows, given = [tag("tr", title)], None
        for one in some:
            case, count = ("", "") if one.given == given else (one.case, amount(one.rows))
            estimate, error, given = number(one.value), number(one.standard_error, 3), one.given
            span = _span(*bounds) if (bounds := interval(one, continuous + intercepts)) else ""
            rows.append(row((case, one.term, estimate, error, span, count)))
        if rest := count_values(network, name) - len(some):
            more = f"... and {rest:,} more in parameters.parquet"
            rows.append(tag("tr", tag("td", more, colspan="6", class_="quiet")))
        bodies.append(tag("tbody", *rows, id=anchors[name]))
    headings = ("given", "parameter", "estimate", "std. error", "95% interval", "rows")
    return tag("table", head(headings), *bodies, class_="parameters")


def _span(low: float, high: float) -> str:
    """With the digits that it takes to tell the ends apart, and one more."""
    size = max(abs(low), abs(high))
    digits = 3 + round(math.log10(size / (high - low))) if 0 < high - low < math.inf else 6
    return f"{number(low, digits)} to {number(high, digits)}"


def rows_needed(network: Network, name: str) -> int:
    """What a node takes up in the detailed table."""
    return min(count_values(network, name), _ROWS_OF_A_NODE) + 1


def brief(network: Network, names: Sequence[str]) -> Markup:
    """A line for each node, which the browser's search can find."""
    lines = (_line(name, network.nodes[name]) for name in names[:_BRIEF_NODES])
    rest = len(names) - _BRIEF_NODES
    more = f"... and {rest:,} more in parameters.parquet" if rest > 0 else ""
    return tag("pre", joined(part for line in lines for part in (line, Markup("\n"))), more)


def _line(name: str, node: Node) -> str:
    parents = node.parents[:_BRIEF_TERMS]
    cut = " ..." * (len(node.parents) > _BRIEF_TERMS)
    if not isinstance(node, Gaussian):
        return f"{name}: {KIND_NAMES[node.kind]}" + f" of {', '.join(parents)}{cut}" * bool(parents)
    terms = zip(node.coefficients.tolist(), parents, strict=False)
    slopes = "".join([f" {'-' if a < 0 else '+'} {abs(a):.4g} {parent}" for a, parent in terms])
    return f"{name} = {node.intercept:.4g}{slopes}{cut}, variance {node.variance:.4g}"


def _about(network: Network, name: str) -> str:
    node = network.nodes[name]
    notes = [KIND_NAMES[node.kind], *["hidden"] * (name in network.hidden)]
    if skipped := node.details.get("skipped_rows"):
        notes.append(f"{counted(skipped, 'row')} skipped")
    if share := node.details.get("rejected_share"):
        notes.append(f"{100 * share:.2g}% of rows rejected")
    return ", ".join(notes)

"""A node's parameters as a small table of text, which the terminal and the page each lay out."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dbn.formats.fields import label
from dbn.formats.parameters import count_values, inferred_nodes, recorded
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.report import intervals
from dbn.report.wording import KIND_NAMES, amount, counted, number, printable

_STATES_ACROSS = 8
"""A table with more states than this has a row for each cell."""
_ESTIMATES = ("estimate", "std. error", "95% interval")

Row = Sequence[str]


class Grid(NamedTuple):
    """Every string in it is printable, and only the labels and headings hold a user's text."""

    name: str
    about: str
    headings: Row
    labels: int
    """How many of the leading columns hold words. The rest hold numbers."""
    rows: list[Row]
    beneath: list[Row]
    """For a table with its states across: the interval under each probability."""
    shown: int
    """How many of the node's parameters the rows hold."""


def grids(network: Network, names: Iterable[str], each: int, most: int) -> Iterator[Grid]:
    """About `each` parameters of one node after another, until there are `most` in all."""
    inferred = inferred_nodes(network)
    intercepts = recorded(network, "options", "intercept", kind=bool) is not False
    for name in names:
        if most <= 0:
            return
        node, allowed = network.nodes[name], min(each, most)
        if isinstance(node, Table):
            grid = _table(network, node, inferred.isdisjoint((name, *node.parents)), allowed)
        elif isinstance(node, ConditionalGaussian):
            grid = _cases(network, node, intercepts, allowed)
        else:
            rows = _terms(node, intercepts)[:allowed]
            grid = Grid("", "", ("parameter", *_ESTIMATES), 1, rows, [], len(rows))
        most -= grid.shown
        yield _without_empty_columns(grid)._replace(
            name=printable(name), about=_about(network, name, grid.shown)
        )


def _about(network: Network, name: str, shown: int) -> str:
    node = network.nodes[name]
    notes = [KIND_NAMES[node.kind], *["hidden"] * (name in network.hidden)]
    if isinstance(node, NoisyOr):
        notes.append(f"active state {printable(label(node.states[1]))}")
    if (rows := node.rows) is not None:
        notes.append(counted(rows, "row"))
    if isinstance(skipped := node.details.get("skipped_rows"), int | float) and skipped:
        notes.append(f"{amount(skipped)} skipped")
    if isinstance(share := node.details.get("rejected_share"), int | float) and share:
        notes.append(f"{100 * share:.3g}% rejected")
    if shown < (total := count_values(network, name)):
        notes.append(f"the first {shown:,} of {total:,} parameters")
    return ", ".join(notes)


def _terms(node: Gaussian | NoisyOr, intercepts: bool) -> list[Row]:
    if isinstance(node, Gaussian):
        constant, weight, values = "intercept", "coefficient", node.coefficients.tolist()
        values.insert(0, node.intercept)
        freedom = math.inf if node.rows is None else node.rows - len(node.parents) - intercepts
        reach, least, most = intervals.student_quantile(freedom), -math.inf, math.inf
    else:
        constant, weight, values = "leak", "strength", [node.leak, *node.strengths.tolist()]
        reach, least, most = intervals.NORMAL_QUANTILE, 0, 1
    terms = [constant, *[f"{weight} of {printable(parent)}" for parent in node.parents]]
    errors = [0.0] * len(terms) if node.standard_errors is None else node.standard_errors.tolist()
    rows: list[Row] = []
    for term, value, error in zip(terms, values, errors, strict=True):
        if 0 < error * reach < math.inf:
            span = _span(max(least, value - reach * error), min(most, value + reach * error))
            rows.append((term, number(value), number(error, 3), span))
        else:
            rows.append((term, number(value), "", ""))
    if isinstance(node, Gaussian):
        rows.append(("variance", number(node.variance), "", ""))
    return rows


def _cases(network: Network, node: ConditionalGaussian, intercepts: bool, most: int) -> Grid:
    parents = node.discrete_parents
    rows: list[Row] = []
    for given, case in zip(_givens(network, parents), node.cases, strict=True):
        if len(rows) >= most:
            break
        rows += _of_one_case(given, _terms(case, intercepts)[:most], case.rows)
    headings = (*map(printable, parents), "parameter", *_ESTIMATES, "rows")
    return Grid("", "", headings, len(parents) + 1, rows, [], len(rows))


def _table(network: Network, node: Table, exact_counts: bool, most: int) -> Grid:
    across = len(node.states) <= _STATES_ACROSS
    width = len(node.states) if across else min(len(node.states), most)
    terms = [f"P({printable(label(state))})" for state in node.states[:width]]
    table = node.probabilities[: -(-most // width), :width].tolist()
    counts = (
        [None] * len(table) if node.case_rows is None else node.case_rows[: len(table)].tolist()
    )
    rows: list[Row] = []
    beneath: list[Row] = []
    for given, values, count in zip(_givens(network, node.parents), table, counts, strict=False):
        cells, spans = list(map(_probability, values)), [""] * width
        if exact_counts and count:
            spans = [_span(*intervals.wilson(value, count)) for value in values]
        own_rows = count if node.parents else None  # The title has a root's.
        if across:
            rows.append((*given, *cells, amount(own_rows)))
            beneath.append(spans)
        else:
            rows += _of_one_case(given, zip(terms, cells, spans, strict=True), own_rows)
    middle = terms if across else ("parameter", "estimate", "95% interval")
    headings = (*map(printable, node.parents), *middle, "rows")
    labels = len(node.parents) + (not across)
    return Grid("", "", headings, labels, rows, beneath, len(table) * width)


def _givens(network: Network, parents: Sequence[str]) -> Iterator[Row]:
    return itertools.product(*([printable(label(s)) for s in network.states[p]] for p in parents))


def _of_one_case(given: Row, rows: Iterable[Row], count: float | None) -> list[Row]:
    """The parents' states and the count stand on the first row only."""
    first, *others = rows
    blanks = [""] * len(given)
    return [(*given, *first, amount(count)), *[(*blanks, *row, "") for row in others]]


def _without_empty_columns(grid: Grid) -> Grid:
    kept = [at < grid.labels or any(cells) for at, cells in enumerate(zip(*grid.rows, strict=True))]
    if all(kept):
        return grid
    headings, *rows = (tuple(itertools.compress(r, kept)) for r in (grid.headings, *grid.rows))
    return grid._replace(headings=headings, rows=list(rows))


def _probability(value: float) -> str:
    """Seven characters either way, so that a column lines up."""
    return f"{value:.1e}" if 0 < value < 1e-4 else f"{value:.5f}"


def _span(low: float, high: float) -> str:
    """Both ends to the place that gives their distance two digits."""
    if not 0 < high - low < math.inf:
        return ""
    places = 1 - math.floor(math.log10(high - low))
    size = max(-low, high)
    if -6 <= places <= 7 and size < 1e9:
        places = max(places, 0)
        return f"{low:.{places}f} to {high:.{places}f}"
    digits = places + math.floor(math.log10(size)) + 1
    return f"{number(low, digits)} to {number(high, digits)}"

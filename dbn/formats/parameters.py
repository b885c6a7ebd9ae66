"""A network as a flat table, with one row for each parameter."""

import itertools
import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from dbn.formats.fields import label
from dbn.formats.model_json import givens
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table

TEXT_COLUMNS = ("node", "type", "given", "parameter", "parent", "state")
NUMBER_COLUMNS = ("value", "standard_error", "rows")

Columns = dict[str, list[Any]]


def parameter_columns(
    network: Network, names: Iterable[str] | None = None, each: int = sys.maxsize
) -> Columns:
    """The first `each` parameters of the named nodes; by default, all of every node.

    `given` is a JSON object. None stands where a column does not apply or is not known.
    """
    columns: Columns = {column: [] for column in TEXT_COLUMNS + NUMBER_COLUMNS}
    inferred = inferred_nodes(network)
    for name in network.nodes if names is None else names:
        _add_node(columns, network, name, inferred, each)
    return columns


def inferred_nodes(network: Network) -> set[str]:
    """Those that EM filled in. Counts that involve one would understate a table's error."""
    return {*network.hidden, *map(str, recorded(network, "em", "incomplete", kind=list) or ())}


def recorded(network: Network, *keys: str, kind: Any = int | float) -> Any:
    """An entry of the run's record, or None: a model written by hand may hold anything there."""
    found: Any = network.fit
    for key in keys:
        found = found.get(key) if isinstance(found, Mapping) else None
    return found if isinstance(found, kind) else None


def count_values(network: Network, name: str) -> int:
    """The rows that a node has in the table."""
    node = network.nodes[name]
    if isinstance(node, Table):
        return node.probabilities.size
    if isinstance(node, ConditionalGaussian):
        return len(node.cases) * (len(node.continuous_parents) + 2)
    return len(node.parents) + (2 if isinstance(node, Gaussian) else 1)


def _add_node(columns: Columns, network: Network, name: str, inferred: set[str], most: int) -> None:
    node = network.nodes[name]
    if isinstance(node, Table):
        _add_table(columns, network, node, inferred.isdisjoint((name, *node.parents)), most)
    elif isinstance(node, ConditionalGaussian):
        cases = zip(givens(network, node.discrete_parents), node.cases, strict=True)
        for given, case in itertools.islice(cases, most):
            _add_linear(columns, case, given.decode())
    else:
        _add_linear(columns, node, "{}")
    added = len(columns["value"]) - len(columns["node"])
    columns["node"] += [name] * added
    columns["type"] += [node.kind] * added
    if added > most:
        for values in columns.values():
            del values[most - added :]


def _add_linear(columns: Columns, node: Gaussian | NoisyOr, given: str) -> None:
    count = len(node.parents)
    if isinstance(node, Gaussian):
        kinds = ["intercept", *["coefficient"] * count, "variance"]
        values = [float(node.intercept), *node.coefficients.tolist(), float(node.variance)]
    else:
        kinds = ["leak", *["strength"] * count]
        values = [float(node.leak), *node.strengths.tolist()]
    stated = [] if node.standard_errors is None else node.standard_errors.tolist()
    errors = [error if math.isfinite(error) else None for error in stated]
    size = len(values)
    columns["given"] += [given] * size
    columns["parameter"] += kinds
    columns["parent"] += [None, *node.parents, None][:size]
    columns["state"] += [None] * size
    columns["value"] += values
    columns["standard_error"] += errors + [None] * (size - len(errors))
    columns["rows"] += [None if node.rows is None else float(node.rows)] * size


def _add_table(columns: Columns, network: Network, node: Table, counted: bool, most: int) -> None:
    width = len(node.states)
    values = node.probabilities[: -(-most // width)]
    cases = len(values)
    for given in itertools.islice(givens(network, node.parents), cases):
        columns["given"] += [given.decode()] * width
    columns["parameter"] += ["probability"] * values.size
    columns["parent"] += [None] * values.size
    columns["state"] += [label(state) for state in node.states] * cases
    probabilities = values.ravel().tolist()
    columns["value"] += probabilities
    counts = [None] * cases if node.case_rows is None else node.case_rows[:cases].tolist()
    rows = [count for count in counts for _ in range(width)]
    columns["rows"] += rows
    columns["standard_error"] += [
        math.sqrt(abs(p * (1 - p)) / count) if counted and count else None
        for p, count in zip(probabilities, rows, strict=True)
    ]

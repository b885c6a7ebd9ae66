"""What differs from the model that a run replaced, parameter by parameter.

KL needs inference, which can cost more than the fit, so it is left to `dbn compare`.
"""

import heapq
import json
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from dbn.errors import listing
from dbn.formats.fields import label
from dbn.formats.parameters import Columns, count_values, parameter_columns
from dbn.model.network import Network
from dbn.report import wording
from dbn.report.markup import Markup, joined, table, tag
from dbn.report.wording import Parameter, counted, number

_ROWS_OF_A_NODE = 2_000
_SHOWN = 10
_NOTABLE = 4
"""Standard errors. Chance alone moves about one parameter in 16,000 so far."""


class Move(NamedTuple):
    before: float
    after: Parameter
    errors: float | None
    """The distance in standard errors of the difference, where the fits give any."""

    @property
    def share(self) -> float:
        return abs(self.after.value - self.before) / max(abs(self.before), abs(self.after.value))


def changes(network: Network, previous: Network) -> Markup:
    run, origin = previous.fit.get("run"), wording.origin(previous)
    lead = f"This model replaced {f'run {run}' if run else 'another'}"
    notes = [lead + f" ({origin})" * bool(origin) + ".", *_structure(network, previous)]
    shared = [name for name in network.nodes if name in previous.nodes]
    moved = list(_moves(network, previous, shared))
    measured = [move for move in moved if move.errors is not None]
    if not moved:
        notes.append("No parameter that both models have has changed.")
    elif len(measured) == len(moved):
        notable = sum((move.errors or 0) > _NOTABLE for move in measured)
        notes.append(
            f"{counted(len(moved), 'parameter')} changed, {notable or 'none'} by more than "
            f"{_NOTABLE} standard errors."
        )
    else:
        notes.append(f"{counted(len(moved), 'parameter')} changed.")
    if any(count_values(network, name) > _ROWS_OF_A_NODE for name in shared):
        notes.append(f"Only the first {_ROWS_OF_A_NODE:,} parameters of a node are compared.")
    largest = heapq.nlargest(_SHOWN, measured, key=lambda move: move.errors or 0)
    unmeasured = (move for move in moved if move.errors is None)
    largest += heapq.nlargest(_SHOWN, unmeasured, key=lambda move: move.share)
    headings = ("node", "given", "parameter", "before", "now", "change", "in std. errors")
    parts = [tag("p", " ".join(notes))]
    if largest:
        parts.append(table(headings, map(_cells, largest), class_="changes"))
        parts.append(tag("p", "The largest changes. dbn compare gives the KL.", class_="quiet"))
    return joined(parts)


def _structure(network: Network, previous: Network) -> Iterator[str]:
    for word, one, other in (("added", network, previous), ("removed", previous, network)):
        if nodes := [name for name in one.nodes if name not in other.nodes]:
            yield f"Nodes {word}: {listing(nodes)}."
        edges = [
            f"{parent} → {name}"
            for name, node in one.nodes.items()
            if name not in other.nodes or node.parents != other.nodes[name].parents
            for parent in node.parents
            if name not in other.nodes or parent not in other.nodes[name].parents
        ]
        if edges:
            yield f"Edges {word}: {listing(edges)}."
    shared = [name for name in network.nodes if name in previous.nodes]
    if names := [n for n in shared if _nature(network, n) != _nature(previous, n)]:
        yield f"Type or states changed: {listing(names)}."


def _nature(network: Network, name: str) -> tuple[str, set[str]]:
    return network.nodes[name].kind, set(map(label, network.states.get(name, ())))


def _moves(network: Network, previous: Network, names: list[str]) -> Iterator[Move]:
    old, new = (parameter_columns(model, names, _ROWS_OF_A_NODE) for model in (previous, network))
    earlier = dict(zip(_labels(old), zip(old["value"], _errors(old), strict=True), strict=True))
    rows = zip(*new.values(), strict=True)
    for key, value, error, row in zip(_labels(new), new["value"], _errors(new), rows, strict=True):
        before, old_error = earlier.get(key, (value, 0.0))
        if before != value:
            both = math.hypot(old_error, error)
            yield Move(before, Parameter._make(row), abs(value - before) / both if both else None)


def _labels(columns: Columns) -> Iterator[Any]:
    """What identifies each parameter, whatever the order of parents and states."""
    words = (columns[name] for name in ("node", "parameter", "parent", "state"))
    return zip(*words, map(_unordered, columns["given"]), strict=True)


@lru_cache(maxsize=256)
def _unordered(given: str) -> frozenset[tuple[str, str]]:
    return frozenset((parent, label(state)) for parent, state in json.loads(given).items())


def _errors(columns: Columns) -> list[float]:
    """A variance is given the error that it has under normal noise."""
    wanted = (columns[name] for name in ("parameter", "value", "standard_error", "rows"))
    return [
        value * math.sqrt(2 / rows) if kind == "variance" and rows else error or 0.0
        for kind, value, error, rows in zip(*wanted, strict=True)
    ]


def _cells(move: Move) -> tuple[str, ...]:
    before, after, errors = move
    values = number(before), number(after.value), f"{after.value - before:+.3g}"
    return (after.node, after.case, after.term, *values, "" if errors is None else f"{errors:,.1f}")

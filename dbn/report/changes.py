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
from dbn.formats.parameters import count_values
from dbn.model.network import Network
from dbn.report import wording
from dbn.report.markup import Markup, joined, table, tag
from dbn.report.wording import Parameter, counted, number

_ROWS_OF_A_NODE = 2_000
_SHOWN = 10
_NOTABLE = 4
"""Standard errors. Chance alone moves about one parameter in 16,000 so far."""


class Move(NamedTuple):
    before: Parameter
    after: Parameter
    errors: float | None
    """The distance in standard errors of the difference, where the fits give any."""

    @property
    def share(self) -> float:
        before, after = self.before.value, self.after.value
        return abs(after - before) / max(abs(before), abs(after))


def changes(network: Network, previous: Network) -> Markup:
    run, origin = previous.fit.get("run"), wording.origin(previous)
    lead = f"This model replaced {f'run {run}' if run else 'another'}"
    notes = [lead + f" ({origin})" * bool(origin) + ".", *_structure(network, previous)]
    shared = [name for name in network.nodes if name in previous.nodes]
    moved = [move for name in shared for move in _moves(network, previous, name)]
    measured = [move for move in moved if move.errors is not None]
    if not moved:
        notes.append("No parameter that both models have has changed.")
    elif measured:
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


def _moves(network: Network, previous: Network, name: str) -> Iterator[Move]:
    earlier = _by_label(previous, name)
    for key, after in _by_label(network, name).items():
        before = earlier.get(key)
        if before is not None and before.value != after.value:
            error = math.hypot(_error(before), _error(after))
            yield Move(before, after, abs(after.value - before.value) / error if error else None)


def _by_label(network: Network, name: str) -> dict[Any, Parameter]:
    some = wording.parameters(network, name, _ROWS_OF_A_NODE)
    return {(_unordered(one.given), one.parameter, one.parent, one.state): one for one in some}


@lru_cache(maxsize=256)
def _unordered(given: str) -> frozenset[tuple[str, str]]:
    return frozenset((parent, label(state)) for parent, state in json.loads(given).items())


def _error(parameter: Parameter) -> float:
    """A variance is given the error that it has under normal noise."""
    if parameter.parameter == "variance" and parameter.rows:
        return parameter.value * math.sqrt(2 / parameter.rows)
    return parameter.standard_error or 0.0


def _cells(move: Move) -> tuple[str, ...]:
    before, after = move.before, move.after
    distance = "" if move.errors is None else f"{move.errors:,.1f}"
    values = number(before.value), number(after.value), f"{after.value - before.value:+.3g}"
    return (after.node, after.case, after.term, *values, distance)

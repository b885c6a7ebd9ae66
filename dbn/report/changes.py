"""What differs from the model that a run replaced, parameter by parameter.

KL needs inference, which can cost more than the fit, so it is left to `dbn compare`.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from dbn.errors import listing
from dbn.formats.fields import label
from dbn.formats.parameters import TEXT_COLUMNS, Columns, count_values, parameter_columns, recorded
from dbn.model.network import Network
from dbn.report.markup import Markup, joined, table, tag
from dbn.report.wording import counted, number
from dbn.stats.arrays import Floats

_PARAMETERS_OF_A_NODE = 100_000
_SHOWN = 10
_NOTABLE = 4
"""Standard errors. Chance alone moves about one parameter in 16,000 so far."""
_ROUNDING = 1e-9
"""A smaller relative change comes from summing the same rows in another order."""


def changes(network: Network, previous: Network) -> Markup:
    run, rows = previous.fit.get("run"), recorded(previous, "rows")
    lead = f"This model replaced {f'run {run}' if run else 'another'}"
    lead += "." if rows is None else f", which had {counted(rows, 'row')}."
    shared = [name for name in network.nodes if name in previous.nodes]
    notes = [lead, *_structure(network, previous, shared)]
    old, new = (parameter_columns(m, shared, _PARAMETERS_OF_A_NODE) for m in (previous, network))
    if len(new["node"]) < sum(count_values(network, name) for name in shared):
        notes.append(f"Only the first {_PARAMETERS_OF_A_NODE:,} parameters of a node are compared.")
    earlier, later = _counterparts(old, new)
    before, now = np.array(old["value"])[earlier], np.array(new["value"])[later]
    with np.errstate(all="ignore"):
        shares = np.abs(now - before) / np.maximum(np.abs(before), np.abs(now))
        errors = np.abs(now - before) / np.hypot(_errors(old)[earlier], _errors(new)[later])
    moved = shares > _ROUNDING
    measured = moved & np.isfinite(errors)
    notes.append(_tally(int(moved.sum()), errors[measured]))
    largest = [
        _cells(new, later[at], before[at], errors[at])
        for among, size in ((measured, errors), (moved & ~measured, shares))
        for at in _largest_of_each_node(np.flatnonzero(among), size, later, new["node"])
    ]
    if not largest:
        return tag("p", " ".join(notes))
    headings = ("node", "parameter", "before", "now", "change", "in std. errors")
    caption = "The nodes that moved most, each by its largest change. For the KL, run "
    return joined(
        [
            tag("p", " ".join(notes)),
            table(headings, largest, class_="changes"),
            tag("p", caption, tag("code", "dbn compare"), ".", class_="quiet"),
        ]
    )


def _tally(moved: int, errors: Floats) -> str:
    if not moved:
        return "No parameter that both models have has changed."
    notable = int((errors > _NOTABLE).sum())
    if not notable and len(errors) < moved:
        return f"{counted(moved, 'parameter')} changed."
    return (
        f"{counted(moved, 'parameter')} changed, {f'{notable:,}' if notable else 'none'} by more "
        f"than {_NOTABLE} standard errors."
    )


def _structure(network: Network, previous: Network, shared: list[str]) -> Iterator[str]:
    pairs = [(name, network.nodes[name], previous.nodes[name]) for name in shared]
    rewired = [name for name, now, before in pairs if now.parents != before.parents]
    for word, one, other in (("added", network, previous), ("removed", previous, network)):
        if nodes := [name for name in one.nodes if name not in other.nodes]:
            yield f"Nodes {word}: {listing(nodes)}."
        edges = [
            f"{parent} → {name}"
            for name in (*rewired, *nodes)
            for parent in one.nodes[name].parents
            if name not in other.nodes or parent not in other.nodes[name].parents
        ]
        if edges:
            yield f"Edges {word}: {listing(edges)}."
    retyped = [
        name
        for name, now, before in pairs
        if now.kind != before.kind
        or (name in network.states and _spelt(network, name) != _spelt(previous, name))
    ]
    if retyped:
        yield f"Type or states changed: {listing(retyped)}."


def _spelt(network: Network, name: str) -> set[str]:
    return set(map(label, network.states[name]))


def _counterparts(old: Columns, new: Columns) -> tuple[Any, ...]:
    """The rows of the parameters that both have, in one and in the other."""
    if all(old[column] == new[column] for column in TEXT_COLUMNS):
        return (np.arange(len(new["node"])),) * 2
    earlier = {key: at for at, key in enumerate(_labels(old))}
    pairs = [(earlier[key], at) for at, key in enumerate(_labels(new)) if key in earlier]
    return tuple(np.array(pairs, int).reshape(-1, 2).T)


def _labels(columns: Columns) -> Iterator[Any]:
    """What identifies each parameter, whatever the order of parents and states."""
    words = (columns[name] for name in ("node", "parameter", "parent", "state"))
    return zip(*words, map(_unordered, columns["given"]), strict=True)


@lru_cache(maxsize=256)
def _unordered(given: str) -> frozenset[tuple[str, str]]:
    return frozenset((parent, label(state)) for parent, state in json.loads(given).items())


def _errors(columns: Columns) -> Floats:
    """0 where none is known. A variance is given the error that it has under normal noise."""
    errors = np.array([error or 0.0 for error in columns["standard_error"]])
    at = [at for at, kind in enumerate(columns["parameter"]) if kind == "variance"]
    values, rows = (np.array([columns[c][i] for i in at], float) for c in ("value", "rows"))
    errors[at] = values * np.sqrt(2 / rows)
    return np.where(np.isfinite(errors), errors, 0.0)


def _largest_of_each_node(among: Any, size: Floats, rows: Any, nodes: list[str]) -> list[int]:
    largest: dict[str, int] = {}
    for at in among[np.argsort(-size[among], kind="stable")]:
        largest.setdefault(nodes[rows[at]], at)
        if len(largest) == _SHOWN:
            break
    return list(largest.values())


def _cells(columns: Columns, at: int, before: float, errors: float) -> tuple[str, ...]:
    row = {column: values[at] for column, values in columns.items()}
    term = row["parameter"] if row["state"] is None else f"P({row['state']})"
    if row["parent"] is not None:
        term += f" of {row['parent']}"
    if given := json.loads(row["given"]):
        term += " given " + ", ".join(f"{name}={label(state)}" for name, state in given.items())
    values = number(before), number(row["value"]), f"{row['value'] - before:+.3g}"
    return (row["node"], term, *values, f"{errors:,.1f}" if np.isfinite(errors) else "")

"""From the parsed contents of a `model.json` to a network, checking all that a hand could spoil.

The readers of other tools' models translate into this form, and so share its checks.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from dbn.errors import InputError, listing, suggestion
from dbn.formats.fields import Fields, check_numbers, excerpt, located
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.graph import DISCRETE_KINDS, Graph, NodeSpec, check_node_count
from dbn.model.network import Finding, Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats

FORMAT = "dbn-model"
VERSION = 1
KINDS = ("gaussian", "table", "noisy_or", "conditional_gaussian")

_ROUNDING = 0.005
"""How far from 1 the probabilities of a case may sum, as they do when printed to three places."""

Case = TypeVar("Case")


def network_of(document: Any) -> Network:
    top = _top(document)
    with located("findings"):
        findings = tuple(_finding(Fields(entry)) for entry in top.get("findings", list, []))
    return assemble(top.get("nodes", dict), findings, top.get("fit", dict, {}))


def graph_of(document: Any) -> Graph:
    """The nodes with their types and states. The parameters are not looked at."""
    return _graph(_top(document).get("nodes", dict))


def _top(document: Any) -> Fields:
    top = Fields(document)
    top.choice("format", (FORMAT,))
    version = top.get("version", int)
    if version != VERSION:
        raise InputError(
            f"the model has format version {version}, and this dbn reads version {VERSION}. "
            + ("Upgrade dbn." if version > VERSION else "Correct it.")
        )
    return top


def assemble(
    entries: Mapping[str, Any],
    findings: tuple[Finding, ...] = (),
    fit: Mapping[str, Any] | None = None,
) -> Network:
    graph = _graph(entries)
    discretes = {name for name, spec in graph.nodes.items() if spec.states is not None}
    nodes: dict[str, Node] = {}
    for name, entry in entries.items():
        with located(f"node {name!r}"):
            spec = graph.nodes[name]
            if spec.kind == "gaussian" and discretes.isdisjoint(spec.parents):
                nodes[name] = _regression(Fields(entry), spec.parents)
            else:
                nodes[name] = _node_with_states(Fields(entry), name, graph)
    hidden = frozenset(name for name, spec in graph.nodes.items() if spec.hidden)
    return Network(nodes, hidden, findings, fit or {})


def _graph(entries: Mapping[str, Any]) -> Graph:
    check_node_count(len(entries))
    specs: dict[str, NodeSpec] = {}
    for name, entry in entries.items():
        with located(f"node {name!r}"):
            fields = Fields(entry)
            kind = fields.choice("type", KINDS)
            states = fields.states() if kind in DISCRETE_KINDS else None
            hidden = fields.get("hidden", bool, False)
            specs[name] = NodeSpec(fields.names("parents"), kind, states, hidden)
    return Graph(specs)


def _finding(fields: Fields) -> Finding:
    node, details = fields.get("node", str, None), fields.get("details", dict, {})
    return Finding(fields.get("kind", str), node, fields.get("message", str), details)


def _node_with_states(fields: Fields, name: str, graph: Graph) -> Node:
    """One that is discrete, or has a discrete parent."""
    spec = graph.nodes[name]
    discrete, continuous = graph.discrete_parents(name), graph.continuous_parents(name)
    details = fields.get("details", dict, {})
    if spec.kind == "gaussian":
        raise InputError(
            f"its parent {discrete[0]!r} is discrete. Give it the type 'conditional_gaussian'."
        )
    if spec.states is None:
        cases = _cases(fields, discrete, graph, lambda case: _regression(case, continuous))
        return ConditionalGaussian(spec.parents, tuple(cases), _rows(fields), details)
    if continuous:
        raise InputError(
            f"it is discrete, but its parent {continuous[0]!r} is continuous. "
            "Remove that edge, or make the parent discrete."
        )
    if spec.kind == "noisy_or":
        for member in (name, *spec.parents):
            if len(graph.nodes[member].states or ()) != 2:
                raise InputError(
                    f"a noisy-OR and its parents need two states each, and {member!r} has not. "
                    "Make it a table."
                )
        values, errors = _linear(fields, spec.parents, ("leak", "strengths"), 0, 1)
        leak, rows = float(values[0]), _rows(fields)
        return NoisyOr(spec.parents, spec.states, leak, values[1:], rows, errors, details)
    width = len(spec.states)
    found = _cases(fields, discrete, graph, lambda case: (_probabilities(case, width), _rows(case)))
    probabilities, counts = zip(*found, strict=True)
    case_rows = None if None in counts else np.array(counts)
    return Table(spec.parents, spec.states, np.array(probabilities, float), case_rows, details)


def _rows(fields: Fields) -> float | None:
    return None if fields.values.get("rows") is None else fields.number("rows", 0)


def _regression(fields: Fields, parents: tuple[str, ...]) -> Gaussian:
    values, errors = _linear(fields, parents, ("intercept", "coefficients"))
    variance, details = fields.number("variance", 0), fields.get("details", dict, {})
    return Gaussian(parents, float(values[0]), values[1:], variance, _rows(fields), errors, details)


def _linear(
    fields: Fields, parents: tuple[str, ...], keys: tuple[str, str], *bounds: float
) -> tuple[Floats, Floats | None]:
    """A constant and then a weight for each parent; and their standard errors, if given."""
    constant, weights = keys
    values = [fields.get(constant), *_by_parent(fields, weights, parents)]
    check_numbers(
        values, lambda at: f"{parents[at - 1]!r} in {weights!r}" if at else repr(constant), *bounds
    )
    if (stated := fields.get("standard_errors", dict, None)) is None:
        return np.array(values, float), None
    errors = [stated.get(constant), *map(Fields(stated).get(weights, dict, {}).get, parents)]
    check_numbers([e for e in errors if e is not None], lambda _: "a standard error", 0)
    return np.array(values, float), np.array(errors, float)  # None becomes NaN.


def _by_parent(fields: Fields, key: str, parents: Sequence[str]) -> list[Any]:
    found = fields.get(key, dict, {})
    if found.keys() != set(parents):
        raise InputError(
            f"{key!r} names {listing(found) or 'nothing'}, but by the node's parents it must "
            f"name {listing(parents) or 'nothing'}. Make the two agree."
        )
    return [found[parent] for parent in parents]


def _probabilities(case: Fields, width: int) -> list[float]:
    values: list[float] = case.get("probabilities", list)
    check_numbers(values, lambda _: "a probability", 0, 1)
    if len(values) != width:
        raise InputError(f"it has {len(values)} probabilities for {width} states. Give one each.")
    total = math.fsum(values)
    if abs(total - 1) > _ROUNDING:
        raise InputError(f"the probabilities sum to {total:g}. They must sum to 1.")
    # What dbn wrote comes back bit for bit; only what was rounded is scaled.
    return values if abs(total - 1) < 1e-11 else [value / total for value in values]


def _cases(
    fields: Fields, parents: tuple[str, ...], graph: Graph, read: Callable[[Fields], Case]
) -> list[Case]:
    """One case for each configuration of the parents, matched by label and put in order."""
    states = [graph.nodes[parent].states or () for parent in parents]
    codes = [{state: code for code, state in enumerate(some)} for some in states]
    found: dict[int, Case] = {}
    for number, entry in enumerate(fields.get("cases", list), 1):
        try:
            case, position = Fields(entry), 0
            given = _by_parent(case, "given", parents)
            for parent, code_of, state in zip(parents, codes, given, strict=True):
                if isinstance(state, list | dict) or state not in code_of:
                    raise InputError(
                        f"{excerpt(state)} is not a state of {parent!r}, which has "
                        f"{listing(code_of)}." + suggestion(str(state), map(str, code_of))
                    )
                position = position * len(code_of) + code_of[state]
            if position in found:
                raise InputError(f"{case.values.get('given', {})} is given twice. Remove one.")
            found[position] = read(case)
        except InputError as error:  # Not `located`: a table may have millions of cases.
            raise InputError(f"case {number}: {error}") from None
    if len(found) < math.prod(map(len, states)):
        lacking = next(c for at, c in enumerate(itertools.product(*states)) if at not in found)
        raise InputError(f"no case is given {dict(zip(parents, lacking, strict=True))}. Add it.")
    return [found[position] for position in range(len(found))]

"""Which nodes the data cannot identify: by the graph's shape, or for want of evidence."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from dbn.errors import listing
from dbn.estimators.em.setting import Setting
from dbn.model.graph import Graph
from dbn.model.network import Finding
from dbn.stats.block import Block

_ARBITRARY = "Other values of its parameters, and of its children's, fit equally well."


def unidentified(
    setting: Setting, gain: float | None, rows: float, sample: Block
) -> Iterator[Finding]:
    """`gain` is the log-likelihood that the hidden nodes add to a model that ignores them."""
    reasons = dict(_by_structure(setting))
    added = sum(_parameters(setting.problem.graph, n) for n in setting.blind)
    added -= sum(
        _parameters(setting.problem.graph, n, setting.latent)
        for n in setting.blind - setting.latent
    )
    if gain is not None and gain < added * math.log(max(rows, 1)) / 2:  # Schwarz's criterion.
        weak = (
            f"the hidden nodes add only {max(gain, 0):.3g} nats for {added:,} parameters, so the "
            "rows show too little sign of them. Its parameters may be fitted to noise. Remove it, "
            "or add rows."
        )
        reasons = dict.fromkeys(setting.latent, weak) | reasons
    for at, name in enumerate(setting.structure.names):
        if (
            name not in setting.blind
            and not setting.whole.rows[at]
            and _apart(setting, name, sample)
        ):
            reasons[name] = (
                "no row has it and all its parents together, so their relation rests on other "
                "nodes alone, and other values may fit equally well. Add some complete rows."
            )
        if name in reasons:
            yield Finding("unidentified", name, f"The data cannot identify it: {reasons[name]}")


def _apart(setting: Setting, name: str, sample: Block) -> bool:
    """A table needs its whole family in one row; a regression, only each parent with the node."""
    spec = setting.problem.graph.nodes[name]
    if spec.kind != "gaussian":
        return True
    present = ~np.isnan(sample.values[sample.layout.positions((name, *spec.parents))])
    return not (present & present[0]).any(axis=1).all()


def _by_structure(setting: Setting) -> Iterator[tuple[str, str]]:
    """Conditions that are sufficient for a lack of identification, though not necessary."""
    graph, children = setting.problem.graph, setting.children
    silent: set[str] = set()
    for name in reversed(graph.order):
        if name in setting.latent and silent.issuperset(children[name]):
            silent.add(name)
            yield name, "it has no value, nor has any node below it. Its parameters are arbitrary."

    twins: dict[frozenset[str], list[str]] = defaultdict(list)
    for group in _groups(setting, setting.latent - silent):
        below = {child for name in group for child in children[name]} - setting.latent
        if (excess := _excess(graph, group, below)) > 0:
            reason = (
                f"the observed nodes below it, {listing(sorted(below))}, can fix {excess:,} fewer "
                f"parameters than it brings. {_ARBITRARY} Give it more children or fewer states."
            )
            yield from ((name, reason) for name in group)
        for name in group:
            if graph.nodes[name].kind == "gaussian":
                twins[frozenset(children[name])].append(name)
                if len(children[name]) == 1 and graph.nodes[children[name][0]].kind == "gaussian":
                    yield name, f"it has only one child. {_ARBITRARY} Give it more children."
    for names in twins.values():
        for name in names if len(names) > 1 else ():
            reason = (
                f"{listing(names)} have the same children, so any rotation of them fits equally "
                "well. Remove an edge from all but one."
            )
            yield name, reason


def _groups(setting: Setting, latent: frozenset[str]) -> Iterator[list[str]]:
    """Latent nodes that are connected by sharing families."""
    nodes, left, seen = setting.problem.graph.nodes, set(latent), set()
    for seed in setting.structure.names:
        group = [seed] if seed in left else []
        left.discard(seed)
        for name in group:
            for family in (name, *setting.children[name]):
                if family not in seen:
                    seen.add(family)
                    found = [
                        member for member in (*nodes[family].parents, family) if member in left
                    ]
                    left.difference_update(found)
                    group += found
        if group:
            yield group


def _excess(graph: Graph, group: list[str], below: set[str]) -> int:
    """The group's parameters, less those of any distribution of `below` given its other parents."""
    members = below.union(group)
    above = {parent for name in members for parent in graph.nodes[name].parents} - members
    own = sum(_parameters(graph, name) for name in members)
    if all(graph.nodes[name].discrete for name in members):
        return own - (_joint_states(graph, below) - 1) * _joint_states(graph, above)
    if all(graph.nodes[name].kind == "gaussian" for name in members):
        saturated = len(below) * (len(below) + 3) // 2 + len(below) * len(above)
        return own - 2 * len(group) - saturated  # A hidden node's mean and scale are conventions.
    return 0


def _joint_states(graph: Graph, names: set[str]) -> int:
    return math.prod(len(graph.nodes[name].states or "1") for name in names)


def _parameters(graph: Graph, name: str, without: frozenset[str] = frozenset()) -> int:
    spec = graph.nodes[name]
    parents = set(spec.parents) - without
    if spec.kind == "noisy_or":
        return len(parents) + 1
    slopes = sum(not graph.nodes[parent].discrete for parent in parents)
    return _joint_states(graph, parents) * (len(spec.states) - 1 if spec.states else slopes + 2)

"""The one rule for a discrete node's states and their order, which every estimator follows."""

from collections.abc import Mapping

from dbn.errors import InputError, listing
from dbn.estimators.problem import Problem
from dbn.stats.binary import binary_states
from dbn.stats.block import States

# A column is an identifier if it has more states than this, and nearly one for each row.
IDENTIFIER_STATES = 1_000
IDENTIFIER_SHARE = 0.9


def settle_states(problem: Problem, seen: Mapping[str, States]) -> dict[str, States]:
    """Every discrete node's states: as declared, or else sorted, so shard order does not matter.

    In a noisy-OR family the active state comes second.
    """
    nodes = problem.graph.nodes
    binary = {m for name in problem.names("noisy_or") for m in (*nodes[name].parents, name)}
    settled = {}
    for name, spec in nodes.items():
        if not spec.discrete:
            continue
        met = tuple(seen.get(name, ()))
        if spec.states is not None:
            settled[name] = spec.states
        elif not met and not (spec.hidden and name in binary):
            cause = "is hidden" if spec.hidden else "has no value in any row"
            raise InputError(
                f"Node {name!r} {cause}, so its states are unknown. Declare them in a TOML graph "
                '(states = ["a", "b"]), or take the node out of the graph.'
            )
        elif name in binary:
            settled[name] = binary_states(name, met)
        elif all(isinstance(state, bool) for state in met):
            settled[name] = (False, True)
        else:
            settled[name] = tuple(sorted(met, key=lambda state: (isinstance(state, str), state)))
    refuse_many_states(problem)
    return settled


def refuse_many_states(problem: Problem) -> None:
    """A noisy-OR family can be checked against its declared states before any row is read."""
    nodes = problem.graph.nodes
    for name in problem.names("noisy_or"):
        for member in (*nodes[name].parents, name):
            states = nodes[member].states
            if states is not None and len(states) != 2:
                raise InputError(
                    f"Node {name!r} is noisy-OR, so it and its parents must have two states each, "
                    f"but {member!r} has {listing(states)}. Recode it, or make the node a table."
                )


def refuse_identifiers(problem: Problem, seen: Mapping[str, States], rows: float) -> None:
    for name, states in seen.items():
        crowded = len(states) > max(IDENTIFIER_STATES, IDENTIFIER_SHARE * rows)
        if crowded and problem.graph.nodes[name].states is None:
            raise InputError(
                f"Node {name!r} has {len(states):,} different values in {rows:,.0f} rows, so it "
                "looks like an identifier, from which nothing can be learned. Take it out of the "
                "graph or group its values; if they really are states, declare them."
            )

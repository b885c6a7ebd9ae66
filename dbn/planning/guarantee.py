"""Rows that suffice whatever the data's distribution, by Dasgupta (1997).

With that many, the best fit among bounded parameters is within `kl` of the best model on the graph,
with probability 1 - `delta`. docs/planning.md shows how the constants are put together.
"""

import math
from collections.abc import Sequence

from dbn.planning.shapes import Shape


def guaranteed_rows(shapes: Sequence[Shape], kl: float, delta: float) -> int | None:
    """None where a node is continuous: its log loss has no bound."""
    if not all(shape.states for shape in shapes):
        return None
    kl = min(kl, len(shapes))  # The proofs shift a probability by no more than a half.
    plain = all(s.kind == "table" and s.boolean and not s.hidden for s in shapes)
    return math.ceil((_boolean_tables if plain else _by_covering)(shapes, kl, delta))


def _boolean_tables(shapes: Sequence[Shape], kl: float, delta: float) -> float:
    """Section 5 of the paper."""
    nodes = len(shapes)
    size = nodes**2 * 2 ** max(shape.parents for shape in shapes)
    loss = math.log1p(3 * nodes / kl)
    return 288 * size * (loss / kl) ** 2 * math.log(18 * size * loss / (kl * delta))


def _by_covering(shapes: Sequence[Shape], kl: float, delta: float) -> float:
    """Lemmas 1 to 6. Half of `kl` pays for bounding, and a quarter for each of two estimates."""
    nodes, deviation = len(shapes), kl / 4
    losses = [_largest_loss(shape, kl / (2 * nodes)) for shape in shapes]
    dimension = sum(shape.parameters for shape in shapes)
    log_hidden_states = sum(math.log(shape.states) for shape in shapes if shape.hidden)
    log_ratio = math.log(2 * math.e * max(losses) * nodes * 16 / deviation) + log_hidden_states
    log_cover = nodes * math.log(2) + dimension * (log_ratio + math.log(log_ratio))
    return 128 * (sum(losses) / deviation) ** 2 * (math.log(4 / delta) + log_cover)


def _largest_loss(shape: Shape, shift: float) -> float:
    """Minus the log of the least probability that a node has once bounded (section 4.3)."""
    if shape.kind == "noisy_or" and shape.parents:
        return shape.parents * math.log(2 / shift)
    return math.log(max(1, shape.states - 1) * (1 + 1 / shift))

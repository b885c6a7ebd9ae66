"""A noisy-OR node: P(off) = (1 - leak) * the product of (1 - strength) over the active parents."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dbn.model.graph import Kind
from dbn.stats.arrays import Floats
from dbn.stats.block import States


@dataclass(frozen=True, eq=False)
class NoisyOr:
    """The node and its parents each have two states, of which the second is the active one."""

    kind: ClassVar[Kind] = "noisy_or"

    parents: tuple[str, ...]
    states: States
    leak: float
    strengths: Floats
    """In the order of `parents`."""
    rows: float | None = None
    standard_errors: Floats | None = None
    """Of the leak and then the strengths; NaN where a parameter has none."""
    details: Mapping[str, Any] = field(default_factory=dict)

"""A linear Gaussian node: intercept + coefficients . parents + noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dbn.model.graph import Kind
from dbn.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class Gaussian:
    kind: ClassVar[Kind] = "gaussian"

    parents: tuple[str, ...]
    intercept: float
    coefficients: Floats
    """In the order of `parents`."""
    variance: float
    """Of the noise; 0 where the node is an exact function of its parents."""
    rows: float | None = None
    """The rows, or their total weight, that it was fitted on. None in a model written by hand."""
    standard_errors: Floats | None = None
    """Of the intercept and then the coefficients, where the method gives them."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What else the fit learnt about this node, as JSON values."""

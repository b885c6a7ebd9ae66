"""A continuous node with discrete parents: one regression for each configuration of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dbn.model.gaussian import Gaussian
from dbn.model.graph import Kind
from dbn.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class ConditionalGaussian:
    kind: ClassVar[Kind] = "conditional_gaussian"

    parents: tuple[str, ...]
    """Discrete and continuous, in the graph's order."""
    cases: tuple[Gaussian, ...]
    """Regressions on the continuous parents. The last discrete parent's state varies fastest."""
    rows: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def continuous_parents(self) -> tuple[str, ...]:
        return self.cases[0].parents

    @property
    def discrete_parents(self) -> tuple[str, ...]:
        continuous = set(self.continuous_parents)
        return tuple(parent for parent in self.parents if parent not in continuous)

    @cached_property
    def parameters(self) -> Floats:
        """The intercept, the coefficients and the variance, by cases."""
        return np.array([[c.intercept, *c.coefficients, c.variance] for c in self.cases]).T

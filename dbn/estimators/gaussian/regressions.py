"""What a method is given and what it returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dbn.estimators.problem import Problem, Settings
from dbn.model.network import Finding
from dbn.stats.arrays import Flags, Floats
from dbn.stats.block import Layout
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.regression import Solutions
from dbn.stats.sample import Sample, SamplePass

SAMPLE_CELLS = 2**20


@dataclass(frozen=True)
class Regressions:
    """Continuous nodes to regress on their continuous parents, all over the same rows."""

    problem: Problem
    names: Sequence[str]
    layout: Layout
    """Of the blocks that the passes see."""
    sample_cells: int = SAMPLE_CELLS

    @classmethod
    def of(cls, problem: Problem, names: Sequence[str]) -> "Regressions":
        return cls(problem, names, problem.layout)

    @property
    def settings(self) -> Settings:
        return self.problem.settings

    @cached_property
    def parents(self) -> list[tuple[str, ...]]:
        return [self.problem.graph.continuous_parents(name) for name in self.names]

    @cached_property
    def families(self) -> Families:
        at = self.layout.position
        members = zip(self.parents, self.names, strict=True)
        return Families.of([at[member] for member in (*parents, name)] for parents, name in members)

    @property
    def sample_pass(self) -> SamplePass:
        """As many rows as the cap on cells allows, but enough for the widest family."""
        rows = self.sample_cells // (len(self.layout.continuous) + len(self.layout.discrete) + 1)
        least = max(256, 10 * int(self.families.widths.max()))
        return SamplePass(max(min(rows, 50_000), least), self.settings.seed)

    def fittable(self, moments: Moments) -> Flags:
        """The families with more rows than coefficients, as a variance needs."""
        return moments.weights > self.families.widths - (not self.settings.intercept)


@dataclass(frozen=True, eq=False)
class Estimate:
    moments: Moments
    """Of all the complete rows, unweighted by the method."""
    solutions: Solutions
    """The least-squares fit that says which parents are redundant."""
    coefficients: Floats
    sample: Sample | None = None
    variances: Floats | None = None
    """Where the method has its own estimate."""
    errors: Floats | None = None
    """Standard errors, in the order of the coefficients."""
    details: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """By family."""
    findings: Sequence[Finding] = ()


def count(rows: float) -> float:
    """A number of rows as the model shows it: whole, unless weights make it fractional."""
    return round(rows) if math.isclose(rows, round(rows), rel_tol=1e-12) else float(rows)

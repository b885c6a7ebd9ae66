"""The second phase of a fit: the variance of the noise, under the fitted coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbn.estimators.gaussian.median import exact_medians
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.families import Families
from dbn.stats.passes import Estimator, ask
from dbn.stats.regression import squared_residuals
from dbn.stats.residuals import residuals
from dbn.stats.spread import NORMAL_MAD


def empirical_variances(estimate: Estimate) -> Floats:
    """Squared residuals over rows less coefficients. It follows from the moments, with no pass."""
    solutions = estimate.solutions
    squares = solutions.squares
    if estimate.coefficients is not solutions.coefficients:
        squares = squared_residuals(estimate.moments, estimate.coefficients)
    freedom = estimate.moments.weights - solutions.ranks
    return squares / np.where(freedom > 0, freedom, np.nan)


@dataclass(frozen=True, eq=False)
class ResidualSizes:
    families: Families
    coefficients: Floats
    mixed_blocks: int = 0

    def values(self, block: Block) -> Iterator[Floats]:
        for _, flat, families in self.families.in_parts(len(block)):
            errors = residuals(block, families, self.coefficients[flat])
            yield np.abs(errors, out=errors)


def mad_variances(task: Regressions, estimate: Estimate) -> Estimator[Floats]:
    """From the exact median of the absolute residuals."""
    sample = estimate.sample or (yield from ask(task.sample_pass))
    medians = yield from exact_medians(ResidualSizes(task.families, estimate.coefficients), sample)
    return (medians.values / NORMAL_MAD) ** 2

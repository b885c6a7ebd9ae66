"""Least squares from moments."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints, kernel
from dbn.stats.factors import absorb
from dbn.stats.moments import Moments

# A column counts as an exact function of others when what is left of it is no more than rounding:
# of the arithmetic, in proportion to their spread, and of the stored values, to their size.
_SPREAD_ROUNDING = 2e-14
_VALUE_ROUNDING = 3e-16


@dataclass(frozen=True, eq=False)
class Solutions:
    """One regression for each family. Flat arrays hold the intercept and then the parents."""

    coefficients: Floats
    unit_errors: Floats
    """The standard errors that a noise variance of 1 would give. Flat."""
    redundant: Flags
    """Marks each parent that is constant or determined by earlier ones, and so gets 0. Flat."""
    squares: Floats
    """The sum of squared residuals; exactly 0 where the child is a function of its parents."""
    ranks: Ints
    """How many coefficients were fitted."""


def solve(moments: Moments, intercept: bool) -> Solutions:
    families = moments.families
    if not intercept:
        moments = moments.about_zero()
    coefficients, variances = np.zeros((2, len(families.columns)))
    redundant, squares = np.zeros(len(families.columns), dtype=bool), np.zeros(len(families))
    _solve(
        families.starts,
        families.square_starts,
        moments.weights,
        moments.means,
        moments.factors.copy(),
        coefficients,
        variances,
        redundant,
        squares,
    )
    if intercept:
        variances[families.starts[:-1]] += 1 / np.where(moments.weights > 0, moments.weights, 1.0)
    dropped = np.add.reduceat(redundant, families.starts[:-1], dtype=np.int64)
    ranks = families.widths - dropped - (not intercept)
    return Solutions(coefficients, np.sqrt(variances), redundant, squares, ranks)


def squared_residuals(moments: Moments, coefficients: Floats) -> Floats:
    """Each family's sum of squared residuals under any coefficients, with no pass over the rows."""
    starts, widths = moments.families.starts, moments.families.widths
    contrast = -np.roll(coefficients, -1)
    contrast[starts[1:] - 1] = 1.0
    offset = np.add.reduceat(moments.means * contrast, starts[:-1]) - coefficients[starts[:-1]]
    lengths = np.repeat(widths, widths)  # Of every row of every factor.
    rows = lengths.cumsum() - lengths
    terms = np.arange(lengths.sum()) + np.repeat(np.repeat(starts[:-1], widths) - rows, lengths)
    spread = np.add.reduceat(moments.factors * contrast[terms], rows)
    return np.add.reduceat(spread**2, starts[:-1]) + moments.weights * offset**2


@kernel
def _solve(
    starts: Ints,
    square_starts: Ints,
    weights: Floats,
    all_means: Floats,
    factors: Floats,
    coefficients: Floats,
    variances: Floats,
    redundant: Flags,
    squares: Floats,
) -> None:
    """Regress each column on those before it: the parents to find the rank, and last the child."""
    for f in range(len(weights)):
        at, width = starts[f], starts[f + 1] - starts[f]
        factor = factors[square_starts[f] : square_starts[f + 1]].reshape(width, width)
        means = all_means[at:]
        slopes, rounding, spare = np.zeros(width), np.zeros(width), np.zeros((width, 1))
        for j in range(width):
            spread = 0.0
            for i in range(j + 1):
                spread += factor[i, j] ** 2
            size = np.sqrt(weights[f]) * abs(means[j])
            rounding[j] = _SPREAD_ROUNDING * np.sqrt(spread) + _VALUE_ROUNDING * size
            noise, offset = rounding[j], means[j]
            for i in range(j - 1, -1, -1):
                left = factor[i, j]
                for k in range(i + 1, j):
                    left -= factor[i, k] * slopes[k]
                slopes[i] = 0.0 if redundant[at + 1 + i] else left / factor[i, i]
                noise += abs(slopes[i]) * rounding[i]
                offset -= slopes[i] * means[i]
            pivot = factor[j, j]
            if j == width - 1:
                squares[f] = 0.0 if pivot <= noise else pivot**2
                coefficients[at] = offset
                for i in range(j):
                    coefficients[at + 1 + i] = slopes[i]
            elif pivot <= noise:
                # The later columns keep their share of this row, which moves into the rows below.
                redundant[at + 1 + j] = True
                for k in range(width):
                    spare[k, 0] = factor[j, k] if k > j else 0.0
                    factor[j, k] = 0.0
                absorb(factor, spare, spare.shape[1])
            else:
                variances[at] += (offset / pivot) ** 2
                variances[at + 1 + j] += 1.0 / pivot**2
                for i in range(j):
                    variances[at + 1 + i] += (slopes[i] / pivot) ** 2

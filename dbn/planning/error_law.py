"""The distribution of a fit's KL divergence from the truth, where the graph is right.

Each node's term has a mean and a variance that do not depend on the true parameters. Their sum is
taken to be the multiple of a chi-squared variable that has the same two. docs/planning.md derives
the formulas.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Floats

Moments = tuple[Floats, Floats]
"""Means and variances."""

SPARE_BATCH_ROWS = 20
_LEAST_FREEDOM = 0.5
_BISQUARE_EFFICIENCY = 0.95
_VARIANCE_EFFICIENCY = {"empirical": 1.0, "mad": 0.3675, "bisquare": 0.9}


@dataclass(frozen=True)
class Method:
    """How Gaussian nodes are fitted. The fields are the options of `fit`."""

    name: str = "ls"
    batch_size: int | None = None
    overlap: bool = False
    variance: str | None = None
    intercept: bool = True

    @property
    def has_law(self) -> bool:
        return self.name in _LAWS

    @property
    def needs_uncorrelated_parents(self) -> bool:
        """Medians taken one coefficient at a time lose more, the more the parents correlate."""
        return self.name in ("batch-median", "cauchy-tree")


def scaled_chi_squared(mean: float, variance: float) -> tuple[float, float]:
    """The scale and the degrees of freedom of the variable that has these moments.

    The scale is infinite where the tail is too heavy for two moments to describe.
    """
    if mean == 0:
        return 0.0, 1.0
    if not math.isfinite(mean + variance) or 2 * mean**2 < _LEAST_FREEDOM * variance:
        return math.inf, 1.0
    return float(variance / (2 * mean)), float(2 * mean**2 / variance)


def discrete_terms(states: Floats, cases: Floats, rows: Floats) -> Moments:
    """Twice the rows times a term tends to chi-squared, with a degree for each free parameter.

    A table of few states exceeds that by some percent while its cases have few rows each.
    """
    with np.errstate(all="ignore"):
        excess = np.clip((5 - states) * cases / (3 * rows), 0, 0.08)
        unit = (1 + excess) / (2 * rows)
        return cases * (states - 1) * unit, cases * (states - 1) * 2 * unit**2


def noisy_or_cases(parents: int) -> float:
    """A noisy-OR counts as a table of two states with a case for each parameter, and a fifth more.

    Its log-likelihood is far from quadratic in a small leak, which thickens the tail of its term.
    """
    return 1.2 * (parents + 1)


def regression_terms(method: Method, parents: Floats, rows: Floats) -> Moments:
    """Of (ln V + (1 + D) / V - 1) / 2; infinite where the rows are too few for it to have them.

    D is the error that the coefficients add to a prediction and V is the estimated variance, both
    relative to the true variance.
    """
    coefficient_error, default_variance = _LAWS[method.name]
    efficiency = _VARIANCE_EFFICIENCY[method.variance or default_variance]
    with np.errstate(all="ignore"):
        d_mean, d_variance = coefficient_error(method, parents, rows)
        freedom = (rows - parents - method.intercept) * efficiency
        # Written in small quantities alone, so that nothing cancels when the rows are many.
        u = 2 / _positive(freedom - 2)  # E[1 / V] - 1
        g = d_mean + u + d_mean * u  # E[(1 + D) / V] - 1
        mean = (g - 1 / freedom - 1 / (3 * freedom**2)) / 2
        spread = (d_variance * (1 + u) ** 2 + ((1 + g) * u) ** 2) / _positive(1 - u)
        variance = (spread + u * g**2 - u**2 / 2 + u**3 / 6) / 4
    known = np.isfinite(mean + variance)
    return np.where(known, mean, np.inf), np.where(known, variance, np.inf)


def _positive(numbers: Floats) -> Floats:
    return np.where(numbers > 0, numbers, np.nan)


def _freedom(method: Method, parents: Floats, size: Floats) -> Floats:
    """With parents whitened, a batch's slopes are Student's t of this many degrees, rescaled."""
    return size - parents - method.intercept + 1


def _mean_of_batches(method: Method, parents: Floats, size: Floats, batches: Floats) -> Moments:
    freedom = np.where(parents > 0, _freedom(method, parents, size), np.inf)
    slope = 1 / (batches * _positive(freedom - 2))
    intercept = method.intercept * (1 / batches + parents * slope) / size
    tails = 1 + (parents + 2) / (batches * _positive(freedom - 4))
    tails *= (1 + method.intercept / size) ** 2  # The slopes reach the intercept too.
    return parents * slope + intercept, 2 * (parents * slope**2 * tails + intercept**2)


def _median_of_batches(method: Method, parents: Floats, size: Floats, batches: Floats) -> Moments:
    """A median's variance is 1 / (4 n f^2), with f the density at the centre."""
    freedom = _freedom(method, parents, size)
    slope = np.pi / (4 * _peak(freedom) ** 2 * _positive(batches - 3 / freedom))
    intercept = method.intercept * slope * 2 * _peak(size) ** 2 / size
    tails = 2 + 14 / _positive(freedom * batches - 9)
    return parents * slope + intercept, tails * (parents * slope**2 + intercept**2)


def _peak(freedom: Floats) -> Floats:
    """Gamma((v + 1) / 2) / Gamma(v / 2): the height of Student's density, but for a factor."""
    distinct, where = np.unique(_positive(freedom), return_inverse=True)
    return np.exp([math.lgamma((v + 1) / 2) - math.lgamma(v / 2) for v in distinct])[where]


def _batches(method: Method, parents: Floats, rows: Floats) -> tuple[Floats, Floats]:
    default = parents + method.intercept + SPARE_BATCH_ROWS
    size = np.full_like(default, method.batch_size) if method.batch_size else default
    return size, _positive(np.floor(rows / size))


def _least_squares(method: Method, parents: Floats, rows: Floats) -> Moments:
    return _mean_of_batches(method, parents, rows, np.ones(1))


def _robust(method: Method, parents: Floats, rows: Floats) -> Moments:
    return _least_squares(method, parents, rows * _BISQUARE_EFFICIENCY)


def _batch_average(method: Method, parents: Floats, rows: Floats) -> Moments:
    return _mean_of_batches(method, parents, *_batches(method, parents, rows))


def _batch_median(method: Method, parents: Floats, rows: Floats) -> Moments:
    return _median_of_batches(method, parents, *_batches(method, parents, rows))


def _cauchy(method: Method, parents: Floats, rows: Floats) -> Moments:
    size = np.maximum(1, parents + method.intercept)
    # Sliding windows share rows. This count of them per independent one is fitted to simulations.
    rows_per_batch = 1 + np.log(size) * 2 / 3 if method.overlap else size
    return _median_of_batches(method, parents, size, rows / rows_per_batch)


_LAWS: dict[str, tuple[Callable[[Method, Floats, Floats], Moments], str]] = {
    "ls": (_least_squares, "empirical"),
    "batch-avg": (_batch_average, "empirical"),
    "batch-median": (_batch_median, "mad"),
    "cauchy-tree": (_cauchy, "mad"),
    "cauchy": (_cauchy, "mad"),
    "robust": (_robust, "bisquare"),
}

"""The accuracy that rows buy, and the rows that an accuracy needs, where the graph is right."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from dbn.errors import InputError
from dbn.planning.certainties import Certainties
from dbn.planning.error_law import (
    Method,
    Moments,
    discrete_terms,
    noisy_or_cases,
    regression_terms,
    scaled_chi_squared,
)
from dbn.planning.shapes import Shape

_MOST_ROWS = 2**300


def quantile(mean: float, variance: float, delta: float) -> float:
    """The KL that is exceeded with probability `delta`."""
    scale, freedom = scaled_chi_squared(mean, variance)
    return scale * float(chdtri(freedom, delta)) if delta > 0 else np.inf


class Forecast:
    """A conditional Gaussian node's rows are taken to fall evenly on its cases."""

    def __init__(
        self,
        shapes: Sequence[Shape],
        method: Method,
        delta: float,
        certainties: Certainties | None = None,
    ) -> None:
        if not method.has_law:
            raise InputError(f"The sampling error of {method.name} has not been worked out.")
        self.method, self.delta, self.certainties = method, delta, certainties
        sizes = [
            (s.states, s.parents, noisy_or_cases(s.parents) if s.kind == "noisy_or" else s.cases)
            for s in shapes
        ]
        # Large graphs repeat a few shapes, and a search for rows asks about each many times.
        distinct, self._shape_of = np.unique(np.array(sizes, float), axis=0, return_inverse=True)
        self._states, self._parents, self._cases = distinct.T

    def terms(self, rows: int) -> Moments:
        """The mean and variance of each node's term of KL."""
        count = np.full(len(self._cases), float(rows))
        mean, variance = regression_terms(self.method, self._parents, count / self._cases)
        moments = np.where(
            self._states > 0,
            discrete_terms(self._states, self._cases, count),
            (mean, variance / self._cases),
        )
        return moments[0, self._shape_of], moments[1, self._shape_of]

    def kl(self, rows: int) -> float:
        means, variances = self.terms(rows)
        # Doubled, since the chance is itself estimated from a sample.
        lost = 2 * self.certainties.chance(rows) if self.certainties else 0.0
        return quantile(means.sum(), variances.sum(), self.delta - lost)

    def rows(self, kl: float) -> int:
        """The fewest that reach `kl`, to a part in a billion."""
        if self.kl(_MOST_ROWS) > kl:
            raise InputError(
                "No number of rows is known to reach the target with batches so small. "
                "Raise --batch-size, or leave it out."
            )
        enough = 1
        while self.kl(enough) > kl:
            enough *= 2
        too_few = enough // 2
        while enough - too_few > 1 + enough // 10**9:
            middle = (too_few + enough) // 2
            too_few, enough = (middle, enough) if self.kl(middle) > kl else (too_few, middle)
        return enough

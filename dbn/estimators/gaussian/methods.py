"""The values of `--method`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dbn.estimators.gaussian.batch_average import batch_average
from dbn.estimators.gaussian.batch_median import batch_median, cauchy_tree
from dbn.estimators.gaussian.cauchy import cauchy
from dbn.estimators.gaussian.least_squares import least_squares
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.estimators.gaussian.robust import robust
from dbn.stats.passes import Estimator

Ability = Literal["batch_size", "overlap", "weights", "cases", "em"]


@dataclass(frozen=True)
class Method:
    estimate: Callable[[Regressions], Estimator[Estimate]]
    variance: Literal["empirical", "mad"] | None
    """Its default estimate of the noise. None where the method has one of its own."""
    abilities: tuple[Ability, ...]


METHODS = {
    "ls": Method(least_squares, "empirical", ("weights", "cases", "em")),
    "batch-avg": Method(batch_average, "empirical", ("batch_size",)),
    "batch-median": Method(batch_median, "mad", ("batch_size",)),
    "cauchy-tree": Method(cauchy_tree, "mad", ("overlap",)),
    "cauchy": Method(cauchy, "mad", ("overlap",)),
    "robust": Method(robust, None, ("weights", "cases")),
}

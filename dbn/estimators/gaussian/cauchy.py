"""`cauchy`: exact solutions of small batches, and their median in a whitened basis."""

import numpy as np

from dbn.estimators.gaussian.batching import Survey, median_of_batches
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.stats.arrays import Floats
from dbn.stats.passes import Estimator


def cauchy(task: Regressions) -> Estimator[Estimate]:
    return median_of_batches(task, 0, _whitening)


def _whitening(survey: Survey) -> list[Floats]:
    """L', where LL' is the matrix of second moments of (1, parents) over all the rows."""
    moments = survey.moments if survey.batches.intercept else survey.moments.about_zero()
    families, bases = moments.families, []
    for f, kept in enumerate(families.split(survey.kept)):
        parents = np.flatnonzero(kept[1:])
        bases.append(basis := np.eye(len(parents) + 1))
        basis[0, 1:] = moments.means[families.span(f)][parents]
        factor = np.linalg.qr(moments.factor(f)[:, parents], mode="r")
        basis[1:, 1:] = factor / np.sqrt(max(moments.weights[f], 1))
    return bases

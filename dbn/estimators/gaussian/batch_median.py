"""`batch-median` and `cauchy-tree`: the coordinate-wise median of batch solutions.

They differ only in the batch: `cauchy-tree` solves as many rows as there are coefficients exactly.
"""

import numpy as np

from dbn.estimators.gaussian.batching import SPARE_ROWS, Survey, median_of_batches
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.stats.arrays import Floats
from dbn.stats.passes import Estimator
from dbn.stats.spread import medians


def batch_median(task: Regressions) -> Estimator[Estimate]:
    return median_of_batches(task, SPARE_ROWS, _centred)


def cauchy_tree(task: Regressions) -> Estimator[Estimate]:
    return median_of_batches(task, 0, _centred)


def _centred(survey: Survey) -> list[Floats]:
    """Take the intercept at the parents' medians.

    At zero, which may be far from the data, its median would not match those of the slopes.
    """
    families, centres = survey.batches.families, medians(survey.sample.block.values)
    bases = []
    for columns in families.split(families.columns):
        bases.append(basis := np.eye(len(columns)))
        if survey.batches.intercept:
            basis[0, 1:] = centres[columns[:-1]]
    return bases

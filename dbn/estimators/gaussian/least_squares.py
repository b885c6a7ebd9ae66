"""`ls`: one regression on all the rows, in one pass."""

from dataclasses import replace

import numpy as np

from dbn.estimators.gaussian.outlier_check import CHECKED_ROWS, check_for_outliers
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.stats.moments import Moments, MomentsPass
from dbn.stats.passes import Bundle, Estimator, ask
from dbn.stats.regression import solve
from dbn.stats.sample import GlimpsePass


def least_squares(task: Regressions) -> Estimator[Estimate]:
    glimpse = GlimpsePass(min(CHECKED_ROWS, task.sample_pass.cap), task.settings.seed)
    found = yield from ask(Bundle({"moments": MomentsPass(task.families), "glimpse": glimpse}))
    estimate, sample = from_moments(task, found["moments"]), found["glimpse"].sample
    if sample is None:
        return estimate
    return replace(estimate, findings=check_for_outliers(task, estimate, sample.unweighted()))


def from_moments(task: Regressions, moments: Moments) -> Estimate:
    solutions = solve(moments, task.settings.intercept)
    freedom = moments.weights - solutions.ranks
    variances = solutions.squares / np.where(freedom > 0, freedom, np.nan)
    errors = solutions.unit_errors * np.repeat(np.sqrt(variances), task.families.widths)
    return Estimate(moments, solutions, solutions.coefficients, variances=variances, errors=errors)

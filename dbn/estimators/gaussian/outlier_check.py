"""Names the nodes whose least-squares fit is driven by gross outliers, from a small sample."""

import numpy as np

from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.model.network import Finding
from dbn.stats.block import Block
from dbn.stats.moments import Moments
from dbn.stats.regression import solve
from dbn.stats.residuals import residuals
from dbn.stats.spread import beyond_fences, medians

CHECKED_ROWS = 400

# A fit this much noisier than the typical rows are is no accident of sampling or of skew.
_TIMES_TOO_NOISY = 3.0


def check_for_outliers(task: Regressions, estimate: Estimate, sample: Block) -> list[Finding]:
    """Compare each node's noise with that of a fit to the sample's ordinary rows.

    The node's noise comes from all the rows, so outliers too rare to be in the sample still show.
    """
    families, intercept = task.families, task.settings.intercept
    if len(sample) < 20 or estimate.variances is None:
        return []
    far = beyond_fences(sample.values)
    ordinary = ~np.logical_or.reduceat(far[families.columns], families.starts[:-1])
    moments = Moments.of(sample, families, ordinary.astype(float))
    trimmed = solve(moments, intercept)
    errors = np.where(ordinary, residuals(sample, families, trimmed.coefficients), np.nan)
    if (far := beyond_fences(errors)).any():  # Values that only their parents show to be wrong.
        moments = Moments.of(sample, families, (ordinary & ~far).astype(float))
        trimmed = solve(moments, intercept)
    freedom = moments.weights - trimmed.ranks
    typical = np.sqrt(trimmed.squares / np.maximum(freedom, 1))
    # A sample says nothing of a parent that is constant in it, or of a child that mostly is.
    children = sample.values[families.children]
    varies = medians(np.abs(children - medians(children)[:, np.newaxis])) > 0
    judged = (freedom >= 15) & (trimmed.ranks == estimate.solutions.ranks)
    noise = np.sqrt(estimate.variances)
    flagged = judged & (noise > np.where(varies, _TIMES_TOO_NOISY, 20) * typical) & (typical > 0)
    return [
        Finding(
            "outliers",
            task.names[f],
            f"Gross outliers drive this fit: its noise has a standard deviation of {noise[f]:.3g}, "
            f"against {typical[f]:.3g} on ordinary rows. Use --method robust.",
            {"noise": float(noise[f]), "ordinary_noise": float(typical[f])},
        )
        for f in np.flatnonzero(flagged)
    ]

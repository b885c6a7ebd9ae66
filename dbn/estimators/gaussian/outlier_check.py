"""Names the nodes whose least-squares fit is driven by gross outliers, from a small sample."""

import numpy as np

from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.model.network import Finding
from dbn.stats.arrays import Flags, Floats
from dbn.stats.block import Block
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.regression import solve
from dbn.stats.residuals import residuals
from dbn.stats.spread import beyond_fences, centred, faults, resolutions

CHECKED_ROWS = 400

# A fit this much noisier than the ordinary rows is no accident of sampling.
_TIMES_TOO_NOISY = 3.0
_LEAST_FREEDOM = 15


@np.errstate(all="ignore")
def check_for_outliers(task: Regressions, estimate: Estimate, sample: Block) -> list[Finding]:
    """Compare each node's fit with one to the sample's ordinary rows.

    The node's fit comes from all the rows, so outliers too rare to be in the sample still show.
    """
    families, intercept = task.families, task.settings.intercept
    if len(sample) <= _LEAST_FREEDOM or estimate.variances is None:
        return []
    far = faults(sample.values)
    ordinary = ~_in_any_member(families, far)
    steps = resolutions(np.where(far, np.nan, sample.values)[families.children])
    for last in (False, True):
        moments = Moments.of(sample, families, None if ordinary.all() else ordinary.astype(float))
        trimmed = solve(moments, intercept)
        errors = np.where(ordinary, residuals(sample, families, trimmed.coefficients), np.nan)
        # Some values are shown to be wrong only by their parents.
        odd = beyond_fences(centred(errors)) & (np.abs(errors) > 10 * steps[:, np.newaxis])
        if last or not odd.any():
            break
        ordinary &= ~odd
    freedom, noise = moments.weights - trimmed.ranks, np.sqrt(estimate.variances)
    typical = np.sqrt(trimmed.squares / freedom)

    # The heavier the tail of the ordinary rows, the more of it a sample may have missed.
    heaviness = np.nan_to_num(np.fmax.reduce(np.abs(errors), axis=1) / typical, posinf=0.0)
    noisy = noise > np.maximum(_TIMES_TOO_NOISY, heaviness**2 / 4) * np.maximum(typical, steps / 4)
    # A sample that fits exactly may only have missed a rare event, unless it shows a fault.
    noisy &= (typical > 0) | ~ordinary.all(axis=1)

    # A fault in a parent flattens its slope, which may add little to the noise.
    misfits = np.where(ordinary, residuals(sample, families, estimate.coefficients), np.nan)
    excess = (np.nansum(misfits**2, axis=1) - trimmed.squares) / typical**2
    by_chance = trimmed.ranks + 8 * np.sqrt(trimmed.ranks) + 30  # Chi-squared, at 1 in a million.
    bent = (excess > np.maximum(by_chance, freedom / 10)) & (typical > 0)
    bent &= _in_any_member(families, _spreads(estimate.moments) > 4 * _spreads(moments), flat=True)

    return [
        Finding(
            "outliers",
            task.names[f],
            f"Gross outliers drive this fit: its noise has a standard deviation of {noise[f]:.3g}, "
            f"against {typical[f]:.3g} on ordinary rows. Use --method robust.",
            {"noise": float(noise[f]), "ordinary_noise": float(typical[f])},
        )
        for f in np.flatnonzero(
            (freedom >= _LEAST_FREEDOM) & (noisy | bent) & np.isfinite(noise)
        ).tolist()
    ]


def _in_any_member(families: Families, marks: Flags, *, flat: bool = False) -> Flags:
    """`marks` is by column or, if it is flat, by member of each family."""
    return np.logical_or.reduceat(marks if flat else marks[families.columns], families.starts[:-1])


def _spreads(moments: Moments) -> Floats:
    """The standard deviation of each member of each family."""
    families = moments.families
    owners = np.repeat(np.arange(len(families)), families.widths**2)
    within = (np.arange(len(owners)) - families.square_starts[owners]) % families.widths[owners]
    squares = np.bincount(families.starts[owners] + within, moments.factors**2)
    return np.sqrt(squares / np.repeat(moments.weights, families.widths))

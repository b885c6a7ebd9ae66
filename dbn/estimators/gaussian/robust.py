"""`robust`: a resistant start on a sample, then a few reweighted passes that regain efficiency.

This is an MM-estimate, as in R's `lmrob`: the scale of the start is held fixed while bisquare
weights refit the coefficients on all the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.estimators.gaussian.robust_start import find_start
from dbn.model.network import Finding
from dbn.stats import reweighting
from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.moments import MomentsPass
from dbn.stats.passes import Bundle, Estimator, ask, run_on
from dbn.stats.regression import Solutions, solve, squared_residuals
from dbn.stats.reweighting import CORE, FileRejections, Gates, Reweighted, ReweightPass

MOST_PASSES = 4
"""After the one that draws the sample."""

# The variance of a standard normal variable that is cut off at the core.
_CORE_SHARE = 1 - CORE * math.sqrt(2 / math.pi) * math.exp(-(CORE**2) / 2) / math.erf(CORE / 2**0.5)

_REPORTED_SHARE = 0.001
_REPORTED_FILES = 10


@dataclass(frozen=True, eq=False)
class Step:
    coefficients: Floats
    gates: Gates
    variances: Floats
    found: Reweighted
    solutions: Solutions


def robust(task: Regressions) -> Estimator[Estimate]:
    families, settings = task.families, task.settings
    found = yield from ask(Bundle({"moments": MomentsPass(families), "sample": task.sample_pass}))
    moments, sample = found["moments"], found["sample"]
    plain = solve(moments, settings.intercept)
    if not task.fittable(moments).any():
        return Estimate(moments, plain, plain.coefficients, sample, np.zeros(len(families)))
    start, gates = find_start(sample.unweighted(), families, settings.intercept, settings.seed)
    start, gates = _beyond_the_sample(task, sample.block, plain, start, gates)
    rows = sample.block.take(np.argsort(sample.block.ids))
    if sample.holds_everything:
        step = run_on(rows, _reweigh(task, start, gates, most=200, tolerance=1e-9))
    else:
        step = run_on(rows, _reweigh(task, start, gates, most=8, tolerance=0.1))
        step = yield from _reweigh(task, step.coefficients, step.gates, MOST_PASSES, tolerance=4)
    details = {f: _rejections(step.found, f, task.problem.files) for f in range(len(families))}
    return Estimate(
        moments,
        step.solutions,
        step.coefficients,
        sample,
        step.variances,
        _standard_errors(step),
        details,
        [
            _finding(task.names[f], own)
            for f, own in details.items()
            if own["rejected_share"] >= _REPORTED_SHARE or "rejected_files" in own
        ],
    )


def _beyond_the_sample(
    task: Regressions, sample: Block, plain: Solutions, start: Floats, gates: Gates
) -> tuple[Floats, Gates]:
    """Where a family has too few rows in the sample, start from least squares, rejecting none."""
    families = task.families
    gaps = np.logical_or.reduceat(np.isnan(sample.values)[families.columns], families.starts[:-1])
    unseen = (~gaps).sum(axis=1) <= families.widths + 1
    reach, limit, core = (
        np.where(unseen, np.inf, each) for each in (gates.reach, gates.limit, gates.core)
    )
    start = np.where(np.repeat(unseen, families.widths), plain.coefficients, start)
    # A parent so seldom on that it is constant in the sample also starts from least squares.
    lows, highs = np.fmin.reduce(sample.values, axis=1), np.fmax.reduce(sample.values, axis=1)
    for at in np.flatnonzero((lows == highs)[families.columns]):
        f = np.searchsorted(families.starts, at, side="right") - 1
        if at + 1 < families.starts[f + 1] and task.settings.intercept and not unseen[f]:
            start[at + 1] = plain.coefficients[at + 1]
            start[families.starts[f]] -= start[at + 1] * lows[families.columns[at]]
    return start, replace(gates, reach=reach, limit=limit, core=core)


def _reweigh(
    task: Regressions, coefficients: Floats, gates: Gates, most: int, tolerance: float
) -> Estimator[Step]:
    """Stop when a step is below `tolerance`, in squared standard errors for each coefficient."""
    widths, bell = task.families.widths, np.isfinite(gates.reach)
    for _ in range(most):
        found = yield from ask(ReweightPass(task.families, coefficients, gates))
        solutions, sums = solve(found.moments, task.settings.intercept), found.sums.T
        gain = squared_residuals(found.moments, coefficients) - solutions.squares
        # Reweighting falls short of Newton's step by a known factor, which many rows pin down.
        stretch = found.moments.weights / np.maximum(sums[reweighting.PSI_SLOPES], 1)
        stretch = np.where(sums[reweighting.ROWS] > 100 * widths, np.clip(stretch, 1, 1.3), 1)
        step = np.repeat(stretch, widths) * (solutions.coefficients - coefficients)
        coefficients = np.where(solutions.redundant, 0.0, coefficients + step)
        # The residuals were those of the last coefficients, so the step's gain is taken off.
        squares = sums[reweighting.CORE_SQUARES]
        squares = np.where(bell, np.maximum(squares - gain, squares / 2), solutions.squares)
        variances = squares / np.maximum(sums[reweighting.CORE_ROWS] - solutions.ranks, 1)
        variances = np.where(solutions.squares > 0, variances / np.where(bell, _CORE_SHARE, 1), 0)
        core = np.where(bell & (variances > 0), CORE * np.sqrt(variances), gates.limit)
        settled = np.isclose(core, gates.core, rtol=0.1, atol=0)
        gates = replace(gates, core=core)
        if np.all(settled & ((gain <= tolerance * widths * variances) | (variances == 0))):
            break
    return Step(coefficients, gates, variances, found, solutions)


def _standard_errors(step: Step) -> Floats:
    """Huber's: least squares on the weighted rows, scaled by E[psi^2] / E[psi']^2."""
    sums, moments = step.found.sums.T, step.found.moments
    kept = sums[reweighting.ROWS] - sums[reweighting.REJECTED]
    scale = sums[reweighting.PSI_SQUARES] * moments.weights * kept
    scale /= np.maximum(sums[reweighting.PSI_SLOPES], 1) ** 2 * np.maximum(
        kept - step.solutions.ranks, 1
    )
    return step.solutions.unit_errors * np.repeat(np.sqrt(scale), moments.families.widths)


def _rejections(found: Reweighted, f: int, names: Sequence[str]) -> dict[str, Any]:
    rows, rejected = found.sums[f, [reweighting.ROWS, reweighting.REJECTED]]
    details: dict[str, Any] = {"rejected_share": float(rejected / rows) if rows else 0.0}
    if names and (files := _worst_files(found.by_file, f, rows, rejected)):
        details["rejected_files"] = {names[file]: share for file, share in files.items()}
    return details


def _worst_files(by_file: FileRejections, f: int, rows: float, rejected: float) -> dict[int, float]:
    """The files with far more than the share of rejected rows that the other files have."""
    own_rows, own = by_file.rows[f], by_file.rejected[f]
    expected = own_rows * (rejected - own) / np.maximum(rows - own_rows, 1)
    stands_out = (own > 2 * expected + 4 * np.sqrt(expected) + 4) & (own_rows < rows)
    worst = [at for at in np.argsort(-own, kind="stable") if stands_out[at]][:_REPORTED_FILES]
    return {int(by_file.files[at]): float(own[at] / own_rows[at]) for at in worst}


def _finding(name: str, details: dict[str, Any]) -> Finding:
    message = f"{details['rejected_share']:.2%} of its rows were rejected as outliers."
    if files := details.get("rejected_files"):
        named = [f"{file} ({share:.0%} of its rows)" for file, share in files.items()]
        more = " and others" if len(named) > 3 else ""
        message += f" They concentrate in {', '.join(named[:3])}{more}."
    return Finding("rejected", name, message, details)

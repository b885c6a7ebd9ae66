"""Runs a method, estimates the noise, and makes Gaussian nodes of the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dbn.errors import InputError, listing
from dbn.estimators.gaussian.least_squares import from_moments
from dbn.estimators.gaussian.methods import METHODS
from dbn.estimators.gaussian.regressions import Estimate, Regressions, count
from dbn.estimators.gaussian.variance import empirical_variances, mad_variances
from dbn.estimators.problem import Fitted, Problem
from dbn.model.gaussian import Gaussian
from dbn.model.network import Finding
from dbn.stats.arrays import Floats
from dbn.stats.moments import Moments
from dbn.stats.passes import Estimator


def fit_gaussians(problem: Problem) -> Estimator[Fitted]:
    if not (names := problem.names("gaussian")):
        return Fitted({})
    task = Regressions.of(problem, names)
    return require_all(task, (yield from fit_regressions(task)))


def fit_regressions(task: Regressions) -> Estimator[Fitted]:
    """A node with too few rows is left out."""
    method = METHODS[task.settings.method]
    estimate = yield from method.estimate(task)
    choice = task.settings.variance or method.variance
    if choice == "mad":
        estimate = _unless_tied(task, estimate, (yield from mad_variances(task, estimate)))
    elif choice == "empirical":
        estimate = replace(estimate, variances=empirical_variances(estimate))
    return _nodes(task, estimate)


def fit_moments(task: Regressions, moments: Moments) -> Fitted:
    """Least squares on moments from anywhere, such as the expected ones of EM."""
    return _nodes(task, from_moments(task, moments))


def require_all(task: Regressions, fitted: Fitted) -> Fitted:
    for name, parents in zip(task.names, task.parents, strict=True):
        if name not in fitted.nodes:
            raise InputError(
                f"Node {name!r} has too few rows: it needs at least "
                f"{len(parents) + task.settings.intercept + 1} in which it and its parents all "
                "have a value. Give more rows, or remove parents."
            )
    return fitted


def _unless_tied(task: Regressions, estimate: Estimate, mads: Floats) -> Estimate:
    """Where most residuals are 0, as in a 0/1 column, their median says nothing of the noise."""
    empirical = empirical_variances(estimate)
    means = estimate.moments.means[task.families.starts[1:] - 1]
    tied = (mads <= 1e-28 * (means**2 + empirical)) & (estimate.solutions.squares > 0)
    message = "Most residuals are exactly 0, so the variance is the empirical one, not the MAD."
    findings = [Finding("ties", task.names[f], message) for f in np.flatnonzero(tied).tolist()]
    variances = np.where(tied, empirical, mads)
    return replace(estimate, variances=variances, findings=[*estimate.findings, *findings])


def _nodes(task: Regressions, estimate: Estimate) -> Fitted:
    assert estimate.variances is not None
    families, solutions = task.families, estimate.solutions
    variances = np.where(solutions.squares == 0, 0.0, estimate.variances)
    fittable = task.fittable(estimate.moments)
    finite = np.logical_and.reduceat(np.isfinite(estimate.coefficients), families.starts[:-1])
    for f in np.flatnonzero(fittable & ~(finite & np.isfinite(variances))).tolist():
        raise InputError(
            f"Node {task.names[f]!r} or a parent has values so large that their squares overflow. "
            "Set such placeholders to null, or use --method robust."
        )
    coefficients = families.split(estimate.coefficients)
    errors = None
    if estimate.errors is not None:  # The 0 of a redundant parent is no estimate.
        errors = families.split(np.where(solutions.redundant, np.nan, estimate.errors))
    nodes = {
        task.names[f]: Gaussian(
            task.parents[f],
            float(coefficients[f][0]),
            coefficients[f][1:],
            float(variances[f]),
            count(estimate.moments.weights[f]),
            None if errors is None else errors[f],
            estimate.details.get(f, {}),
        )
        for f in np.flatnonzero(fittable).tolist()
    }
    findings = [*estimate.findings, *_degeneracies(task, estimate)]
    return Fitted(nodes, tuple(f for f in findings if f.node is None or f.node in nodes))


def _degeneracies(task: Regressions, estimate: Estimate) -> Iterator[Finding]:
    families, solutions = task.families, estimate.solutions
    for f in np.flatnonzero(
        solutions.ranks < families.widths - (not task.settings.intercept)
    ).tolist():
        marks = solutions.redundant[families.span(f)][1:]
        parents = [task.parents[f][at] for at in np.flatnonzero(marks)]
        message = (
            f"A coefficient of 0 was given to {listing(parents)}: constant, or an exact function "
            "of the other parents. Remove the edge."
        )
        yield Finding("collinear", task.names[f], message, {"parents": parents})
    for f in np.flatnonzero(solutions.squares == 0).tolist():
        what = "an exact function of its parents" if task.parents[f] else "constant"
        yield Finding("exact", task.names[f], f"It is {what}, so its variance is 0.")

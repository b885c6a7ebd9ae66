"""One EM step: a pass of expected statistics, added to those of the complete rows, and refitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dbn.estimators.em.setting import Setting
from dbn.estimators.em.survey import Survey
from dbn.estimators.priors import parse_prior
from dbn.inference.engine import Engine, Expected
from dbn.inference.parameters import EXACT_SPREAD, Parameters
from dbn.stats.arrays import Floats, Ints, kernel
from dbn.stats.block import Block, States
from dbn.stats.factors import cholesky
from dbn.stats.families import offsets
from dbn.stats.moments import Moments
from dbn.stats.passes import Estimator, Pass, ask
from dbn.stats.regression import solve, squared_residuals

_BLUR = 100 * EXACT_SPREAD
_REMEDY = (
    "Use --missing skip, which fits each node on its complete rows; or, for hidden nodes, "
    "remove edges among them or states from them."
)


@dataclass(frozen=True)
class Point:
    """Parameters, with all that one E-step tells about them."""

    parameters: Parameters
    log_likelihood: float
    objective: float
    """The log-likelihood plus the log of the prior."""
    counts: Floats
    moments: Moments
    successor: Parameters
    """What the M-step makes of the counts and moments."""


@dataclass(frozen=True)
class ExpectationPass(Pass[Expected]):
    engine: Engine
    centres: Floats
    chained: frozenset[str]
    states: Mapping[str, States]
    """Unless they are declared, each block has its own order of states."""

    def summarize(self, block: Block) -> Expected:
        return self.engine.expect(block.recode(self.states), self.centres, self.chained)


@dataclass(frozen=True)
class Steps:
    setting: Setting
    complete: Survey
    """Of the rows that the passes will see."""

    def evaluate(self, parameters: Parameters) -> Estimator[Point]:
        setting = self.setting
        engine = Engine(setting.structure, parameters, _REMEDY)
        states = setting.problem.layout.states
        expected = yield from ask(ExpectationPass(engine, setting.centres, setting.chained, states))
        complete, prior = self.complete, (self._pseudo_counts, setting.prior_rows)
        log_likelihood = expected.log_likelihood
        log_likelihood += self._log_density(engine, complete.counts, complete.moments)
        objective = log_likelihood + self._log_density(engine, *prior)

        counts, moments = complete.counts + expected.counts, complete.moments
        with_prior = moments
        if len(moments.families):
            moments = self._without_blur(moments.merge(self._moments(expected.sums, parameters)))
            with_prior = moments.merge(setting.prior_rows)
        successor = maximize(setting, counts + self._pseudo_counts, with_prior, parameters)
        return Point(parameters, log_likelihood, objective, counts, moments, successor)

    def _log_density(self, engine: Engine, counts: Floats, moments: Moments) -> float:
        """Of complete rows, from their summary."""
        total, model = (counts[counts > 0] * engine.logs[counts > 0]).sum(), engine.model
        if moments.weights.any():
            coefficients = -np.delete(model.equations, self.setting.term_ends)
            squares = squared_residuals(moments, coefficients)
            total += (moments.weights * model.peaks - model.precisions * squares / 2).sum()
        return float(total)

    def _without_blur(self, moments: Moments) -> Moments:
        """A parent that others determine must not seem free by the noise lent to exact nodes."""
        setting, cases = self.setting, moments.families
        members = np.flatnonzero(setting.complete_fit.redundant) - 1
        rows = np.repeat(moments.weights, cases.widths)[members]
        pivots, factors = setting.pivots[members], moments.factors.copy()
        blur = _BLUR * np.sqrt(rows) * setting.scales[cases.columns[members]]
        factors[pivots[np.abs(factors[pivots]) < blur]] = 0
        return replace(moments, factors=factors)

    @cached_property
    def _pseudo_counts(self) -> Floats:
        structure, problem = self.setting.structure, self.setting.problem
        prior, counts = parse_prior(problem.settings.prior), np.zeros(structure.lengths["cell"])
        for name in problem.names("table"):
            cells = counts[structure.span(name, "cell")]
            cells[:] = prior.pseudo_count(len(cells))
        return counts

    def _moments(self, sums: Floats, parameters: Parameters) -> Moments:
        cases = self.complete.moments.families
        weights, means = np.zeros(len(cases)), np.zeros(len(cases.columns))
        factors = np.zeros(cases.square_starts[-1])
        _unpack(
            cases.starts,
            cases.square_starts,
            offsets((cases.widths + 1) ** 2),
            sums.copy(),
            parameters.equations,
            self.setting.term_centres,
            weights,
            means,
            factors,
        )
        return Moments(cases, weights, means, factors)


def maximize(
    setting: Setting, counts: Floats, moments: Moments, otherwise: Parameters
) -> Parameters:
    """The parameters that fit the statistics best; `otherwise` wherever they have no rows."""
    totals = setting.structure.reduce_distributions(np.add, counts)
    probabilities = np.divide(counts, totals, out=otherwise.probabilities.copy(), where=totals > 0)
    cases = moments.families
    if not len(cases):
        return Parameters(probabilities, otherwise.equations, otherwise.variances)
    solutions = solve(moments, setting.intercept)
    fitted = moments.weights > 0
    equations = np.insert(-solutions.coefficients, cases.starts[1:], 1.0)
    variances = np.divide(
        solutions.squares, moments.weights, out=otherwise.variances.copy(), where=fitted
    )
    return Parameters(
        probabilities,
        np.where(np.repeat(fitted, cases.widths + 1), equations, otherwise.equations),
        np.maximum(variances, setting.floors),
    )


@kernel
def _unpack(
    starts: Ints,
    square_starts: Ints,
    sum_starts: Ints,
    sums: Floats,
    equations: Floats,
    centres: Floats,
    weights: Floats,
    means: Floats,
    factors: Floats,
) -> None:
    """From sums of products of (1, parents - centres, residual) to moments of (parents, child).

    The child comes back only after factoring, so that a tight fit does not cancel its own noise.
    """
    for case in range(len(weights)):
        at, width = starts[case], starts[case + 1] - starts[case]
        square = sums[sum_starts[case] : sum_starts[case + 1]].reshape(width + 1, width + 1)
        if square[0, 0] < 1e-100:
            continue
        weights[case], floors = square[0, 0], np.empty(width + 1)
        for i in range(width + 1):
            floors[i] = 1e-13 * square[i, i]
        cholesky(square, floors)

        terms, last = at + case + 1, width - 1
        factor = factors[square_starts[case] : square_starts[case + 1]].reshape(width, width)
        means[at + last] = square[0, width] / square[0, 0] - equations[terms - 1]
        for i in range(width):
            factor[i, last] = square[i + 1, width]
        for j in range(last):
            means[at + j] = square[0, j + 1] / square[0, 0] + centres[terms + j]
            means[at + last] -= equations[terms + j] * means[at + j]
            for i in range(j + 1):
                factor[i, j] = square[i + 1, j + 1]
                factor[i, last] -= equations[terms + j] * factor[i, j]

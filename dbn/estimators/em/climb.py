"""EM to convergence, accelerated by SQUAREM (Varadhan and Roland, 2008).

Two plain steps show the direction and the rate of convergence, and a jump follows them to where
they were heading. A jump that does not raise the objective is thrown away.
"""

import logging
from dataclasses import dataclass

import numpy as np

from dbn.errors import InputError
from dbn.estimators.em.setting import Setting
from dbn.estimators.em.steps import Point, Steps
from dbn.inference.parameters import Parameters
from dbn.stats.arrays import Floats
from dbn.stats.passes import Estimator

logger = logging.getLogger(__name__)

_GROWTH = 4.0
_LONGEST_JUMP = 1_000.0
_SHORTEST_JUMP = 1.2
_STALL_POINTS = 20
_STALL_TOLERANCES = 100


@dataclass(frozen=True)
class Ascent:
    point: Point
    trace: tuple[float, ...]
    """The objective at each point that was kept."""
    steps: int
    converged: bool


def climb(
    em: Steps,
    start: Parameters,
    tolerance: float,
    most_steps: int,
    logged: bool = False,
) -> Estimator[Ascent]:
    """Stop when a step's gain, times the steps that the slowest direction needs, is tolerable.

    Along a ridge that estimate is far too cautious, so many steps that gain little stop it too.
    """
    point = yield from em.evaluate(start)
    if not np.isfinite(point.objective):
        raise InputError(
            "Some values are so large that their squares overflow. Set such placeholders to null."
        )
    trace, steps, slowest, reach = [point.objective], 1, 1.0, _GROWTH
    while steps < most_steps:
        before, point = point, (yield from em.evaluate(point.successor))
        steps += 1
        if not point.objective >= before.objective:  # At the top, rounding can do that.
            rounding = _STALL_TOLERANCES * tolerance
            return Ascent(before, tuple(trace), steps, point.objective > trace[-1] - rounding)
        trace.append(point.objective)
        if logged:
            logger.info("EM step %d gained %.3g nats", steps, point.objective - before.objective)

        path = (before.parameters, point.parameters, point.successor)
        first, second, third = map(_coordinates, path)
        stride, bend = second - first, third - 2 * second + first
        lengths = [_length(em.setting, point.parameters, each) for each in (stride, bend)]
        horizon = min(lengths[0] / lengths[1], _LONGEST_JUMP) if lengths[1] else 1.0
        slowest = max(slowest, horizon)
        lately = trace[-1] - trace[-_STALL_POINTS] if len(trace) >= _STALL_POINTS else np.inf
        to_come = (point.objective - before.objective) * slowest
        if to_come < tolerance or lately < _STALL_TOLERANCES * tolerance:
            return Ascent(point, tuple(trace), steps, True)
        if horizon < _SHORTEST_JUMP or steps + 2 > most_steps:
            continue

        jump = min(horizon, reach)
        target = _parameters(
            em.setting, first + 2 * jump * stride + jump**2 * bend, point.successor
        )
        landing = yield from em.evaluate(target)
        steps += 1
        if np.isfinite(landing.objective):  # A plain step takes out what the jump overshot.
            landing = yield from em.evaluate(landing.successor)
            steps += 1
        if landing.objective >= point.objective:
            point = landing
            trace.append(point.objective)
            reach = max(reach, min(jump * _GROWTH, _LONGEST_JUMP))
        else:
            reach = max(jump / _GROWTH, 2.0)
    return Ascent(point, tuple(trace), steps, False)


def _coordinates(parameters: Parameters) -> Floats:
    """Roots of probabilities and logarithms of variances, which no jump can make invalid."""
    return np.concatenate(
        [np.sqrt(parameters.probabilities), parameters.equations, np.log(parameters.variances) / 2]
    )


def _split(coordinates: Floats, like: Parameters) -> list[Floats]:
    return np.split(coordinates, np.cumsum([len(like.probabilities), len(like.equations)]))


def _parameters(setting: Setting, coordinates: Floats, near: Parameters) -> Parameters:
    roots, equations, log_spreads = _split(coordinates, near)
    # EM never revives a probability of 0, so a jump may shrink one only so far.
    cells = np.maximum(np.maximum(roots, 0) ** 2, near.probabilities / 100)
    ratios = np.exp(np.clip(2 * log_spreads - np.log(near.variances), -5, 5))
    return Parameters(
        cells / setting.structure.reduce_distributions(np.add, cells),
        equations,
        np.maximum(near.variances * ratios, setting.floors),
    )


def _length(setting: Setting, at: Parameters, change: Floats) -> float:
    """A norm in which the columns' units and means play no part."""
    roots, equations, log_spreads = _split(change, at)
    starts = setting.term_starts
    shifts = np.add.reduceat(equations * setting.term_centres, starts) ** 2
    tilts = np.add.reduceat((equations * setting.term_scales) ** 2, starts)
    squares = 4 * np.sum(roots**2) + 2 * np.sum(log_spreads**2)
    return float(np.sqrt(squares + np.sum((shifts + tilts) / at.variances)))

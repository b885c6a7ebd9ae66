"""The maximum of a noisy-OR's likelihood, which is concave in the rates, by projected Newton."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.activations import Curve, CurvePass
from dbn.stats.arrays import Flags, Floats
from dbn.stats.passes import Estimator, ask

CERTAIN = 50.0
"""The rate that stands for a strength of 1: 1 - exp(-50) rounds to it."""

MAX_STEPS = 100

RIDGE = 1e-10


@dataclass(frozen=True, eq=False)
class Optimum:
    rates: Floats
    information: Floats
    converged: bool


def ceilings(margins: Floats) -> Floats:
    """The rate that each cause would have if it were the only one, and so cannot exceed.

    A cause that is never active in a row that is on has strength 0, and else one that is never
    active in a row that is off has strength 1.
    """
    off, on = margins
    rates = np.log1p(np.divide(on, off, out=np.zeros_like(on), where=off > 0))
    rates[(off == 0) & (on > 0)] = CERTAIN
    if off[0] == 0:  # The leak explains everything.
        rates[1:] = 0
    return rates


def first_guess(margins: Floats) -> Floats:
    """Right for independent parents, and positive wherever the optimum may be."""
    top = ceilings(margins)
    off, on = np.maximum(margins[:, :1] - margins, 0)
    without = np.log1p(np.divide(on, off, out=top.copy(), where=off > 0))
    return np.clip(top - without, top / (2 * len(top)), top)


def climb(
    family: tuple[str, ...], margins: Floats, start: Floats, last_step: float
) -> Estimator[Optimum]:
    """Ends with a step shorter than `last_step` standard errors, which leaves about its square."""
    off, top = margins[0], ceilings(margins)
    free = (off > 0) & (top > 0)
    one_row = np.divide(1, off, out=np.zeros_like(off), where=free)
    # Weights may be shares as well as counts, and the search should be as precise for those.
    tolerance = last_step**2 * min(1.0, margins[:, 0].sum() / 1000)
    rates = target = trial = np.where(free, np.minimum(start, top), top)
    best, information = -np.inf, np.zeros((len(top), len(top)))
    for _ in range(MAX_STEPS):
        curve = yield from ask(CurvePass(family, trial))
        value = curve.value - off @ trial
        if value < best * (1 + 1e-13):  # Worse, by more than rounding.
            trial = target = (rates + target) / 2
            continue
        rates, best, information = trial, value, curve.information
        step = np.zeros(len(rates))
        step[free] = _step(curve, margins, rates, top, free)
        target = np.clip(rates + step, 0, top)
        if step @ information @ step <= tolerance:
            return Optimum(target, information, converged=True)
        # A cause that alone explains one row needs a rate of 1 / off, and the way up from far below
        # is slow. So a rate on its way to 0 stops there first, and only the last step ends on 0.
        trial = np.maximum(target, np.where(rates > 2 * one_row, one_row, rates / 1000))
    return Optimum(rates, information, converged=False)


def _step(curve: Curve, margins: Floats, rates: Floats, top: Floats, free: Flags) -> Floats:
    """The best step within the bounds on a quadratic model of the likelihood.

    At the optimum, slope = off. A slope behaves like 1 / rate, on which plain Newton overshoots
    from above and crawls from below, so the curvature is scaled as if solving 1 / slope = 1 / off.
    All such scaling vanishes at the optimum.
    """
    off, on = margins[:, free]
    slope, information = curve.slope[free], curve.information[np.ix_(free, free)]
    scale = off / np.maximum(slope, off / 1000)
    # Where a few rows rest on one small rate, the slope is nearer a + b / rate, and Newton only
    # doubles the rate at each step. That shape's own step is longer by 1 / (1 - growth).
    growth = (slope - off) / np.maximum(information.diagonal() * rates[free], 1e-100)
    few_rows = (information.diagonal() - slope) * on > 10 * slope**2
    crawling = few_rows & (growth > 0.2) & (growth < 1.2)
    scale[crawling] = np.minimum(scale, np.maximum(1 - growth, 0.2))[crawling]
    curvature = information * np.sqrt(np.outer(scale, scale))
    curvature[np.diag_indices(len(off))] += RIDGE * (curvature.diagonal() + off)
    return _bounded_newton(curvature, slope - off, -rates[free], (top - rates)[free])


def _bounded_newton(curvature: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """Maximise gradient.d - d.curvature.d / 2 over low <= d <= high, by an active set."""
    step = np.zeros(len(gradient))
    held = np.zeros(len(gradient), dtype=bool)
    for _ in range(MAX_STEPS):
        pull = gradient - curvature @ step
        outward = ((step <= low) & (pull <= 0)) | ((step >= high) & (pull >= 0))
        if step.any() and np.array_equal(outward, held):
            break
        held = outward
        while not held.all():
            move = np.zeros(len(step))
            move[~held] = np.linalg.solve(curvature[np.ix_(~held, ~held)], pull[~held])
            target = np.clip(step + move, low, high)
            blocked = target != step + move
            change = target - step
            if change @ (pull - curvature @ change / 2) <= 0 and blocked.any():
                # Clipping lost what the move gained, so go only as far as the first bound.
                share = np.divide(change, move, out=np.ones(len(step)), where=blocked)
                blocked &= share <= share.min()
                target = np.where(blocked, target, step + share.min() * move)
            step, held = target, held | blocked
            if not blocked.any():
                break
            pull = gradient - curvature @ step
    return step

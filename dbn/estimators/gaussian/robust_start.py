"""Where `robust` starts: a fit to the sample that up to half of its rows cannot spoil."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dbn.stats.arrays import Flags, Floats
from dbn.stats.block import Block
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.regression import solve
from dbn.stats.residuals import residuals
from dbn.stats.reweighting import CORE, Gates, bisquare_weights, solve_scales
from dbn.stats.spread import (
    NORMAL_MAD,
    centred,
    faults,
    fences,
    is_placeholder,
    is_skewed,
    medians,
    mostly_zero,
    quantiles,
    resolutions,
)

# Reaches of the bisquare, in standard deviations: the first tolerates half the rows being bad,
# and the second keeps 95% of the efficiency of least squares.
RESISTANT_REACH = 1.54764
EFFICIENT_REACH = 4.685061

# Nearer than this many times its fences, a parent that its child fits is left to inform the fit.
_EXTREME = 4.0

_SEARCH_ROWS = 3000
_TRIAL_ROWS = 150
_TRIAL_WORK = 10**7
# A child that is constant in the sample has no scale, so only a fill value is too far for it.
_HUGE = 1e30


@dataclass(frozen=True, eq=False)
class Search:
    """Looks for the coefficients with the smallest robust scale of residuals (an S-estimate)."""

    block: Block
    families: Families
    intercept: bool
    usable: Flags
    """Families by rows."""

    def first(self, rows: int) -> "Search":
        head = np.arange(min(max(rows, 10 * self.families.widths.max()), len(self.block)))
        return Search(self.block.take(head), self.families, self.intercept, self.usable[:, head])

    def fit(self, weights: Floats | Flags) -> Floats:
        weighted = np.ascontiguousarray(weights * self.usable, dtype=float)
        return solve(Moments.of(self.block, self.families, weighted), self.intercept).coefficients

    def errors(self, coefficients: Floats) -> Floats:
        return np.where(self.usable, residuals(self.block, self.families, coefficients), np.nan)

    @cached_property
    def rounding(self) -> Floats:
        """A scale below this is no noise at all, and must not make rows look different."""
        sizes = medians(np.abs(self.block.values[self.families.children]))
        return 1e-14 * np.nan_to_num(sizes) + 1e-150

    def scales(self, errors: Floats) -> Floats:
        ranks = self.families.widths - (not self.intercept)
        # As many residuals as there are coefficients can always be made 0.
        middle = np.minimum(0.5 + ranks / 2 / np.maximum(self.usable.sum(axis=1), 1), 1)
        guess = np.nan_to_num(quantiles(np.abs(errors), middle)[0]) / NORMAL_MAD
        reach = RESISTANT_REACH * np.maximum(guess, self.rounding)
        solve_scales(errors, ranks, reach)
        return np.maximum(reach / RESISTANT_REACH, self.rounding)

    def refine(self, coefficients: Floats, steps: int) -> Floats:
        for _ in range(steps):
            errors = self.errors(coefficients)
            coefficients = self.fit(bisquare_weights(errors, RESISTANT_REACH * self.scales(errors)))
        return coefficients

    def best(self, candidates: list[Floats]) -> Floats:
        """For each family, the candidate with the smallest scale."""
        winners = np.argmin([self.scales(self.errors(each)) for each in candidates], axis=0)
        chosen = np.repeat(winners, self.families.widths)
        return np.array(candidates)[chosen, np.arange(len(chosen))]

    def excluding(self, by_member: Flags) -> "Search":
        marked = np.logical_or.reduceat(by_member, self.families.starts[:-1])
        return replace(self, usable=self.usable & ~marked)

    def without(self, cells: Flags, *, child: bool) -> Flags:
        """The rows in which no parent, nor the child if asked, is one of the marked cells."""
        marked = cells[self.families.columns]
        marked[self.families.starts[1:] - 1] &= child
        return ~np.logical_or.reduceat(marked, self.families.starts[:-1])


@np.errstate(all="ignore")  # Fill values such as 1e308 overflow on their way to being rejected.
def find_start(
    block: Block, families: Families, intercept: bool, seed: int
) -> tuple[Floats, Gates]:
    """`block` is a sample in random order."""
    far = faults(block.values)
    sentinels = _sentinels(block.values, far)
    everything = Search(block, families, intercept, np.ones((len(families), len(block)), bool))
    absent = np.isnan(block.values) | (block.values == sentinels[:, np.newaxis])
    complete = everything.without(absent, child=True)
    # A cluster of rows with a far parent would attract any fit, so it has no say in the start.
    near = complete & everything.without(far, child=False)
    enough = near.sum(axis=1, keepdims=True) > 2 * families.widths[:, np.newaxis]
    whole = Search(block, families, intercept, np.where(enough, near, complete))
    trimmed = whole.fit(whole.without(far, child=True))
    coefficients = _resistant_fit(whole.first(_SEARCH_ROWS), trimmed, seed)
    whole, coefficients, doubted = doubt_parents(whole, coefficients)
    scales = whole.scales(whole.errors(coefficients))

    # A column can be mostly tied, skewed, or coarser than its noise with nothing wrong. The
    # bisquare would reject much of it, so such a node rejects only what is beyond an empty stretch.
    children = np.where(far[families.children], np.nan, block.values[families.children])
    lopsided, roots = mostly_zero(centred(children)), (families.widths == 1) & intercept
    lopsided[roots] |= is_skewed(children[roots])
    coefficients = np.where(np.repeat(lopsided, families.widths), trimmed, coefficients)
    steps, limit = resolutions(children), EFFICIENT_REACH * scales
    if (plain := lopsided | (scales < steps)).any():
        stretch = np.abs(fences(whole.errors(coefficients)[plain])).max(axis=0)
        own = np.abs(fences(centred(children[plain]))).max(axis=0)
        least = np.where(lopsided[plain], own, EFFICIENT_REACH * steps[plain])
        limit[plain] = np.maximum(*np.nan_to_num([stretch, least], posinf=0.0))
        limit[plain & (limit == 0)] = _HUGE
    _restore_rare_parents(whole, coefficients, limit)
    reach, ordinary = np.where(plain, np.inf, limit), np.where(far, np.nan, block.values)
    bounds = medians(ordinary) + _EXTREME * np.array(fences(centred(ordinary)))
    return coefficients, Gates(reach, limit, limit, sentinels, doubted, bounds)


def _resistant_fit(search: Search, trimmed: Floats, seed: int) -> Floats:
    small = len(search.block) <= _TRIAL_ROWS
    candidates = [trimmed, *_random_starts(search.first(_TRIAL_ROWS), seed, 4 if small else 1)]
    best = search.best([search.refine(start, 3) for start in candidates])
    return search.refine(best, 40 if small else 3)


def doubt_parents(search: Search, coefficients: Floats) -> tuple[Search, Floats, Flags]:
    """Find the parents whose own outliers mislead a child, and fit that child without them.

    A mildly wrong parent flattens a slope until the child's residuals look ordinary. Only the
    parent's own residual gives it away.
    """
    families, fitted = search.families, search
    doubted = np.zeros(len(families.columns), dtype=bool)
    for _ in range(3):  # A parent's outliers may show only once its own fit is put right.
        errors, suspect = fitted.errors(coefficients), np.zeros(search.block.values.shape, bool)
        suspect[families.children] = np.abs(errors) > CORE * fitted.scales(errors)[:, np.newaxis]
        suspect &= suspect.sum(axis=1, keepdims=True) >= max(len(search.block) / 200, 8)
        by_member = suspect[families.columns]
        by_member[families.starts[1:] - 1] = False
        if not by_member.any():
            break
        wary = search.excluding(by_member)
        cleaned = wary.refine(coefficients, 6)
        sizes = np.abs(search.errors(cleaned)) / wary.scales(wary.errors(cleaned))[:, np.newaxis]
        # Rows that the child would reject by itself need no help.
        members, rows = np.nonzero(by_member)
        sizes = sizes[families.owners[members], rows]
        members, sizes = members[sizes < 2 * EFFICIENT_REACH], sizes[sizes < 2 * EFFICIENT_REACH]
        count = np.bincount(members, minlength=len(doubted))
        large = np.bincount(members, sizes > 1.645, minlength=len(doubted))  # 10% if innocent.
        found = (large > 0.2 * count + 1.5 * np.sqrt(count) + 2) & ~doubted
        if not found.any():
            break
        doubted |= found
        fitted = search.excluding(by_member & doubted[:, np.newaxis])
        changed = np.logical_or.reduceat(doubted, families.starts[:-1])
        coefficients = np.where(changed[families.owners], cleaned, coefficients)
    return fitted, coefficients, doubted


def _random_starts(search: Search, seed: int, steps: int) -> list[Floats]:
    """The best of many exact fits to a few random rows, some of which hold no bad one."""
    widths, random = search.families.widths, np.random.default_rng(seed)
    trials = min(_TRIAL_WORK // (len(search.block) * int((widths**2 + 30).sum())), 60)
    starts = []
    for _ in range(trials):
        order = random.permutation(len(search.block))
        chosen = np.empty_like(search.usable)
        chosen[:, order] = search.usable[:, order].cumsum(axis=1) <= widths[:, np.newaxis]
        starts.append(search.refine(search.fit(chosen), steps))
    return [search.best(starts)] if starts else []


def _restore_rare_parents(search: Search, coefficients: Floats, limit: Floats) -> None:
    """A resistant fit can ignore a parent that is seldom on, by rejecting the rows where it is.

    Least absolute deviations cannot, so they refit such parents if that rejects fewer rows.
    """
    families, values = search.families, search.block.values
    centres = medians(values) if search.intercept else np.zeros(len(values))
    is_rare = mostly_zero(centred(values))
    if not is_rare.any():
        return
    errors = search.errors(coefficients)
    for f in np.flatnonzero((np.abs(errors) >= limit[:, np.newaxis]).any(axis=1)).tolist():
        parents, rows = families.columns[families.span(f)][:-1], search.usable[f]
        if not len(rare := np.flatnonzero(is_rare[parents])):
            continue
        shifts = values[parents[rare]][:, rows].T - centres[parents[rare]]
        design = np.column_stack([np.full(len(shifts), float(search.intercept)), shifts])
        # Clipped, an outlier pulls no less hard, and a fill value does not overflow.
        left = np.clip(errors[f, rows], -1e9 * limit[f], 1e9 * limit[f])
        change = _least_deviations(design, left, limit[f] / 10)
        if np.sum(np.abs(left - design @ change) < limit[f]) > np.sum(np.abs(left) < limit[f]):
            coefficients[families.starts[f] + 1 + rare] += change[1:]
            coefficients[families.starts[f]] += change[0] - change[1:] @ centres[parents[rare]]


def _least_deviations(design: Floats, target: Floats, tolerance: float) -> Floats:
    """By reweighted least squares, until no prediction moves by a tenth of `tolerance`."""
    sizes = np.maximum(np.abs(design).max(axis=0), 1e-300)
    design, found, weights = design / sizes, np.zeros(len(sizes)), np.ones(len(target))
    for _ in range(100):
        weighted = design.T * weights
        step = np.linalg.lstsq(weighted @ design, weighted @ (target - design @ found))[0]
        found += step
        if np.abs(design @ step).max() < tolerance / 10:
            break
        weights = tolerance / np.maximum(np.abs(target - design @ found), tolerance)
    return found / sizes


def _sentinels(values: Floats, far: Flags) -> Floats:
    """For each column, a far value that recurs exactly, or NaN.

    Its residual may not give it away: -9999 in both parent and child fits any slope of 1.
    """
    found = np.full(len(values), np.nan)
    for at in np.flatnonzero(far.sum(axis=1) > 1):
        distinct, counts = np.unique(values[at, far[at]], return_counts=True)
        ordinary = values[at, ~far[at] & ~np.isnan(values[at])]
        usual = len(ordinary) / max(len(np.unique(ordinary)), 1)
        if counts.max() > np.where(is_placeholder(distinct)[counts.argmax()], 1, 4 * usual):
            found[at] = distinct[counts.argmax()]
    return found

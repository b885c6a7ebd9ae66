"""Where `robust` starts: a fit to the sample that up to half of its rows cannot spoil."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbn.stats.arrays import Flags, Floats
from dbn.stats.block import Block
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.regression import solve
from dbn.stats.residuals import residuals
from dbn.stats.reweighting import Gates, bisquare_weights, solve_scales
from dbn.stats.spread import NORMAL_MAD, beyond_fences, fences, medians, quantiles

# Reaches of the bisquare, in standard deviations: the first tolerates half the rows being bad,
# and the second keeps 95% of the efficiency of least squares.
RESISTANT_REACH = 1.54764
EFFICIENT_REACH = 4.685061

_SEARCH_ROWS = 3000
_TRIAL_ROWS = 150
_TRIAL_WORK = 10**7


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
        guess = np.nan_to_num(medians(np.abs(errors))) / NORMAL_MAD
        reach = RESISTANT_REACH * np.maximum(guess, self.rounding)
        solve_scales(errors, self.families.widths - (not self.intercept), reach)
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

    def without(self, cells: Flags, *, child: bool) -> Flags:
        """The rows in which no parent, nor the child if asked, is one of the marked cells."""
        marked = cells[self.families.columns]
        marked[self.families.starts[1:] - 1] &= child
        return ~np.logical_or.reduceat(marked, self.families.starts[:-1])


def find_start(
    block: Block, families: Families, intercept: bool, seed: int
) -> tuple[Floats, Gates]:
    """`block` is a sample in random order."""
    far = beyond_fences(block.values)
    everything = Search(block, families, intercept, np.ones((len(families), len(block)), bool))
    complete = everything.without(np.isnan(block.values), child=True)
    # A cluster of rows with a far parent would attract any fit, so it has no say in the start.
    near = complete & everything.without(far, child=False)
    enough = near.sum(axis=1, keepdims=True) > 2 * families.widths[:, np.newaxis]
    whole = Search(block, families, intercept, np.where(enough, near, complete))
    trimmed = whole.fit(whole.without(far, child=True))
    coefficients = _resistant_fit(whole.first(_SEARCH_ROWS), trimmed, seed)
    scales = whole.scales(whole.errors(coefficients))

    # Most of a column can be tied or skewed with nothing wrong. A bell-shaped weight would reject
    # the rest, so such a node rejects only what lies beyond an empty stretch.
    children = np.where(far[families.children], np.nan, block.values[families.children])
    fence = _fence_of_ties(children, scales)
    plain = (fence > 0) | ((families.widths == 1) & intercept & _is_skewed(children))
    coefficients = np.where(np.repeat(plain, families.widths), trimmed, coefficients)
    reach = np.where(plain, np.inf, EFFICIENT_REACH * scales)
    limit = np.where(plain, np.maximum(fence, fences(whole.errors(trimmed))), reach)
    _restore_rare_parents(whole, coefficients, limit)
    return coefficients, Gates(reach, limit, limit, _sentinels(block, families, far))


def _resistant_fit(search: Search, trimmed: Floats, seed: int) -> Floats:
    families, values = search.families, search.block.values
    small = len(search.block) <= _TRIAL_ROWS
    candidates = [trimmed, *_random_starts(search.first(_TRIAL_ROWS), seed, 4 if small else 1)]
    best = search.best([search.refine(start, 3) for start in candidates])
    # A value that its own parents contradict is probably wrong, and misleads its children.
    errors, suspect = residuals(search.block, families, best), np.zeros(values.shape, dtype=bool)
    suspect[families.children] = np.abs(errors) > 3 * search.scales(errors)[:, np.newaxis]
    cleaned = search.refine(search.fit(search.without(suspect, child=True)), 2)
    return search.refine(search.best([best, cleaned]), 40 if small else 3)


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


def _fence_of_ties(children: Floats, scales: Floats) -> Floats:
    """The least limit for a child that is mostly tied or coarser than its noise; else 0."""
    deviations = children - medians(children)[:, np.newaxis]
    steps = np.diff(np.sort(children, axis=1), axis=1)
    step = np.min(steps, axis=1, where=steps > 0, initial=np.inf)
    quantised = (steps == 0).sum(axis=1) > (steps > 0).sum(axis=1)
    coarse = np.where(quantised & (scales < step), 4 * step, 0.0)
    return np.where(medians(np.abs(deviations)) == 0, fences(deviations), coarse)


def _is_skewed(values: Floats) -> Flags:
    """Lopsided even in its middle half, with a tail that thins out instead of forming a bump."""
    low, middle, high = quantiles(values, 0.25, 0.5, 0.75)
    rows = np.maximum(np.count_nonzero(values == values, axis=1), 1)
    lean, spread = high + low - 2 * middle, np.maximum(high - low, 1e-300)
    lopsided = np.abs(lean) / spread > 0.05 + 4 / np.sqrt(rows)
    distances = (values - middle[:, np.newaxis]) * (np.sign(lean) / spread)[:, np.newaxis]
    bands = [((distances > at) & (distances <= at + 0.75)).sum(axis=1) for at in (1, 1.75, 2.5)]
    thinning = np.diff(bands, axis=0) < 2 * np.sqrt(np.array(bands[:-1]) + 1)
    return lopsided & thinning.all(axis=0)


def _restore_rare_parents(search: Search, coefficients: Floats, limit: Floats) -> None:
    """A resistant fit can ignore a parent that is seldom on, by rejecting the rows where it is."""
    families, values = search.families, search.block.values
    centres = medians(values)
    is_rare = medians(np.abs(values - centres[:, np.newaxis])) == 0
    errors = search.errors(coefficients)
    for f, columns in enumerate(families.split(families.columns)):
        for at in np.flatnonzero(is_rare[columns[:-1]]):
            shifts = values[columns[at]] - centres[columns[at]]
            on = search.usable[f] & (shifts != 0)
            if not on.any():
                continue
            change = np.median(errors[f, on] / shifts[on])
            changed = errors[f] - change * shifts
            if np.sum(np.abs(changed) < limit[f]) > np.sum(np.abs(errors[f]) < limit[f]):
                coefficients[families.starts[f] + 1 + at] += change
                coefficients[families.starts[f]] -= change * centres[columns[at]] * search.intercept
                errors[f] = changed


def _sentinels(block: Block, families: Families, far: Flags) -> Floats:
    """A far value that child and parent share, such as -9999, fits any slope of 1 perfectly."""
    found = np.full(len(families), np.nan)
    for f in np.flatnonzero(far[families.children].any(axis=1)):
        columns = families.columns[families.span(f)]
        rows = block.values[columns][:, far[columns[-1]]]
        shared, counts = np.unique(
            rows[-1, (rows[:-1] == rows[-1]).any(axis=0)], return_counts=True
        )
        if len(shared) and 2 * counts.max() > rows.shape[1]:
            found[f] = shared[counts.argmax()]
    return found

"""The sufficient statistics of linear regressions, kept in a form that loses no digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints, aligned
from dbn.stats.block import Block
from dbn.stats.factors import TILE, factorize, merge_factors, sum_products
from dbn.stats.families import Families
from dbn.stats.passes import Pass

# Cross-products lose about as many digits as a pivot is smaller than its column.
_MOST_LOSS = 1e-6
# Up to this many cells, reflections cost no time that anyone sees, so they are always used.
_SMALL_BLOCK = 2**14
# From this many columns on, a shorter tile is needed to stay in the cache.
_WIDE_BLOCK = 2**12


@dataclass(frozen=True, eq=False)
class Moments:
    """For each family, over its complete rows: total weight, means and a triangular factor."""

    families: Families
    weights: Floats
    means: Floats
    factors: Floats
    """Upper triangular R, where R'R is the scatter about the means. Flat, as `means` is."""

    @classmethod
    def of(cls, block: Block, families: Families, weights: Floats | None = None) -> "Moments":
        """`weights`, with a row for each family or one for all, replaces the block's own."""
        if weights is None:
            weights = np.empty((1, 0)) if block.weights is None else block.weights[np.newaxis]
        shared, slots = _share_columns(families, block.gaps | (len(weights) > 1))
        members, columns = len(slots), np.concatenate([families.columns, shared])
        centres = _rough_centres(block.values[:, :: len(block) // 9 + 1])[columns]
        totals, sums = np.zeros(len(families)), np.zeros((len(columns), 2))
        factors = np.zeros(families.square_starts[-1])
        # The tile is padded, or its columns would compete for the same lines of the cache.
        step = TILE if len(shared) < _WIDE_BLOCK else TILE // 4
        tile, roots = (
            aligned(len(shared) + families.widths.max(initial=0), step + 8),
            np.empty(step),
        )
        rows = (block.values, block.gaps, weights, columns, centres)
        shape, results = (families.starts, families.square_starts), (totals, sums, factors)
        sum_products(*rows, *shape, slots, tile, roots, *results)
        sharing = np.flatnonzero(slots < len(shared))
        sums[sharing] = sums[members + slots[sharing]]
        small = len(block) * len(block.values) <= _SMALL_BLOCK
        factorize(*rows, *shape, 1.0 if small else _MOST_LOSS, tile, roots, *results)
        means = centres[:members]
        means[np.repeat(totals == 0, families.widths)] = 0.0
        return cls(families, totals, means, factors)

    @classmethod
    def join(cls, families: Families, parts: Sequence["Moments"]) -> "Moments":
        """The moments of consecutive runs of `families`, as one."""
        return cls(
            families,
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.factors for part in parts]),
        )

    @np.errstate(all="ignore")  # Fill values overflow; the estimator rejects or reports them.
    def merge(self, other: "Moments") -> "Moments":
        weights = self.weights + other.weights
        share = other.weights / np.where(weights > 0, weights, 1.0)
        widths, gap = self.families.widths, other.means - self.means
        factors = self._with_rows(
            other.factors, gap * np.repeat(np.sqrt(self.weights * share), widths)
        )
        return Moments(self.families, weights, self.means + gap * np.repeat(share, widths), factors)

    def about_zero(self) -> "Moments":
        """The same rows with their scatter taken about zero, for a model with no intercept."""
        row = self.means * np.repeat(np.sqrt(self.weights), self.families.widths)
        factors = self._with_rows(np.zeros_like(self.factors), row)
        return Moments(self.families, self.weights, np.zeros_like(self.means), factors)

    def factor(self, family: int) -> Floats:
        return self.families.square(self.factors, family)

    def _with_rows(self, factors: Floats, extra: Floats) -> Floats:
        merged = self.factors.copy()
        merge_factors(self.families.starts, self.families.square_starts, merged, factors, extra)
        return merged


@dataclass(frozen=True)
class MomentsPass(Pass[Moments]):
    families: Families

    def summarize(self, block: Block) -> Moments:
        return Moments.of(block, self.families)

    @property
    def storable(self) -> bool:
        return True


def _share_columns(families: Families, private: Flags) -> tuple[Ints, Ints]:
    """The columns of the families that have no `private` one, and each member's slot in a tile."""
    starts, widths, columns = families.starts[:-1], families.widths, families.columns
    alone = np.repeat(np.logical_or.reduceat(private[columns], starts), widths)
    used = np.bincount(columns[~alone], minlength=len(private)) > 0
    own_slots = used.sum() + np.arange(len(columns)) - np.repeat(starts, widths)
    return np.flatnonzero(used), np.where(alone, own_slots, used.cumsum()[columns] - 1)


def _rough_centres(few_rows: Floats) -> Floats:
    """A median of a few values: near the mean despite outliers, and exact for a constant."""
    ordered = np.sort(few_rows, axis=1)
    middle = np.count_nonzero(ordered == ordered, axis=1) // 2
    return np.nan_to_num(ordered[np.arange(len(ordered)), middle])

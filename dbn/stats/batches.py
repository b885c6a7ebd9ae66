"""Least squares on many small batches of rows, solved side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Floats, Ints, aligned, lean_kernel
from dbn.stats.block import Block, Layout
from dbn.stats.families import Families
from dbn.stats.lanes import LANES, above_or_nan, load, spread, store
from dbn.stats.moments import Moments
from dbn.stats.regression import solve

LARGE_BATCH = 2**15
"""From this many cells on, a batch is work enough to be solved by itself."""

# A batch is singular when a parent keeps less than this share of its sum of squares.
_SINGULAR = 1e-26


@dataclass(frozen=True, eq=False)
class Batches:
    """How a block's rows are drawn into batches, for each family."""

    families: Families
    sizes: Ints
    intercept: bool
    overlap: bool
    seed: int

    def order(self, block: Block) -> Ints:
        """Stored rows are often sorted, so neighbours never make a batch."""
        return np.random.default_rng([self.seed, block.ids[0]]).permutation(len(block))

    def solutions(self, block: Block, bases: Sequence[Floats] | None = None) -> Iterator[Floats]:
        """For each family, coefficients by batches; NaN where a batch is singular.

        The complete rows, in `order`, are dealt like cards to LANES batches at a time (to one at a
        time if batches are large). Any left over are in one more batch, of the last rows.
        Overlapping batches are all the runs of rows. `bases` are upper triangular matrices, by
        which each family's solutions are multiplied.
        """
        # Each column is padded, since the last lanes read beyond the rows.
        shuffled = aligned(len(block.values), (len(block) + 2 * LANES) // 8 * 8)
        _gather(block.values, self.order(block).astype(np.uint32), shuffled)
        for f, columns in enumerate(self.families.split(self.families.columns)):
            values, rows, size = shuffled, len(block), int(self.sizes[f])
            if block.gaps[columns].any():
                values = np.empty((len(columns), shuffled.shape[1]))
                kept = np.empty(rows + 1, dtype=np.uint32)
                rows = _complete_rows(shuffled, columns, rows, kept, values)
                columns = np.arange(len(columns))
            basis = np.eye(len(columns)) if bases is None else bases[f]
            if rows < size:
                yield np.empty((len(columns), 0))
            elif size * len(columns) >= LARGE_BATCH and not self.overlap:
                yield basis @ self._solve_large(values[columns, :rows], size)
            else:
                yield self._solve_small(values, columns, rows, size, basis)

    def _solve_small(
        self, values: Floats, columns: Ints, rows: int, size: int, basis: Floats
    ) -> Floats:
        width, count = len(columns), rows - size + 1 if self.overlap else rows // size
        firsts = np.arange(0, count, LANES)
        # For each group of batches: its first batch, its first row, and the step between rows.
        groups: Any = [firsts, firsts * size, np.minimum(count - firsts, LANES)]
        if self.overlap:
            groups = [firsts, firsts, np.ones_like(firsts)]
        elif rows % size:
            groups, count = np.column_stack([groups, [count, rows - size, 1]]), count + 1
        out, work = np.empty((width, count + LANES)), aligned(width * (size + width + 2), LANES)
        starts = columns * values.shape[1]
        _solve_batches(values, starts, np.array(groups), size, self.intercept, basis, work, out)
        return out[:, :count]

    def _solve_large(self, values: Floats, size: int) -> Floats:
        width, rows = values.shape
        layout, family = Layout(tuple(map(str, range(width)))), Families.of([range(width)])
        found = []
        for first in range(0, rows, size):
            own = np.ascontiguousarray(values[:, min(first, rows - size) :][:, :size])
            batch = Block(layout, own, np.empty((0, size), np.int16), (), np.arange(size))
            solved = solve(Moments.of(batch, family), self.intercept)
            found.append(np.where(solved.redundant.any(), np.nan, solved.coefficients))
        return np.array(found).T


@lean_kernel
def _gather(values: Floats, order: NDArray[np.uint32], out: Floats) -> None:
    for column in range(len(values)):
        source, target = values[column], out[column]
        # Reading in order first brings the column into the cache far sooner than jumping does.
        warmed = 0.0
        for r in range(0, len(source), 8):
            warmed += source[r]
        target[0] = warmed
        for r in range(len(order)):
            target[r] = source[order[r]]
        for r in range(len(order), len(target)):
            target[r] = 0.0


@lean_kernel
def _complete_rows(
    values: Floats, columns: Ints, rows: int, kept: NDArray[np.uint32], out: Floats
) -> int:
    """Copy the rows in which none of the columns has a gap, and count them."""
    for r in range(rows):
        kept[r] = 1
    for column in columns:
        source = values[column]
        for r in range(rows):
            kept[r] &= source[r] == source[r]
    count = np.uint64(0)
    for r in range(rows):
        complete = kept[r]
        kept[count] = r
        count += complete
    for j in range(len(columns)):
        source, target = values[columns[j]], out[j]
        for r in range(np.int64(count)):
            target[r] = source[kept[r]]
    return np.int64(count)  # type: ignore[return-value]


@lean_kernel
def _solve_batches(
    values: Floats,
    starts: Ints,
    groups: Ints,
    size: int,
    intercept: bool,
    basis: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """Modified Gram-Schmidt, which needs no pivoting, with one batch in each lane.

    `work` has a part for each column: its rows, its slope on each column, its mean and its floor.
    """
    width, last, zero = len(starts), len(starts) - 1, spread(0.0)
    slopes, mean, floor = size * LANES, (size + width) * LANES, (size + width + 1) * LANES
    part, share = floor + LANES, spread(1.0 / size if intercept else 0.0)
    for group in range(groups.shape[1]):
        batch, first, step = groups[0, group], groups[1, group], groups[2, group]
        for j in range(width):
            total = squares = zero
            for i in range(size):
                value = load(values, starts[j] + first + i * step)
                total, squares = total + value, squares + value * value
            centre = total * share
            for i in range(size):
                store(
                    work, j * part + i * LANES, load(values, starts[j] + first + i * step) - centre
                )
            store(work, j * part + mean, centre)
            store(work, j * part + floor, squares * spread(_SINGULAR))
        for j in range(last):
            pivot, inverse = j * part, zero
            for k in range(j, width):
                other, product = k * part, zero
                for i in range(size):
                    product = product + load(work, pivot + i * LANES) * load(
                        work, other + i * LANES
                    )
                if k == j:
                    inverse = spread(1.0) / above_or_nan(product, load(work, pivot + floor))
                    continue
                slope = product * inverse
                store(work, other + slopes + j * LANES, slope)
                for i in range(size if j < last - 1 else 0):
                    at = other + i * LANES
                    store(work, at, load(work, at) - slope * load(work, pivot + i * LANES))
        # The solution replaces the child's slopes, shifted by one to make room for the intercept.
        solution, offset = last * part + slopes, load(work, last * part + mean)
        for j in range(last - 1, -1, -1):
            slope = load(work, solution + j * LANES)
            for k in range(j + 1, last):
                known = load(work, solution + (k + 1) * LANES)
                slope = slope - load(work, k * part + slopes + j * LANES) * known
            store(work, solution + (j + 1) * LANES, slope)
            offset = offset - slope * load(work, j * part + mean)
        store(work, solution, offset)
        for j in range(width):
            total = zero
            for k in range(j, width):
                total = total + spread(basis[j, k]) * load(work, solution + k * LANES)
            store(out, j * out.shape[1] + batch, total)

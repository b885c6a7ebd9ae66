"""Least squares on many small batches of rows, solved side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Floats, Ints, kernel
from dbn.stats.block import Block
from dbn.stats.families import Families

_WORK_CELLS = 2**14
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

    def solutions(self, block: Block) -> Iterator[Floats]:
        """For each family, coefficients by batches; NaN where a batch is singular.

        Of n complete rows in batches of k, batch b has the rows b, b + n // k, b + 2 (n // k)
        and so on. Any left over are in one more batch, of the last k. Overlapping batches are
        all the runs of k rows.
        """
        shuffled = np.empty_like(block.values)
        _gather(block.values, self.order(block), shuffled)
        for columns, size in zip(
            self.families.split(self.families.columns), self.sizes, strict=True
        ):
            values = shuffled
            if block.gaps[columns].any():
                values, columns = shuffled[columns], np.arange(len(columns))
                values = values.compress(~np.isnan(values).any(axis=0), axis=1)
            yield self._solve(values, columns, int(size))

    def _solve(self, values: Floats, columns: Ints, size: int) -> Floats:
        rows, width = values.shape[1], len(columns)
        if rows < size:
            return np.empty((width, 0))
        count, step = (rows - size + 1, 1) if self.overlap else (rows // size, rows // size)
        left_over = not self.overlap and rows % size > 0
        out = np.empty((width, count + left_over))
        lanes = min(max(_WORK_CELLS // (width * size), 64 if size < 1000 else 1), 256, count)
        work = np.empty((width, size, lanes))
        _solve_batches(values, columns, 0, step, self.intercept, work, out, 0, count)
        if left_over:
            _solve_batches(values, columns, rows - size, 1, self.intercept, work, out, count, 1)
        return out


@kernel
def _gather(values: Floats, order: Ints, out: Floats) -> None:
    for column in range(len(values)):
        source, target = values[column], out[column]
        for r in range(len(order)):
            target[r] = source[np.uint64(order[r])]


@kernel
def _solve_batches(
    values: Floats,
    columns: Ints,
    first_row: int,
    step: int,
    intercept: bool,
    work: Floats,
    out: Floats,
    first_batch: int,
    count: int,
) -> None:
    """Modified Gram-Schmidt, which needs no pivoting. Every innermost loop runs across batches."""
    width, size, lanes = work.shape
    last = width - 1
    means, floors = np.zeros((width, lanes)), np.zeros((width, lanes))
    slopes, inverse = np.zeros((width, width, lanes)), np.zeros(lanes)
    for start in range(0, count, lanes):
        n = min(lanes, count - start)
        for j in range(width):
            for b in range(n):
                means[j, b] = floors[j, b] = 0.0
            for i in range(size):
                source = values[columns[j], first_row + start + i * step :]
                for b in range(n):
                    work[j, i, b] = source[b]
                    means[j, b] += source[b]
                    floors[j, b] += source[b] * source[b]
            for b in range(n):
                means[j, b] *= 1.0 / size if intercept else 0.0
            for i in range(size):
                for b in range(n):
                    work[j, i, b] -= means[j, b]
        for j in range(last):
            for k in range(j, width):
                for b in range(n):
                    slopes[j, k, b] = 0.0
                for i in range(size):
                    for b in range(n):
                        slopes[j, k, b] += work[j, i, b] * work[k, i, b]
                if k == j:
                    for b in range(n):
                        norm = slopes[j, j, b]
                        inverse[b] = 1.0 / (norm if norm > _SINGULAR * floors[j, b] else np.nan)
                    continue
                for b in range(n):
                    slopes[j, k, b] *= inverse[b]
                for i in range(size if j < last - 1 else 0):
                    for b in range(n):
                        work[k, i, b] -= slopes[j, k, b] * work[j, i, b]
        for j in range(last - 1, -1, -1):
            for k in range(j + 1, last):
                for b in range(n):
                    slopes[j, last, b] -= slopes[j, k, b] * slopes[k, last, b]
            target = out[j + 1, first_batch + start :]
            for b in range(n):
                target[b] = slopes[j, last, b]
                means[last, b] -= slopes[j, last, b] * means[j, b]
        target = out[0, first_batch + start :]
        for b in range(n):
            target[b] = means[last, b]

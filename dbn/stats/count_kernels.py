"""Compiled counting. A table's cell 0 takes the rows with a missing member; the cases follow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Codes, Flags, Floats, Ints, kernel, lean_kernel

TILE = 2048


@lean_kernel
def _tally(
    codes: Codes,
    gaps: Flags,
    weights: Floats,
    columns: Ints,
    sizes: Ints,
    table: NDArray[Any],
    index: NDArray[Any],
) -> None:
    """Add every row to the table of the given columns. No weights means that each counts once.

    `index` is scratch, of integers just wide enough for the table: narrow ones are faster.
    """
    for start in range(0, codes.shape[1], TILE):
        count = min(TILE, codes.shape[1] - start)
        for row in range(count):
            index[row] = 0
        for column in columns:
            size, tile = sizes[column], codes[column, start : start + count]
            for row in range(count):
                index[row] = index[row] * size + tile[row]
        for column in columns:
            if gaps[column]:
                tile = codes[column, start : start + count]
                for row in range(count):  # A missing code is all ones, so the index becomes -1.
                    index[row] |= tile[row] >> 15
        if len(weights):
            for row in range(count):
                table[np.uint32(index[row] + 1)] += weights[start + row]
        else:
            for row in range(count):
                table[np.uint32(index[row] + 1)] += 1


@kernel
def count_families(
    codes: Codes,
    gaps: Flags,
    weights: Floats,
    sizes: Ints,
    members: Ints,
    starts: Ints,
    bounds: Ints,
    families: Ints,
    cells: Floats,
) -> None:
    """Count each of the given families on its own."""
    index = np.empty(TILE, np.int32)
    for family in families:
        columns = members[starts[family] : starts[family + 1]]
        _tally(codes, gaps, weights, columns, sizes, cells[bounds[family] :], index)


@kernel
def count_jointly(
    codes: Codes,
    gaps: Flags,
    weights: Floats,
    sizes: Ints,
    members: Ints,
    starts: Ints,
    bounds: Ints,
    families: Ints,
    columns: Ints,
    joint: NDArray[Any],
    cells: Floats,
) -> None:
    """Count columns without gaps in one table, and sum it into the families that they cover."""
    cases = 1
    for column in columns:
        cases *= sizes[column]
    _tally(codes, gaps, weights, columns, sizes, joint, np.empty(TILE, np.int16))
    state = np.zeros(len(sizes), np.int64)
    for case in range(cases):
        if joint[1 + case]:
            for family in families:
                index = 0
                for at in range(starts[family], starts[family + 1]):
                    index = index * sizes[members[at]] + state[members[at]]
                cells[bounds[family] + 1 + index] += joint[1 + case]
        for at in range(len(columns) - 1, -1, -1):  # The next case, as on an odometer.
            state[columns[at]] += 1
            if state[columns[at]] < sizes[columns[at]]:
                break
            state[columns[at]] = 0

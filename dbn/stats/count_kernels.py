"""Compiled counting, row by row. A table's cell 0 takes the rows with a gap; the cases follow."""

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Codes, Flags, Floats, Ints, kernel, lean_kernel

TILE = 1024
_ABREAST = 8
"""Families counted in turns, since an addition to a cell must wait for the one before it."""


@lean_kernel
def _locate(
    codes: Codes, gaps: Flags, sizes: Ints, columns: Ints, start: int, cases: NDArray[np.int32]
) -> None:
    """The case of each row from `start` on, or -1 if it has a gap."""
    for row in range(len(cases)):
        cases[row] = 0
    for column in columns:
        size, tile = sizes[column], codes[column, start:]
        for row in range(len(cases)):
            cases[row] = cases[row] * size + tile[row]
    for column in columns:
        if gaps[column]:
            tile = codes[column, start:]
            for row in range(len(cases)):  # A missing code is all ones.
                cases[row] |= tile[row] >> 15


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
    """Add every row to the table of each given family. No weights means that each counts once."""
    cases = np.empty((_ABREAST, TILE + 16), np.int32)  # Padded, so rows use different cache lines.
    for first in range(0, len(families), _ABREAST):
        some = families[first : first + _ABREAST]
        firsts = np.empty(len(some), np.int64)
        for at, family in enumerate(some):
            firsts[at] = bounds[family] + 1
        for start in range(0, codes.shape[1], TILE):
            rows = min(TILE, codes.shape[1] - start)
            for at, family in enumerate(some):
                columns = members[starts[family] : starts[family + 1]]
                _locate(codes, gaps, sizes, columns, start, cases[at, :rows])
            for row in range(rows):
                weight = weights[start + row] if len(weights) else 1.0
                for at in range(len(some)):
                    cells[np.uint64(firsts[at] + cases[at, row])] += weight

"""Kernels that copy decoded columns into a block, and check them on the way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Codes, Flags, Floats, lean_kernel


@lean_kernel
def copy_numbers(
    source: NDArray[Any], values: Floats, column: int, row: int, suspect: Flags
) -> None:
    """Copy columns to `values[column:, row:]`, and mark those that hold a NaN or an infinity."""
    for j in range(len(source)):
        numbers, target, check = source[j], values[column + j, row:], 0.0
        for r in range(len(numbers)):
            target[r] = value = np.float64(numbers[r])
            check += value * 0.0
        if check != 0.0:
            suspect[column + j] = True


@lean_kernel
def mark_used(indices: NDArray[np.int32], used: Flags) -> None:
    """Mark the dictionary entries that occur. This mostly ends after a few rows."""
    left = len(used)
    for index in indices:
        if not used[index]:
            used[index] = True
            left -= 1
            if left == 0:
                return


@lean_kernel
def translate(indices: NDArray[np.int32], table: Codes, codes: Codes) -> None:
    for r in range(len(indices)):
        codes[r] = table[np.uint32(indices[r])]

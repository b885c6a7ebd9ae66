"""Measures of location and spread that outliers do not move. Each works along rows, past NaN."""

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints

NORMAL_MAD = 0.6744897501960817
"""The median absolute value of a standard normal variable."""

# Honest values thin out gradually, however skewed they are. Faults lie beyond an empty stretch.
_GAP = 4.0
_GAP_BEYOND_TIES = 30.0
_NEAREST_FENCE = 6 / NORMAL_MAD


def quantiles(values: Floats, *levels: float | Floats) -> list[Floats]:
    """Interpolated as NumPy's are. A level may differ by row; a row with no values gives NaN."""
    if not values.shape[1]:
        return [np.full(len(values), np.nan) for _ in levels]
    ordered = np.sort(values, axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    found = []
    for level in levels:
        position = level * last
        below, above = (_at(ordered, side(position)) for side in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):
            between = below * (1 - position % 1) + above * (position % 1)
        found.append(np.where(below == above, below, between))
    return found


def medians(values: Floats) -> Floats:
    return quantiles(values, 0.5)[0]


def fences(deviations: Floats) -> Floats:
    """How far from 0 a value may lie and still belong with the others."""
    sizes = np.sort(np.abs(deviations), axis=1)
    count, ties = np.count_nonzero(sizes == sizes, axis=1), np.count_nonzero(sizes == 0, axis=1)
    # Where most values are tied, as in a 0/1 column, the others alone say what is typical.
    tied = 2 * ties > count
    first = np.where(tied, ties + (count - ties) // 4, count // 2)
    ratio = np.where(tied, _GAP_BEYOND_TIES, _GAP)[:, np.newaxis]
    with np.errstate(over="ignore"):
        reach = np.maximum(ratio * sizes, _NEAREST_FENCE * _at(sizes, first)[:, np.newaxis])
    following = np.concatenate([sizes[:, 1:], np.full((len(sizes), 1), np.nan)], axis=1)
    is_last = ~(following <= reach) & (np.arange(sizes.shape[1]) >= first[:, np.newaxis])
    found = _at(reach, is_last.argmax(axis=1))
    return np.where(found > 0, found, np.inf)


def beyond_fences(values: Floats) -> Flags:
    """True for each value that an empty stretch parts from the rest of its row."""
    deviations = values - medians(values)[:, np.newaxis]
    return np.abs(deviations) > fences(deviations)[:, np.newaxis]


def _at(matrix: Floats, columns: Ints | Floats) -> Floats:
    return matrix[np.arange(len(matrix)), np.minimum(columns, matrix.shape[1] - 1).astype(int)]

"""Measures of location and spread that outliers do not move. Each works along rows, past NaN."""

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints

NORMAL_MAD = 0.6744897501960817
"""The median absolute value of a standard normal variable."""

# Honest values thin out gradually, however skewed they are. Faults lie beyond an empty stretch.
_GAP = 4.0
_GAP_BEYOND_TIES = 30.0
_NEAREST_FENCE = 6 / NORMAL_MAD

# The sizes of the codes that loggers and databases write where they have no value.
_PLACEHOLDERS = np.array(
    [999.9, 9999.9, 32767, 32768, 65535, 2**31 - 1, 2**31, *(10**n - 1 for n in range(3, 11))]
)
_FILL_VALUE = 1e30


def quantiles(values: Floats, *levels: float | Floats) -> list[Floats]:
    """Interpolated as NumPy's are. A level may differ by row; a row with no values gives NaN."""
    if not values.shape[1]:
        return [np.full(len(values), np.nan) for _ in levels]
    ordered = np.sort(values, axis=1)
    last = np.maximum(present(ordered) - 1, 0)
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


def centred(values: Floats) -> Floats:
    return values - medians(values)[:, np.newaxis]


def present(values: Floats) -> Ints:
    return np.count_nonzero(values == values, axis=1)


def mostly_zero(deviations: Floats) -> Flags:
    return 2 * np.count_nonzero(deviations == 0, axis=1) > present(deviations)


def resolutions(values: Floats) -> Floats:
    """The step of a row that is quantised, such as 1 for counts; 0 for one that is not."""
    steps = np.diff(np.sort(values, axis=1), axis=1)
    positive = steps > 0
    least = np.min(steps, axis=1, where=positive, initial=np.inf)
    recurs = np.count_nonzero(positive & (steps < 1.000001 * least[:, np.newaxis]), axis=1) >= 3
    return np.where((recurs | mostly_zero(steps)) & positive.any(axis=1), least, 0.0)


@np.errstate(all="ignore")
def fences(deviations: Floats) -> tuple[Floats, Floats]:
    """How far below and above 0 a value may lie and still belong with the others."""
    sizes = np.sort(np.abs(deviations), axis=1)
    count, ties = present(sizes), np.count_nonzero(sizes == 0, axis=1)
    # Where most values are tied, as in a 0/1 column, the nearest of the others set the scale.
    tied = 2 * ties > count
    unit = _at(sizes, np.where(tied, ties + np.minimum((count - ties) // 4, 8), count // 2))
    unit = np.where(unit > 0, unit, np.inf)[:, np.newaxis]
    gap = np.where(tied, _GAP_BEYOND_TIES, _GAP)[:, np.newaxis]
    nearest = np.maximum(gap, _NEAREST_FENCE) * unit
    found = np.repeat(nearest.T, 2, axis=0)
    # Only values whose reach passes the nearest fence can move it, and they are few.
    tail = max(np.count_nonzero(sizes * gap > nearest, axis=1).max(initial=0), 1)
    ordered = np.sort(np.nan_to_num(deviations), axis=1)
    for at, side in enumerate([-ordered[:, :tail][:, ::-1], ordered[:, -tail:]]):
        side = np.pad(np.maximum(side, 0), ((0, 0), (1, 1)), constant_values=(0, np.nan))
        # The further out a tail has reached, the heavier it is, and the wider its honest gaps.
        reach = np.maximum(side * np.maximum(gap, np.sqrt(side / unit)), nearest)[:, :-1]
        found[at] = _at(reach, np.argmin(side[:, 1:] <= reach, axis=1))
    return -found[0], found[1]


def beyond_fences(deviations: Floats) -> Flags:
    """True for each deviation that an empty stretch parts from the rest of its row."""
    low, high = fences(deviations)
    return (deviations < low[:, np.newaxis]) | (deviations > high[:, np.newaxis])


@np.errstate(all="ignore")
def faults(values: Floats) -> Flags:
    """True for each value that is beyond the fences of its row, or is a placeholder."""
    deviations = centred(values)
    marked = np.zeros(values.shape, dtype=bool)
    for ends in (np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)):
        for at in np.flatnonzero(is_placeholder(ends)):
            sizes, same = np.abs(deviations[at]), values[at] == ends[at]
            if same.sum() > 1 and sizes[same][0] > _NEAREST_FENCE * np.nanmedian(sizes):
                marked[at] |= same
    if marked.any():
        deviations = centred(np.where(marked, np.nan, values))
    return marked | beyond_fences(deviations)


def is_placeholder(values: Floats) -> Flags:
    return np.isin(np.abs(values), _PLACEHOLDERS) | (np.abs(values) >= _FILL_VALUE)


def is_skewed(values: Floats) -> Flags:
    """Lopsided even in its middle half, with a tail that thins out instead of forming a bump."""
    low, middle, high = quantiles(values, 0.25, 0.5, 0.75)
    lean, spread = high + low - 2 * middle, np.maximum(high - low, 1e-300)
    skewed = np.abs(lean) / spread > 0.05 + 3 / np.sqrt(np.maximum(present(values), 1))
    for at in np.flatnonzero(skewed):
        distances = (values[at] - middle[at]) * np.sign(lean[at]) / spread[at]
        # Each band reaches 1.6 times as far as the last, so that even a heavy tail thins.
        bands = np.log(distances[(distances >= 0.9) & (distances < np.inf)] / 0.9) / np.log(1.6)
        counts = np.bincount(bands.astype(int), minlength=1)
        fewest = np.minimum.accumulate(counts)
        skewed[at] = np.all(counts - fewest <= 3 * np.sqrt(counts + fewest))
    return skewed


def _at(matrix: Floats, columns: Ints | Floats) -> Floats:
    return matrix[np.arange(len(matrix)), np.minimum(columns, matrix.shape[1] - 1).astype(int)]

"""Kernels that build and merge the triangular factors of families.

A family's factor is the upper triangular R for which R'R is the weighted scatter of its columns
about their means.
"""

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints, kernel

TILE = 512
"""Rows handled at a time, so that a family's columns stay in the first-level cache."""


@kernel
def absorb(factor: Floats, tile: Floats, rows: int) -> None:
    """Add rows to a factor by Householder reflections. `tile` is columns by rows, and is spent."""
    width = len(factor)
    for j in range(width):
        pivot = tile[j]
        below = 0.0
        for r in range(rows):
            below += pivot[r] * pivot[r]
        if below == 0.0:
            continue
        norm = np.sqrt(factor[j, j] ** 2 + below)
        head = factor[j, j] + norm
        for k in range(j + 1, width):
            other = tile[k]
            product = 0.0
            for r in range(rows):
                product += pivot[r] * other[r]
            step = (product + head * factor[j, k]) / norm
            factor[j, k] = step - factor[j, k]  # Negated, which keeps the diagonal positive.
            step /= head
            for r in range(rows):
                other[r] -= step * pivot[r]
        factor[j, j] = norm


@kernel
def cholesky(matrix: Floats, floors: Floats) -> bool:
    """Factor the upper triangle in place, and say whether every pivot was above its floor.

    A pivot that is not leaves a row of zeros, as for a column that the earlier ones determine.
    """
    clear = True
    for j in range(len(matrix)):
        row = matrix[j]
        if row[j] > floors[j]:
            scale = 1.0 / np.sqrt(row[j])
        else:
            scale = 0.0
            clear = clear and floors[j] == 0.0
        for k in range(len(row)):
            row[k] = row[k] * scale if k >= j else 0.0
        for i in range(j + 1, len(row)):
            target, source, lead = matrix[i, i:], row[i:], row[i]
            for k in range(len(target)):
                target[k] -= lead * source[k]
    return clear


@kernel
def _load(
    values: Floats,
    gaps: Flags,
    columns: Ints,
    centres: Floats,
    weights: Floats,
    first: int,
    tile: Floats,
    roots: Floats,
    sums: Floats,
) -> float:
    """Fill a tile with sqrt(weight) * (value - centre), and add weight * (value - centre) to sums.

    A row with a gap has no weight. Returns the tile's weight.
    """
    rows = min(TILE, values.shape[1] - first)
    plain = len(weights) == 0
    for column in columns:
        plain = plain and not gaps[column]
    total = float(rows)
    if not plain:
        own = weights[first:]
        for r in range(rows):
            roots[r] = np.sqrt(own[r]) if len(own) else 1.0
        for column in columns:
            if gaps[column]:
                source = values[column, first:]
                for r in range(rows):
                    roots[r] = roots[r] if source[r] == source[r] else 0.0
        total = 0.0
        for r in range(rows):
            total += roots[r] * roots[r]
    for j in range(len(columns)):
        source, target, centre, shifted = values[columns[j], first:], tile[j], centres[j], 0.0
        if plain:
            for r in range(rows):
                target[r] = source[r] - centre
                shifted += source[r] - centre
        else:
            for r in range(rows):
                value = (source[r] - centre) * roots[r]
                target[r] = value = value if roots[r] > 0.0 else 0.0
                shifted += value * roots[r]
        sums[j] += shifted
    return total


@kernel
def _add_products(tile: Floats, rows: int, width: int, products: Floats) -> None:
    """Add the tile's cross-products to an upper triangle, two by two to halve the loads."""
    for i in range(0, width, 2):
        next_i = min(i + 1, width - 1)
        a, b = tile[i], tile[next_i]
        for j in range(i, width, 2):
            next_j = min(j + 1, width - 1)
            c, d = tile[j], tile[next_j]
            ac = ad = bc = bd = 0.0
            for r in range(rows):
                ac += a[r] * c[r]
                ad += a[r] * d[r]
                bc += b[r] * c[r]
                bd += b[r] * d[r]
            products[i * width + j] += ac
            if next_j > j:
                products[i * width + next_j] += ad
            if next_i > i:
                products[next_i * width + j] += bc
            if next_i > i and next_j > j:
                products[next_i * width + next_j] += bd


@kernel
def summarize_families(
    values: Floats,
    gaps: Flags,
    columns: Ints,
    starts: Ints,
    squares: Ints,
    weights: Floats,
    tolerance: float,
    totals: Floats,
    means: Floats,
    factors: Floats,
    tile: Floats,
) -> None:
    """Fill each family's total weight, means and factor. `means` comes in as rough centres.

    Cross-products are fast but square the condition number, so a family with a pivot below
    `tolerance` times its column's sum of squares is done again by reflections.
    `weights` has a row for each family or one for all; with no columns, every weight is 1.
    """
    count = values.shape[1]
    sums, floors, roots = np.zeros(len(columns)), np.zeros(len(tile)), np.zeros(TILE)
    for first in range(0, count, TILE):
        for f in range(len(totals)):
            a, b, own = starts[f], starts[f + 1], weights[f % len(weights)]
            totals[f] += _load(
                values, gaps, columns[a:b], means[a:b], own, first, tile, roots, sums[a:b]
            )
            _add_products(tile, min(TILE, count - first), b - a, factors[squares[f] :])
    for f in range(len(totals)):
        if totals[f] == 0.0:
            continue
        a, b, own = starts[f], starts[f + 1], weights[f % len(weights)]
        factor = factors[squares[f] : squares[f + 1]].reshape(b - a, b - a)
        for i in range(b - a):
            floors[i] = tolerance * factor[i, i]
            means[a + i] += sums[a + i] / totals[f]
            for j in range(i, b - a):
                factor[i, j] -= sums[a + i] * sums[a + j] / totals[f]
        if not cholesky(factor, floors):
            factor[:] = 0.0
            for first in range(np.int64(0), count, TILE):
                _load(values, gaps, columns[a:b], means[a:b], own, first, tile, roots, sums[a:b])
                absorb(factor, tile, min(TILE, count - first))


@kernel
def merge_factors(starts: Ints, squares: Ints, into: Floats, other: Floats, extra: Floats) -> None:
    """For each family, add to `into` the rows of the other factor and one extra row."""
    for f in range(len(starts) - 1):
        width = starts[f + 1] - starts[f]
        tile = np.zeros((width, width + 1))
        for j in range(width):
            for i in range(j + 1):
                tile[j, i] = other[squares[f] + i * width + j]
            tile[j, width] = extra[starts[f] + j]
        absorb(into[squares[f] : squares[f + 1]].reshape(width, width), tile, width + 1)

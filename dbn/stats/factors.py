"""Kernels that build and merge the triangular factors of families.

A family's factor is the upper triangular R for which R'R is the weighted scatter of its columns
about their means.
"""

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints, kernel, lean_kernel

TILE = 512
"""Rows handled at a time, so that a family's columns stay in the first-level cache."""


@lean_kernel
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


@lean_kernel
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


@lean_kernel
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
    """Fill a tile with sqrt(weight) * (value - centre), and return the weight of its rows.

    A row with a gap has no weight. Each column's row of `sums` gains the weighted sum and the
    weighted sum of squares of value - centre.
    """
    rows = min(len(roots), values.shape[1] - first)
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
        source, target, centre = values[columns[j], first:], tile[j], centres[j]
        shifted = squares = 0.0
        if plain:
            for r in range(rows):
                target[r] = value = source[r] - centre
                shifted += value
                squares += value * value
        else:
            for r in range(rows):
                value = (source[r] - centre) * roots[r]
                target[r] = value = value if roots[r] > 0.0 else 0.0
                shifted += value * roots[r]
                squares += value * value
        sums[j, 0] += shifted
        sums[j, 1] += squares
    return total


@lean_kernel
def _add_products(tile: Floats, slots: Ints, rows: int, products: Floats) -> None:
    """Add the cross-products of some of the tile's columns to a matrix, above its diagonal.

    They are taken two by two, which halves the loads.
    """
    width = len(slots)
    for i in range(0, width - 1, 2):
        a, b = tile[slots[i]], tile[slots[i + 1]]
        for j in range(i + 1, width, 2):
            c, d = tile[slots[j]], tile[slots[min(j + 1, width - 1)]]
            ac = ad = bc = bd = 0.0
            for r in range(rows):
                ac += a[r] * c[r]
                ad += a[r] * d[r]
                bc += b[r] * c[r]
                bd += b[r] * d[r]
            products[i * width + j] += ac
            products[(i + 1) * width + j] += bc
            if j + 1 < width:
                products[i * width + j + 1] += ad
                products[(i + 1) * width + j + 1] += bd


@lean_kernel
def sum_products(
    values: Floats,
    gaps: Flags,
    weights: Floats,
    columns: Ints,
    centres: Floats,
    starts: Ints,
    squares: Ints,
    slots: Ints,
    tile: Floats,
    roots: Floats,
    totals: Floats,
    sums: Floats,
    products: Floats,
) -> None:
    """Add up each family's weight, and its sums and cross-products about the centres.

    `columns`, `centres` and `sums` list the members of the families, and then the shared columns.
    Those fill the top of the tile once, for all the families that have neither gaps nor weights
    of their own; each other family borrows the rest. `slots` is each member's place in the tile.
    `weights` has a row for each family or one for all; with no columns, every weight is 1.
    """
    count, step, end = values.shape[1], len(roots), starts[-1]
    shared, top = columns[end:], len(columns) - end
    for first in range(np.int64(0), count, step):
        own = weights[0]
        total = _load(values, gaps, shared, centres[end:], own, first, tile, roots, sums[end:])
        for f in range(len(totals)):
            a, b, own = starts[f], starts[f + 1], weights[f % len(weights)]
            if slots[a] < top:
                totals[f] += total
            else:
                totals[f] += _load(
                    values, gaps, columns[a:b], centres[a:], own, first, tile[top:], roots, sums[a:]
                )
            _add_products(tile, slots[a:b], min(step, count - first), products[squares[f] :])


@kernel
def factorize(
    values: Floats,
    gaps: Flags,
    weights: Floats,
    columns: Ints,
    means: Floats,
    starts: Ints,
    squares: Ints,
    tolerance: float,
    tile: Floats,
    roots: Floats,
    totals: Floats,
    sums: Floats,
    factors: Floats,
) -> None:
    """Turn what `sum_products` leaves into factors, and the centres into means.

    Cross-products are fast but square the condition number, so a family with a pivot below
    `tolerance` times its column's sum of squares is done again by reflections.
    """
    count, step, floors = values.shape[1], len(roots), np.empty(len(tile))
    for f in range(len(totals)):
        if totals[f] == 0.0:
            continue
        a, b, own = starts[f], starts[f + 1], weights[f % len(weights)]
        factor = factors[squares[f] : squares[f + 1]].reshape(b - a, b - a)
        for i in range(b - a):
            factor[i, i], floors[i] = sums[a + i, 1], tolerance * sums[a + i, 1]
            means[a + i] += sums[a + i, 0] / totals[f]
            for j in range(i, b - a):
                factor[i, j] -= sums[a + i, 0] * sums[a + j, 0] / totals[f]
        if not cholesky(factor, floors):
            factor[:] = 0.0
            for first in range(np.int64(0), count, step):
                _load(values, gaps, columns[a:b], means[a:], own, first, tile, roots, sums[a:])
                absorb(factor, tile, min(step, count - first))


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

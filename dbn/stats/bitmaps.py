"""Compiled counting of small tables, 64 rows to a word.

Each state of each column has a bitmap of the rows that hold it. A cell's count is then the number
of bits that the bitmaps of its states have in common, and a row with a gap is in none of them.
"""

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Codes, Flags, Floats, Ints, aligned, lean_kernel
from dbn.stats.families import Families, offsets

Words = NDArray[np.uint64]

TILE = 2**14
"""Rows handled at a time, so that a family's bitmaps stay in the first-level cache."""

# The work grows with the cells and the states. Past these, counting row by row is quicker.
_MOST_CELLS = 256
_MOST_STATES = 16


@lean_kernel
def _mark(codes: Codes, state: np.int16, bitmap: NDArray[np.uint16]) -> None:
    """Neighbouring rows go to neighbouring words, not bits, since only that order vectorises."""
    for at in range(len(bitmap)):
        bitmap[at] = 0
    for place in range(16):
        some, bit = codes[place * len(bitmap) : (place + 1) * len(bitmap)], np.uint16(1 << place)
        for at in range(len(some)):
            bitmap[at] |= bit if some[at] == state else np.uint16(0)


@lean_kernel
def _in_both(one: Words, other: Words) -> int:
    """The compiler knows this way to count a word's bits, and uses the processor's own."""
    total = np.int64(0)
    for at in range(len(one)):
        word = one[at] & other[at]
        word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
        pairs = np.uint64(0x3333333333333333)
        word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
        word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
    return int(total)


@lean_kernel
def _add_family(
    bitmaps: Words, firsts: Ints, sizes: Ints, columns: Ints, masks: Words, table: Floats
) -> int:
    """Add to the family's cells, and return how many rows that was.

    `masks[k]` is kept as the rows that agree with the configuration on its first k parents.
    """
    child, configurations, counted = columns[-1], 1, 0
    for parent in columns[:-1]:
        configurations *= sizes[parent]
    for configuration in range(configurations):
        stride = configurations
        for depth, parent in enumerate(columns[:-1]):
            stride //= sizes[parent]
            if configuration % stride == 0:
                own = bitmaps[firsts[parent] + configuration // stride % sizes[parent]]
                wider, narrower = masks[depth], masks[depth + 1]
                for at in range(len(own)):
                    narrower[at] = wider[at] & own[at]
        for state in range(sizes[child]):
            rows = _in_both(bitmaps[firsts[child] + state], masks[len(columns) - 1])
            table[configuration * sizes[child] + state] += rows
            counted += rows
    return counted


@lean_kernel
def _count(
    codes: Codes,
    sizes: Ints,
    members: Ints,
    starts: Ints,
    bounds: Ints,
    families: Ints,
    cells: Floats,
    firsts: Ints,
    bitmaps: Words,
    quarters: NDArray[np.uint16],
    masks: Words,
) -> None:
    """A column's bitmaps begin at its entry in `firsts`. `quarters` is a view of them."""
    for start in range(0, codes.shape[1], TILE):
        rows = min(TILE, codes.shape[1] - start)
        for column in range(len(codes)):
            own, first = codes[column, start : start + rows], firsts[column]
            for state in range(firsts[column + 1] - first):
                _mark(own, np.int16(state), quarters[first + state])
        for family in families:
            columns, table = members[starts[family] : starts[family + 1]], cells[bounds[family] :]
            table[0] += rows - _add_family(bitmaps, firsts, sizes, columns, masks, table[1:])


def count_small(
    codes: Codes, sizes: Ints, families: Families, bounds: Ints, cells: Floats
) -> Flags:
    """Add to `cells` the families that are quicker this way, and tell which they were."""
    members, starts = families.columns, families.starts
    spans = np.maximum(sizes[members], 1)  # A child with no value still has its parents' cases.
    small = np.multiply.reduceat(spans, starts[:-1]) <= _MOST_CELLS
    small &= np.maximum.reduceat(spans, starts[:-1]) <= _MOST_STATES
    used = np.bincount(members[np.repeat(small, families.widths)], minlength=len(sizes)) > 0
    firsts, words = offsets(sizes * used), -(-min(codes.shape[1], TILE) // 64)
    bitmaps, masks = (
        aligned(count, words).view(np.uint64) for count in (firsts[-1], families.widths.max())
    )
    masks[0] = ~np.uint64(0)
    scratch = (firsts, bitmaps, bitmaps.view(np.uint16), masks)
    _count(codes, sizes, members, starts, bounds, np.flatnonzero(small), cells, *scratch)
    return small

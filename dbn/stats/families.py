"""Many regressions described by two flat arrays, so that one kernel call serves them all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Floats, Ints


def offsets(sizes: Ints) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Families:
    """Each family is a run of `columns`: the positions of its parents and then of its child.

    A family has as many coefficients as columns (the intercept, then one for each parent), so
    flat arrays of means and of coefficients share `starts`.
    """

    columns: Ints
    starts: Ints

    @classmethod
    def of(cls, families: Iterable[Sequence[int] | Ints]) -> "Families":
        members = list(families)
        columns = np.array([column for family in members for column in family], dtype=np.int64)
        return cls(columns, offsets(np.array([len(family) for family in members], dtype=np.int64)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def square_starts(self) -> Ints:
        """`starts` for a flat array that holds one width-by-width matrix for each family."""
        return offsets(self.widths**2)

    @cached_property
    def owners(self) -> Ints:
        """The family of each entry of a flat array."""
        return np.repeat(np.arange(len(self)), self.widths)

    @property
    def children(self) -> Ints:
        return self.columns[self.starts[1:] - 1]

    def span(self, family: int) -> slice:
        return slice(self.starts[family], self.starts[family + 1])

    def split(self, flat: NDArray[Any]) -> list[NDArray[Any]]:
        """Each family's part of a flat array."""
        bounds = self.starts.tolist()
        return [flat[start:end] for start, end in pairwise(bounds)]

    def square(self, flat: Floats, family: int) -> Floats:
        width = self.widths[family]
        return flat[self.square_starts[family] : self.square_starts[family + 1]].reshape(width, -1)

    def in_parts(self, rows: int, cells: int = 2**20) -> Iterator[tuple[slice, slice, "Families"]]:
        """Runs of families small enough that a matrix of families by rows stays in the cache.

        With each come its slices of per-family and of per-coefficient arrays.
        """
        step = max(1, cells // max(rows, 1))
        for first in range(0, len(self), step):
            starts = self.starts[first : first + step + 1]
            flat = slice(starts[0], starts[-1])
            yield slice(first, first + step), flat, Families(self.columns[flat], starts - starts[0])

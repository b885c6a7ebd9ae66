"""How often each joint state of each family occurs: all that a probability table needs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbn.errors import InputError
from dbn.stats.arrays import Floats, Ints
from dbn.stats.bitmaps import count_small
from dbn.stats.block import Block, Layout, States, union
from dbn.stats.count_kernels import count_families
from dbn.stats.families import Families, offsets
from dbn.stats.passes import Pass

TABLES_AT_THE_LIMIT = 8
"""All tables together may have this many times the cells that one may have."""


@dataclass(frozen=True, eq=False)
class Axes:
    """The columns that span each family's table, the child last."""

    columns: tuple[str, ...]
    """The layout's discrete columns."""
    families: Families
    max_cells: int

    @classmethod
    def of(cls, layout: Layout, families: Sequence[Sequence[str]], max_cells: int) -> "Axes":
        return cls(layout.discrete, Families.of(map(layout.positions, families)), max_cells)

    def bounds(self, sizes: Ints) -> Ints:
        """Where each table begins among all cells, and the end. Refuses tables past the limit."""
        spans, starts = sizes[self.families.columns], self.families.starts[:-1]
        # Logarithms find the giants first, whose products would overflow.
        magnitudes = np.add.reduceat(np.log2(np.maximum(spans, 1)), starts)
        if magnitudes.max() > math.log2(self.max_cells) + 1e-9:
            raise self._too_large(int(magnitudes.argmax()), sizes, f"{self.max_cells:,}")
        cells = np.multiply.reduceat(spans, starts)
        if cells.sum() > TABLES_AT_THE_LIMIT * self.max_cells:
            limit = (
                f"{TABLES_AT_THE_LIMIT * self.max_cells:,} for all tables together, "
                f"which have {cells.sum():,}"
            )
            raise self._too_large(int(cells.argmax()), sizes, limit)
        return offsets(1 + cells)

    def _too_large(self, number: int, sizes: Ints, limit: str) -> InputError:
        family = self.families.columns[self.families.span(number)]
        cells = math.prod(sizes[family].tolist())
        widest = family[sizes[family].argmax()]
        amount = f"{cells:,}" if cells < 10**15 else f"10^{int(math.log10(cells))}"
        return InputError(
            f"The table of node {self.columns[family[-1]]!r} would have at least {amount} cells, "
            f"and the limit is {limit}. It has {len(family) - 1:,} parents, and "
            f"{self.columns[widest]!r} has {sizes[widest]:,} states. Remove parents, group states, "
            'or, where all have two states, make it noisy-OR (type = "noisy_or" in a TOML graph).'
        )


@dataclass(frozen=True, eq=False)
class Counts:
    """The cells that occur, so that a file's summary is never much larger than the file."""

    axes: Axes
    states: tuple[States, ...]
    """What the codes of each column mean here."""
    cells: Ints
    """Ascending. A table's first cell is for its skipped rows, and its cases follow."""
    weights: Floats

    def merge(self, other: "Counts") -> "Counts":
        if self.states == other.states and np.array_equal(self.cells, other.cells):
            return replace(self, weights=self.weights + other.weights)
        states = tuple(
            ours if ours == theirs else union(ours, theirs)
            for ours, theirs in zip(self.states, other.states, strict=True)
        )
        both = np.concatenate([self._cells_under(states), other._cells_under(states)])
        cells, position = np.unique(both, return_inverse=True)
        weights = np.bincount(position, np.concatenate([self.weights, other.weights]))
        return Counts(self.axes, states, cells, weights.astype(np.float64))

    def tables(self, states: Mapping[str, States]) -> list[tuple[Floats, float]]:
        """For each family, its counts as configurations by states, and the rows that it skipped."""
        wanted = tuple(states[name] for name in self.axes.columns)
        sizes = sizes_of(wanted)
        bounds = self.axes.bounds(sizes)
        dense = np.zeros(bounds[-1])
        dense[self._cells_under(wanted)] = self.weights
        widths = sizes[self.axes.families.children]
        return [
            (dense[start + 1 : end].reshape(-1, width), float(dense[start]))
            for start, end, width in zip(bounds[:-1], bounds[1:], widths, strict=True)
        ]

    def _cells_under(self, states: tuple[States, ...]) -> Ints:
        """The numbers that our cells have when columns are coded by `states`, which cover ours."""
        if states == self.states:
            return self.cells
        axes, old_sizes, new_sizes = self.axes, sizes_of(self.states), sizes_of(states)
        old_bounds, new_bounds = axes.bounds(old_sizes), axes.bounds(new_sizes)
        new_code = _translation(self.states, states)
        first_code = offsets(old_sizes)
        members, starts = axes.families.columns, axes.families.starts

        family = np.searchsorted(old_bounds, self.cells, side="right") - 1
        index = self.cells - old_bounds[family] - 1
        cells = new_bounds[family] + (index >= 0)
        member, stride = starts[family + 1] - 1, np.ones_like(cells)
        todo = np.flatnonzero(index >= 0)
        while len(todo):  # One digit of every cell at a time, from the child to the first parent.
            column = members[member[todo]]
            index[todo], code = np.divmod(index[todo], old_sizes[column])
            cells[todo] += stride[todo] * new_code[first_code[column] + code]
            stride[todo] *= new_sizes[column]
            member[todo] -= 1
            todo = todo[member[todo] >= starts[family[todo]]]
        return cells


@dataclass(frozen=True)
class CountPass(Pass[Counts]):
    axes: Axes

    @property
    def storable(self) -> bool:
        return True

    def summarize(self, block: Block) -> Counts:
        axes, sizes = self.axes, sizes_of(block.states)
        bounds = axes.bounds(sizes)
        dense = np.zeros(bounds[-1])
        left = np.arange(len(axes.families))
        if block.weights is None:
            left = left[~count_small(block.codes, sizes, axes.families, bounds, dense)]
        if len(left):
            weights = np.empty(0) if block.weights is None else block.weights
            gaps = np.array([name in block.incomplete for name in axes.columns])
            members = (axes.families.columns, axes.families.starts)
            count_families(block.codes, gaps, weights, sizes, *members, bounds, left, dense)
        cells = np.flatnonzero(dense)
        return Counts(axes, block.states, cells, dense[cells])


def sizes_of(states: Sequence[States]) -> Ints:
    return np.fromiter(map(len, states), np.int64, len(states))


def _translation(old: Sequence[States], new: Sequence[States]) -> Ints:
    """The new code of every old code, one column after another."""
    codes: list[int] = []
    for ours, theirs in zip(old, new, strict=True):
        code_of = {state: code for code, state in enumerate(theirs)}
        codes += [code_of[state] for state in ours]
    return np.array(codes, dtype=np.int64)

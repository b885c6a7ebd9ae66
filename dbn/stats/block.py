"""A block: rows in memory, as every pass sees them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dbn.stats.arrays import Codes, Flags, Floats, Ints

State = str | int | float | bool
States = tuple[State, ...]

MISSING = -1
"""The code of a missing discrete value. A missing continuous value is NaN."""

MAX_STATES = int(np.iinfo(np.int16).max)

ROW_BITS = 40
"""A row's id is its file's position in the listing, shifted by this, plus its row number."""


@dataclass(frozen=True)
class Layout:
    """Which columns a job reads, and where each sits in a block."""

    continuous: tuple[str, ...] = ()
    discrete: tuple[str, ...] = ()
    absent: frozenset[str] = frozenset()
    """Those of the above that are not read, such as hidden nodes. They are missing in every row."""
    states: Mapping[str, States] = field(default_factory=dict)
    """States known beforehand. A stored `1` or `True` matches the state "1" or "true"."""
    allow_new_states: bool = False
    """Whether a value outside a column's known states is passed on instead of refused."""
    weights: str | None = None
    carried: tuple[str, ...] = ()
    """Columns that are only copied to the output."""

    @cached_property
    def position(self) -> dict[str, int]:
        """Each column's row in `Block.values` or, if it is discrete, in `Block.codes`."""
        return {
            name: at for names in (self.continuous, self.discrete) for at, name in enumerate(names)
        }

    def positions(self, names: Iterable[str]) -> Ints:
        return np.array([self.position[name] for name in names], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Block:
    """Rows stored by column. Both matrices are C-contiguous, and passes never write to them."""

    layout: Layout
    values: Floats
    """Continuous columns by rows; finite or NaN."""
    codes: Codes
    """Discrete columns by rows; positions in `states`, or MISSING."""
    states: tuple[States, ...]
    """For each discrete column, the known states in order and then those met in this block."""
    ids: Ints
    """Names each row within the dataset, whatever the worker or the order of reading."""
    incomplete: frozenset[str] = frozenset()
    """The columns that may have a missing value. The others need no check."""
    weights: Floats | None = None
    carried: Any = None
    """The layout's carried columns, in a form that only storage looks into."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def files(self) -> Ints:
        """The position in the listing of the file that each row came from."""
        return self.ids >> ROW_BITS

    @cached_property
    def gaps(self) -> Flags:
        """`incomplete` for the rows of `values`, as kernels take it."""
        return np.array([name in self.incomplete for name in self.layout.continuous], dtype=bool)

    def take(self, rows: Ints) -> "Block":
        """The given rows, in the given order."""
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            codes=self.codes.take(rows, axis=1),
            ids=self.ids[rows],
            weights=None if self.weights is None else self.weights[rows],
            carried=None,
        )

    def recode(self, states: Mapping[str, States]) -> "Block":
        """The same rows, coded by the given states. A value outside them becomes missing."""
        names = self.layout.discrete
        wanted = tuple(states.get(name, own) for name, own in zip(names, self.states, strict=True))
        if wanted == self.states:
            return self
        codes, incomplete = self.codes.copy(), set(self.incomplete)
        for at, (old, new) in enumerate(zip(self.states, wanted, strict=True)):
            if old != new:
                code_of = {state: code for code, state in enumerate(new)}
                table = [code_of.get(state, MISSING) for state in old]
                if MISSING in table:
                    incomplete.add(names[at])
                codes[at] = np.array([*table, MISSING], dtype=np.int16)[self.codes[at]]
        return replace(self, codes=codes, states=wanted, incomplete=frozenset(incomplete))


def union(*states: States) -> States:
    """The states of all the arguments, in order of first appearance."""
    return tuple(dict.fromkeys(state for some in states for state in some))


def concatenate(blocks: Sequence[Block]) -> Block:
    """The rows of blocks with one layout, one after another. States are matched by value."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    states = {
        name: union(*(block.states[at] for block in blocks))
        for at, name in enumerate(first.layout.discrete)
    }
    weights = [block.weights for block in blocks if block.weights is not None]
    return Block(
        layout=first.layout,
        values=np.concatenate([block.values for block in blocks], axis=1),
        codes=np.concatenate([block.recode(states).codes for block in blocks], axis=1),
        states=tuple(states.values()),
        ids=np.concatenate([block.ids for block in blocks]),
        incomplete=frozenset().union(*(block.incomplete for block in blocks)),
        weights=np.concatenate(weights) if weights else None,
    )

"""Where few rows have gaps, EM brings those to the driver and reads the data no more."""

from dataclasses import dataclass, replace

import numpy as np

from dbn.stats.block import Block, concatenate
from dbn.stats.passes import Pass


@dataclass(frozen=True)
class Gathered:
    block: Block | None
    """None once there are more rows than the cap."""
    cap: int

    def merge(self, other: "Gathered") -> "Gathered":
        ours, theirs = self.block, other.block
        if ours is None or theirs is None or len(ours) + len(theirs) > self.cap:
            return Gathered(None, self.cap)
        return Gathered(concatenate([ours, theirs]), self.cap)


@dataclass(frozen=True)
class GatherPass(Pass[Gathered]):
    cap: int
    complete_too: bool

    def summarize(self, block: Block) -> Gathered:
        wanted, layout = np.full(len(block), self.complete_too), block.layout
        discrete = set(layout.discrete)
        for name in block.incomplete:
            at = layout.position[name]
            wanted |= block.codes[at] < 0 if name in discrete else np.isnan(block.values[at])
        rows = np.flatnonzero(wanted)
        return Gathered(block.take(rows) if len(rows) <= self.cap else None, self.cap)


def without_repeats(block: Block) -> Block:
    """Each distinct row once, with the weight of all its copies. Measurements seldom repeat."""
    if len(block.values):
        return block
    _, first, copy_of = np.unique(block.codes, axis=1, return_index=True, return_inverse=True)
    weights = np.bincount(copy_of.ravel(), block.weights).astype(np.float64)
    return replace(block.take(first), weights=weights)

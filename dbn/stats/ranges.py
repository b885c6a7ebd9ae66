"""The smallest and largest value of each continuous column."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.passes import Pass


@dataclass(frozen=True, eq=False)
class Ranges:
    lows: Floats
    highs: Floats

    @property
    def spans(self) -> Floats:
        """NaN for a column with no values."""
        return self.highs - self.lows

    def merge(self, other: "Ranges") -> "Ranges":
        return Ranges(np.fmin(self.lows, other.lows), np.fmax(self.highs, other.highs))


@dataclass(frozen=True)
class RangesPass(Pass[Ranges]):
    def summarize(self, block: Block) -> Ranges:
        return Ranges(np.fmin.reduce(block.values, axis=1), np.fmax.reduce(block.values, axis=1))

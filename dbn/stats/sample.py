"""A capped, seeded, uniform sample of the rows: the only rows that reach the driver."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Ints
from dbn.stats.block import Block, concatenate
from dbn.stats.passes import Pass


@dataclass(frozen=True)
class Sample:
    """The rows with the smallest draws, in order of draw: any prefix is a random sample too."""

    block: Block
    population: int
    """How many rows it was drawn from."""
    cap: int
    seed: int

    @property
    def holds_everything(self) -> bool:
        return len(self.block) == self.population

    def merge(self, other: "Sample") -> "Sample":
        both = concatenate([self.block, other.block])
        kept = both.take(_smallest_draws(both, self.cap, self.seed))
        return Sample(kept, self.population + other.population, self.cap, self.seed)


@dataclass(frozen=True)
class SamplePass(Pass[Sample]):
    cap: int
    seed: int

    def summarize(self, block: Block) -> Sample:
        kept = block.take(_smallest_draws(block, self.cap, self.seed))
        return Sample(kept, len(block), self.cap, self.seed)


def _smallest_draws(block: Block, count: int, seed: int) -> Ints:
    draws = block.draws(seed)
    rows = np.argpartition(draws, count)[:count] if count < len(block) else np.arange(len(block))
    return rows[np.argsort(draws[rows])]

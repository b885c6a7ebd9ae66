"""A capped, seeded, uniform sample of the rows: the only rows that reach the driver."""

from dataclasses import dataclass, field, replace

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

    def unweighted(self) -> Block:
        """The rows repeated in proportion to their weights, in random order."""
        block = self.block
        if block.weights is None:
            return block
        total = block.total_weight
        count = min(max(round(total), len(block)), self.cap) if total else 0
        rows = np.searchsorted(
            block.weights.cumsum(), (np.arange(count) + 0.5) * total / max(count, 1)
        )
        return replace(block.take(np.random.default_rng(self.seed).permutation(rows)), weights=None)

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


@dataclass(frozen=True)
class Glimpse:
    """A sample for checks only. It is never stored, so it covers the rows that this run read."""

    sample: Sample | None = field(default=None, metadata={"stored": False})

    def merge(self, other: "Glimpse") -> "Glimpse":
        if self.sample is None or other.sample is None:
            return Glimpse(self.sample or other.sample)
        return Glimpse(self.sample.merge(other.sample))


@dataclass(frozen=True)
class GlimpsePass(Pass[Glimpse]):
    cap: int
    seed: int

    def summarize(self, block: Block) -> Glimpse:
        return Glimpse(SamplePass(self.cap, self.seed).summarize(block))

    @property
    def storable(self) -> bool:
        return True


def _smallest_draws(block: Block, count: int, seed: int) -> Ints:
    draws = block.draws(seed)
    rows = np.argpartition(draws, count)[:count] if count < len(block) else np.arange(len(block))
    return rows[np.argsort(draws[rows])]

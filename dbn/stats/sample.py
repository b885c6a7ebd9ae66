"""A capped, seeded, uniform sample of the rows: the only rows that reach the driver."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Ints, kernel, lean_kernel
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
    """Only the rows below a bound are sorted. In the rare case that they are too few, it rises."""
    offset = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    expected = count + 3 * math.isqrt(count) + 1
    while True:
        bound = np.uint64(min(2**64 * expected // max(len(block), 1), 2**64 - 1))
        rows, draws = _draws_up_to(bound, block.ids, offset)
        if len(rows) >= min(count, len(block)):
            return rows[np.argsort(draws)[:count]]
        expected *= 2


@lean_kernel
def _draw(row_id: np.int64, offset: np.uint64) -> np.uint64:
    """A random number that the row's id and the seed fix: the SplitMix64 hash."""
    mixed = np.uint64(row_id) * np.uint64(0x9E3779B97F4A7C15) + offset
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def _draws_up_to(bound: np.uint64, ids: Ints, offset: np.uint64) -> tuple[Ints, NDArray[np.uint64]]:
    """Counted first, since fresh memory for every row would cost more than hashing twice."""
    count = 0
    for row in range(len(ids)):
        count += int(_draw(ids[row], offset) <= bound)
    rows, draws, at = np.empty(count, np.int64), np.empty(count, np.uint64), 0
    for row in range(len(ids)):
        draw = _draw(ids[row], offset)
        if draw <= bound:
            rows[at], draws[at] = row, draw
            at += 1
    return rows, draws

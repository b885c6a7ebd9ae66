"""Rows of a noisy-OR family as patterns of active causes, and their log-likelihood.

The causes are the leak, which is always active, and then the parents. With the rate
t = -ln(1 - strength) for each, a row is off with probability exp(-(sum of its active rates)).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dbn.stats.arrays import Flags, Floats
from dbn.stats.binary import binary_states
from dbn.stats.block import MISSING, Block
from dbn.stats.passes import Pass

MAX_PATTERNS = 2**15
_TILE_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Patterns:
    """Exact counts of every pattern of causes or, if there are too many, of a sample of them.

    The sample is the patterns with the smallest hashes. It is chosen by the parents alone, so a fit
    to it is unbiased, and it is the same however the rows are split.
    """

    hashes: NDArray[np.uint64]
    bits: NDArray[np.uint8]
    """The packed causes by patterns."""
    counts: Floats
    """Rows that are off and on, by patterns."""
    margins: Floats
    """All the rows that are off and on, by the cause that is active in them."""
    skipped: float
    complete: bool

    def active(self) -> Flags:
        return np.unpackbits(self.bits, axis=0, count=self.margins.shape[1]).view(bool)

    def merge(self, other: "Patterns") -> "Patterns":
        hashes, first, counts, whole = _smallest(
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.counts, other.counts], axis=1),
        )
        return Patterns(
            hashes,
            np.concatenate([self.bits, other.bits], axis=1).take(first, axis=1),
            counts,
            self.margins + other.margins,
            self.skipped + other.skipped,
            whole and self.complete and other.complete,
        )


@dataclass(frozen=True)
class PatternPass(Pass[Patterns]):
    family: tuple[str, ...]
    """The parents, then the node."""

    @property
    def storable(self) -> bool:
        return True

    def summarize(self, block: Block) -> Patterns:
        active, on, weights, skipped = _decode(block, self.family)
        outcomes = np.stack([weights * ~on, weights * on])
        keys = np.random.SeedSequence(0).generate_state(len(active), np.uint64)
        sums = np.zeros(len(on), np.uint64)
        for key, cause in zip(keys, active, strict=True):
            sums += key * cause
        margins = np.zeros((2, len(active)))
        for rows, tile in _tiles(active):
            margins += outcomes[:, rows] @ tile.T
        # Sums of keys are linear in the causes; without scrambling, so would the sample be.
        hashes = (sums ^ (sums >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        hashes, first, counts, whole = _smallest(hashes, outcomes)
        bits = np.packbits(active.take(first, axis=1), axis=0)
        return Patterns(hashes, bits, counts, margins, skipped, whole)


@dataclass(frozen=True, eq=False)
class Curve:
    """The log-likelihood of the rows that are on, and its derivatives in the rates.

    Rows that are off only subtract their rates, which the margins account for.
    """

    value: float
    slope: Floats
    information: Floats
    """Minus the second derivatives."""

    def merge(self, other: "Curve") -> "Curve":
        return Curve(
            self.value + other.value, self.slope + other.slope, self.information + other.information
        )

    @classmethod
    def of(cls, active: Flags, weights: Floats, rates: Floats) -> "Curve":
        """From the causes by rows that are on, and the rows' positive weights."""
        value, slope, information = 0.0, np.zeros(len(rates)), np.zeros((len(rates), len(rates)))
        for rows, tile in _tiles(active):
            # A row that no cause explains is very unlikely instead of impossible, to stay finite.
            total = np.maximum(rates @ tile, 1e-100)
            chance = -np.expm1(-total)
            pull = weights[rows] * np.exp(-total) / chance
            value += float(weights[rows] @ np.log(chance))
            slope += tile @ pull
            tile *= np.sqrt(pull / chance)
            information += tile @ tile.T
        return cls(value, slope, information)


@dataclass(frozen=True, eq=False)
class CurvePass(Pass[Curve]):
    family: tuple[str, ...]
    rates: Floats

    def summarize(self, block: Block) -> Curve:
        active, on, weights, _ = _decode(block, self.family)
        return Curve.of(active.compress(on, axis=1), weights[on], self.rates)


def _decode(block: Block, family: tuple[str, ...]) -> tuple[Flags, Flags, Floats, float]:
    """Of the rows that count: causes, outcomes and weights. And the weight of incomplete rows."""
    flags = np.ones((1 + len(family), len(block)), dtype=bool)
    present = np.ones(len(block), dtype=bool)
    for name, flag in zip(family, flags[1:], strict=True):
        at = block.layout.position[name]
        seen = block.states[at]
        active = (block.layout.states.get(name) or binary_states(name, seen))[1]
        np.equal(block.codes[at], seen.index(active) if active in seen else len(seen), out=flag)
        if name in block.incomplete:
            present &= block.codes[at] != MISSING
    weights = np.ones(len(block)) if block.weights is None else block.weights
    skipped = float(weights[~present].sum())
    present &= weights > 0
    if not present.all():
        flags, weights = flags.compress(present, axis=1), weights[present]
    return flags[:-1], flags[-1], weights, skipped


def _tiles(active: Flags) -> Iterator[tuple[slice, Floats]]:
    step = max(_TILE_CELLS // len(active), 512)
    for start in range(0, active.shape[1], step):
        rows = slice(start, start + step)
        yield rows, active[:, rows].astype(np.float64)


def _smallest(
    hashes: NDArray[np.uint64], counts: Floats
) -> tuple[NDArray[np.uint64], NDArray[np.intp], Floats, bool]:
    """The smallest distinct hashes, a position and the counts of each, and whether that is all."""
    distinct, group = np.unique(hashes, return_inverse=True)
    position = np.empty(len(distinct), np.intp)
    position[group] = np.arange(len(hashes))
    summed = np.array([np.bincount(group, row)[:MAX_PATTERNS] for row in counts], dtype=np.float64)
    return distinct[:MAX_PATTERNS], position[:MAX_PATTERNS], summed, len(distinct) <= MAX_PATTERNS

"""Locates the medians of many streams of values at once, in memory that does not grow with them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dbn.stats.arrays import Floats, Ints, kernel
from dbn.stats.block import Block
from dbn.stats.passes import Pass

_ALL_BINS = 2**17
_ALL_KEPT = 2**20
_TILE = 1024


class Streams(Protocol):
    """Derives values from rows: batch solutions, say, or the sizes of residuals."""

    def values(self, block: Block) -> Iterable[Floats]:
        """Matrices with one row for each stream, in order of stream. NaN is no value."""

    @property
    def mixed_blocks(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Tally:
    """For each stream: what fell below its bracket, and a histogram of what fell inside."""

    totals: Ints
    skipped: Ints
    below: Ints
    counts: Ints
    """Streams by bins, as are the smallest and the largest value in each bin."""
    smallest: Floats
    largest: Floats
    kept: Floats
    """The values inside the brackets, of those streams that have no more than `room` of them."""
    kept_streams: Ints
    room: int

    def merge(self, other: "Tally") -> "Tally":
        counts = self.counts + other.counts
        streams = np.concatenate([self.kept_streams, other.kept_streams])
        fits = (counts.sum(axis=1) <= self.room)[streams]
        return Tally(
            self.totals + other.totals,
            self.skipped + other.skipped,
            self.below + other.below,
            counts,
            np.minimum(self.smallest, other.smallest),
            np.maximum(self.largest, other.largest),
            np.concatenate([self.kept, other.kept])[fits],
            streams[fits],
            self.room,
        )


@dataclass(frozen=True, eq=False)
class TallyPass(Pass[Tally]):
    streams: Streams
    lows: Floats
    highs: Floats
    """Each stream's bracket, with both ends included."""

    def summarize(self, block: Block) -> Tally:
        count = len(self.lows)
        bins, room = np.clip(_ALL_BINS // count, 64, 4096), max(_ALL_KEPT // count, 128)
        totals, skipped, below = np.zeros((3, count), dtype=np.int64)
        counts, kept = np.zeros((count, bins), dtype=np.int64), np.empty((count, room))
        smallest, largest = np.full((count, bins), np.inf), np.full((count, bins), -np.inf)
        done = 0
        for values in self.streams.values(block):
            at = slice(done, done := done + len(values))
            histogram = counts[at], smallest[at], largest[at]
            _tally(
                values, self.lows[at], self.highs[at], totals[at], below[at], *histogram, kept[at]
            )
            skipped[at] = values.shape[1] - totals[at]
        inside = counts.sum(axis=1)
        lengths = np.where(inside <= room, inside, 0)
        filled = kept[:, : lengths.max()][np.arange(lengths.max()) < lengths[:, np.newaxis]]
        streams = np.repeat(np.arange(count), lengths)
        return Tally(totals, skipped, below, counts, smallest, largest, filled, streams, room)

    @property
    def mixed_blocks(self) -> int:
        return self.streams.mixed_blocks


@kernel
def _tally(
    values: Floats,
    lows: Floats,
    highs: Floats,
    totals: Ints,
    below: Ints,
    counts: Ints,
    smallest: Floats,
    largest: Floats,
    kept: Floats,
) -> None:
    bins, inside = counts.shape[1], np.empty(_TILE + 1)
    for s in range(len(values)):
        low, high, seen = lows[s], highs[s], 0
        scale = bins / (high - low)
        for first in range(0, values.shape[1], _TILE):
            tile = values[s, first : first + _TILE]
            valid = under = upto = 0
            for r in range(len(tile)):
                valid += tile[r] == tile[r]
                under += tile[r] < low
                upto += tile[r] <= high
            totals[s] += valid
            below[s] += under
            if upto <= under:
                continue
            found = np.uint64(0)
            for r in range(len(tile)):  # No branch: which values are inside is unpredictable.
                inside[found] = tile[r]
                found += np.uint64((tile[r] >= low) & (tile[r] <= high))
            for value in inside[:found]:
                # The two ends never share a bin, so a bracket always narrows, even between ties.
                position = (value - low) * scale if value < high else bins
                at = int(min(position, bins - 1.0)) if position > 0.0 and value > low else 0
                counts[s, at] += 1
                smallest[s, at] = min(smallest[s, at], value)
                largest[s, at] = max(largest[s, at], value)
                if seen < kept.shape[1]:
                    kept[s, seen] = value
                seen += 1

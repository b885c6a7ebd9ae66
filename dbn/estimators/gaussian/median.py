"""Exact medians over all the rows: bracket each from the sample, then narrow it pass by pass."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Floats, Ints
from dbn.stats.passes import Estimator, ask
from dbn.stats.sample import Sample
from dbn.stats.spread import medians, quantiles
from dbn.stats.tally import Streams, Tally, TallyPass

_STANDARD_ERRORS = 4.5
"""Half the width of a first bracket. It misses one median in 150,000."""
_WIDENING = 32


@dataclass(frozen=True, eq=False)
class Medians:
    values: Floats
    """NaN for a stream with no values."""
    counts: Ints
    skipped: Ints


def exact_medians(
    streams: Streams, sample: Sample, correlated: Ints | int = 1
) -> Estimator[Medians]:
    """`correlated` is how many of a stream's values are worth one independent value."""
    parts = [
        (medians(values), np.count_nonzero(values == values, axis=1), values)
        for values in streams.values(sample.block)
    ]
    counts = np.concatenate([count for _, count, _ in parts])
    if sample.holds_everything:
        skipped = np.concatenate([values.shape[1] - count for _, count, values in parts])
        return Medians(np.concatenate([middle for middle, _, _ in parts]), counts, skipped)
    margins = np.minimum(_STANDARD_ERRORS / 2 / np.sqrt(np.maximum(counts / correlated, 1)), 0.5)
    bounds = np.cumsum([len(values) for _, _, values in parts])[:-1]
    brackets = [
        quantiles(values, 0.5 - margin, 0.5 + margin)
        for (_, _, values), margin in zip(parts, np.split(margins, bounds), strict=True)
    ]
    del parts
    lows, highs = np.concatenate(brackets, axis=1)
    lows[counts == 0], highs[counts == 0] = -np.inf, np.inf
    return (yield from narrow(streams, lows, highs))


def narrow(streams: Streams, lows: Floats, highs: Floats) -> Estimator[Medians]:
    """Find the medians from any first brackets, right or wrong."""
    found, missed = np.full(len(lows), np.nan), np.zeros(len(lows), dtype=bool)
    open_streams = np.arange(len(lows))
    while True:
        tally = yield from ask(TallyPass(streams, lows, highs))
        order = np.argsort(tally.kept_streams, kind="stable")
        kept = np.split(
            tally.kept[order], np.cumsum(np.bincount(tally.kept_streams, minlength=len(lows)))
        )
        # A bracket that holds nothing costs the next pass least.
        previous, (lows, highs) = (
            (lows, highs),
            (np.full(len(lows), np.inf), np.full(len(lows), -np.inf)),
        )
        for s in open_streams[tally.totals[open_streams] > 0]:
            ranks = np.array([tally.totals[s] - 1, tally.totals[s]]) // 2 - tally.below[s]
            low, high = previous[0][s], previous[1][s]
            if ranks[0] < 0 or ranks[1] >= tally.counts[s].sum():
                # Widen once, and after that, or where ties left no width, take everything.
                reach = _WIDENING * (high - low) if high > low and not missed[s] else np.inf
                lows[s], highs[s], missed[s] = low - reach, high + reach, True
            elif isinstance(answer := _locate(tally, s, ranks, kept[s]), tuple):
                lows[s], highs[s] = answer
            else:
                found[s] = answer
        open_streams = np.flatnonzero(lows <= highs)
        if not len(open_streams):
            return Medians(found, tally.totals, tally.skipped)


def _locate(tally: Tally, s: int, ranks: Ints, kept: Floats) -> float | tuple[float, float]:
    """The mean of the values at two adjacent ranks within the bracket, or a narrower bracket."""
    if len(kept):
        return float(np.sort(kept)[ranks].mean())
    first, second = np.searchsorted(tally.counts[s].cumsum(), ranks, side="right")
    if first != second:
        return float((tally.largest[s, first] + tally.smallest[s, second]) / 2)
    low, high = float(tally.smallest[s, first]), float(tally.largest[s, first])
    return low if low == high else (low, high)

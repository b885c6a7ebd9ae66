"""Whether blocks differ enough that batches drawn within them would be biased."""

from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.passes import Pass
from dbn.stats.spread import quantiles

_PROBES = 24
_PROBE_CELLS = 2**16
_FALSE_ALARMS = 1e-4
# The share of a column's variation that must lie between blocks, for mixing to be worth its cost.
_LEAST_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Clustering:
    """A few random rows from each of a few random blocks, and the rows in too small a block."""

    probes: tuple[tuple[float, Floats], ...]
    """Each with the random draw that decides whether it is kept."""
    blocks: int
    stranded_rows: int

    def merge(self, other: "Clustering") -> "Clustering":
        probes = sorted(self.probes + other.probes, key=lambda probe: probe[0])[:_PROBES]
        return Clustering(
            tuple(probes), self.blocks + other.blocks, self.stranded_rows + other.stranded_rows
        )

    def blocks_differ(self) -> bool:
        """A chi-squared test of whether each quartile of each column splits all blocks alike.

        Counting ranks, it sees shifts of location and of spread, and is not blinded by outliers.
        """
        probes = [values for _, values in self.probes]
        if len(probes) < 2:
            return False
        pooled = np.concatenate([values[:, :128] for values in probes], axis=1)
        cuts = np.array(quantiles(pooled, 0.25, 0.5, 0.75))[:, :, np.newaxis]
        # Both sides are counted, since a quartile of a 0/1 column may be its largest value.
        counts = np.array([[(p > cuts).sum(axis=2), (p < cuts).sum(axis=2)] for p in probes])
        rows = np.array([(p == p).sum(axis=1) for p in probes])[:, np.newaxis, np.newaxis]
        total = np.maximum(rows.sum(axis=0), 1)
        share = counts.sum(axis=0) / total
        deviations = ((counts - rows * share) ** 2 / np.maximum(rows, 1)).sum(axis=0)
        # Rare events are not chi-squared, so their variance is given a floor.
        statistic = deviations / np.maximum(share * (1 - share), 0.05)
        freedom, surprise = len(probes) - 1, np.log(statistic.size / _FALSE_ALARMS)
        by_chance = 2 * np.sqrt(freedom * surprise) + 2 * surprise  # Laurent and Massart's bound.
        return bool((statistic - freedom > np.maximum(by_chance, _LEAST_SHARE * total)).any())


@dataclass(frozen=True)
class ClusteringPass(Pass[Clustering]):
    least_rows: int
    """A block with fewer rows is too small to make batches of."""
    seed: int

    def summarize(self, block: Block) -> Clustering:
        random = np.random.default_rng([self.seed, block.ids[0], 1])
        count = min(np.clip(_PROBE_CELLS // len(block.values), 64, 4096), len(block))
        probe = block.values.take(random.choice(len(block), count, replace=False), axis=1)
        # Exponential draws over the size pick blocks in proportion to their rows.
        draw = random.exponential() / len(block)
        return Clustering(((draw, probe),), 1, len(block) if len(block) < self.least_rows else 0)

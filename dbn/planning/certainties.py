"""The chance that a noisy-OR is fitted with a false certainty, which makes KL infinite.

The likelihood can peak at a leak of 0 or a strength of 1 although the truth is neither. How often
depends on the true parameters, so this needs a model and not only a graph.
"""

from dataclasses import dataclass

import numpy as np

from dbn.model.conditionals import log_probability_off
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.sampling import columns_of, sample
from dbn.stats.arrays import Floats

_SAMPLE_CELLS = 2**23
_SAMPLE_ROWS = (1000, 50_000)


@dataclass(frozen=True)
class Certainties:
    failures: Floats
    """For each strength below 1, the share of rows with that parent active and the node off."""
    leaks: Floats
    """For each leak above 0, the share of rows in which only the leak explains the node."""
    distances: Floats
    """Of each such leak from 0, in the standard errors of one row."""

    @classmethod
    def of(cls, network: Network) -> "Certainties":
        """Estimated from rows drawn from the network, which must have a noisy-OR."""
        nodes = [node for node in network.nodes.values() if isinstance(node, NoisyOr)]
        rows = int(np.clip(_SAMPLE_CELLS // len(network.nodes), *_SAMPLE_ROWS))
        columns = columns_of(sample(network, rows))
        failures, leaks, distances = [], [], []
        for node in nodes:
            active = np.array([np.ones(rows), *(columns[parent] for parent in node.parents)])
            off = np.broadcast_to(np.exp(log_probability_off(node, columns)), rows)
            failures.append(active @ off / rows)
            if 0 < node.leak < 1:
                leaks.append(node.leak * np.mean(~active[1:].any(axis=0)))
                information = (active * (off / np.maximum(1 - off, node.leak))) @ active.T / rows
                variance = np.linalg.pinv(information, hermitian=True)[0, 0]
                distances.append(-np.log1p(-node.leak) / np.sqrt(variance) if variance else np.inf)
        shares = np.concatenate(failures)
        return cls(shares[shares > 0], np.array(leaks), np.array(distances))

    def chance(self, rows: int) -> float:
        """At most this share of fits has one. A single row of the right kind rules each out."""
        count = float(rows)
        # Chernoff's bound on the normal tail, whose slack covers the skew of a small leak's fit.
        no_leak = np.minimum(
            np.exp(-count * self.leaks), np.exp(-count * self.distances**2 / 2) / 2
        )
        return float(np.exp(-count * self.failures).sum() + no_leak.sum())

"""Simulated rows with the faults that real data has."""

from dataclasses import dataclass, replace

import numpy as np

from dbn.errors import InputError, listing, suggestion
from dbn.model.network import Network
from dbn.model.sampling import columns_of, sample
from dbn.stats.block import MISSING, Block

FAR = 1000.0
SHIFT = 6.0
SENTINEL = -9999.0

KINDS = {
    "noise": "noise near 1000 in some nodes, passed on to their children",
    "cauchy": "the same, with Cauchy tails",
    "overwrite": "values near 1000 in place of some nodes' own",
    "shift": "6 added to some nodes' values",
    "cells": "values near 1000 in cells picked one by one",
    "sentinel": "values near -9999 throughout the first rows",
    "missing": "gaps in cells picked one by one, discrete ones too",
}
_IN_EVERY_NODE = ("cells", "sentinel", "missing")


@dataclass(frozen=True)
class Damage:
    kind: str
    share: float = 0.05
    """Of the rows, or of the cells for the kinds that pick them one by one."""
    nodes: int | None = None
    """How many nodes it strikes. By default 5, or all for the kinds that are not about nodes."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(
                f"Unknown damage {self.kind!r}. The kinds are {listing(KINDS)}."
                + suggestion(self.kind, KINDS)
            )
        if not 0 <= self.share <= 1 or (self.nodes is not None and self.nodes < 1):
            raise InputError("Damage takes a share from 0 to 1, and at least 1 node.")

    @classmethod
    def parse(cls, text: str) -> "Damage":
        """From KIND, KIND:SHARE or KIND:SHARE:NODES."""
        kind, *numbers = text.split(":", 2)
        try:
            return cls(kind, *(read(n) for read, n in zip((float, int), numbers, strict=False)))
        except ValueError:
            raise InputError(
                f"Cannot read the damage {text!r}. Write KIND:SHARE:NODES, as in overwrite:0.05:5."
            ) from None

    def targets(self, network: Network, seed: int) -> list[str]:
        """The nodes that it strikes: the same in every part of a dataset."""
        exempt = network.hidden | (set() if self.kind == "missing" else set(network.states))
        names = [name for name in network.nodes if name not in exempt]
        if not names:
            raise InputError(f"The damage {self.kind!r} needs a continuous node. Try 'missing'.")
        count = self.nodes or (len(names) if self.kind in _IN_EVERY_NODE else 5)
        chosen = np.random.default_rng([seed, 1]).permutation(len(names))[:count]
        return [names[at] for at in sorted(chosen)]


def sample_damaged(
    network: Network,
    damage: Damage,
    rows: int,
    seed: int = 0,
    *,
    start: int = 0,
    total: int | None = None,
) -> Block:
    """What `sample` gives for the same seed, but damaged. It is a part of `total` rows."""
    targets = damage.targets(network, seed)
    random = np.random.default_rng([seed, 2, start])
    struck = random.random(rows) < damage.share
    if damage.kind in ("noise", "cauchy"):
        tails = random.standard_cauchy if damage.kind == "cauchy" else np.zeros
        shocks = {name: struck * (FAR + tails(rows)) for name in targets}
        return sample(network, rows, seed, start=start, shocks=shocks)

    block = sample(network, rows, seed, start=start)
    columns = columns_of(block)
    if damage.kind == "sentinel":
        struck = block.ids < round(damage.share * (total or rows))
    for name in targets:
        if damage.kind in ("cells", "missing"):
            struck = random.random(rows) < damage.share
        if damage.kind == "missing":
            columns[name][struck] = MISSING if name in network.states else np.nan
        elif damage.kind == "shift":
            columns[name][struck] += SHIFT
        else:
            centre = SENTINEL if damage.kind == "sentinel" else FAR
            columns[name][struck] = random.normal(centre, 1, np.count_nonzero(struck))
    return replace(block, incomplete=frozenset(targets if damage.kind == "missing" else ()))

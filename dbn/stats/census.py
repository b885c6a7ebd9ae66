"""What a scan learns for free: how many rows, which states, and which columns have gaps."""

from collections.abc import Mapping
from dataclasses import dataclass

from dbn.stats.block import Block, States, union
from dbn.stats.passes import Pass


@dataclass(frozen=True)
class Census:
    rows: int
    weight: float
    states: Mapping[str, States]
    incomplete: frozenset[str]

    def merge(self, other: "Census") -> "Census":
        states = self.states
        if states != other.states:
            states = {name: union(own, other.states[name]) for name, own in states.items()}
        return Census(
            self.rows + other.rows,
            self.weight + other.weight,
            states,
            self.incomplete | other.incomplete,
        )


@dataclass(frozen=True)
class CensusPass(Pass[Census]):
    def summarize(self, block: Block) -> Census:
        states = dict(zip(block.layout.discrete, block.states, strict=True))
        return Census(len(block), block.total_weight, states, block.incomplete)

    @property
    def storable(self) -> bool:
        return True

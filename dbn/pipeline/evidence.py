"""What `score` and `predict` share: reading a model's columns, and counting what it lacks."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dbn.errors import InputError, listing
from dbn.model.network import Network
from dbn.pipeline.columns import layout_of, open_data
from dbn.stats.arrays import Flags
from dbn.stats.block import Block, Layout
from dbn.storage.dataset import Dataset


def as_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """A repeatable option, which Python callers may give as one string."""
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


def open_evidence(
    data: Any,
    network: Network,
    filters: Sequence[str],
    keep: tuple[str, ...],
    unread: Collection[str] = (),
    weights: str | None = None,
) -> tuple[Dataset, Layout]:
    """A column that is simply absent is refused: a misspelt name must not pass for a gap."""
    dataset, layout = open_data(data, filters), layout_of(network.graph, weights)
    layout = replace(
        layout, absent=layout.absent.union(unread), allow_new_states=True, carried=keep
    )
    read = [name for name in network.nodes if name not in layout.absent]
    if not read:
        raise InputError("Every node is hidden or a target, so the data gives no evidence.")
    dataset.require([*keep, *([weights] if weights else [])])
    try:
        dataset.require(read)
    except InputError as error:
        raise InputError(
            f"{error} A node that was not measured needs a column of nulls, or, in `predict`, "
            "a --target."
        ) from None
    return dataset, layout


def refuse_repeats(columns: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"The output would have two columns named {listing(repeated)}. "
            "Leave it out of --keep or --target, or rename it."
        )


def without_unseen(block: Block) -> tuple[Block, dict[str, Flags]]:
    """The block with every state that the model lacks made a gap, and the rows that had one."""
    known = block.layout.states
    unseen = {
        name: block.codes[at] >= len(known[name])
        for at, name in enumerate(block.layout.discrete)
        if len(block.states[at]) > len(known[name])
    }
    return block.recode(known), {name: rows for name, rows in unseen.items() if rows.any()}


@dataclass(frozen=True)
class Tally:
    rows: int
    impossible: int
    unseen: Mapping[str, int]

    @classmethod
    def of(cls, impossible: Flags, unseen: Mapping[str, Flags]) -> "Tally":
        counts = {name: int(rows.sum()) for name, rows in unseen.items()}
        return cls(len(impossible), int(impossible.sum()), counts)

    def merge(self, other: "Tally") -> "Tally":
        unseen = Counter(self.unseen) + Counter(other.unseen)
        return Tally(self.rows + other.rows, self.impossible + other.impossible, unseen)

    def fields(self) -> dict[str, Any]:
        return {"rows": self.rows, "impossible_rows": self.impossible, "unseen": dict(self.unseen)}

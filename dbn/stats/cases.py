"""Passes over each configuration of some discrete columns separately."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbn.errors import InputError, listing
from dbn.stats.block import Block, Layout, States
from dbn.stats.passes import Keyed, Pass

MAX_CASES = 2**16

POOLED = None
"""The key of all the rows together, whatever their configuration."""


@dataclass(frozen=True)
class ByCase(Pass[Keyed]):
    """Summaries keyed by the states of `given`. The inner passes see only the layout's columns."""

    given: tuple[str, ...]
    layout: Layout
    questions: Mapping[States | None, Pass[Any]]
    others: Pass[Any] | None = None
    """For every case that `questions` does not name, as before the states are known."""

    def summarize(self, block: Block) -> Keyed:
        names = self.layout.continuous
        narrow = Block(
            self.layout,
            block.values[block.layout.positions(names)],
            block.codes[:0],
            (),
            block.ids,
            block.incomplete.intersection(names),
            block.weights,
        )
        parts: dict[States | None, Any] = {}
        if POOLED in self.questions:
            parts[POOLED] = self.questions[POOLED].summarize(narrow)
        for case, rows in self._cases(block):
            if (question := self.questions.get(case, self.others)) is not None:
                parts[case] = question.summarize(narrow.take(rows))
        return Keyed(parts)

    @property
    def storable(self) -> bool:
        asked = [*self.questions.values(), self.others]
        return all(question.storable for question in asked if question is not None)

    def _cases(self, block: Block) -> Iterator[tuple[Any, Any]]:
        """Each configuration that occurs, with its rows. A row with a gap has none."""
        at = block.layout.positions(self.given)
        states = [block.states[column] for column in at]
        shape = count_states(self.given, states)
        rows = np.flatnonzero((block.codes[at] >= 0).all(axis=0))
        if not len(rows):
            return
        index = np.ravel_multi_index(tuple(block.codes[at][:, rows]), shape).astype(np.uint16)
        rows, counts = rows[np.argsort(index, kind="stable")], np.bincount(index)
        ends = counts.cumsum()
        for case in np.flatnonzero(counts):
            codes = np.unravel_index(case, shape)
            labels = tuple(own[code] for own, code in zip(states, codes, strict=True))
            yield labels, rows[ends[case] - counts[case] : ends[case]]


def count_states(given: tuple[str, ...], states: list[States]) -> list[int]:
    """How many states each column has, if their configurations are within the limit."""
    shape = [len(own) for own in states]
    if math.prod(shape) > MAX_CASES:
        raise InputError(
            f"The discrete parents {listing(given)} of a continuous node have "
            f"{math.prod(shape):,} configurations, each with a regression of its own, and the "
            f"limit is {MAX_CASES:,}. Remove a parent, or group its values."
        )
    return shape

"""Where to draw each node: in columns from causes to effects, with few crossings.

This is Sugiyama's method, but all the long edges from one node share one lane through the columns.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_NODE_HEIGHT = 38
_LANE_HEIGHT = 7
_PLACEMENTS = 1_500
"""Sweeps times slots: a small graph gets many sweeps, and a large one few."""


@dataclass(eq=False, slots=True)
class Slot:
    """A node's box in its own column, or its lane in a later one."""

    column: int
    height: float
    y: float = 0.0
    left: list["Slot"] = field(default_factory=list)
    right: list["Slot"] = field(default_factory=list)


def arrange(parents: Mapping[str, Sequence[str]]) -> dict[str, list[Slot]]:
    """For each node its box, then its lane in each column before that of its farthest child.

    `parents` lists every node after its own parents.
    """
    depth = _depths(parents)
    tracks = {name: [Slot(depth[name], _NODE_HEIGHT)] for name in parents}
    for child, own in parents.items():
        for parent in own:
            track = tracks[parent]
            while track[-1].column < depth[child] - 1:
                track.append(Slot(track[-1].column + 1, _LANE_HEIGHT))
                _link(track[-2], track[-1])
            _link(track[depth[child] - 1 - depth[parent]], tracks[child][0])
    slots = [slot for track in tracks.values() for slot in track]
    columns: list[list[Slot]] = [[] for _ in range(max(depth.values()) + 1)]
    for slot in slots:
        columns[slot.column].append(slot)
    for sweep in range(min(12, max(2, _PLACEMENTS // len(slots))) // 2 * 2 + 1):
        for column in reversed(columns) if sweep % 2 else columns:
            for slot in column:
                if near := (slot.right or slot.left) if sweep % 2 else (slot.left or slot.right):
                    slot.y = sum([other.y for other in near]) / len(near)
            _spread(column)
    top = min(slot.y - slot.height / 2 for slot in slots)
    for slot in slots:
        slot.y -= top
    return tracks


def _link(left: Slot, right: Slot) -> None:
    left.right.append(right)
    right.left.append(left)


def _depths(parents: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """As far left as its parents allow, unless moving towards its children shortens edges."""
    depth: dict[str, int] = {}
    children: dict[str, list[str]] = {name: [] for name in parents}
    for name, own in parents.items():
        depth[name] = max((depth[parent] + 1 for parent in own), default=0)
        for parent in own:
            children[parent].append(name)
    for name in reversed(list(parents)):
        if children[name] and not parents[name]:
            depth[name] = min(depth[child] for child in children[name]) - 1
    return depth


def _spread(column: list[Slot]) -> None:
    """Move slots as little as will stop them overlapping, by pooling adjacent violators."""
    column.sort(key=lambda slot: slot.y)
    ends = itertools.accumulate([slot.height for slot in column])
    offsets = [end - slot.height / 2 for end, slot in zip(ends, column, strict=True)]
    pools: list[tuple[float, int]] = []
    for slot, offset in zip(column, offsets, strict=True):
        total, count = slot.y - offset, 1
        while pools and pools[-1][0] * count > total * pools[-1][1]:
            earlier = pools.pop()
            total, count = total + earlier[0], count + earlier[1]
        pools.append((total, count))
    shifts = [total / count for total, count in pools for _ in range(count)]
    for slot, offset, shift in zip(column, offsets, shifts, strict=True):
        slot.y = offset + shift

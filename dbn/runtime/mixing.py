"""Deals the rows of all files at random into new blocks, for batches on sorted data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from dbn.runtime.frames import chunk_tasks
from dbn.runtime.graphs import Job, map_reduce, merge, summarize_blocks, unique
from dbn.stats.block import Block, Layout, concatenate
from dbn.stats.passes import Pass, S
from dbn.storage.dataset import Chunk, Dataset
from dbn.storage.decoding import BLOCK_BYTES

Piece = tuple[int, Block]
"""Some rows, with the number of the new block that they go to."""

# Each block is dealt to at most this many new ones, which keeps the pieces linear in the data.
# Beyond that, a new block draws on as many old ones, chosen at random.
_FAN_OUT = 256
_PIECES_IN_MEMORY = 8


def mixed_scan(dataset: Dataset, layout: Layout, question: Pass[Any], spill: str | None) -> Job:
    """Pieces wait in the folder `spill`; with none, on the workers, which spill by themselves."""
    import dask.bag

    if dataset.files:  # A worker holds a task's pieces all at once.
        chunks = dataset.chunks_of(range(len(dataset.files)), most_bytes=BLOCK_BYTES)
        dataset = replace(dataset, chunks=chunks)
    items, graph = chunk_tasks(dataset, layout)
    name, common, blocks = unique("deal"), unique("layout"), question.mixed_blocks
    graph[common] = DataNode(common, layout)
    deal = _deal if spill else _deal_at_once
    for at, item in enumerate(items):
        graph[name, at] = Task((name, at), deal, item, TaskRef(common), blocks)
    pieces = dask.bag.Bag(graph, name, len(items))
    if spill:
        with dask.config.set(temporary_directory=spill):
            groups = pieces.groupby(
                itemgetter(0), shuffle="disk", npartitions=blocks, blocksize=_PIECES_IN_MEMORY
            )
    else:
        groups = pieces.groupby(itemgetter(0), shuffle="tasks")
    parts = [TaskRef(key) for key in groups.__dask_keys__()]
    return map_reduce(_summarize, parts, (layout, question), merge, dict(groups.__dask_graph__()))


def _deal(chunk: Chunk, layout: Layout, blocks: int) -> Iterator[Piece]:
    for block in chunk.blocks(layout):
        random = np.random.default_rng(block.ids[0])
        targets = random.choice(blocks, min(blocks, _FAN_OUT), replace=False)
        # Equal shares, and the odd rows to random targets, keep the new blocks equal in size.
        shares = np.array_split(random.permutation(len(block)), len(targets))
        for target, rows in zip(targets.tolist(), shares, strict=True):
            if len(rows):
                yield target, replace(block.take(np.sort(rows)), layout=Layout())


def _deal_at_once(chunk: Chunk, layout: Layout, blocks: int) -> list[Piece]:
    return list(_deal(chunk, layout, blocks))


def _summarize(
    groups: Sequence[tuple[int, Sequence[Piece]]], layout: Layout, question: Pass[S]
) -> S | None:
    def join(pieces: Sequence[Piece]) -> Block:
        # Pieces arrive in any order, and the result must not depend on it.
        parts = sorted((part for _, part in pieces), key=lambda part: part.ids[0])
        return concatenate([replace(part, layout=layout) for part in parts])

    ordered = sorted(groups, key=itemgetter(0))
    return summarize_blocks((join(pieces) for _, pieces in ordered), question)

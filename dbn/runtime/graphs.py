"""One Dask graph for one job: a task for each chunk, and a fixed tree that merges their results."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from dask.task_spec import DataNode, Task, TaskRef

from dbn.errors import InputError
from dbn.stats.block import Block, Layout
from dbn.stats.passes import Pass, S
from dbn.storage.dataset import Chunk
from dbn.storage.failures import retrying
from dbn.version import __version__

Result = TypeVar("Result")

_FAN_IN = 4


@dataclass(frozen=True)
class Job:
    graph: dict[Any, Any]
    steps: Sequence[Any]
    """The keys of the tasks that do the work, by which progress is told."""
    result: Any


def unique(name: str) -> str:
    return f"dbn-{name}-{uuid.uuid4().hex}"


def map_reduce(
    function: Callable[..., Any],
    items: Sequence[Any],
    shared: tuple[Any, ...],
    combine: Callable[..., Any],
    upstream: dict[Any, Any] | None = None,
) -> Job:
    """Call `function(item, *shared)` for each item, and combine the results in their order.

    An item may be a reference to a task of `upstream`.
    """
    graph = dict(upstream or {})
    # One node, which the scheduler can always send again: scattered data dies with its worker.
    common = unique("shared")
    graph[common] = DataNode(common, (function, shared, __version__))
    name = unique("map")
    steps = [(name, at) for at in range(len(items))]
    for key, item in zip(steps, items, strict=True):
        graph[key] = Task(key, _attempt, item, TaskRef(common))
    level = steps
    while len(level) > 1:
        name, below, level = unique("merge"), level, []
        for at in range(0, len(below), _FAN_IN):
            level.append(key := (name, at))
            graph[key] = Task(key, combine, *map(TaskRef, below[at : at + _FAN_IN]))
    return Job(graph, steps, level[0])


def _attempt(item: Any, common: tuple[Callable[..., Result], tuple[Any, ...], str]) -> Result:
    function, shared, version = common
    if version != __version__:  # A worker may have joined since the driver asked them all.
        raise version_mismatch("A worker", __version__, version)
    return retrying(lambda: function(item, *shared))


def version_mismatch(who: str, theirs: str | None, ours: str) -> InputError:
    return InputError(
        f"{who} has {f'dbn {theirs}' if theirs else 'no dbn'}, but the driver has dbn {ours}. "
        "Install the same version on the driver, the scheduler and every worker."
    )


def merge(*summaries: S | None) -> S | None:
    """None stands for the summary of no rows."""
    return fold(summaries)


def fold(summaries: Iterable[S | None]) -> S | None:
    total = None
    for summary in summaries:
        if summary is not None:
            total = summary if total is None else total.merge(summary)
    return total


def summarize_blocks(blocks: Iterable[Block], question: Pass[S]) -> S | None:
    return fold(map(question.summarize, blocks))


def summarize_chunk(chunk: Chunk, layout: Layout, question: Pass[S]) -> S | None:
    return summarize_blocks(chunk.blocks(layout), question)

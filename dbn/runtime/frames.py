"""A Dask DataFrame as input: each partition becomes a chunk within the job's own graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dask.task_spec import Task, TaskRef

from dbn.runtime.graphs import unique
from dbn.stats.block import Layout
from dbn.storage.dataset import Dataset, open_dataset
from dbn.storage.decoding import Decoder
from dbn.storage.frames import FrameChunk, as_frame


@dataclass(frozen=True)
class DaskDataset(Dataset):
    frame: Any = None


def is_dask_frame(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "columns")


def open_dask_frame(frame: Any, filters: Iterable[str]) -> DaskDataset:
    from dask.dataframe.utils import meta_nonempty

    example = open_dataset(meta_nonempty(frame._meta), filters)
    return DaskDataset(example.name, example.types, example.filters, frame=frame)


def chunk_tasks(dataset: Dataset, layout: Layout) -> tuple[list[Any], dict[Any, Any]]:
    """The dataset's chunks, or references to them, and the graph that makes those."""
    if not isinstance(dataset, DaskDataset):
        return list(dataset.chunks), {}
    text = dataset.text_columns
    needed = set(Decoder(layout, dataset.filters, text).columns)
    frame = dataset.frame[[label for label in dataset.frame.columns if str(label) in needed]]
    frame, name = frame.optimize(), unique("chunk")
    graph = dict(frame.__dask_graph__())
    for at, key in enumerate(frame.__dask_keys__()):
        partition = Task(None, as_frame, TaskRef(key))
        graph[name, at] = Task((name, at), FrameChunk, partition, at, 0, dataset.filters, text)
    return [TaskRef((name, at)) for at in range(frame.npartitions)], graph

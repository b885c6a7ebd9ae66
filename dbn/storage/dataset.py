"""A job's input: its files, its columns, and its division into one chunk for each task."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import pyarrow as pa

from dbn.errors import InputError, listing, suggestion
from dbn.stats.block import Block, Layout
from dbn.storage.columns import TEXT_KINDS, ColumnKind, kind_of
from dbn.storage.failures import retrying
from dbn.storage.filters import Filter
from dbn.storage.frames import FrameChunk, as_frame, column_types
from dbn.storage.listing import DataFile, list_files
from dbn.storage.location import Location
from dbn.storage.parquet import ParquetChunk, Split
from dbn.storage.shards import open_shards

# Tasks follow from the files alone, so that the result does not depend on the workers.
_FEWEST_TASKS = 16
_MOST_TASKS = 4096
_TASK_BYTES = (2**19, 2**28)
"""The upper end takes a tenth of a second or more, beside a cluster's 4 ms for each task."""
_MOST_EXPANSION = 64
"""A first file of constants would otherwise cut ordinary ones into countless tasks."""
_OPENING_BYTES = 2**15
"""Opening a file costs about as much as reading this many bytes."""

_PARTITION_TYPES = {
    type(None): pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
}


class Chunk(Protocol):
    def blocks(self, layout: Layout) -> Iterator[Block]: ...

    def count_rows(self) -> int: ...


@dataclass(frozen=True)
class Dataset:
    name: str
    """What messages call it."""
    types: Mapping[str, pa.DataType]
    """Of the first file that has rows, and of the partitions."""
    filters: tuple[Filter, ...] = ()
    """Those that partitions did not settle, and that are tested on each row."""
    files: Sequence[DataFile] = ()
    chunks: Sequence[Chunk] = ()
    sources: Sequence[str] = ()
    """The paths, globs and URLs that were given, without any secret in them."""
    row_group_bytes: float = 1.0
    """The usual size in the first file. A smaller share of a file would hold no row group."""
    expansion: float = 1.0
    """Bytes in memory for each stored one, in the first file. A category takes only a few bits."""

    @property
    def columns(self) -> dict[str, ColumnKind]:
        kinds = {each: kind_of(each) for each in set(self.types.values())}
        return {name: kinds[each] for name, each in self.types.items()}

    @property
    def categoricals(self) -> set[str]:
        return {name for name, each in self.types.items() if pa.types.is_dictionary(each)}

    @property
    def text_columns(self) -> frozenset[str]:
        return frozenset(name for name, kind in self.columns.items() if kind in TEXT_KINDS)

    def require(self, names: Iterable[str]) -> None:
        wanted = dict.fromkeys(names)
        lacking = [name for name in wanted if name not in self.types]
        if lacking:
            hint = suggestion(lacking[0], (name for name in self.types if name not in wanted))
            raise InputError(
                f"{self.name} has no column {listing(lacking)}."
                + (hint or f" Its columns are {listing(self.types)}. Correct the name.")
            )

    def chunks_of(
        self, positions: Iterable[int], most_bytes: float = math.inf
    ) -> list[ParquetChunk]:
        """Some of the files as chunks of about equal size: small ones grouped, large ones split."""
        costs = {at: self.files[at].size * self.expansion + _OPENING_BYTES for at in positions}
        target = min(_task_bytes(sum(costs.values())), most_bytes)
        share = min(max(target, self.row_group_bytes * self.expansion), most_bytes)
        groups: list[list[Split]] = []
        filled = target
        for at, cost in costs.items():
            parts = max(1, round(cost / share))
            for part in range(parts):
                if filled + cost / parts / 2 > target:
                    groups.append([])
                    filled = 0.0
                groups[-1].append(Split(self.files[at], at, part, parts))
                filled += cost / parts
        text = self.text_columns
        return [ParquetChunk(tuple(group), self.filters, text) for group in groups]


def open_dataset(
    data: Any, filters: Iterable[str] = (), exclude: Sequence[Location] = ()
) -> Dataset:
    """List the input and read one footer. Files below `exclude` are passed over."""
    tests = tuple(map(Filter.parse, filters))
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        return _open_files([Location.of(path) for path in paths], tests, exclude)
    return _open_frame(as_frame(data), tests)


def _task_bytes(total: float) -> float:
    smallest, largest = _TASK_BYTES
    return max(min(max(total / _FEWEST_TASKS, smallest), largest), total / _MOST_TASKS)


def _open_frame(frame: Any, filters: tuple[Filter, ...]) -> Dataset:
    if not len(frame):
        raise InputError("The table has no rows.")
    dataset = Dataset("The table", column_types(frame), filters)
    dataset.require(test.column for test in filters)
    row_bytes = 8 * max(len(dataset.types), 1)
    # Slicing a DataFrame costs by the column, so its chunks are larger than those of files.
    rows = max(math.ceil(_task_bytes(len(frame) * row_bytes) / row_bytes), 2**14)
    text = dataset.text_columns
    chunks = [
        FrameChunk(frame[start : start + rows], 0, start, filters, text)
        for start in range(0, len(frame), rows)
    ]
    return replace(dataset, chunks=chunks)


def _open_files(
    inputs: Sequence[Location], filters: tuple[Filter, ...], exclude: Sequence[Location]
) -> Dataset:
    listed = list_files(inputs, exclude)
    on_folders = [test for test in filters if all(test.column in f.partition for f in listed)]
    files = [f for f in listed if all(t.passes(f.partition[t.column]) for t in on_folders)]
    if not files:
        raise InputError(
            f"None of the {len(listed):,} files passes the filter {listing(map(str, on_folders))}. "
            f"The last one is {listed[-1].location}."
        )
    dataset = retrying(lambda: _from_first_footers(files))
    dataset = replace(dataset, filters=tuple(t for t in filters if t not in on_folders))
    dataset.require(test.column for test in dataset.filters)
    return replace(
        dataset, chunks=dataset.chunks_of(range(len(files))), sources=list(map(str, inputs))
    )


def _from_first_footers(files: Sequence[DataFile]) -> Dataset:
    """A column that is all null has no type, so a few later files are asked for it."""
    types: dict[str, pa.DataType] = {}
    name, asked, group_bytes, expansion = "", 0, 1.0, 1.0
    for file in files:
        (shard,) = open_shards([file])
        with shard.reading():
            schema, footer = shard.parquet.schema_arrow, shard.parquet.metadata
        if footer.num_rows:
            if not asked:
                name, group_bytes = str(file.location), file.size / footer.num_row_groups
                row_bytes = sum(8 if kind_of(stored) == "float" else 2 for stored in schema.types)
                expansion = min(max(footer.num_rows * row_bytes / file.size, 1), _MOST_EXPANSION)
            asked += 1
            for column, stored in zip(schema.names, schema.types, strict=True):
                if types.get(column, pa.null()) == pa.null():
                    types[column] = stored
            if asked == 100 or pa.null() not in types.values():
                break
    if not name:
        raise InputError(f"{files[0].location} has no rows, nor has any other file of the input.")
    values = {key: value for f in files for key, value in f.partition.items() if value is not None}
    folders = dict.fromkeys(files[0].partition) | values
    types = {key: _PARTITION_TYPES[type(value)] for key, value in folders.items()} | types
    return Dataset(name, types, files=files, row_group_bytes=group_bytes, expansion=expansion)

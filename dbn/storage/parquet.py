"""From Parquet files to blocks, reading only the needed columns, in bounded memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap

import pyarrow as pa
import pyarrow.parquet as pq

from dbn.errors import InputError
from dbn.stats.block import Block, Layout
from dbn.storage.columns import kind_of
from dbn.storage.decoding import Decoder, Fetch
from dbn.storage.filters import Filter
from dbn.storage.listing import DataFile
from dbn.storage.shards import Shard, open_shards

_PAGE_ROWS = 2**15
"""A row group of no more rows has about one page a column, so streaming it would save nothing."""


@dataclass(frozen=True)
class Split:
    """A share of a file's row groups, so that a large file is many tasks with no footer read."""

    file: DataFile
    position: int
    """Of the file in the listing."""
    part: int = 0
    parts: int = 1

    def row_groups(self, count: int) -> range:
        return range(count * self.part // self.parts, count * (self.part + 1) // self.parts)


@dataclass(frozen=True)
class ParquetChunk:
    """The stored rows that one task reads."""

    splits: tuple[Split, ...]
    filters: tuple[Filter, ...]
    text_columns: frozenset[str]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        reader = _Reader(Decoder(layout, self.filters, self.text_columns))
        return reader.decoder.coalesce(chain.from_iterable(starmap(reader.read, self._open())))

    def blocks_by_split(self, layout: Layout) -> Iterator[tuple[Split, Iterator[Block]]]:
        """Each split's blocks, kept apart from those of the others."""
        reader = _Reader(Decoder(layout, self.filters, self.text_columns))
        for split, shard in self._open():
            yield split, reader.decoder.coalesce(reader.read(split, shard))

    def count_rows(self) -> int:
        """From the footers alone, so before any filter on rows."""
        rows = 0
        for split, shard in self._open():
            with shard.reading():
                footer = shard.parquet.metadata
                groups = split.row_groups(footer.num_row_groups)
                rows += sum(footer.row_group(group).num_rows for group in groups)
        return rows

    def _open(self) -> Iterator[tuple[Split, Shard]]:
        return zip(self.splits, open_shards([split.file for split in self.splits]), strict=True)


class _Reader:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        # Files mostly share one schema, and checking it costs as much as reading a small file.
        self.checked: tuple[pa.Schema, tuple[str, ...]] | None = None
        self.constants: frozenset[str] = frozenset()
        self.strings: list[str] = []

    def read(self, split: Split, shard: Shard) -> Iterator[Block]:
        with shard.reading():
            footer = shard.parquet.metadata
            if footer.num_rows == 0:
                return
            self._check_schema(shard.parquet.schema_arrow, split.file)
            sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
            groups = split.row_groups(len(sizes))
            first_row = sum(sizes[: groups.start])
            for run in _runs(groups, sizes, self.decoder.block_rows):
                for fetch, rows in self._fetchers(shard, run, sum(sizes[g] for g in run)):
                    if self.constants:
                        fetch = partial(self._with_partition, fetch, split.file, rows)
                    yield self.decoder.decode(fetch, split.position, first_row, rows)
                    first_row += rows

    def _check_schema(self, schema: pa.Schema, file: DataFile) -> None:
        if self.checked == (schema, tuple(file.partition)):
            return
        types = dict(zip(schema.names, schema.types, strict=True))
        if len(types) < len(schema):
            for name in self.decoder.columns:
                if len(schema.get_all_field_indices(name)) > 1:
                    raise InputError(f"two columns are named {name!r}. Rename one.")
        from_folders = {n: pa.null() for n in file.partition if n not in types}
        self.decoder.check(types | from_folders)
        self.constants = frozenset(from_folders).intersection(self.decoder.columns)
        discrete = (name for name in self.decoder.layout.discrete if name in types)
        self.strings = [name for name in discrete if kind_of(types[name]) == "string"]
        self.checked = (schema, tuple(file.partition))

    def _fetchers(self, shard: Shard, groups: list[int], rows: int) -> Iterator[tuple[Fetch, int]]:
        """A way to fetch each block of these row groups, with its number of rows."""
        parquet, footer = shard.parquet, shard.parquet.metadata
        # Strings read as dictionaries are never built row by row, nor are their indices narrowed.
        reopen = partial(shard.reopen, metadata=footer, read_dictionary=self.strings)
        if rows <= max(self.decoder.block_rows, _PAGE_ROWS):
            parquet = reopen() if self.strings else parquet
            if shard.remote is not None and not shard.remote.is_whole:
                shard.remote.prefetch(_byte_ranges(footer, groups, set(self.decoder.columns)))
            yield partial(parquet.read_row_groups, groups, use_threads=False), rows
            return
        # A row group too large for one block is streamed, with a page of each column in memory.
        names = [name for name in self.decoder.columns if name not in self.constants]
        streaming = reopen(buffer_size=2**16 if shard.remote is None else 2**20)
        size = math.ceil(rows / math.ceil(rows / (self.decoder.block_rows // 4)))
        for batch in streaming.iter_batches(size, groups, names, use_threads=False):
            yield pa.Table.from_batches([batch]).select, batch.num_rows

    def _with_partition(
        self, fetch: Fetch, file: DataFile, rows: int, names: Sequence[str]
    ) -> pa.Table:
        stored = [name for name in names if name not in self.constants]
        columns = dict(zip(stored, fetch(stored).columns, strict=True)) if stored else {}
        for name in self.constants.intersection(names):
            columns[name] = pa.repeat(file.partition[name], rows)
        return pa.table({name: columns[name] for name in names})


def _runs(groups: range, sizes: Sequence[int], most_rows: int) -> Iterator[list[int]]:
    """Consecutive row groups that fit in a block together. One that does not is alone."""
    run: list[int] = []
    rows = 0
    for group in groups:
        if run and rows + sizes[group] > most_rows:
            yield run
            run, rows = [], 0
        if sizes[group]:
            run.append(group)
            rows += sizes[group]
    if run:
        yield run


def _byte_ranges(
    footer: pq.FileMetaData, groups: list[int], names: set[str]
) -> Iterator[tuple[int, int]]:
    wanted = [at for at in range(footer.num_columns) if footer.schema.column(at).path in names]
    for group in map(footer.row_group, groups):
        for column in map(group.column, wanted):
            start = column.dictionary_page_offset or column.data_page_offset
            yield start, start + column.total_compressed_size

"""Assembles blocks from Arrow data, a few columns at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dbn.errors import InputError, listing, suggestion
from dbn.stats.arrays import Flags, Floats, Ints
from dbn.stats.block import MISSING, ROW_BITS, Block, Layout, concatenate
from dbn.stats.copying import copy_numbers
from dbn.storage.columns import PLAIN_NUMBERS, TEXT_KINDS, Coder, ColumnKind, as_numbers, kind_of
from dbn.storage.filters import Filter

BLOCK_BYTES = 128 * 2**20
"""The most that a block holds. With the summaries, this sets the memory of a task."""

# Columns are decoded in slabs that are still in the cache when they are copied into the block.
_SLAB_BYTES = 2**20

Fetch = Callable[[Sequence[str]], pa.Table]
"""Gives the named columns, in that order, of one run of rows."""


@dataclass(frozen=True)
class Decoder:
    layout: Layout
    filters: tuple[Filter, ...]
    text_columns: frozenset[str]
    """The columns that hold strings in the dataset's first file, and so must in all."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Every stored column that is read."""
        layout = self.layout
        names = [*layout.continuous, *layout.discrete, *layout.carried]
        names += [layout.weights] if layout.weights else []
        names += [test.column for test in self.filters]
        return tuple(name for name in dict.fromkeys(names) if name not in layout.absent)

    @cached_property
    def block_rows(self) -> int:
        layout = self.layout
        row_bytes = 8 * len(layout.continuous) + 2 * len(layout.discrete) + 32 * len(layout.carried)
        return min(max(BLOCK_BYTES // (row_bytes + 8), 128), 2**20)

    def check(self, types: Mapping[str, pa.DataType]) -> None:
        """Refuse a file that lacks a column, or holds the wrong kind of value in one."""
        lacking = [name for name in self.columns if name not in types]
        if lacking:
            raise InputError(
                f"there is no column {listing(lacking)}, which other files have."
                f"{suggestion(lacking[0], set(types) - set(self.columns))} Add it (nulls will do), "
                "or leave the file out."
            )
        layout, kinds = self.layout, {each: kind_of(each) for each in set(types.values())}
        for name in (*layout.continuous, *filter(None, [layout.weights])):
            if name in types and kinds[types[name]] in ("string", "date", "other"):
                raise InputError(
                    f"column {name!r} holds {_describe(types[name])}, but is read as numbers. "
                    "Cast it, or take the node out of the graph."
                )
        for name in set(layout.discrete) - layout.absent:
            self._check_discrete(name, kinds[types[name]], types[name])

    def _check_discrete(self, name: str, kind: ColumnKind, stored: pa.DataType) -> None:
        if kind == "other":
            raise InputError(f"column {name!r} holds {stored}, which cannot be states. Cast it.")
        text = name in self.text_columns
        if kind != "null" and name not in self.layout.states and (kind in TEXT_KINDS) != text:
            raise InputError(
                f"column {name!r} holds {_describe(stored)}, but other files hold "
                f"{'strings' if text else 'numbers'}. Cast it, or declare the node's states."
            )

    def decode(self, fetch: Fetch, file: int, first_row: int, rows: int) -> Block:
        """One run of a file's rows, less those that the filters remove."""
        ids = np.arange(first := (file << ROW_BITS) + first_row, first + rows, dtype=np.int64)
        if self.filters:
            fetch, ids = self._filtered(fetch, ids)
        layout = self.layout
        values, gaps = _numbers(fetch, layout.continuous, layout.absent, ids)
        codes = _pooled(len(layout.discrete), len(ids), np.int16)
        coders = [
            Coder(name, layout.states.get(name), layout.allow_new_states)
            for name in layout.discrete
        ]
        codes[layout.positions(layout.absent.intersection(layout.discrete))] = MISSING
        for column, row, batch in _slabs(fetch, layout.discrete, layout.absent, len(ids), 2):
            for at, array in enumerate(batch.columns, column):
                coders[at].encode(array, codes[at, row : row + len(array)])
        incomplete = [layout.continuous[at] for at in np.flatnonzero(gaps)]
        incomplete += [coder.name for coder in coders if coder.has_gaps]
        return Block(
            layout,
            values,
            codes,
            tuple(coder.states for coder in coders),
            ids,
            layout.absent.union(incomplete),
            _weights(fetch, layout.weights, ids) if layout.weights else None,
            fetch(layout.carried) if layout.carried else None,
        )

    def _filtered(self, fetch: Fetch, ids: Ints) -> tuple[Fetch, Ints]:
        tested = fetch(list(dict.fromkeys(test.column for test in self.filters)))
        masks = [test.mask(tested[test.column]).to_numpy() for test in self.filters]
        keep = np.logical_and.reduce(masks)
        if keep.all():
            return fetch, ids
        return lambda names: fetch(names).filter(keep), ids[keep]

    def coalesce(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Join small blocks, so that small files cost little and their rows share batches."""
        enough = self.block_rows // 4
        waiting: list[Block] = []
        rows = 0
        for block in blocks:
            if len(block):
                waiting.append(block)
                rows += len(block)
            del block  # Or it would be held while the next one is decoded.
            if rows >= enough:
                yield _drain(waiting)
                rows = 0
        if waiting:
            yield _drain(waiting)


def _drain(blocks: list[Block]) -> Block:
    joined = concatenate(blocks)
    if joined.layout.carried:
        tables = [block.carried for block in blocks]
        joined = replace(joined, carried=pa.concat_tables(tables, promote_options="permissive"))
    blocks.clear()
    return joined


def _pooled(columns: int, rows: int, dtype: type) -> Any:
    """Arrow's pool hands back the last block's memory, where NumPy would have it zeroed again."""
    room = pa.allocate_buffer(columns * rows * np.dtype(dtype).itemsize)
    return np.frombuffer(room, dtype).reshape(columns, rows)


def _describe(stored: pa.DataType) -> str:
    return "strings" if kind_of(stored) == "string" else f"values of type {stored}"


def _slabs(
    fetch: Fetch, names: Sequence[str], absent: frozenset[str], rows: int, cell_bytes: int
) -> Iterator[tuple[int, int, pa.RecordBatch]]:
    """Pieces that cover the stored columns, each with its first column and first row."""
    width = max(1, _SLAB_BYTES // max(rows * cell_bytes, 1))
    holes = [at for at, name in enumerate(names) if name in absent] if absent else []
    for start, stop in zip([-1, *holes], [*holes, len(names)], strict=True):
        for column in range(start + 1, stop, width):
            row = 0
            for batch in fetch(names[column : min(column + width, stop)]).to_batches():
                if batch.num_rows:
                    yield column, row, batch
                row += batch.num_rows
            if row != rows:
                raise InputError("its columns differ in length, so it is damaged. Write it again.")


def _numbers(
    fetch: Fetch, names: Sequence[str], absent: frozenset[str], ids: Ints
) -> tuple[Floats, Flags]:
    """The columns as a matrix, and which of them have gaps."""
    values, suspect = _pooled(len(names), len(ids), np.float64), np.zeros(len(names), dtype=bool)
    if absent:
        values[[name in absent for name in names]] = np.nan
    for column, row, batch in _slabs(fetch, names, absent, len(ids), 8):
        if batch.num_columns > 16 and PLAIN_NUMBERS.keys() >= set(batch.schema.types):
            # Many short columns: one call for all of them costs less than the extra copy.
            matrix = np.asarray(batch.to_tensor(null_to_nan=True, row_major=False), np.float64).T
            matrix.flags.writeable = False
            copy_numbers(matrix, values, column, row, suspect)
        else:
            for at, array in enumerate(batch.columns, column):
                copy_numbers(as_numbers(array)[np.newaxis], values, at, row, suspect)
    for at in np.flatnonzero(suspect).tolist():
        _refuse_rows(np.isinf(values[at]), ids, names[at], "an infinity", "Set it to null")
    return values, suspect


def _weights(fetch: Fetch, name: str, ids: Ints) -> Floats:
    weights: Floats = _numbers(fetch, [name], frozenset(), ids)[0][0]
    _refuse_rows(~(weights >= 0), ids, name, "a missing or negative weight", "Set it to 0 or more")
    return weights


def _refuse_rows(bad: Flags, ids: Ints, name: str, what: str, remedy: str) -> None:
    if bad.any():
        row = ids[bad.argmax()] % 2**ROW_BITS + 1
        raise InputError(
            f"column {name!r} holds {what} in row {row:,}. {remedy}, or filter it out."
        )

"""Writes folders of Parquet that are marked complete only when they are."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dbn.errors import DbnError, InputError, listing
from dbn.stats.block import States
from dbn.storage.dataset import Dataset
from dbn.storage.location import Location

_MARKER = "_SUCCESS"


@dataclass(frozen=True)
class Categories:
    """A discrete column: positions in `states`, and a negative code where a value is missing."""

    codes: NDArray[Any]
    states: States


def arrow_table(columns: Mapping[str, Any], carried: pa.Table | None = None) -> pa.Table:
    """The carried columns and then the given arrays, lists and Categories."""
    arrays = (
        {} if carried is None else dict(zip(carried.column_names, carried.columns, strict=True))
    )
    return pa.table(arrays | {name: _arrow(column) for name, column in columns.items()})


def typed_parquet_bytes(text: Mapping[str, Any], numbers: Mapping[str, Any]) -> memoryview:
    """Lists of strings and of floats, which keep their type even where every value is None."""
    columns = {name: _strings(values) for name, values in text.items()}
    return parquet_bytes(columns | {name: _floats(values) for name, values in numbers.items()})


# These two fill buffers because `pa.array` imports pandas, which takes longer than a small fit.
def _strings(values: Sequence[str | None]) -> pa.Array:
    encoded = [(value or "").encode() for value in values]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return _from_buffers(pa.string(), values, ends, b"".join(encoded))


def _floats(values: Sequence[float | None]) -> pa.Array:
    return _from_buffers(pa.float64(), values, np.array(values, dtype=np.float64))


def _from_buffers(kind: pa.DataType, values: Sequence[Any], *contents: Any) -> pa.Array:
    valid = np.packbits([value is not None for value in values], bitorder="little")
    return pa.Array.from_buffers(kind, len(values), [*map(pa.py_buffer, (valid, *contents))])


def parquet_bytes(columns: Mapping[str, Any], carried: pa.Table | None = None) -> memoryview:
    table, sink = arrow_table(columns, carried), pa.BufferOutputStream()
    # Measurements rarely repeat, so trying a dictionary on them only takes time.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, sink, use_dictionary=repeating)
    return memoryview(sink.getvalue())


def _arrow(column: Any) -> pa.Array:
    if not isinstance(column, Categories):
        return pa.array(column)
    kinds = {type(state) for state in column.states}
    one_type = len(kinds) == 1 or kinds == {int, float}
    states = pa.array(column.states if one_type else [str(state) for state in column.states])
    missing = column.codes < 0
    indices = pa.array(column.codes.astype(np.int32), mask=missing if missing.any() else None)
    coded = pa.DictionaryArray.from_arrays(indices, states, safe=False)
    return coded if pa.types.is_string(states.type) else coded.dictionary_decode()


class OutputFolder:
    """Tasks write parts to a hidden folder, and only a finished job moves them into place.

    So a job that fails leaves the earlier output as it was.
    """

    def __init__(self, location: Location, command: str, inputs: Dataset | None = None) -> None:
        self.location = location
        self.command = command
        self.pending = location / f"_pending-{uuid.uuid4().hex[:12]}"
        inside = f"{location.url.rstrip('/')}/"
        if inputs is not None and any(f.location.url.startswith(inside) for f in inputs.files):
            raise InputError(f"{location} holds the job's input. Write to another folder.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._earlier_parts()
        try:
            yield
            self._complete()
        finally:
            with suppress(DbnError):
                self.pending.remove()

    def write(self, part: int, columns: Mapping[str, Any], carried: pa.Table | None = None) -> None:
        """Write one part. A task that is run again writes the same one."""
        name = f"{self.command}-{part:020}.parquet"
        (self.pending / name).write(parquet_bytes(columns, carried), durable=False)

    def attach(self, name: str, content: bytes) -> None:
        """Add a file that Parquet readers pass over. Its name starts with '_'."""
        (self.pending / name).write(content)

    def _earlier_parts(self) -> list[str]:
        """The parts that this command wrote before. Any other data is never replaced."""
        if self.location.exists() and not self.location.is_folder():
            raise InputError(f"{self.location} is a file. Give a folder for the output.")
        names = [name for name in self.location.children() if not name.startswith(("_", "."))]
        foreign = [n for n in names if not re.fullmatch(rf"{self.command}-\d+\.parquet", n)]
        if foreign:
            raise InputError(
                f"{self.location} holds {listing(foreign, 3)}, which `dbn {self.command}` did not "
                "write. Give a new or empty folder."
            )
        return names

    def _complete(self) -> None:
        earlier, names = self._earlier_parts(), self.pending.children()
        (self.location / _MARKER).remove()
        for name in earlier:
            (self.location / name).remove()
        parts = [name for name in names if name.startswith(self.command)]
        digits = max(5, len(str(len(parts))))
        renamed = {name: f"{self.command}-{at:0{digits}}.parquet" for at, name in enumerate(parts)}
        for name in names:
            if not name.startswith("."):
                (self.pending / name).move_to(self.location / renamed.get(name, name))
        (self.location / _MARKER).write(b"")

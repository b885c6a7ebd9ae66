"""From tables in memory (pandas, Polars, Arrow) to blocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dbn.errors import InputError
from dbn.stats.block import Block, Layout
from dbn.storage.decoding import Decoder
from dbn.storage.filters import Filter


def as_frame(data: Any) -> Any:
    """A pandas DataFrame with text labels, or an Arrow table. No column is converted yet."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        frame = data.set_axis([str(label) for label in data.columns], axis=1)
        names = list(frame.columns)
    elif hasattr(data, "to_arrow") or hasattr(data, "__arrow_c_stream__"):
        frame = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
        names = frame.column_names
    else:
        raise InputError(
            f"Cannot read data of type {type(data).__name__}. Give a path or URL, a list of them, "
            "a pandas, Polars or Dask DataFrame, or an Arrow table."
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The table has two columns named {twice!r}. Rename one.")
    return frame


def column_types(frame: Any) -> dict[str, pa.DataType]:
    if isinstance(frame, pa.Table):
        return dict(zip(frame.schema.names, frame.schema.types, strict=True))
    return {name: _pandas_type(frame, name, dtype) for name, dtype in frame.dtypes.items()}


def _pandas_type(frame: Any, name: str, dtype: Any) -> pa.DataType:
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pa.from_numpy_dtype(dtype)
    try:
        return _from_pandas(frame[name].dropna().iloc[:100]).type
    except InputError:
        return pa.struct([])  # Refused only if the column is used.


def _from_pandas(series: Any) -> pa.Array | pa.ChunkedArray:
    try:
        # NaN stays NaN in a float column, which saves building a mask of nulls.
        is_float = isinstance(series.dtype, np.dtype) and series.dtype.kind == "f"
        return pa.array(series.to_numpy()) if is_float else pa.array(series)
    except pa.ArrowException as error:
        raise InputError(f"column {series.name!r} mixes types ({error}). Cast it to one.") from None


@dataclass(frozen=True)
class FrameChunk:
    """Some rows of a table, which one task reads."""

    frame: Any
    position: int
    first_row: int
    filters: tuple[Filter, ...]
    text_columns: frozenset[str]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        decoder = Decoder(layout, self.filters, self.text_columns)
        return decoder.coalesce(self._decode(decoder))

    def count_rows(self) -> int:
        return len(self.frame)

    def __getstate__(self) -> Mapping[str, Any]:
        """A pickled slice of an Arrow table would carry the whole table to the worker."""
        if not isinstance(self.frame, pa.Table):
            return vars(self)
        return vars(self) | {"frame": self.frame.take(np.arange(len(self.frame)))}

    def _decode(self, decoder: Decoder) -> Iterator[Block]:
        try:
            if len(self.frame):
                decoder.check(column_types(self.frame))
            for start in range(0, len(self.frame), decoder.block_rows):
                rows = self.frame[start : start + decoder.block_rows]
                fetch = rows.select if isinstance(rows, pa.Table) else partial(_select, rows)
                yield decoder.decode(fetch, self.position, self.first_row + start, len(rows))
        except InputError as error:
            raise InputError(f"The table: {error}") from None


def _select(frame: Any, names: Sequence[str]) -> pa.Table:
    return pa.table({name: _from_pandas(frame[name]) for name in names})

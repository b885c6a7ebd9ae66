"""From Arrow columns to the numbers and codes of a block."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dbn.errors import InputError, listing
from dbn.stats.arrays import Codes
from dbn.stats.block import MAX_STATES, MISSING, State, States
from dbn.stats.copying import mark_used, translate

ColumnKind = Literal["float", "integer", "boolean", "string", "date", "null", "other"]
TEXT_KINDS = ("string", "date")
PLAIN_NUMBERS = {pa.from_numpy_dtype(t): t for t in map(np.dtype, ("f8", "f4", "i8", "i4"))}

_KINDS: Mapping[ColumnKind, tuple[Any, ...]] = {
    "float": (pa.types.is_floating, pa.types.is_decimal),
    "integer": (pa.types.is_integer,),
    "boolean": (pa.types.is_boolean,),
    "string": (
        pa.types.is_string,
        pa.types.is_large_string,
        pa.types.is_string_view,
        pa.types.is_binary,
        pa.types.is_large_binary,
    ),
    "date": (pa.types.is_date,),
    "null": (pa.types.is_null,),
}


@lru_cache(maxsize=256)
def kind_of(arrow_type: pa.DataType) -> ColumnKind:
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    return next((k for k, tests in _KINDS.items() if any(t(arrow_type) for t in tests)), "other")


def as_numbers(array: pa.Array) -> NDArray[Any]:
    """The values, with NaN for null; not copied if they are plain numbers with no null."""
    if array.type not in PLAIN_NUMBERS or (array.null_count and pa.types.is_integer(array.type)):
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if pa.types.is_decimal(array.type):
            array = array.cast(pa.string())  # The direct cast does not round to the nearest double.
        array = array.cast(pa.float64(), safe=False)
    if array.null_count:
        array = array.fill_null(np.nan)
    return view(array, PLAIN_NUMBERS[array.type])


def view(array: pa.Array, dtype: np.dtype[Any]) -> Any:
    """An array without nulls, as NumPy. Arrow's own `to_numpy` would import pandas."""
    numbers = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    numbers.flags.writeable = False  # One array type means one compilation of each kernel.
    return numbers


class Coder:
    """Numbers the states of one column of one block. Each chunk may have its own dictionary."""

    def __init__(self, name: str, known: States | None, allow_new: bool) -> None:
        self.name = name
        self.known = known
        self.allow_new = allow_new or known is None
        self.codes: dict[State, int] = {state: code for code, state in enumerate(known or ())}
        self.has_gaps = False

    @property
    def states(self) -> States:
        return tuple(self.codes)

    def encode(self, array: pa.Array, out: Codes) -> None:
        if pa.types.is_null(array.type):
            array = array.cast(pa.int8())
        if not pa.types.is_dictionary(array.type):
            array = array.dictionary_encode()
        dictionary, indices = array.dictionary, array.indices
        size = len(dictionary)
        if indices.type != pa.int32():
            indices = indices.cast(pa.int32())
        if indices.null_count:
            indices, size = indices.fill_null(size), size + 1
        numbers = view(indices, np.dtype(np.int32))
        # Writers keep entries that no row uses, and those are not states.
        used = np.zeros(size, dtype=bool)
        mark_used(numbers, used)
        (present,) = used[: len(dictionary)].nonzero()
        self._check_count(len(present))
        values = dictionary if len(present) == len(dictionary) else dictionary.take(present)
        codes = [self._code(value) for value in values.to_pylist()]
        self.has_gaps |= size > len(dictionary) or MISSING in codes
        if codes == list(range(size)):
            out[:] = numbers
        else:
            table = np.full(size, MISSING, dtype=np.int16)
            table[present] = codes
            translate(numbers, table, out)

    def _code(self, value: Any) -> int:
        if value in self.codes:
            return self.codes[value]
        if value is None or value != value:
            return MISSING
        state = self._as_state(value)
        if state in self.codes:
            return self.codes[state]
        for code, known in enumerate(self.known or ()):
            # Formats such as BIF have only text, so a stored 1 or True stands for "1" or "true".
            if type(known) is not type(state) and str(known).lower() == str(state).lower():
                return code
        if not self.allow_new:
            raise InputError(
                f"column {self.name!r} holds {state!r}, but its declared states are "
                f"{listing(self.known or ())}. Declare it too, or correct or filter those rows."
            )
        self._check_count(len(self.codes) + 1)
        return self.codes.setdefault(state, len(self.codes))

    def _as_state(self, value: Any) -> State:
        if isinstance(value, float | Decimal):
            if abs(value) == np.inf:
                raise InputError(f"column {self.name!r} holds an infinity. Set it to null.")
            # pandas stores whole numbers as floats once one is missing.
            return int(value) if value == int(value) else float(value)
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        return value if isinstance(value, str | int) else str(value)

    def _check_count(self, count: int) -> None:
        if count > MAX_STATES:
            raise InputError(
                f"column {self.name!r} has more than {MAX_STATES:,} distinct values, the limit for "
                "a discrete node. If it is an ID, take it out of the graph; if it is a "
                "measurement, name it in --continuous."
            )

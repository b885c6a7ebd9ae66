"""Names for the array types, and the decorator that compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int16]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **overrides: Any) -> Function:
    """Compile a function on its first call. It runs on one thread, without the GIL."""
    import numba  # Slow to import, and commands such as `show` need no kernel.

    # Reassociation lets sums vectorise. The no-NaN flag stays off: NaN marks a missing value.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"},
    } | overrides
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Nowhere to keep a cache: a read-only install with no home folder.
        return cast(Function, numba.njit(**options)(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, so its slices are free."""
    return kernel(function, _nrt=False)


def aligned(rows: int, columns: int) -> Floats:
    """An empty matrix that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(rows * columns + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + rows * columns].reshape(rows, columns)

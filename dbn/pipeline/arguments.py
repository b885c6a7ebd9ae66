"""Checks on the numbers that callers give."""

import math
from numbers import Real
from typing import Any, cast

from dbn.errors import InputError


def whole_number(option: str, value: Any, least: int, most: float = math.inf) -> int:
    """A float such as 1e6 will do."""
    if (
        not isinstance(value, Real)
        or not least <= cast(float, value) <= min(most, 2**63 - 1)
        or value % 1
    ):
        upper = "up" if math.isinf(most) else f"to {most:,}"
        raise InputError(f"--{option} takes a whole number from {least} {upper}, not {value!r}.")
    return int(cast(float, value))


def number_between(option: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"--{option} takes a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)

"""Checks on the numbers that callers give."""

from numbers import Real
from typing import Any, cast

from dbn.errors import InputError

_LARGEST = 2**63 - 1


def whole_number(option: str, value: Any, least: int) -> int:
    """A float such as 1e6 will do."""
    if not isinstance(value, Real) or not least <= float(value) <= _LARGEST or value % 1:
        raise InputError(f"--{option} takes a whole number from {least} up, not {value!r}.")
    return int(cast(float, value))


def number_between(option: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"--{option} takes a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)

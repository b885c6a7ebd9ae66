"""`--filter`: a column, a comparison and a value, applied to partitions or to rows."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from dbn.errors import InputError
from dbn.stats.block import State

_COMPARISONS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "==": (operator.eq, "equal"),
    "!=": (operator.ne, "not_equal"),
    ">=": (operator.ge, "greater_equal"),
    "<=": (operator.le, "less_equal"),
    "=": (operator.eq, "equal"),
    ">": (operator.gt, "greater"),
    "<": (operator.lt, "less"),
}
_FILTER = re.compile(rf"\s*([^<>=!]+?)\s*({'|'.join(_COMPARISONS)})\s*([^<>=\s][^<>=]*?)\s*")
_DATE = re.compile(r"(\d{4})([-/.]?)(\d{1,2})\2(\d{1,2})([T ].*)?")


@dataclass(frozen=True)
class Filter:
    """As in SQL, a missing value passes no comparison. `=null` and `!=null` test for one."""

    column: str
    comparison: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Filter":
        match = _FILTER.fullmatch(text)
        if match is None:
            raise InputError(
                f"Cannot read the filter {text!r}. Write one column, one of = != < <= > >= and "
                "one value, as in 'day>=2026-01-01'. Repeat the option for more tests."
            )
        column, comparison, value = match.groups()
        return cls(column.strip("'\"`"), comparison, value.strip("'\""))

    def __str__(self) -> str:
        return f"{self.column}{self.comparison}{self.value}"

    def passes(self, stored: State | None) -> bool:
        """Test a partition's value."""
        compare = _COMPARISONS[self.comparison][0]
        if self.value.lower() == "null":
            return compare(stored is None, True)
        if stored is None:
            return False
        # A date in a folder's name is text, or a number such as 20260131.
        day = _as_time(str(stored))
        if day is not None and (isinstance(stored, str) or _as_time(self.value) is not None):
            return compare(day, self._value_as(datetime))
        return compare(stored, self._value_as(type(stored)))

    def mask(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Test a column's rows."""
        import pyarrow.compute as pc

        compare, function = _COMPARISONS[self.comparison]
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if self.value.lower() == "null" or pa.types.is_null(column.type):
            wanted = self.value.lower() == "null" and compare(True, True)
            return pc.equal(pc.is_null(column, nan_is_null=True), wanted)
        value: Any
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us"), safe=False)
            value = self._value_as(datetime)
        elif pa.types.is_boolean(column.type):
            value = self._value_as(bool)
        elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            # Rounded as the column is, so that 0.1 equals a stored single-precision 0.1.
            kind = pa.float32() if column.type == pa.float32() else pa.float64()
            column = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
            column, value = column.cast(kind), pa.scalar(float(self._value_as(float)), kind)
            column = pc.if_else(pc.is_nan(column), None, column)
        elif pa.types.is_integer(column.type):
            value = self._value_as(int)
        else:
            # Text is tested as a partition's value is, once for each distinct string.
            column = column.cast(pa.large_string())
            kept = [text for text in pc.unique(column).to_pylist() if self.passes(text)]
            return pc.is_in(column, pa.array(kept, pa.large_string()))
        return pc.call_function(function, [column, value]).fill_null(False)

    def _value_as(self, kind: type) -> Any:
        if kind is str:
            return self.value
        if kind is datetime:
            value, expected = _as_time(self.value), "dates. Write the year first, as in 2026-01-31"
            if value is not None:
                return value
        elif kind is bool:
            expected = "booleans. Write true or false"
            if self.value.lower() in ("true", "false", "1", "0"):
                return self.value.lower() in ("true", "1")
        else:
            expected = "numbers. Write one such as 2.5"
            if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", self.value):
                return int(self.value) if self.value.lstrip("+-").isdigit() else float(self.value)
        raise InputError(f"Filter '{self}': the column {self.column!r} holds {expected}.")


def _as_time(text: str) -> datetime | None:
    """A year-first date or time, in UTC unless it names a zone."""
    match = _DATE.fullmatch(text)
    if match is None or (not match[2] and len(match[3] + match[4]) < 4):
        return None
    try:
        time = datetime.fromisoformat(f"{match[1]}-{match[3]:0>2}-{match[4]:0>2}{match[5] or ''}")
    except ValueError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time

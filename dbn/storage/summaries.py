"""Summaries as bytes: a JSON description, the arrays' raw contents and a checksum. No pickle."""

import dataclasses
import hashlib
import json
import math
import struct
import sys
import zlib
from collections.abc import Mapping, Set
from functools import cache
from typing import Any

import numpy as np

from dbn.storage.location import Location

_MAGIC = b"dbn-summary-1\n"
_HEADER = struct.Struct("<QI")
_SEQUENCES = {"tuple": tuple, "list": list, "frozenset": frozenset}
_MATHEMATICS = ("dbn.stats.", "dbn.model.", "dbn.inference.", "dbn.estimators.")


class DamagedStateError(Exception):
    """Why stored summaries cannot be used. They can always be made again from the data."""


def write(location: Location, value: Any, *, whole: bool = False) -> None:
    """Not durable: a power cut can only damage the file, which its checksum then shows."""
    location.write(dumps((location.name, value), whole=whole), durable=False)


def read(location: Location, absent: Any = None) -> Any:
    """What `write` stored under this very name. A missing file is damage, or gives `absent`."""
    content = location.read_if_present()
    if content is None:
        if absent is None:
            raise DamagedStateError("a stored file is missing")
        return absent
    match loads(content):
        case (location.name, value):
            return value
    raise DamagedStateError("a stored file is damaged")


def dumps(value: Any, *, whole: bool = False) -> bytes:
    """Fields marked `stored: False` hold sampled rows, and are left out unless `whole`."""
    describer = _Describer(whole)
    description = json.dumps(describer.describe(value)).encode()
    checksum = 0
    for part in (description, *describer.contents):
        checksum = zlib.crc32(part, checksum)
    header = _HEADER.pack(len(description), checksum)
    return b"".join([_MAGIC, header, description, *describer.contents])


def digest(value: Any) -> str:
    """A short name for a value, which is the same in every process."""
    return hashlib.sha256(dumps(value, whole=True)).hexdigest()[:24]


def loads(stored: bytes) -> Any:
    try:
        size, checksum = _HEADER.unpack_from(stored, len(_MAGIC))
        body = memoryview(stored)[len(_MAGIC) + _HEADER.size :]
        if not stored.startswith(_MAGIC) or zlib.crc32(body) != checksum:
            raise DamagedStateError("a stored file is damaged")
        return _Builder(body[size:]).build(json.loads(bytes(body[:size])))
    except (struct.error, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise DamagedStateError("a stored file is damaged") from None


@dataclasses.dataclass
class _Describer:
    whole: bool
    contents: list[Any] = dataclasses.field(default_factory=list)

    def describe(self, value: Any) -> Any:
        """A JSON value that stands for itself, or a list that starts with what it stands for."""
        kind: Any = type(value)
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, bytes):
            self.contents.append(value)
            return ["bytes", len(value)]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.contents.append(value.ravel())
            return ["array", value.dtype.str, value.shape]
        if dataclasses.is_dataclass(value):
            fields = {n: self.describe(getattr(value, n)) for n in _field_names(kind, self.whole)}
            return ["object", kind.__module__, kind.__name__, fields]
        if isinstance(value, Mapping):
            return ["dict", [[self.describe(each) for each in pair] for pair in value.items()]]
        if kind not in _SEQUENCES.values():
            raise TypeError(f"A summary cannot hold a {kind.__name__}.")
        members = sorted(value) if isinstance(value, frozenset) else value
        return [kind.__name__, [self.describe(member) for member in members]]


@dataclasses.dataclass
class _Builder:
    contents: memoryview
    used: int = 0

    def build(self, description: Any) -> Any:
        match description:
            case ["array", dtype, shape]:
                array = np.frombuffer(self.contents, dtype, math.prod(shape), self.used)
                self.used += array.nbytes
                return array.reshape(shape).copy()
            case ["bytes", size]:
                self.used += size
                return bytes(self.contents[self.used - size : self.used])
            case ["dict", pairs]:
                return {self.build(key): self.build(value) for key, value in pairs}
            case ["object", module, name, fields]:
                return _summary_class(module, name, fields.keys())(
                    **{field: self.build(value) for field, value in fields.items()}
                )
            case [kind, members]:
                return _SEQUENCES[kind](map(self.build, members))
        return description


@cache
def _field_names(kind: Any, whole: bool) -> tuple[str, ...]:
    fields = dataclasses.fields(kind)
    return tuple(f.name for f in fields if f.init and (whole or f.metadata.get("stored", True)))


def _summary_class(module: str, name: str, fields: Set[str]) -> Any:
    """Stored bytes import nothing, and can name only the dataclasses of the mathematics.

    The fields must be the same too: a default in place of a new one could be a wrong number.
    """
    found = getattr(sys.modules.get(module), name, None)
    if not (
        isinstance(found, type)
        and dataclasses.is_dataclass(found)
        and found.__module__.startswith(_MATHEMATICS)
        and any(fields == set(_field_names(found, whole)) for whole in (False, True))
    ):
        raise DamagedStateError(f"another version of dbn stored a different kind of {name}")
    return found

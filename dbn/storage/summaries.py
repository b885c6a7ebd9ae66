"""Summaries as bytes: a JSON description, the arrays' raw contents and a checksum. No pickle."""

import dataclasses
import hashlib
import json
import math
import struct
import sys
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

_MAGIC = b"dbn-summary-1\n"
_HEADER = struct.Struct("<QI")
_SEQUENCES = {"tuple": tuple, "list": list, "frozenset": frozenset}


class DamagedStateError(Exception):
    """Stored summaries cannot be used. They can always be made again from the data."""


def dumps(value: Any) -> bytes:
    contents: list[bytes] = []
    description = json.dumps(_describe(value, contents)).encode()
    body = b"".join([description, *contents])
    return _MAGIC + _HEADER.pack(len(description), zlib.crc32(body)) + body


def digest(value: Any) -> str:
    """A short name for a value, which is the same in every process."""
    return hashlib.sha256(dumps(value)).hexdigest()[:24]


def loads(stored: bytes | None) -> Any:
    if stored is None:
        raise DamagedStateError("a file is missing")
    try:
        size, checksum = _HEADER.unpack_from(stored, len(_MAGIC))
        body = memoryview(stored)[len(_MAGIC) + _HEADER.size :]
        if not stored.startswith(_MAGIC) or zlib.crc32(body) != checksum:
            raise DamagedStateError("a file fails its checksum")
        return _Builder(body[size:]).build(json.loads(bytes(body[:size])))
    except (struct.error, ValueError, TypeError, KeyError, AttributeError) as error:
        raise DamagedStateError(f"a file cannot be read: {error}") from None


def _describe(value: Any, contents: list[bytes]) -> Any:
    """A JSON value that stands for itself, or a list that starts with what it stands for."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        contents.append(value)
        return ["bytes", len(value)]
    if isinstance(value, np.ndarray):
        contents.append(value.tobytes())
        return ["array", value.dtype.str, value.shape]
    if isinstance(value, Mapping):
        return ["dict", [[_describe(each, contents) for each in pair] for pair in value.items()]]
    if dataclasses.is_dataclass(value):
        kept = [
            f.name for f in dataclasses.fields(value) if f.init and f.metadata.get("stored", True)
        ]
        fields = {name: _describe(getattr(value, name), contents) for name in kept}
        return ["object", type(value).__module__, type(value).__name__, fields]
    if type(value).__name__ not in _SEQUENCES:
        raise TypeError(f"A summary cannot hold a {type(value).__name__}.")
    members = sorted(value) if isinstance(value, frozenset) else value
    return [type(value).__name__, [_describe(member, contents) for member in members]]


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
                return _summary_class(module, name)(**{k: self.build(v) for k, v in fields.items()})
            case [kind, members]:
                return _SEQUENCES[kind](map(self.build, members))
        return description


def _summary_class(module: str, name: str) -> Any:
    """Stored bytes import nothing, and can name only the dataclasses of the mathematics."""
    found = getattr(sys.modules[module], name)
    pure = ("dbn.stats.", "dbn.model.", "dbn.inference.", "dbn.estimators.")
    if not (
        isinstance(found, type)
        and dataclasses.is_dataclass(found)
        and found.__module__.startswith(pure)
    ):
        raise TypeError(f"{name} is not a summary")
    return found

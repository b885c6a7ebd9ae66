"""Checked access to what a parser returns, with errors that say where the fault lies."""

import json
import math
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dbn.errors import InputError, listing, suggestion
from dbn.stats.block import MAX_STATES, State, States

_LARGEST = sys.float_info.max
_REQUIRED: Any = object()
_WORDS: dict[type, str] = {
    dict: "a set of keys and values",
    list: "a list",
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
}


class located:
    """Lead the message of any input error with the place where it arose.

    A class, since it is entered for every node and `contextmanager` costs four times as much.
    """

    def __init__(self, where: object) -> None:
        self.where = where

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, InputError):
            raise InputError(f"{self.where}: {error}") from None


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def excerpt(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def label(state: State) -> str:
    """A state as text, spelt as in JSON and TOML."""
    return str(state).lower() if isinstance(state, bool) else str(state)


def repeated(values: Iterable[Any]) -> list[Any]:
    return [value for value, count in Counter(values).items() if count > 1]


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_distinct_keys, parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error}). Repair it there.") from None


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Quoting the line shows what the eye misses, such as a no-break space.
        at = re.search(r"at line (\d+)", str(error))
        lines = text.split("\n")
        line = f" The line is {excerpt(lines[int(at[1]) - 1])}." if at else ""
        remedy = (
            "Put a name that has spaces or accents in double quotes."
            if "table declaration" in str(error) or "key part" in str(error)
            else "Repair it there; a title or a comment starts with #."
        )
        raise InputError(f"this is not valid TOML: {error}.{line} {remedy}") from None


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError(f"the key {listing(repeated(key for key, _ in pairs))} is repeated")
    return found


def _no_constant(word: str) -> None:
    raise ValueError(f"{word} is not a number")


def check_numbers(
    values: Sequence[Any],
    what: Callable[[int], str],
    least: float = -_LARGEST,
    most: float = _LARGEST,
) -> None:
    """`what` names the value at a position, and is called only for one that is wrong."""
    for at, value in enumerate(values):
        if (type(value) is not float and type(value) is not int) or not least <= value <= most:
            span = f" from {least:g} to {most:g}" if most < _LARGEST else f" of at least {least:g}"
            raise InputError(
                f"{what(at)} is {excerpt(value)}. "
                f"It must be a finite number{span * (least > -_LARGEST)}."
            )


class Fields:
    """A JSON object or a TOML table."""

    def __init__(self, values: Any) -> None:
        if not isinstance(values, dict):
            raise InputError(f"found {excerpt(values)} where {_WORDS[dict]} belongs.")
        self.values: Mapping[str, Any] = values

    def get(self, key: str, kind: type = object, default: Any = _REQUIRED) -> Any:
        value = self.values.get(key)
        if value is None:
            if default is not _REQUIRED:
                return default
            found = f" Its keys are {listing(self.values)}." if self.values else ""
            raise InputError(f"{key!r} is missing. Add it.{found}")
        if not isinstance(value, kind):
            raise InputError(f"{key!r} is {excerpt(value)}. It must be {_WORDS[kind]}.")
        return value

    def number(self, key: str, least: float = -_LARGEST) -> float:
        value = self.get(key)
        check_numbers((value,), lambda _: repr(key), least)
        return float(value)

    def choice(self, key: str, choices: tuple[str, ...], default: Any = _REQUIRED) -> Any:
        value = self.get(key, str, default)
        if value is not default and value not in choices:
            raise InputError(
                f"{key!r} is {excerpt(value)}. It must be one of {listing(choices)}."
                + suggestion(value, choices)
            )
        return value

    def names(self, key: str) -> tuple[str, ...]:
        names = self.get(key, list, [])
        for name in names:
            if not isinstance(name, str):
                raise InputError(f"{key!r} holds {excerpt(name)}. Put each name in quotes.")
        return tuple(names)

    def states(self) -> States:
        states = self.get("states", list)
        if not 0 < len(states) <= MAX_STATES:
            raise InputError(f"it has {len(states):,} states. Give from 1 to {MAX_STATES:,}.")
        for state in states:
            if not (
                isinstance(state, str | int) or (type(state) is float and math.isfinite(state))
            ):
                raise InputError(
                    f"the state {excerpt(state)} is not text, a finite number or a boolean. "
                    "Put it in quotes."
                )
        # Data matches a state by value or by spelling, so 1, "1" and true cannot be told apart.
        if twice := repeated(states) or repeated(map(label, states)):
            raise InputError(f"the state {listing(twice)} is listed twice. Remove one.")
        return tuple(states)

    def allow_only(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise InputError(
                    f"the key {excerpt(key)} is unknown."
                    + (suggestion(key, keys) or f" Use {listing(keys)}.")
                )

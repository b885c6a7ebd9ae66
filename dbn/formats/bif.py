"""Reading the Bayesian Interchange Format. It has no types, so every state comes back as text."""

import itertools
import math
import re
from typing import Any

from dbn.errors import InputError, suggestion
from dbn.formats.fields import excerpt
from dbn.formats.model_document import assemble
from dbn.model.network import Network
from dbn.model.table import MAX_CELLS

_TOKEN = re.compile(r'(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))|"[^"\n]*"|[{}();,|]|[^\s{}();,|]+')
_TYPE = re.compile(r"discrete ?\[ ?(\d{1,9}) ?\]")


def read_model(text: str) -> Network:
    return assemble(_Reader(text).nodes())


class _Reader:
    """Translates the file into the nodes of a `model.json`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = (found for found in _TOKEN.finditer(text) if not found["comment"])
        self.offset = 0
        self.states: dict[str, list[str]] = {}
        self.tables: dict[str, tuple[list[str], list[tuple[Any, list[float]]]]] = {}

    def nodes(self) -> dict[str, Any]:
        blocks = {"network": self._network, "variable": self._variable, "probability": self._table}
        for found in self.tokens:
            self.offset = found.start()
            if found[0] not in blocks:
                raise self._error(found[0], "'network', 'variable' or 'probability'")
            blocks[found[0]]()
        for child, (parents, _) in self.tables.items():
            for name in (child, *parents):
                if name not in self.states:
                    raise InputError(
                        f"{name!r} is used in a 'probability' block but has no 'variable' block."
                        + (suggestion(name, self.states) or " Add one.")
                    )
        return {name: self._node(name) for name in self.states}

    def _network(self) -> None:
        self._until("{")
        while self._next() != "}":
            self._until(";")

    def _variable(self) -> None:
        name = " ".join(self._until("{"))
        if name in self.states:
            raise self._fault(f"the variable {name!r} is declared twice. Remove one.")
        self.states[name] = []
        while (word := self._next()) != "}":
            if word == "property":
                self._until(";")
                continue
            declared = word == "type" and _TYPE.fullmatch(" ".join(self._until("{")))
            if not declared:
                raise self._error(word, "'type discrete [ N ] { states };'")
            count = int(declared[1])
            self.states[name] = _items(self._until("}"), count)
            if len(self.states[name]) != count:
                raise self._fault(f"{name!r} does not list the {count} states that it declares.")
            self._expect(";")

    def _table(self) -> None:
        self._expect("(")
        family = _items(["," if word == "|" else word for word in self._until(")")])
        if not family or family[0] in self.tables:
            raise self._fault("each variable needs exactly one 'probability' block.")
        entries: list[tuple[Any, list[float]]] = []
        self.tables[family[0]] = (family[1:], entries)
        self._expect("{")
        while (word := self._next()) != "}":
            if word == "property":
                self._until(";")
            elif word == "(":
                entries.append((_items(self._until(")"), len(family) - 1), self._numbers()))
            elif word in ("table", "default"):
                entries.append((word, self._numbers()))
            else:
                raise self._error(word, "'table', 'default' or the parents' states in brackets")

    def _node(self, name: str) -> dict[str, Any]:
        if name not in self.tables:
            raise InputError(f"the variable {name!r} has no 'probability' block. Add one.")
        parents, entries = self.tables[name]
        states = [self.states[parent] for parent in parents]
        count = math.prod(map(len, states))
        if count * len(self.states[name]) > MAX_CELLS:
            raise InputError(f"{name!r} has more than {MAX_CELLS:,} cells. Give it fewer parents.")
        rows: list[tuple[tuple[str, ...], list[float]]] = []
        default = None
        for key, values in entries:
            if key == "default":
                default = values
            elif key == "table":  # The node's own state varies slowest, its last parent's fastest.
                rows += [(c, values[at::count]) for at, c in enumerate(itertools.product(*states))]
            elif len(key) == len(parents):
                rows.append((tuple(key), values))
            else:
                raise InputError(f"the row {key} of {name!r} needs a state of each of {parents}.")
        if default is not None:
            listed = {labels for labels, _ in rows}
            rows += [(c, default) for c in itertools.product(*states) if c not in listed]
        cases = [
            {"given": dict(zip(parents, labels, strict=True)), "probabilities": values}
            for labels, values in rows
        ]
        return {"type": "table", "parents": parents, "states": self.states[name], "cases": cases}

    def _numbers(self) -> list[float]:
        numbers = []
        for word in self._until(";"):
            try:
                if word != ",":
                    numbers.append(float(word))
            except ValueError:
                raise self._error(word, "a probability or ';'") from None
        return numbers

    def _next(self) -> str:
        found = next(self.tokens, None)
        if found is None:
            raise self._fault("the file ends inside a block. Check that it is complete.")
        self.offset = found.start()
        return found[0]

    def _expect(self, mark: str) -> None:
        if (word := self._next()) != mark:
            raise self._error(word, repr(mark))

    def _until(self, mark: str) -> list[str]:
        """The tokens up to a mark, without their quotes."""
        return [w[1:-1] if w[0] == '"' == w[-1] else w for w in iter(self._next, mark)]

    def _error(self, word: str, expected: str) -> InputError:
        return self._fault(f"found {excerpt(word)} where BIF has {expected}.")

    def _fault(self, message: str) -> InputError:
        line = self.text.count("\n", 0, self.offset) + 1
        return InputError(f"line {line}: {message}")


def _items(words: list[str], count: int | None = None) -> list[str]:
    """Names parted by commas, which may hold spaces; or else parted by spaces alone."""
    if "," not in words and count != 1:
        return words
    groups = itertools.groupby(words, key=lambda word: word == ",")
    return [" ".join(group) for comma, group in groups if not comma]

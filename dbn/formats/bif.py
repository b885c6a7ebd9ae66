"""The Bayesian Interchange Format. It has no types, so every state comes back as text."""

import itertools
import logging
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dbn.errors import InputError, listing, suggestion
from dbn.formats.fields import excerpt, label
from dbn.formats.model_document import assemble
from dbn.model.graph import check_node_count
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import MAX_CELLS, Table
from dbn.stats.arrays import Floats

_TOKEN = re.compile(r'(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))|"[^"\n]*"|[{}();,|]|[^\s{}();,|]+')
_TYPE = re.compile(r"discrete ?\[ ?(\d{1,9}) ?\]")
_UNWRITABLE = re.compile(r'[{}();,|"]|//|/\*|^ | $|  |^$')
_PLAIN_WORD = re.compile(r"[A-Za-z_][\w.%-]*|-?\d+", re.ASCII)

log = logging.getLogger(__name__)


def read_model(text: str) -> Network:
    check_node_count(len(re.findall(r"variable\s+[^\s{]+\s*\{", text)))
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
        name = self._until("{").strip('"')
        if name in self.states:
            raise self._fault(f"the variable {name!r} is declared twice. Remove one.")
        self.states[name] = []
        while (word := self._next()) != "}":
            if word == "property":
                self._until(";")
                continue
            declared = word == "type" and _TYPE.fullmatch(self._until("{"))
            if not declared:
                raise self._error(word, "'type discrete [ N ] { states };'")
            count = int(declared[1])
            self.states[name] = _items(self._until("}"), count)
            if len(self.states[name]) != count:
                raise self._fault(f"{name!r} does not list the {count} states that it declares.")
            self._expect(";")

    def _table(self) -> None:
        self._expect("(")
        family = _items(self._until(")").replace("|", ","))
        family = family if " ".join(family) not in self.states else [" ".join(family)]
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
        for word in self._until(";").replace(",", " ").split():
            try:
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

    def _until(self, mark: str) -> str:
        """The text up to a mark, with one space for each gap or comment."""
        pieces, end = [], 0
        for word in iter(self._next, mark):
            pieces.append(word if self.offset == end else " " + word)
            end = self.offset + len(word)
        return "".join(pieces).strip()

    def _error(self, word: str, expected: str) -> InputError:
        return self._fault(f"found {excerpt(word)} where BIF has {expected}.")

    def _fault(self, message: str) -> InputError:
        line = self.text.count("\n", 0, self.offset) + 1
        return InputError(f"line {line}: {message}")


def _items(text: str, count: int | None = None) -> list[str]:
    """Names in quotes; or parted by commas, and so free to hold spaces; or parted by spaces."""
    if '"' in text:
        return [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s,]+', text)]
    return [item.strip() for item in text.split("," if "," in text or count == 1 else None)]


def write_model(network: Network) -> str:
    """A noisy-OR is written as its full table."""
    nodes = {n: node for n, node in network.nodes.items() if isinstance(node, Table | NoisyOr)}
    if continuous := [name for name in network.nodes if name not in nodes]:
        raise InputError(
            f"BIF holds only discrete nodes, and these are continuous: {listing(continuous)}. "
            "Export a Gaussian network to pgmpy, and the graph of a mixed one to dot."
        )
    labels = {name: [label(state) for state in node.states] for name, node in nodes.items()}
    _check_words(labels)
    lines = ["network dbn {", "}"]
    for name, states in labels.items():
        declaration = f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};"
        lines += [f"variable {name} {{", declaration, "}"]
    for name, node in nodes.items():
        given = f" | {', '.join(node.parents)}" if node.parents else ""
        table = node.probabilities if isinstance(node, Table) else _expanded(name, node)
        rows = _rows(table, [labels[parent] for parent in node.parents])
        lines += [f"probability ( {name}{given} ) {{", *rows, "}"]
    return "\n".join(lines) + "\n"


def _check_words(labels: dict[str, list[str]]) -> None:
    """BIF has no escapes, so a name that another reader would split is refused."""
    for name, states in labels.items():
        for word in (name, *states):
            if _UNWRITABLE.search(word) or not word.isprintable() or " " in name:
                raise InputError(
                    f"Node {name!r}: BIF cannot hold the name {word!r}. It allows none of "
                    """{ } ( ) ; , | " // /*, and spaces only between the words of a state. """
                    "Rename it, or read the parameters from model.json."
                )
    words = dict.fromkeys(word for name, states in labels.items() for word in (name, *states))
    if odd := [word for word in words if not _PLAIN_WORD.fullmatch(word)]:
        log.warning("pgmpy reads names such as %s in BIF, but pyAgrum may not.", listing(odd, 3))


def _expanded(name: str, node: NoisyOr) -> Floats:
    if 2 ** (len(node.parents) + 1) > MAX_CELLS:
        raise InputError(
            f"BIF has no noisy-OR, and with {len(node.parents)} parents the table of {name!r} "
            f"would have more than {MAX_CELLS:,} cells. Read its strengths from model.json."
        )
    off = np.array([1 - node.leak])
    for strength in node.strengths:
        off = np.outer(off, [1, 1 - strength]).ravel()
    return np.column_stack([off, 1 - off])


def _rows(table: Floats, parent_labels: list[list[str]]) -> Iterator[str]:
    for given, row in zip(itertools.product(*parent_labels), table, strict=True):
        key = f"({', '.join(given)})" if given else "table"
        yield f"  {key} {', '.join(map(repr, row.tolist()))};"

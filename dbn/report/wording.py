"""What the terminal, the notebook and the page all say about a model, as plain text."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from dbn.formats.fields import label
from dbn.formats.parameters import count_values, parameter_columns
from dbn.model.network import Finding, Network

KIND_NAMES = {
    "gaussian": "Gaussian",
    "conditional_gaussian": "conditional Gaussian",
    "table": "table",
    "noisy_or": "noisy-OR",
}


class Parameter(NamedTuple):
    """A row of the parameter table."""

    node: str
    type: str
    given: str
    parameter: str
    parent: str | None
    state: str | None
    value: float
    standard_error: float | None
    rows: float | None

    @property
    def case(self) -> str:
        return _case(self.given)

    @property
    def term(self) -> str:
        if self.state is not None:
            return f"P({self.state})"
        return self.parameter if self.parent is None else f"{self.parameter} of {self.parent}"


@lru_cache(maxsize=256)
def _case(given: str) -> str:
    return ", ".join(f"{parent}={label(state)}" for parent, state in json.loads(given).items())


def parameters(network: Network, names: Iterable[str], each: int) -> list[Parameter]:
    columns = parameter_columns(network, names, each).values()
    return list(map(Parameter._make, zip(*columns, strict=True)))


def leading_parameters(
    network: Network, names: Iterable[str], each: int, most: int
) -> Iterator[list[Parameter]]:
    """Up to `each` parameters of one node after another, until there are `most` in all."""
    for name in names:
        if most <= 0:
            return
        some = parameters(network, [name], min(each, most))
        most -= len(some)
        yield some


def left_out(network: Network, names: Iterable[str], shown: int) -> int:
    return sum(count_values(network, name) for name in names) - shown


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{amount(count)} {noun if count == 1 else plural or noun + 's'}"


def amount(count: float | None) -> str:
    """Rows are fractional where they are weighted or expected."""
    if count is None:
        return ""
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def number(value: float | None, digits: int = 6) -> str:
    return "" if value is None else f"{value + 0.0:.{digits}g}"


def shape(network: Network) -> str:
    kinds = Counter(KIND_NAMES[node.kind] for node in network.nodes.values())
    edges = counted(sum(len(node.parents) for node in network.nodes.values()), "edge")
    hidden = f", {len(network.hidden):,} of them hidden" * bool(network.hidden)
    if len(kinds) == 1:
        return f"{counted(len(network.nodes), f'{next(iter(kinds))} node')}{hidden}, {edges}"
    parts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    return f"{len(network.nodes):,} nodes ({parts}){hidden}, {edges}"


def origin(network: Network) -> str:
    """How the model was fitted; nothing for one written by hand."""
    fit = network.fit
    nouns = (
        ("rows", "row", ""),
        ("files_read", "file read", "files read"),
        ("passes", "pass", "passes"),
    )
    parts = [counted(fit[key], *noun) for key, *noun in nouns if _is_number(fit.get(key))]
    if "method" in fit and len(network.states) < len(network.nodes):
        parts.insert(0, f"method {fit['method']}")
    return ", ".join(parts)


def accuracy(network: Network) -> str:
    claim = network.fit.get("accuracy")
    if not isinstance(claim, dict):
        return ""
    if not all(_is_number(claim.get(key)) for key in ("kl", "tv", "confidence")):
        return _sentence(f"No accuracy is claimed. {_sentence(claim.get('reason') or '')}")
    assumed = f" This assumes that {claim['assumes']}" if claim.get("assumes") else ""
    return _sentence(
        f"With {claim['confidence']:.0%} confidence, sampling error is at most KL "
        f"{claim['kl']:.3g} (total variation {claim['tv']:.3g}).{assumed}"
    )


def findings_by_kind(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.kind, []).append(finding)
    return groups


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _sentence(text: object) -> str:
    words = str(text).strip().rstrip(".")
    return words and f"{words[0].upper()}{words[1:]}."


def _is_number(value: object) -> bool:
    """The record of a model written by hand may hold anything."""
    return isinstance(value, int | float)

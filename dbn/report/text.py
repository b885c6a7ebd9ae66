"""A model as plain text."""

import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from dbn.errors import InputError, suggestion
from dbn.formats.parameters import count_values
from dbn.model.graph import MAX_PARENTS
from dbn.model.network import Finding, Network
from dbn.report import wording
from dbn.report.grids import Grid, Row, grids
from dbn.report.wording import counted, printable

_FINDINGS_OF_A_KIND = 3
_PARAMETERS_OF_A_NODE = MAX_PARENTS + 2
"""Any one regression is shown whole."""
_ALIGNED_WIDTH = 40
"""Columns line up from node to node, but one long name does not widen them all."""


class Screen(NamedTuple):
    """By default a file or a pipe, where a finding stays on one line for `grep`."""

    width: int | None = None
    bold: Callable[[str], str] = str

    def wrapped(self, sentence: str, indent: str = "") -> str:
        if self.width is None:
            return sentence
        return textwrap.fill(
            sentence,
            self.width,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )


PLAIN = Screen()


def summary(network: Network, screen: Screen = PLAIN) -> str:
    """The few lines that end a fit."""
    findings = _findings(network.findings, _FINDINGS_OF_A_KIND, screen)
    return "\n".join(_heading(network, screen) + findings)


def describe(
    network: Network, names: Sequence[str] = (), most: int = sys.maxsize, screen: Screen = PLAIN
) -> str:
    """Each node's parameters, and then the findings. Nodes that are named are shown in full."""
    for name in names:
        if name not in network.nodes:
            raise InputError(f"The model has no node {name!r}." + suggestion(name, network.nodes))
    chosen = dict.fromkeys(names) or network.nodes
    shown = list(grids(network, chosen, most if names else _PARAMETERS_OF_A_NODE, most))
    lines = [*_heading(network, screen), *_blocks(shown, screen)]
    if rest := left_out(network, chosen, shown):
        lines += ["", f"... and {rest:,} more: see `dbn show --node NAME` or to_pandas()."]
    findings = [f for f in network.findings if f.node is None or f.node in chosen]
    each = sys.maxsize if most == sys.maxsize else _FINDINGS_OF_A_KIND
    return "\n".join(lines + _findings(findings, each, screen))


def left_out(network: Network, names: Iterable[str], shown: Iterable[Grid]) -> int:
    return sum(count_values(network, name) for name in names) - sum(grid.shown for grid in shown)


def _heading(network: Network, screen: Screen) -> list[str]:
    lines = (wording.shape(network), wording.origin(network), wording.accuracy(network))
    return [screen.wrapped(printable(line)) for line in lines if line]


def _findings(findings: Sequence[Finding], each: int, screen: Screen) -> list[str]:
    lines = []
    for kind, group in wording.findings_by_kind(findings).items():
        for finding in group[:each]:
            node = "" if finding.node is None else f"{finding.node}: "
            lines.append(f"  [{kind}] {node}{finding.message}")
        if len(group) > each:
            lines.append(f"  [{kind}] ... and {len(group) - each:,} more: see `dbn show`.")
    title = ["", screen.bold(f"{counted(len(findings), 'finding')}:")] if findings else []
    return title + [screen.wrapped(printable(line), indent="    ") for line in lines]


def _blocks(shown: Sequence[Grid], screen: Screen) -> Iterator[str]:
    """Words to the left and numbers to the right. Nodes with the same headings share widths."""
    widths = [[max(map(_width, cells)) for cells in _columns(grid)] for grid in shown]
    shared: dict[Row, list[int]] = {}
    for grid, own in zip(shown, widths, strict=True):
        if max(own) <= _ALIGNED_WIDTH:
            shared[grid.headings] = list(map(max, own, shared.get(grid.headings, own)))
    for grid, own in zip(shown, widths, strict=True):
        columns = [
            [_padded(cell, width, at < grid.labels) for cell in cells]
            for at, (cells, width) in enumerate(
                zip(_columns(grid), map(max, own, shared.get(grid.headings, own)), strict=True)
            )
        ]
        yield f"\n{screen.bold(grid.name)}: {grid.about}"
        yield from (("  " + "  ".join(cells)).rstrip() for cells in zip(*columns, strict=True))


def _columns(grid: Grid) -> Iterator[Row]:
    return zip(grid.headings, *grid.rows, strict=True)


def _padded(cell: str, width: int, left: bool) -> str:
    gap = " " * (width - _width(cell))
    return cell + gap if left else gap + cell


def _width(text: str) -> int:
    """In a terminal's cells: none for a separate accent, and two for a Chinese character."""
    if text.isascii():
        return len(text)
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in letters)

"""A model as plain text."""

import sys
from collections.abc import Iterable, Sequence

from dbn.errors import InputError, suggestion
from dbn.model.graph import MAX_PARENTS
from dbn.model.network import Finding, Network
from dbn.report import wording
from dbn.report.wording import Parameter, amount, counted, number, printable

HEADINGS = ("node", "given", "parameter", "estimate", "std. error", "rows")
_TEXT_HEADINGS = 3
_FINDINGS_OF_A_KIND = 3
_ROWS_OF_A_NODE = MAX_PARENTS + 2
"""Any one regression is shown whole."""


def summary(network: Network) -> str:
    """The few lines that end a fit."""
    return "\n".join(_heading(network) + _findings(network.findings, _FINDINGS_OF_A_KIND))


def describe(network: Network, names: Sequence[str] = (), most: int = sys.maxsize) -> str:
    """The table of parameters, and the findings. Nodes that are named are shown in full."""
    for name in names:
        if name not in network.nodes:
            raise InputError(f"The model has no node {name!r}." + suggestion(name, network.nodes))
    chosen = dict.fromkeys(names) or network.nodes
    each = most if names else _ROWS_OF_A_NODE
    rows = table_rows(network, wording.leading_parameters(network, chosen, each, most))
    lines = [*_heading(network), "", *_aligned([HEADINGS, *rows])]
    if rest := wording.left_out(network, chosen, len(rows)):
        lines.append(f"... and {rest:,} more: see `dbn show --node NAME` or to_pandas().")
    findings = [f for f in network.findings if f.node is None or f.node in chosen]
    each = sys.maxsize if most == sys.maxsize else _FINDINGS_OF_A_KIND
    return "\n".join(lines + [""] * bool(findings) + _findings(findings, each))


def table_rows(network: Network, nodes: Iterable[list[Parameter]]) -> list[tuple[str, ...]]:
    """Cells under HEADINGS. What repeats the row above is left blank."""
    rows: list[tuple[str, ...]] = []
    for some in nodes:
        name = some[0].node + " (hidden)" * (some[0].node in network.hidden)
        given = None
        for row in some:
            case, count = ("", "") if row.given == given else (row.case, amount(row.rows))
            estimate = number(row.value), number(row.standard_error, 3)
            rows.append((printable(name), printable(case), printable(row.term), *estimate, count))
            name, given = "", row.given
    return rows


def _heading(network: Network) -> list[str]:
    first = "; ".join(filter(None, [wording.shape(network), wording.origin(network)])) + "."
    return [printable(line) for line in (first, wording.accuracy(network)) if line]


def _findings(findings: Sequence[Finding], each: int) -> list[str]:
    lines = [f"{counted(len(findings), 'finding')}:"] if findings else []
    for kind, group in wording.findings_by_kind(findings).items():
        for finding in group[:each]:
            node = "" if finding.node is None else f"{finding.node}: "
            lines.append(f"  [{kind}] {node}{finding.message}")
        if len(group) > each:
            lines.append(f"  [{kind}] ... and {len(group) - each:,} more: see `dbn show`.")
    return [printable(line) for line in lines]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Text to the left and numbers to the right, without the columns that are empty."""
    columns = []
    for at, cells in enumerate(zip(*rows, strict=True)):
        if any(cells[1:]):
            width, pad = max(map(len, cells)), str.ljust if at < _TEXT_HEADINGS else str.rjust
            columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]

"""A model as plain text."""

from dbn.formats.parameters import parameter_columns
from dbn.model.network import Network


def summary(network: Network) -> str:
    """The few lines that end a fit."""
    lines = [f"{len(network.nodes):,} nodes"]
    return "\n".join(lines + [f"{f.node}: {f.message}" for f in network.findings])


def describe(network: Network, most: int) -> str:
    rows = list(zip(*parameter_columns(network).values(), strict=True))[:most]
    return "\n".join([summary(network), *("  ".join(map(str, row)) for row in rows)])

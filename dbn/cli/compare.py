"""`dbn compare`."""

import math
from typing import Any

import click

from dbn.cli.terminal import json_option, print_json

EXIT_MOVED = 4


@click.command()
@click.argument("p")
@click.argument("q")
@click.option("--max-kl", type=float, help="Past this, exit with 4 and name the nodes that moved.")
@click.option(
    "--samples",
    type=int,
    help="Rows to draw from P, where an exact answer is out of reach. "
    "By default 100,000, or fewer for a large network.",
)
@click.option("--seed", type=int, default=0, show_default=True)
@json_option
def compare(as_json: bool, **options: Any) -> None:
    """Give KL(P || Q), in all and by node, and the bound on total variation."""
    from dbn.pipeline.compare import compare
    from dbn.report.comparison import verdict

    result = compare(**options)
    if as_json:
        print_json(_spell_infinity(result))
    else:
        click.echo(repr(result))
    if result.get("exceeded"):
        if as_json:
            click.echo(verdict(result), err=True)
        raise click.exceptions.Exit(EXIT_MOVED)


def _spell_infinity(value: Any) -> Any:
    """JSON has no infinity. Unlike null, this text never passes a test for a small KL."""
    if isinstance(value, dict):
        return {key: _spell_infinity(each) for key, each in value.items()}
    return "Infinity" if value == math.inf else value

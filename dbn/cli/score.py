"""`dbn score`."""

import math
from typing import Any

import click

from dbn.cli.terminal import filter_option, json_option, print_json, scheduler_option

model_option = click.option(
    "--model", required=True, help="A model.json or its folder, a BIF file or pgmpy's JSON."
)
keep_option = click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy a key column to the output. Repeatable."
)


@click.command()
@click.argument("data", nargs=-1, required=True)
@model_option
@click.option("--out", metavar="URL", help="A folder for each row's score, as Parquet.")
@keep_option
@filter_option
@click.option("--weights", metavar="COLUMN", help="Frequency weights for the totals.")
@click.option(
    "--missing",
    default="exact",
    metavar="HOW",
    help="exact (the default) marginalises gaps; skip leaves out each node whose family has one.",
)
@scheduler_option
@json_option
def score(as_json: bool, **options: Any) -> None:
    """Give the log-likelihood of data: in all, by node and by row.

    Missing and hidden values are marginalised. A state that the model lacks is treated as missing,
    and counted.
    """
    from dbn.pipeline.score import score

    result = score(**options)
    if as_json:
        nodes = {name: _finite(term) for name, term in result.nodes.items()}
        print_json(result | {"log_likelihood": _finite(result.log_likelihood), "nodes": nodes})
    else:
        click.echo(repr(result))


def _finite(log_likelihood: float) -> float | None:
    """JSON has no minus infinity."""
    return log_likelihood if math.isfinite(log_likelihood) else None

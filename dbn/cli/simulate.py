"""`dbn simulate`."""

from typing import Any

import click

from dbn.cli.terminal import json_option, print_json, scheduler_option


@click.command()
@click.argument("model", required=False)
@click.option("--rows", type=int, required=True, help="How many rows to draw.")
@click.option("--out", required=True, metavar="URL", help="The folder for the Parquet shards.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--do", multiple=True, metavar="NODE=VALUE", help="Hold a node fixed. Repeatable.")
@click.option("--files", type=int, help="How many shards. By default, enough to keep each small.")
@click.option(
    "--damage",
    metavar="KIND[:SHARE[:NODES]]",
    help="Spoil some rows: noise, cauchy, overwrite, shift, cells, sentinel or missing.",
)
@click.option(
    "--random",
    type=click.Choice(["graph", "tree"]),
    help="Draw from a random Gaussian network, in place of MODEL.",
)
@click.option("--nodes", type=int, help="Of the random network.  [default: 100]")
@click.option("--degree", type=float, help="A random graph's mean degree.  [default: 5]")
@click.option("--quiet-nodes", type=int, help="How many of its nodes have noise of 1e-10.")
@scheduler_option
@json_option
def simulate(as_json: bool, **options: Any) -> None:
    """Draw rows from a model, as Parquet shards.

    The model that they follow is left beside them, as _model.json.
    """
    from dbn.pipeline.simulate import TRUE_MODEL, simulate
    from dbn.storage.location import Location

    simulate(**options)
    rows, out = options["rows"], Location.of(options["out"])
    if as_json:
        print_json({"rows": rows, "out": str(out), "model": str(out / TRUE_MODEL)})
    else:
        click.echo(f"Wrote {rows:,} rows to {out}, and their model to {TRUE_MODEL} there.")

"""`dbn predict`."""

from typing import Any

import click

from dbn.cli.score import keep_option, model_option
from dbn.cli.terminal import filter_option, json_option, print_json, scheduler_option


@click.command()
@click.argument("data", nargs=-1, required=True)
@model_option
@click.option("--out", required=True, metavar="URL", help="The folder for the Parquet files.")
@click.option(
    "--target",
    multiple=True,
    metavar="NODE",
    help="Write only this node, without reading its column. Repeatable.",
)
@keep_option
@filter_option
@scheduler_option
@json_option
def predict(as_json: bool, **options: Any) -> None:
    """Fill in missing, hidden or target values from the rest of each row.

    Each comes with its variance or its states' probabilities. A state that the model lacks is
    treated as missing, and counted.
    """
    from dbn.pipeline.predict import predict

    result = predict(**options)
    if as_json:
        print_json(result)
    else:
        click.echo(repr(result))

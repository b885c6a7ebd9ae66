"""`dbn fit`."""

from typing import TYPE_CHECKING, Any

import click

from dbn.cli.terminal import filter_option, json_option, scheduler_option, screen

if TYPE_CHECKING:
    from dbn.pipeline.model import Model


# Defaults are left to `FitOptions`, which job files and Python share.
@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("--graph", required=True, metavar="FILE", help="An edge list, TOML, DOT or a model.")
@click.option("--out", required=True, metavar="URL", help="The folder to publish the model in.")
@click.option(
    "--method",
    metavar="NAME",
    help="For Gaussian nodes: ls (default), robust, batch-avg, batch-median, cauchy-tree, cauchy.",
)
@click.option("--batch-size", type=int, help="Rows in a batch; by default the coefficients + 20.")
@click.option("--overlap", is_flag=True, help="Sliding batches, for the two Cauchy methods.")
@click.option(
    "--variance", metavar="NAME", help="empirical or mad; by default as suits the method."
)
@click.option("--no-intercept", is_flag=True, help="Fit through zero.")
@click.option("--prior", metavar="NAME", help="jeffreys (default), none, bdeu:ESS or bounded:EPS.")
@click.option("--discrete", multiple=True, metavar="GLOB", help="Columns that hold states.")
@click.option("--continuous", multiple=True, metavar="GLOB", help="Columns that hold numbers.")
@click.option("--missing", metavar="NAME", help="em (default under ls) or skip.")
@click.option("--weights", metavar="COLUMN", help="How many times each row counts.")
@filter_option
@click.option("--incremental", is_flag=True, help="Keep summaries, and read only changed files.")
@click.option("--keep-runs", type=int, metavar="N", help="Delete all but the newest N runs.")
@click.option("--seed", type=int, help="For samples and batches; 0 by default.")
@scheduler_option
@json_option
def fit(as_json: bool, **options: Any) -> None:
    """Learn a graph's parameters from Parquet, and publish them."""
    from dbn.pipeline.fit import fit

    print_fit(fit(**options), as_json)


def print_fit(model: "Model", as_json: bool) -> None:
    from dbn.formats import model_json
    from dbn.report.text import summary

    click.echo(model_json.dumps(model).rstrip() if as_json else summary(model, screen()))

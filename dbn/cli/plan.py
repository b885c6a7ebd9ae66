"""`dbn plan`."""

from typing import Any

import click

from dbn.cli.terminal import filter_option, json_option, print_json, scheduler_option


@click.command()
@click.argument("data", nargs=-1)
@click.option("--graph", required=True, help="A graph file or a model.")
@click.option("--kl", type=float, metavar="EPS", help="The target, as KL divergence in nats.")
@click.option("--tv", type=float, metavar="EPS", help="The target, as total variation.")
@click.option("--rows", type=int, help="In place of a target: what do so many rows buy?")
@click.option("--delta", default=0.05, show_default=True, help="The chance of missing the target.")
@click.option("--method", default="ls", show_default=True, help="As in fit, like those below.")
@click.option("--batch-size", type=int, metavar="K")
@click.option("--overlap", is_flag=True)
@click.option("--variance", metavar="empirical|mad")
@click.option("--no-intercept", is_flag=True)
@click.option("--discrete", multiple=True, metavar="GLOB")
@click.option("--continuous", multiple=True, metavar="GLOB")
@filter_option
@scheduler_option
@json_option
def plan(data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Say how many rows a fit needs, or how accurate so many make it.

    Given DATA, read its listing and footers, and say what fitting it would take.
    """
    from dbn.pipeline.plan import plan

    result = plan(data=list(data) or None, **options)
    if as_json:
        print_json(result)
    else:
        click.echo(repr(result))

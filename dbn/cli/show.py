"""`dbn show`."""

import click

from dbn.cli.terminal import json_option, screen


@click.command()
@click.argument("model")
@click.option(
    "--node", multiple=True, metavar="NAME", help="Only this node, however large. Repeatable."
)
@json_option
def show(model: str, node: tuple[str, ...], as_json: bool) -> None:
    """Print the parameters and findings of MODEL.

    MODEL is a model.json, the folder that holds one, a BIF file or pgmpy's Gaussian JSON.
    """
    from dbn.formats import model_json
    from dbn.pipeline.load import load
    from dbn.report import text

    if as_json and node:
        raise click.UsageError("--json prints the whole model, so leave out --node.")
    if as_json:
        click.echo(model_json.dumps(load(model)), nl=False)
    else:
        click.echo(text.describe(load(model), names=node, screen=screen()))

"""`dbn show`."""

import shutil
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from dbn.cli.terminal import json_option

if TYPE_CHECKING:
    from dbn.report.text import Screen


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


def screen() -> "Screen":
    """On a terminal, sentences are wrapped to its width and names are bold."""
    from dbn.report.text import PLAIN, Screen

    if not sys.stdout.isatty():
        return PLAIN
    return Screen(min(shutil.get_terminal_size().columns, 100), partial(click.style, bold=True))

"""`dbn export`."""

import click


@click.command()
@click.argument("model")
@click.option(
    "--to",
    type=click.Choice(["pgmpy", "bif", "dot"], case_sensitive=False),
    required=True,
    help="pgmpy for a Gaussian network, bif for a discrete one, dot for the graph of any.",
)
@click.option("--out", metavar="FILE", help="A path or URL. By default, standard output.")
def export(model: str, to: str, out: str | None) -> None:
    """Write MODEL in another tool's format."""
    from dbn.pipeline.export import export

    text = export(model, to=to, out=out)
    if out is None:
        click.echo(text.encode(), nl=False)  # UTF-8, whatever the locale.

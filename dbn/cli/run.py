"""`dbn run`."""

import click

from dbn.cli.fit import print_fit
from dbn.cli.terminal import json_option


@click.command()
@click.argument("job")
@json_option
def run(job: str, as_json: bool) -> None:
    """Fit as a TOML job file says."""
    from dbn.pipeline.run import run

    print_fit(run(job), as_json)

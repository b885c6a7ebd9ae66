"""`python -m jobs.faults`. Exits with 1 if any model was wrong, partial or lost."""

import shutil
import sys

import click

from jobs.faults.rig import open_rig
from jobs.faults.trial import FAULTS, Trial, Verdict


@click.command()
@click.option("--trials", default=240, show_default=True)
@click.option(
    "--seed", default=0, show_default=True, help="Of the first trial; the others count on."
)
def campaign(trials: int, seed: int) -> None:
    """Fit under faults, on a LocalCluster and MinIO (or moto), all on loopback."""
    faults, verdicts = list(FAULTS), []
    with open_rig() as rig:
        for number in range(seed, seed + trials):
            verdicts.append(verdict := Trial(rig, number, faults[number % len(faults)]).run())
            click.echo(f"Trial {number}: {verdict}", err=True)
    click.echo(f"Store: {'MinIO' if shutil.which('minio') else 'moto'}\n")
    click.echo("| Fault | Trials | Struck in time | Ended with 0 | Then resumed | Violations |")
    click.echo("|---|---|---|---|---|---|")
    for fault in faults:
        click.echo(_row(fault, [verdict for verdict in verdicts if verdict.fault == fault]))
    click.echo(_row("all", verdicts))
    sys.exit(any(verdict.violations for verdict in verdicts))


def _row(title: str, verdicts: list[Verdict]) -> str:
    counts = (
        len(verdicts),
        sum(verdict.struck for verdict in verdicts),
        sum(verdict.statuses[0] == 0 for verdict in verdicts),
        sum(verdict.resumed for verdict in verdicts),
        sum(len(verdict.violations) for verdict in verdicts),
    )
    return f"| {title} | {' | '.join(map(str, counts))} |"


if __name__ == "__main__":
    campaign()

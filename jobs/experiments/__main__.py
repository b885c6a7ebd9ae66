"""Run the experiments and write each one's table and picture."""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType

import click

from jobs.experiments.common import Record

EXPERIMENTS = ("published", "networks", "damage", "order", "noisy_or", "calibration")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(EXPERIMENTS))
@click.option("--out", type=Path, default="out/experiments", help="For the trials and tables.")
@click.option("--figures", type=Path, help="For the pictures. By default they go to --out too.")
@click.option("--resume", is_flag=True, help="Keep the trials that an earlier run finished.")
@click.option("--quick", is_flag=True, help="One small trial of each case, to see that all runs.")
def main(
    names: tuple[str, ...], out: Path, figures: Path | None, resume: bool, quick: bool
) -> None:
    """Run the named experiments, or all of them."""
    figures = figures or out
    for folder in (out, figures):
        folder.mkdir(parents=True, exist_ok=True)
    for name in names or EXPERIMENTS:
        experiment = importlib.import_module(f"jobs.experiments.{name}")
        records = _run(experiment, out / f"{name}.jsonl", resume, quick)
        if records:
            text = experiment.report(records, figures)
            (out / f"{name}.md").write_text(text + "\n")
            click.echo(f"## {name}\n\n{text}\n")


def _run(experiment: ModuleType, log: Path, resume: bool, quick: bool) -> list[Record]:
    """Each trial is logged as it ends, so a run that is stopped loses only one."""
    lines = log.read_text().splitlines() if resume and log.exists() else []
    done = {json.dumps(trial): result for trial, result in map(json.loads, lines)}
    seeds = range(1 if quick else experiment.REPEATS)
    trials = [case | {"seed": seed} for case in experiment.cases(quick) for seed in seeds]
    with (
        log.open("a" if resume else "w") as file,
        click.progressbar(trials, label=log.stem, file=sys.stderr) as progress,
    ):
        for trial in progress:
            if (key := json.dumps(trial)) not in done:
                done[key] = experiment.run(**trial)
                print(json.dumps([trial, done[key]]), file=file, flush=True)
    return [trial | done[json.dumps(trial)] for trial in trials]


if __name__ == "__main__":
    main()

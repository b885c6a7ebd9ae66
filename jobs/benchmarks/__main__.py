"""Make the workloads, time them, and print a Markdown table for each section."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from jobs.benchmarks import scaling, speed
from jobs.benchmarks.workloads import Store

SECTIONS = {
    "methods": speed.methods,
    "peers": speed.against_peers,
    "shapes": speed.shapes,
    "commands": speed.commands,
    "others": speed.others,
    "interfaces": speed.interfaces,
    "em": speed.em,
    "s3": scaling.s3,
    "rows": scaling.rows,
    "memory": scaling.memory,
    "workers": scaling.workers,
    "files": scaling.files,
    "incremental": scaling.incremental,
}
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--data", type=Path, default="out/benchmarks", help="For the workloads.")
@click.option("--keep", is_flag=True, help="Keep every workload for the next run.")
def main(names: tuple[str, ...], data: Path, keep: bool) -> None:
    """Run the named sections, or all of them. Nothing else should run meanwhile."""
    if [name for name in _HANDICAPS if os.environ.pop(name, None)]:
        os.execv(sys.executable, sys.orig_argv)  # BLAS has already read them.
    data.mkdir(parents=True, exist_ok=True)
    for name in names or SECTIONS:
        click.echo(f"\n## {name}\n")
        with tempfile.TemporaryDirectory(dir=data.resolve()) as temporary:
            lines = SECTIONS[name](Store(data.resolve(), Path(temporary), keep))
            for at, line in enumerate(lines):
                click.echo(f"| {' | '.join(map(_cell, line))} |")
                if at == 0:
                    click.echo("|---" * len(line) + "|")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:#.3g}"


if __name__ == "__main__":
    main()

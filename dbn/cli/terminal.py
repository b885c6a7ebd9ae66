"""Results to standard output; progress and logs to standard error."""

import json
import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from dbn.report.text import Screen

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
scheduler_option = click.option(
    "--scheduler",
    metavar="WHERE",
    help="threads, local (a LocalCluster) or a scheduler's address. "
    "By default DASK_SCHEDULER_ADDRESS, or else threads.",
)
filter_option = click.option(
    "--filter",
    multiple=True,
    metavar="TEST",
    help="Keep the rows that pass, as in 'day>=2026-01-01'. Repeatable; prunes partitions.",
)


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, allow_nan=False, ensure_ascii=False))


def screen() -> "Screen":
    """On a terminal, sentences are wrapped to its width and names are bold."""
    from dbn.report.text import PLAIN, Screen

    if not sys.stdout.isatty():
        return PLAIN
    return Screen(min(shutil.get_terminal_size().columns, 100), partial(click.style, bold=True))


class _ProgressBars(logging.Handler):
    """Draws the records that carry `progress=(done, total)` as a bar, and prints the others."""

    def __init__(self) -> None:
        super().__init__()
        self.bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        from rich.console import Console
        from rich.progress import Progress

        if not hasattr(record, "progress"):
            self.close()
            click.echo(record.getMessage(), err=True)
            return
        done, total = record.progress
        if self.bar is None:
            self.bar = Progress(console=Console(stderr=True), transient=True)
            self.bar.add_task("")
            self.bar.start()
        self.bar.update(0, description=record.getMessage(), completed=done, total=total)
        if done == total:
            self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's log: with a progress bar on a terminal, as plain lines elsewhere."""
    logger = logging.getLogger("dbn")
    handler: logging.Handler
    if sys.stderr.isatty():
        handler = _ProgressBars()
        logger.setLevel(logging.DEBUG)
    else:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()

"""The `dbn` command. Each subcommand is the function of its name in the module of its name."""

import gc
import importlib
import os
import signal
import sys
import threading
from types import FrameType

import click

from dbn.cli.terminal import reporting
from dbn.errors import DbnError, InputError
from dbn.version import __version__

COMMANDS = ("fit", "run", "show", "simulate", "compare", "score", "predict", "plan", "export")

EXIT_INPUT = 2
EXIT_INFRASTRUCTURE = 3

_UNWINDING_SECONDS = 3


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"dbn.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            with reporting():
                super().invoke(ctx)
        except DbnError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(EXIT_INPUT if isinstance(error, InputError) else EXIT_INFRASTRUCTURE)
        except BrokenPipeError:  # As after `| head`, which click ends quietly.
            raise
        except (OSError, MemoryError) as error:  # Such as no room for standard output.
            click.echo(f"Error: the machine failed the job ({error!r}).", err=True)
            ctx.exit(EXIT_INFRASTRUCTURE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dbn")
def app() -> None:
    """Learn the parameters of a Bayesian network from Parquet shards, on Dask."""


def main() -> None:
    # Imports and large models make many objects that live on, and that need not be searched often.
    gc.set_threshold(200_000)
    received: list[int] = []

    def stop(number: int, _frame: FrameType | None) -> None:
        """Unwind, so that tasks are cancelled and a local cluster is closed; but not for long."""
        if not received:
            received.append(number)
            threading.Timer(_UNWINDING_SECONDS, _leave, [number]).start()
            sys.exit()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        app(prog_name="dbn")
    finally:
        if received:
            _leave(received[0])
        gc.freeze()  # Nor once more on the way out.


def _leave(number: int) -> None:
    """An ordinary exit would wait for the threads that are still reading."""
    try:
        os.write(2, f"Stopped by {signal.Signals(number).name}.\n".encode())
    finally:
        os._exit(128 + number)

"""The command line: arguments, terminal output and exit statuses."""

from dbn.cli.app import main

__all__ = ["main"]

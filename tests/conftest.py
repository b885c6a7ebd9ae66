"""Fixtures that every part of the suite may use."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from dbn.cli.app import app
from tests.support import lacking

pytest_plugins = ["tests.services"]

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Third-party reference data, which is kept beside the checkout and never inside it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        lacking("the reference data in ../shared/data")
    return folder


@pytest.fixture
def cli():
    """Run `dbn` in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return lambda *words: CliRunner().invoke(app, [str(w) for w in words], catch_exceptions=False)

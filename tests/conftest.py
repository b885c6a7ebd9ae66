"""Fixtures that every part of the suite may use."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import dbn
from dbn.cli.app import app
from tests.reference import gaussian_chain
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


@pytest.fixture
def lake(tmp_path):
    """As the example job files expect it, with 100 rows on each of three days."""
    for seed, day in enumerate(["2026-01-01", "2026-06-01", "2026-06-02"]):
        folder = tmp_path / "lake" / "events" / f"day={day}"
        dbn.simulate(gaussian_chain("ab"), 100, folder, seed=seed)
    (tmp_path / "lake" / "graph.csv").write_text("from,to\na,b\n")
    return tmp_path / "lake"

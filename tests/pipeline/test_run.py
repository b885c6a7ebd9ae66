"""Job files, the record of a run, and the pruning of old runs."""

from pathlib import Path

import pytest

import dbn
from dbn.storage.failures import redact
from tests.reference import gaussian_chain

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture
def lake(lake, monkeypatch):
    monkeypatch.setenv("LAKE", str(lake))
    return lake


def test_the_nightly_job_follows_its_window(lake, monkeypatch):
    monkeypatch.setenv("SINCE", "2026-01-01")
    assert dbn.run(JOBS / "nightly.toml").fit["rows"] == 300
    monkeypatch.setenv("SINCE", "2026-06-01")
    record = dbn.run(JOBS / "nightly.toml").fit
    assert (record["rows"], record["files_read"], record["files_forgotten"]) == (200, 0, 1)
    assert record["options"]["filter"][0] == "day>=2026-06-01"


def test_a_variable_that_is_not_set_is_named(lake, cli, monkeypatch):
    monkeypatch.delenv("SINCE", raising=False)
    result = cli("run", JOBS / "nightly.toml")
    assert (result.exit_code, "SINCE is not set" in result.stderr) == (2, True)


def test_only_the_newest_runs_are_kept(lake):
    runs = [dbn.run(JOBS / "robust.toml").fit["run"] for _ in range(7)]
    assert sorted(run.name for run in (lake / "robust-model" / "runs").iterdir()) == runs[2:]


def test_no_output_holds_the_stores_secret(s3, s3_store, cli):
    dbn.simulate(gaussian_chain("ab"), 100, f"{s3}/data")
    result = cli("fit", f"{s3}/data", "--graph", "[a][b|a]", "--out", f"{s3}/out", "--incremental")
    written = s3_store.cat(s3_store.find(f"{s3}/out")).values()
    assert (result.exit_code, len(written) > 4) == (0, True)
    assert not any(b"dummy-" in content for content in [*written, result.output.encode()])


@pytest.mark.parametrize(
    "url", ["sftp://me:hunter2@host/a", "https://hunter2@host/a", "https://host/a?sig=hunter2"]
)
def test_a_secret_in_a_url_is_masked(url):
    assert "hunter2" not in redact(url)
    assert "host/a" in redact(url)

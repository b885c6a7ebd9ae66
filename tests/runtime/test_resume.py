import numpy as np
import pytest

import dbn
from dbn.runtime import passes
from dbn.runtime.session import Runtime
from dbn.storage.location import Location
from tests.reference import gaussian_chain

GRAPH = "[a][b|a][c|b]"


@pytest.fixture(scope="module")
def rows():
    frame = dbn.simulate(gaussian_chain("abc"), 60_000)
    frame.loc[::500, "c"] = 1e4  # So that `ls` has a finding, which needs sampled rows.
    return frame


@pytest.fixture
def data(rows, tmp_path):
    rows.to_parquet(tmp_path / "data.parquet")
    return tmp_path / "data.parquet"


def fit(data, scans=None, **options):
    """Dies at the start of the next scan, once it has made this many."""
    scan, done = Runtime.scan, []

    def mortal(*arguments):
        if len(done) == scans:
            raise KeyboardInterrupt
        done.append(True)
        return scan(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runtime, "scan", mortal)
        try:
            return dbn.fit(data, GRAPH, out=data.parent / "out", **options), len(done)
        except KeyboardInterrupt:
            assert scans is not None
            return None


@pytest.mark.parametrize(
    "options",
    [{"method": m} for m in ("robust", "cauchy", "batch-median")] + [{"variance": "mad"}, {}],
    ids=str,
)
def test_a_killed_run_continues_after_its_last_finished_pass(rows, data, options):
    if not options:
        rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1).to_parquet(data)
    whole, total = fit(data, **options)
    assert total >= 2
    for finished in {1, total - 1}:
        assert fit(data, finished, **options) is None
        model, scans = fit(data, **options)
        assert (model.fit["resumed_passes"], scans) == (finished, total - finished)
        assert model.to_dict()["nodes"] == whole.to_dict()["nodes"]
        assert model.findings == whole.findings
        assert not (data.parent / "out" / "_resume").exists()


@pytest.mark.parametrize("change", ["data", "option", "damage"])
def test_checkpoints_that_no_longer_hold_are_not_used(rows, data, change):
    options = {"method": "cauchy"}
    fit(data, 1, **options)
    (checkpoint,) = data.parent.glob("out/_resume/*")
    if change == "data":
        rows.assign(b=-rows["b"]).to_parquet(data)
    elif change == "option":
        options["seed"] = 1
    else:
        checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    model, _ = fit(data, **options)
    assert model.fit["resumed_passes"] == 0
    assert model.to_dict()["nodes"] == dbn.fit(data, GRAPH, **options).to_dict()["nodes"]


def test_a_slow_pass_survives_a_failure_to_publish(data, monkeypatch):
    monkeypatch.setattr(passes, "_SLOW_PASS_SECONDS", 0)
    (data.parent / "out").mkdir()
    (data.parent / "out" / "runs").touch()
    with pytest.raises(dbn.InputError):
        fit(data)
    (data.parent / "out" / "runs").unlink()
    model, scans = fit(data)
    assert (scans, model.fit["files_read"]) == (0, 0)


def test_a_checkpoint_that_cannot_be_written_does_not_fail_the_run(data, monkeypatch, caplog):
    write = Location.write

    def picky(location, *arguments, **options):
        if "_resume" in location.url:
            raise dbn.InfrastructureError("No room.")
        write(location, *arguments, **options)

    monkeypatch.setattr(Location, "write", picky)
    model, _ = fit(data, method="cauchy")
    assert dbn.load(data.parent / "out").fit["run"] == model.fit["run"]
    assert "No room." in caplog.text

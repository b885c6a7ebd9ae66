import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dbn
from dbn.model.network import Network
from tests.model.networks import gaussian, table

NETWORK = Network(
    {
        "level": table([0.2, 0.3, 0.5], states=["lo", "NA", "a=b"]),
        "flag": table([0.5, 0.5]),
        "size": table([0.1, 0.9], states=[10, 3]),
        "cause": gaussian(),
        "x=y": gaussian(cause=2),
    },
    hidden=frozenset({"cause"}),
)


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(dbn.load(NETWORK).to_dict()))
    return path


def test_shards_keep_types_and_leave_out_hidden_nodes(tmp_path):
    dbn.simulate(NETWORK, rows=1001, out=tmp_path, files=3)
    shards = sorted(tmp_path.glob("*.parquet"))
    assert [pq.read_metadata(shard).num_rows for shard in shards] == [333, 334, 334]
    rows = pq.read_table(tmp_path)
    assert dict(zip(rows.column_names, rows.schema.types, strict=True)) == {
        "level": pa.dictionary(pa.int32(), pa.string()),
        "flag": pa.bool_(),
        "size": pa.int64(),
        "x=y": pa.float64(),
    }
    assert set(rows["size"].to_pylist()) == {10, 3}
    assert dbn.compare(NETWORK, tmp_path / "_model.json").kl == 0


def test_the_rows_are_the_same_wherever_they_are_drawn(tmp_path, cluster):
    options = {"rows": 500, "files": 4, "seed": 7, "damage": "missing:0.1"}
    frame = dbn.simulate(NETWORK, **options)
    assert frame.isna().mean().between(0.05, 0.15).all()
    assert frame["x=y"].dropna().is_unique
    for scheduler in ("threads", cluster):
        dbn.simulate(NETWORK, out=tmp_path, scheduler=scheduler, **options)
        pd.testing.assert_frame_equal(pq.read_table(tmp_path).to_pandas(), frame)
    assert not dbn.simulate(NETWORK, **options | {"seed": 8}).equals(frame)


def test_a_second_run_replaces_the_first(tmp_path):
    dbn.simulate(NETWORK, 100, tmp_path, files=5)
    dbn.simulate(NETWORK, 30, tmp_path, files=2)
    assert pq.read_table(tmp_path).num_rows == 30


def test_do_takes_text_for_any_type(cli, model_file, tmp_path):
    held = ["level=a=b", "flag=true", "size=10", "x=y=-1.5"]
    words = [word for each in held for word in ("--do", each)]
    assert cli("simulate", model_file, "--rows", 50, "--out", tmp_path / "d", *words).exit_code == 0
    row = {"level": "a=b", "flag": True, "size": 10, "x=y": -1.5}
    assert pq.read_table(tmp_path / "d").to_pylist() == [row] * 50


def test_the_sentinel_spoils_the_first_rows_of_the_whole_dataset():
    frame = dbn.simulate(random="tree", nodes=3, rows=100, files=4, damage="sentinel:0.3")
    assert (frame < -9000).all(axis=1).tolist() == [True] * 30 + [False] * 70


def test_a_random_network_can_be_fitted_and_compared(cli, tmp_path):
    words = ["--random", "graph", "--nodes", 12, "--rows", 20_000, "--out", tmp_path, "--json"]
    truth = json.loads(cli("simulate", *words).stdout)["model"]
    assert 0 < dbn.compare(truth, dbn.fit(tmp_path, truth)).kl < 0.005


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rows", 0], "--rows takes a whole number"),
        (["--seed", -1], "--seed takes a whole number"),
        (["--files", 11], "each needs a row"),
        (["--rows", 10**9, "--files", 1], "Raise --files"),
        (["--rows", 10**15], "limit is 1,000,000 files"),
        (["--do", "flag"], "NODE=VALUE"),
        (["--do", "size=3", "--do", "size=10"], "two values"),
        (["--random", "tree"], "either a model"),
    ],
)
def test_bad_options_write_nothing(cli, model_file, tmp_path, words, message):
    result = cli("simulate", model_file, "--rows", 10, "--out", tmp_path / "d", *words)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize(
    "shape", [{"nodes": 0}, {"nodes": 10**6}, {"nodes": 2.5}, {"degree": -1}, {"quiet_nodes": 101}]
)
def test_bad_random_networks(shape):
    (option,) = shape
    with pytest.raises(dbn.InputError, match=f"--{option.replace('_', '-')} takes"):
        dbn.simulate(random="graph", rows=10, **shape)

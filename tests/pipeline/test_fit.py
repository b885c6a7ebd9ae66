"""`dbn fit` from the command line: what it publishes, and how it refuses bad input."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import dbn
from tests.support import write_shards


@pytest.fixture
def frame():
    age, noise = np.random.default_rng(0).normal(size=(2, 300))
    return pd.DataFrame({"age": age, "income": 1 + 2 * age + noise})


@pytest.fixture
def job(frame, tmp_path, cli):
    """Runs `dbn fit` on three shards in `tmp_path/data`, after any changes to them."""
    write_shards(frame, tmp_path / "data", 3)

    def run(*options, edges="age,income", data="data"):
        graph = tmp_path / "graph.csv"
        graph.write_text(f"from,to\n{edges}\n")
        return cli("fit", tmp_path / data, "--graph", graph, "--out", tmp_path / "out", *options)

    return run


def assert_refused(result, *words):
    assert result.exit_code == 2
    assert result.stdout == ""
    for word in words:
        assert word in result.stderr


def test_the_output_follows_the_interface(job, frame, tmp_path):
    result = job("--json")
    model = json.loads((tmp_path / "out/model.json").read_text())
    assert json.loads(result.stdout) == model
    assert (model["format"], model["version"]) == ("dbn-model", 1)
    assert (
        model["fit"] | {"method": "ls", "rows": 300, "passes": 1, "files_read": 3} == model["fit"]
    )
    slope, intercept = np.polyfit(frame["age"], frame["income"], 1)
    assert model["nodes"]["income"]["coefficients"] == {"age": pytest.approx(slope)}
    assert model["nodes"]["income"]["intercept"] == pytest.approx(intercept)

    run = tmp_path / "out/runs" / model["fit"]["run"]
    assert json.loads((run / "model.json").read_text()) == model
    assert len(pd.read_parquet(run / "parameters.parquet")) == 5
    assert "income" in (run / "report.html").read_text()


def test_progress_is_plain_log_lines_off_a_terminal(job):
    result = job()
    assert "300 rows" in result.stdout
    assert "Pass 1: done" in result.stderr
    assert "\x1b" not in result.stderr


def test_a_graph_may_be_pairs_networkx_or_a_model(frame):
    model = dbn.fit(frame, [("age", "income")])
    for graph in (nx.DiGraph([("age", "income")]), model, "[age][income|age]"):
        assert dbn.fit(frame, graph).to_dict()["nodes"] == model.to_dict()["nodes"]


def test_a_failed_run_leaves_the_model_as_it_was(job, tmp_path):
    job()
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file()}
    shard = tmp_path / "data/part-0002.parquet"
    shard.write_bytes(shard.read_bytes()[:-200])
    assert_refused(job(), "part-0002.parquet", "truncated")
    assert {p: p.read_bytes() for p in (tmp_path / "out").rglob("*.*") if p.is_file()} == before


def test_a_cycle_is_shown(job):
    assert_refused(job(edges="age,income\nincome,age"), "cycle", "age", "->", "income")


def test_a_misspelt_column_gets_a_suggestion(job):
    assert_refused(job(edges="age,incme"), "'incme'", "Did you mean 'income'?")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="age"), ["no column 'age'"]),
        (lambda frame: frame.rename(columns={"age": "Age"}), ["Did you mean 'Age'?"]),
        (lambda frame: frame.astype({"age": str}), ["'age' holds strings"]),
        (lambda frame: frame.replace(frame["age"][6], -np.inf), ["'age'", "infinity", "row 7"]),
    ],
)
def test_a_bad_file_is_named(job, frame, tmp_path, change, words):
    change(frame).to_parquet(tmp_path / "data/part-0001.parquet")
    assert_refused(job(), "part-0001.parquet", *words)


def test_no_files(job, tmp_path):
    (tmp_path / "empty").mkdir()
    assert_refused(job(data="empty"), "No Parquet files")
    assert_refused(job(data="data/*.pq"), "No Parquet files")
    assert_refused(job(data="absent"), "absent", "no such file")


def test_a_csv_file_is_told_how_to_convert(job, frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv")
    assert_refused(job(data="rows.csv"), "rows.csv", "not a Parquet file", "to_parquet")


def test_a_delta_table_is_refused_since_it_keeps_deleted_rows(job, tmp_path):
    (tmp_path / "data/_delta_log").mkdir()
    (tmp_path / "data/_delta_log/0.json").write_text("{}")
    assert_refused(job(), "Delta")


@pytest.mark.parametrize("method", ["ls", "batch-avg", "cauchy", "robust"])
def test_too_few_rows(job, frame, tmp_path, method):
    write_shards(frame[:2], tmp_path / "few")
    assert_refused(job("--method", method, data="few"), "Node '", "has too few")


def test_narrow_integers_are_named_together_until_an_option_settles_them(job, frame, tmp_path):
    rows = np.arange(len(frame))
    write_shards(frame.assign(kids=rows % 4, cars=rows % 10, km=rows % 11), tmp_path / "data", 3)
    edges = "kids,income\ncars,income\nkm,income"
    refusal = job(edges=edges)
    assert_refused(refusal, "'kids'", "'cars'", "--discrete", "--continuous")
    assert "km" not in refusal.stderr

    settled = job("--json", "--continuous", "*", "--discrete", "kids", edges=edges)
    kinds = {name: node["type"] for name, node in json.loads(settled.stdout)["nodes"].items()}
    assert (kinds["kids"], kinds["cars"]) == ("table", "gaussian")
    assert kinds["income"] == "conditional_gaussian"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--method", "robsut"], ["Did you mean 'robust'?"]),
        (["--variance", "iqr"], ["'variance'", "mad"]),
        (["--prior", "bdeu"], ["bdeu:"]),
        (["--seed", "-1"], ["'seed'"]),
        (["--overlap"], ["--overlap", "cauchy"]),
        (["--weights", "age"], ["'age'", "negative weight"]),
        (["--filter", "age"], ["Cannot read the filter"]),
        (["--filter", "agee>1"], ["Did you mean 'age'?"]),
        (["--filter", "age>old"], ["holds numbers"]),
        (["--filter", "age>100"], ["No row passes"]),
        (["--discrete", "z*"], ["matches no node"]),
        (["--scheduler", "spark"], ["Unknown scheduler"]),
    ],
)
def test_a_bad_option_is_explained(job, options, words):
    assert_refused(job(*options), *words)


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from dbn.cli.app import app; app(['--help'], standalone_mode=False);"
        "print('loaded:', [n for n in ('numpy', 'dask', 'pydantic') if n in sys.modules])"
    )
    assert "loaded: []" in subprocess.check_output([sys.executable, "-c", code], text=True)

import json

import numpy as np
import pytest
from scipy import stats

import dbn
from dbn.model.graph import Graph, NodeSpec
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.random_networks import random_graph
from tests.model.networks import random_network, table


@pytest.mark.parametrize(("name", "parameters"), [("asia", 18), ("alarm", 509)])
def test_tables_need_the_chi_squared_count(cli, shared_data, name, parameters):
    words = ["plan", "--graph", shared_data / "networks" / f"{name}.bif", "--kl", 0.05]
    plan = json.loads(cli(*words, "--delta", 0.01, "--json").stdout)
    assert plan["parameters"] == parameters
    assert plan["rows"] == pytest.approx(stats.chi2.isf(0.01, parameters) / 0.1, rel=0.01)
    assert f"{plan['rows']:,} rows give KL at most 0.05" in cli(*words, "--delta", 0.01).stdout


@pytest.mark.parametrize("method", ["ls", "batch-avg", "batch-median", "cauchy", "robust"])
def test_the_planned_rows_are_the_fewest_that_buy_the_target(method):
    graph = random_graph(20)
    rows = dbn.plan(graph, tv=0.1, method=method).rows
    bought = [dbn.plan(graph, rows=count, method=method).kl for count in (rows, rows - 1)]
    assert bought[0] <= 2 * 0.1**2 < bought[1]


def test_a_table_too_large_to_fit_is_named_with_its_remedy():
    causes = {f"c{at}": NodeSpec(kind="table") for at in range(40)}
    plan = dbn.plan(Graph(causes | {"y": NodeSpec(tuple(causes), "table")}), kl=0.1)
    assert plan.costliest[0] == {"node": "y", "parameters": 2**40, "share": pytest.approx(1)}
    rows = pytest.approx(stats.chi2.isf(0.05, 40 + 1.2 * 41) / 0.2, rel=0.05)
    assert plan.noisy_or == {"nodes": ["y"], "parameters": 81, "rows": rows}
    assert "have two" in plan.assumes["rows"]


@pytest.mark.parametrize(("leak", "strength"), [(0.005, 0.5), (0.2, 0.99)])
def test_a_model_allows_for_a_noisy_or_fitted_with_a_false_certainty(leak, strength):
    effect = NoisyOr(("a",), (False, True), leak, np.array([strength]))
    truth = Network({"a": table([0.5, 0.5]), "y": effect})

    def met(rows):
        fits = (dbn.fit(dbn.simulate(truth, rows, seed=seed), truth) for seed in range(60))
        return np.mean([dbn.compare(truth, model).kl <= 0.05 for model in fits])

    rows = dbn.plan(truth, kl=0.05).rows
    assert met(rows) >= 0.89 > met(rows // 3)
    assert "give a model" in dbn.plan(truth.graph, kl=0.05).assumes["rows"]


def test_data_is_sized_from_its_footers_alone(cli, tmp_path):
    truth = random_network(1)
    dbn.simulate(truth, 3000, tmp_path / "data", files=3)
    shards = list((tmp_path / "data").glob("*.parquet"))
    for shard in shards:
        with shard.open("r+b") as file:
            file.write(b"PAR1" + bytes(10_000))
    edges = [f"{p},{name}" for name, node in truth.nodes.items() for p in node.parents]
    (tmp_path / "graph.csv").write_text("\n".join(["from,to", *edges]))
    words = ["plan", tmp_path / "data", "--graph", tmp_path / "graph.csv"]
    plan = json.loads(cli(*words, "--json").stdout)
    size = sum(shard.stat().st_size for shard in shards)
    assert plan["data"].items() >= {"rows": 3000, "files": 3, "bytes": size, "passes": 1}.items()
    assert (plan["rows"], plan["kl"]) == (3000, plan["data"]["kl"])
    assert "'d0'" in plan["assumes"]["rows"] or "'d1'" in plan["assumes"]["rows"]
    assert "The data has 3,000 rows" in cli(*words, "--kl", 0.1).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "exactly one"),
        (["--kl", 0.1, "--rows", 100], "exactly one"),
        (["--kl", 0], "--kl takes"),
        (["--kl", "nan"], "--kl takes"),
        (["--tv", 1.5], "--tv takes"),
        (["--kl", 0.1, "--delta", 1], "--delta takes"),
        (["--rows", 4], "too few"),
        (["--kl", 0.1, "--method", "robsut"], "robust"),
        (["--kl", 0.1, "--variance", "mean"], "'mad'"),
        (["--kl", 0.1, "--overlap"], "does not go with --overlap"),
        (["--kl", 0.1, "--method", "cauchy", "--discrete", "a"], "conditional Gaussian"),
        (["--kl", 0.1, "--method", "batch-avg", "--batch-size", 3], "Raise --batch-size"),
    ],
)
def test_bad_options(cli, words, message):
    result = cli("plan", "--graph", "[a][b|a]", *words)
    assert result.exit_code == 2
    assert message in result.stderr

"""EM as passes over files: on threads and a cluster, with weights, stored state and priors."""

import json

import numpy as np
import pytest

import dbn
from dbn.errors import InfrastructureError
from dbn.formats.model_document import assemble
from dbn.runtime.session import Runtime
from tests.estimators.em.data import factors, frame_of, sampled
from tests.reference import every_kind, reference_network


def ordinary_network():
    """Every kind of node, with none hidden or free of noise, so that the optimum is sharp."""
    nodes = every_kind().to_dict()["nodes"]
    nodes["worn"]["hidden"] = False
    nodes["load"]["variance"] = nodes["heat"]["cases"][1]["variance"] = 1.0
    return dbn.load(assemble(nodes))


TRUTH = ordinary_network()
GRAPH = [(parent, name) for name, node in TRUTH.nodes.items() for parent in node.parents]


@pytest.fixture(scope="module")
def frame():
    return sampled(TRUTH, 1_500, 0.2)


@pytest.fixture
def folder(frame, tmp_path):
    """Each file meets the states in an order of its own."""
    (tmp_path / "data").mkdir()
    plain = frame.astype({n: object for n in frame if frame[n].dtype == "category"})
    for at in range(3):
        part = plain[at::3].sort_values(list(TRUTH.states), ascending=at % 2 == 0)
        part.to_parquet(tmp_path / "data" / f"{at}.parquet", index=False)
    return tmp_path / "data"


@pytest.fixture
def by_passes(monkeypatch):
    monkeypatch.setattr("dbn.estimators.em.fit._DRIVER_CELLS", 0)


def assert_same(ours, theirs):
    assert dbn.compare(ours, theirs).kl == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("graph", [TRUTH, GRAPH], ids=["declared", "edges"])
def test_passes_over_files_give_the_fit_in_memory(frame, folder, graph, request):
    expected, gathered = (dbn.fit(data, graph, discrete="shift") for data in (frame, folder))
    request.getfixturevalue("by_passes")
    scanned = dbn.fit(folder, graph, discrete="shift")
    assert (gathered.fit["passes"], scanned.fit["passes"]) == (2, 2 + scanned.fit["em"]["steps"])
    for model in (gathered, scanned):
        assert_same(model, expected)
        assert model.fit["em"]["log_likelihood"] == pytest.approx(
            dbn.score(frame, model).log_likelihood, abs=0.05
        )


def test_a_cluster_gives_the_same_numbers_as_threads(folder, cluster, tmp_path, by_passes):
    expected = dbn.fit(folder, TRUTH)
    dbn.fit(folder, TRUTH, out=tmp_path / "model", scheduler=cluster)
    stored = dbn.load(tmp_path / "model")
    assert stored.fit["em"] == expected.fit["em"]
    assert stored.to_dict()["nodes"] == expected.to_dict()["nodes"]


def test_a_run_that_failed_resumes_from_its_finished_passes(folder, tmp_path, by_passes):
    expected, scan = dbn.fit(folder, TRUTH), Runtime.scan

    def failing(runtime, dataset, layout, question, label):
        if label == "Pass 6":
            raise InfrastructureError("The store went away.")
        return scan(runtime, dataset, layout, question, label)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InfrastructureError):
        patch.setattr(Runtime, "scan", failing)
        dbn.fit(folder, TRUTH, out=tmp_path / "model")
    resumed = dbn.fit(folder, TRUTH, out=tmp_path / "model")
    assert resumed.fit["resumed_passes"] == 5
    assert resumed.fit["em"] == expected.fit["em"]


def test_an_incremental_run_equals_a_full_one(folder, frame, tmp_path):
    dbn.fit(folder, TRUTH, out=tmp_path / "model", incremental=True)
    sampled(TRUTH, 500, 0, seed=1).to_parquet(folder / "new.parquet")
    again = dbn.fit(folder, TRUTH, out=tmp_path / "model", incremental=True)
    assert again.fit["rows"] == len(frame) + 500
    assert_same(again, dbn.fit(folder, TRUTH))


def test_weights_equal_repeated_rows(frame):
    weights = np.random.default_rng(0).integers(0, 4, len(frame))
    weighted = dbn.fit(frame.assign(copies=weights), TRUTH, weights="copies")
    assert_same(weighted, dbn.fit(frame.loc[frame.index.repeat(weights)], TRUTH))


@pytest.mark.parametrize("prior", ["jeffreys", "none", "bdeu:10", "bounded:0.05"])
def test_every_prior_treats_expected_counts_as_it_does_observed_ones(shared_data, prior):
    asia = reference_network(shared_data, "asia")
    frame = sampled(asia, 500, 0)
    leaves = sampled(asia, 500, 0.2)[["xray", "dysp"]]
    ours, skipped = (
        dbn.fit(frame.assign(**leaves), asia, prior=prior, missing=how) for how in ("em", "skip")
    )
    for name, node in ours.nodes.items():
        assert node.probabilities == pytest.approx(skipped.nodes[name].probabilities)
    record = dbn.fit(sampled(asia, 500, 0.3), asia, prior=prior).fit["em"]
    assert record["converged"]
    assert record["trace"][-1] > record["trace"][0]


def test_a_hidden_node_is_fitted_by_passes_as_in_memory(request):
    rng = np.random.default_rng(0)
    frame = frame_of(rng.normal(size=(6_000, 4)) + rng.normal(size=(6_000, 1)))
    expected = dbn.fit(frame, factors(frame))
    request.getfixturevalue("by_passes")
    assert_same(dbn.fit(frame, factors(frame)), expected)


def test_the_command_line_publishes_the_trace(cli, folder, tmp_path):
    graph = tmp_path / "graph.csv"
    graph.write_text("from,to\n" + "".join(f"{parent},{child}\n" for parent, child in GRAPH))
    result = cli(
        "fit", folder, "--graph", graph, "--discrete", "shift", "--out", tmp_path / "model"
    )
    assert result.exit_code == 0
    record = json.loads((tmp_path / "model" / "model.json").read_text())["fit"]["em"]
    assert record["converged"]
    assert len(record["trace"]) > 2

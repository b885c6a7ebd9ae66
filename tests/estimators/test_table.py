"""Tables, from Parquet to the model."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dbn
from dbn.errors import InputError
from dbn.model.graph import Graph, NodeSpec
from tests.reference import reference_network


def write_shards(folder, *shards):
    folder.mkdir(exist_ok=True)
    for number, columns in enumerate(shards):
        pq.write_table(pa.table(columns), folder / f"part-{number}.parquet")
    return folder


def cases(model, name):
    """{parents' states: {state: probability}}, read by label from the model's JSON form."""
    node = model.to_dict()["nodes"][name]
    return {
        tuple(case["given"][parent] for parent in sorted(node["parents"])): dict(
            zip(node["states"], case["probabilities"], strict=True)
        )
        for case in node["cases"]
    }


def categorical(codes, dictionary):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), dictionary)


@pytest.mark.parametrize("prior", ["none", "bdeu:10"])
@pytest.mark.parametrize("name", ["lizards", "coronary", "learning_test", "sachs_discrete"])
def test_equals_bnlearn(shared_data, tmp_path, name, prior):
    folder = shared_data / "real" / name
    rows = pq.read_table(folder / "data.parquet")
    step = len(rows) // 7
    data = write_shards(tmp_path, *(rows.slice(at, step) for at in range(0, len(rows), step)))
    expected = json.loads((folder / "expected.json").read_text())
    expected = expected if prior == "none" else expected["bdeu_iss10"]

    model = dbn.fit(data, folder / "dag.csv", prior=prior, discrete="*")

    assert model.fit["passes"] == 1
    assert model.nodes.keys() == expected["nodes"].keys()
    for node, theirs in expected["nodes"].items():
        ours = {tuple(map(str, given)): row for given, row in cases(model, node).items()}
        assert len(ours) == len(theirs["table"])
        for case in theirs["table"]:
            row = ours[tuple(str(state) for _, state in sorted(case["given"].items()))]
            row = {str(state): probability for state, probability in row.items()}
            for state, probability in zip(theirs["states"], case["probabilities"], strict=True):
                probability = 1 / len(row) if probability is None else probability
                assert row[str(state)] == pytest.approx(probability, abs=1e-12)


@pytest.mark.parametrize("name", ["alarm", "hepar2"])
def test_divergence_falls_as_one_over_the_rows(shared_data, name):
    truth = reference_network(shared_data, name)
    few, many = (
        dbn.compare(truth, dbn.fit(dbn.simulate(truth, rows, seed=1), truth))["kl"]
        for rows in (30_000, 300_000)
    )
    assert 7 < few / many < 13


def test_dictionaries_merge_by_value_and_a_state_may_come_last(tmp_path):
    data = write_shards(
        tmp_path,
        {"a": categorical([0, 0, 1], ["x", "y"]), "b": ["lo", "hi", "hi"]},
        {"b": categorical([1, 1], ["unused", "lo"]), "a": categorical([0, 1], ["y", "x"])},
        {"a": ["w"], "b": ["mid"]},
    )
    model = dbn.fit(data, [("a", "b")], prior="none")
    assert model.states == {"a": ("w", "x", "y"), "b": ("hi", "lo", "mid")}
    assert cases(model, "b") == {
        ("w",): {"hi": 0, "lo": 0, "mid": 1},
        ("x",): {"hi": 1 / 3, "lo": 2 / 3, "mid": 0},
        ("y",): {"hi": 1 / 2, "lo": 1 / 2, "mid": 0},
    }


def test_parents_and_declared_states_keep_their_order():
    graph = Graph(
        {
            "z": NodeSpec(states=("on", "off")),
            "a": NodeSpec(states=("mid", "lo", "hi")),
            "y": NodeSpec(("z", "a"), states=("yes", "no")),
        }
    )
    data = pa.table({"a": ["lo", "hi", "lo"], "z": ["off", "on", "on"], "y": ["yes", "no", "no"]})
    model = dbn.fit(data, graph, prior="none")
    assert model.nodes["y"].parents == ("z", "a")
    assert model.nodes["y"].probabilities[:, 0].tolist() == [0.5, 0, 0, 0.5, 1, 0.5]
    assert cases(model, "y")["lo", "off"] == {"yes": 1, "no": 0}


def test_states_keep_their_type_when_saved_and_na_is_a_state(tmp_path):
    data = pa.table({"n": [10, 2, 2], "flag": [True] * 3, "code": ["NA", "", "null"]})
    dbn.fit(data, [("n", "code"), ("flag", "code")], discrete="n", out=tmp_path)
    model = dbn.load(tmp_path)
    assert repr(model.states["n"]) == "(2, 10)"
    assert repr(model.states["flag"]) == "(False, True)"
    assert model.states["code"] == ("", "NA", "null")
    assert model.nodes["code"].rows == 3


@pytest.mark.parametrize("prior", ["jeffreys", "none", "bdeu:1", "bounded:0.1"])
def test_a_configuration_without_rows_is_uniform_and_flagged(prior):
    data = pa.table({"a": list("ppq"), "b": list("uvu"), "c": list("xyz")})
    model = dbn.fit(data, [("a", "c"), ("b", "c")], prior=prior)
    assert cases(model, "c")["q", "v"] == pytest.approx(dict.fromkeys("xyz", 1 / 3))
    (finding,) = model.findings
    assert (finding.kind, finding.node) == ("empty_cases", "c")
    assert finding.details == {"empty": 1, "cases": 4, "example": {"a": "q", "b": "v"}}


def test_weights_count_as_repeated_rows():
    random = np.random.default_rng(0)
    data = pa.table({name: random.random(40) < 0.4 for name in "abc"})
    weights = random.integers(0, 5, 40)
    graph = [("a", "c"), ("b", "c")]
    weighted = dbn.fit(data.append_column("w", [weights]), graph, weights="w")
    repeated = dbn.fit(data.take(np.repeat(np.arange(40), weights)), graph)
    assert weighted.to_dict()["nodes"] == repeated.to_dict()["nodes"]


def test_each_node_skips_and_counts_only_its_own_incomplete_rows():
    data = pa.table({"a": ["x", None, "x", "y"], "b": ["u", "u", None, "v"], "c": list("ssst")})
    model = dbn.fit(data, [("a", "b"), ("c", "a")], missing="skip")
    assert {n: (node.rows, node.details) for n, node in model.nodes.items()} == {
        "a": (3, {"skipped_rows": 1}),
        "b": (2, {"skipped_rows": 2}),
        "c": (4, {}),
    }


@pytest.mark.parametrize("parents", [24, 40, 300])
def test_a_table_past_the_limit_is_refused(parents):
    names = [f"p{number}" for number in range(parents)]
    data = pa.table({name: [False, True] for name in [*names, "sink"]})
    with pytest.raises(InputError, match=r"node 'sink'.*16,777,216.*noisy-OR"):
        dbn.fit(data, [(name, "sink") for name in names])


def test_a_table_at_the_limit_is_fitted():
    names = [f"p{number}" for number in range(23)]
    data = pa.table({name: [False, True] for name in [*names, "sink"]})
    table = dbn.fit(data, [(name, "sink") for name in names]).nodes["sink"]
    assert table.probabilities[[0, 1, -1]].tolist() == [[0.75, 0.25], [0.5, 0.5], [0.25, 0.75]]


def test_declared_states_past_the_limit_are_refused_before_rows_are_read():
    wide = NodeSpec(states=tuple(range(300)))
    graph = Graph({"a": wide, "b": wide, "c": wide, "d": NodeSpec(("a", "b", "c"), states=(0, 1))})
    undeclared_value = pa.table({name: [999] for name in "abcd"})
    with pytest.raises(InputError, match="54,000,000 cells"):
        dbn.fit(undeclared_value, graph)


@pytest.mark.parametrize("rows", [2_000, 40_000])
def test_an_identifier_is_refused(rows):
    data = pa.table({"user": [f"u{row}" for row in range(rows)], "paid": [True] * rows})
    with pytest.raises(InputError, match=r"'user'.*(identifier|ID)"):
        dbn.fit(data, [("user", "paid")])


def test_a_value_outside_the_declared_states_is_refused():
    with pytest.raises(InputError, match="'a' holds 'z', but its declared states are 'x', 'y'"):
        dbn.fit(pa.table({"a": ["x", "z"]}), Graph({"a": NodeSpec(states=("x", "y"))}))


def test_a_continuous_parent_is_refused():
    with pytest.raises(InputError, match="'b' is discrete, but its parent 'a' is continuous"):
        dbn.fit(pa.table({"a": [0.5, 1.5], "b": ["x", "y"]}), [("a", "b")])


@pytest.mark.parametrize("missing", ["skip", "em"])
def test_a_column_without_values_needs_declared_states(missing):
    data = pa.table({"a": pa.array([None, None], pa.string()), "b": ["x", "y"]})
    with pytest.raises(InputError, match="'a' has no value in any row"):
        dbn.fit(data, [("a", "b")], missing=missing)

import itertools
import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import dbn
from dbn.formats.model_document import assemble
from dbn.pipeline.load import load_graph
from tests.reference import EVERY_KIND, every_kind, gaussian_chain, reference_network
from tests.support import need, need_program

ODD_NAMES = ["<script>", 'say "x"', "back\\", "\\N", "a&lt;b", "node", "x -> y", "温度", "1"]


def discrete_part():
    """Tables and a noisy-OR that are not symmetric in their parents, with states of each type."""
    nodes = every_kind().to_dict()["nodes"]
    nodes["alarm"]["strengths"]["shift"] = 0.3
    return assemble({name: nodes[name] for name in ("season", "worn", "shift", "alarm")})


def cells(network):
    """Each cell as its node, the labels of its family and its probability."""
    for name, node in network.nodes.items():
        family = [*node.parents, name]
        for at, cell in enumerate(itertools.product(*(network.states[n] for n in family))):
            labels = {n: json.dumps(s).strip('"') for n, s in zip(family, cell, strict=True)}
            if node.kind == "table":
                yield name, labels, node.probabilities.flat[at]
            else:
                off = 0.99 * (0.2 if cell[0] else 1) * (0.7 if cell[1] == 1 else 1)
                yield name, labels, 1 - off if cell[2] else off


@pytest.fixture(params=["small", "alarm"])
def exported(request, tmp_path):
    if request.param == "small":
        network = discrete_part()
    else:
        network = reference_network(request.getfixturevalue("shared_data"), request.param)
    dbn.export(network, to="bif", out=tmp_path / "m.bif")
    return network, tmp_path / "m.bif"


def test_pgmpy_reads_our_probabilities(exported):
    need("pgmpy")
    from pgmpy.readwrite import BIFReader

    network, path = exported
    theirs = BIFReader(path).get_model()
    assert theirs.check_model()
    for name, labels, probability in cells(network):
        assert theirs.get_cpds(name).get_value(**labels) == pytest.approx(probability, abs=1e-15)


def test_pyagrum_reads_our_probabilities(exported):
    network, path = exported
    theirs = need("pyagrum").loadBN(str(path))
    for name, labels, probability in cells(network):  # It reads in single precision.
        assert theirs.cpt(name)[labels] == pytest.approx(probability, abs=1e-7)


def test_bif_comes_back_exactly_with_odd_states(shared_data, tmp_path, caplog):
    child = reference_network(shared_data, "child")
    dbn.export(child, to="bif", out=tmp_path / "m.bif")
    assert dbn.load(tmp_path / "m.bif").to_dict() == child.to_dict()
    assert "'Asy/Patch'" in caplog.text


def test_pgmpy_reads_our_gaussian_network(shared_data, tmp_path):
    need("pgmpy")
    from pgmpy.models import LinearGaussianBayesianNetwork

    source = shared_data / "networks" / "ecoli70.json"
    dbn.export(source, to="pgmpy", out=tmp_path / "m.json")
    original = LinearGaussianBayesianNetwork.load(str(source))
    again = LinearGaussianBayesianNetwork.load(str(tmp_path / "m.json"))
    assert again.check_model()
    for name, node in dbn.load(source).nodes.items():
        for cpd in (original.get_cpds(name), again.get_cpds(name)):
            assert tuple(cpd.evidence) == node.parents
            np.testing.assert_array_equal(cpd.beta, [node.intercept, *node.coefficients])
            assert cpd.std**2 == pytest.approx(node.variance, rel=1e-14)


def test_odd_names_come_back_from_pgmpy_json_and_dot(tmp_path):
    model = gaussian_chain(ODD_NAMES)
    dbn.export(model, to="pgmpy", out=tmp_path / "m.json")
    assert dbn.load(tmp_path / "m.json").to_dict() == model.to_dict()
    graph = load_graph(dbn.export(model, to="dot"))
    assert [spec.parents for spec in graph.nodes.values()] == [(), *zip(ODD_NAMES[:-1])]
    assert list(graph.nodes) == ODD_NAMES


def test_graphviz_draws_odd_names_as_text():
    text = dbn.export(gaussian_chain(ODD_NAMES), to="dot").encode()
    drawn = subprocess.run([need_program("dot"), "-Tsvg"], input=text, capture_output=True)
    labels = ElementTree.fromstring(drawn.stdout).iterfind(".//{*}g[@class='node']/{*}text")
    assert [label.text for label in labels] == ODD_NAMES


def test_dot_and_networkx_keep_the_parents_and_hidden_nodes():
    model = every_kind()
    for graph in (dbn.export(model, to="dot"), model.to_networkx()):
        for name, spec in load_graph(graph).nodes.items():
            assert (spec.parents, spec.hidden) == (model.nodes[name].parents, name == "worn")


def coin(name="x", states=("a", "b")):
    cases = [{"probabilities": [0.5, 0.5]}]
    return {name: {"type": "table", "states": list(states), "cases": cases}}


def wide_noisy_or():
    causes = {name: node for at in range(50) for name, node in coin(f"x{at}").items()}
    effect = {"type": "noisy_or", "states": [0, 1], "parents": list(causes), "leak": 0}
    return assemble(causes | {"y": effect | {"strengths": dict.fromkeys(causes, 0.5)}})


@pytest.mark.parametrize(
    ("network", "to", "message"),
    [
        (every_kind(), "bif", "continuous: 'load', 'heat', 'power'"),
        (every_kind(), "pgmpy", "only Gaussian nodes.*'season'"),
        (every_kind(), "biff", "Did you mean 'bif'"),
        (gaussian_chain(["(Intercept)", "y"]), "pgmpy", "reserves"),
        (assemble(coin(states=["a, b", "c"])), "bif", "cannot hold the name 'a, b'"),
        (assemble(coin(states=["", "c"])), "bif", "cannot hold the name ''"),
        (assemble(coin("a b")), "bif", "cannot hold the name 'a b'"),
        (wide_noisy_or(), "bif", "50 parents"),
    ],
    ids=range(8),
)
def test_what_a_format_cannot_hold_is_refused(network, to, message, tmp_path):
    with pytest.raises(dbn.InputError, match=message):
        dbn.export(network, to=to, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_command_writes_a_file_or_prints(cli, tmp_path):
    assert cli("export", EVERY_KIND, "--to", "dot", "--out", tmp_path / "g.dot").exit_code == 0
    assert cli("export", EVERY_KIND, "--to", "dot").stdout == (tmp_path / "g.dot").read_text()
    assert '"heat" -> "power" [label="-3"];' in (tmp_path / "g.dot").read_text()


def test_an_export_never_replaces_a_model(cli, tmp_path):
    (tmp_path / "model.json").write_bytes(EVERY_KIND.read_bytes())
    dbn.export(discrete_part(), to="bif", out=tmp_path / "m.bif")
    for model, out in ((EVERY_KIND, "model.json"), (tmp_path / "m.bif", "m.bif")):
        before = (tmp_path / out).read_bytes()
        assert cli("export", model, "--to", "dot", "--out", tmp_path / out).exit_code == 2
        assert (tmp_path / out).read_bytes() == before

import itertools
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dbn
from dbn.formats.model_document import assemble
from dbn.model.network import Finding, Network
from dbn.model.random_networks import random_graph
from dbn.model.table import Table
from dbn.report.layout import arrange
from dbn.report.page import render
from tests.reference import every_kind, gaussian_chain
from tests.support import need, need_program


def section(page, name):
    inside = re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(re.sub("<[^>]*>", " ", inside).split())


def test_findings_come_first_with_their_files():
    page = render(every_kind())
    assert re.findall("<h2>(.*?)</h2>", page) == ["Findings", "Graph", "Parameters", "Run"]
    assert "shift 1 of 6 cases has no rows." in section(page, "findings")
    assert "part-7.parquet &#x27;power&#x27; 32.0%" in section(page, "findings")
    assert "coefficient of heat -3 0.125 -3.25 to -2.75" in section(page, "parameters")


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"kl": 0.02, "tv": 0.1, "confidence": 0.95}, "95% confidence.*KL 0.02.*variation 0.1"),
        ({"kl": None, "tv": None, "reason": "Too few rows."}, "No accuracy is claimed. Too few"),
    ],
)
def test_the_accuracy_is_stated(claim, words):
    page = render(replace(every_kind(), fit={"accuracy": claim}))
    assert re.search(words, section(page, "accuracy"))


def test_a_second_run_reports_the_node_that_moved(tmp_path):
    x, noise, other = np.random.default_rng(0).normal(size=(3, 2000))
    for slope in (1.0, 1.5):
        frame = pd.DataFrame({"x": x, "y": slope * x + noise, "z": x + other})
        model = dbn.fit(frame, [("x", "y"), ("x", "z")], out=tmp_path)
    page = (tmp_path / "runs" / model.fit["run"] / "report.html").read_text(encoding="utf-8")
    change = section(page, "change")
    assert "1 parameter changed, 1 by more than 4 standard errors." in change
    assert re.search(r"y coefficient of x \S+ \S+ \+0.5 ", change)


def test_models_that_share_no_node_are_compared():
    change = section(render(gaussian_chain(["a"]), gaussian_chain(["b"])), "change")
    assert "No parameter that both models have has changed." in change


def test_the_change_names_what_moved_and_ignores_order():
    nodes = every_kind().to_dict()["nodes"]
    nodes["shift"]["parents"].reverse()
    nodes["season"]["states"].reverse()
    nodes["season"]["cases"][0]["probabilities"].reverse()
    assert "No parameter" in section(render(every_kind(), assemble(nodes)), "change")

    nodes["power"]["coefficients"]["heat"] = -2.0
    nodes["old"] = nodes.pop("alarm")
    change = section(render(every_kind(), assemble(nodes)), "change").replace("&#x27;", "")
    assert "Nodes added: alarm. Edges added: worn → alarm, shift → alarm." in change
    assert "Nodes removed: old." in change
    assert "1 parameter changed, 1 by more than 4 standard errors." in change
    assert "power coefficient of heat -2 -3 -1 5.7" in change


@pytest.mark.parametrize("seed", range(5))
def test_edges_run_rightwards_and_nothing_overlaps(seed):
    graph = random_graph(nodes=60, degree=4, seed=seed).graph
    tracks = arrange({name: graph.nodes[name].parents for name in graph.order})
    for name, spec in graph.nodes.items():
        for parent in spec.parents:
            assert (
                tracks[parent][0].column < tracks[name][0].column <= tracks[parent][-1].column + 1
            )
    slots = sorted((s.column, s.y, s.height) for track in tracks.values() for s in track)
    for above, below in itertools.pairwise(slots):
        assert above[0] < below[0] or below[1] - above[1] > (above[2] + below[2]) / 2 - 1e-6


def test_the_page_stays_small_at_5000_nodes_and_names_them_all():
    network = random_graph(nodes=5000, degree=5, seed=0)
    findings = tuple(Finding("outliers", name, "Gross outliers. " * 10) for name in network.nodes)
    page = render(replace(network, findings=findings[::-1]), random_graph(5000, 5, seed=1))
    assert len(page.encode()) < 1_000_000
    assert set(re.findall(r"x\d+", page)) >= network.nodes.keys()
    assert findings[-1].node in section(page, "graph").split()


def test_the_page_stays_small_with_a_huge_table():
    root = Table((), tuple(range(64)), np.full((1, 64), 1 / 64))
    huge = Table(tuple("abc"), root.states, np.broadcast_to(1 / 64, (64**3, 64)))
    network = Network(dict.fromkeys("abc", root) | {"y": huge})
    page = render(network, network)
    assert len(page) < 200_000
    assert "the first 448 of 16,777,216 parameters" in page


def test_states_and_their_parents_are_escaped():
    states = ("<i>", "</table>")
    root = Table((), states, np.full((1, 2), 0.5), np.ones(1))
    child = Table(("<u>",), states, np.full((2, 2), 0.5), np.ones(2))
    many = Table(("<u>",), (*states, *range(8)), np.full((2, 10), 0.1), np.ones(2))
    page = render(Network({"<u>": root, "child": child, "many": many}))
    assert "<i>" not in page
    assert "<u>" not in page
    assert page.count("</table>") == 3


def test_a_browser_shows_names_as_text(tmp_path):
    need("playwright")
    from playwright.sync_api import sync_playwright

    names = ["<script>", '"><img src=x>', "</svg></pre>&amp;"]
    files = {"rejected_files": {names[1]: 0.5}}
    network = replace(
        gaussian_chain(names, details=files),
        findings=tuple(Finding(name, name, name) for name in names),
        fit={"run": "</title><script>", names[0]: names},
    )
    report = tmp_path / "report.html"
    report.write_text(render(network, gaussian_chain(names[:2], variance=9)), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need_program("chromium"))
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("script, img").count() == 0
        assert page.locator("svg text").all_text_contents() == names
        assert page.locator(".parameters b").all_inner_texts() == names
        assert page.locator(".finding a").all_inner_texts() == names
        assert "<script>" in page.inner_text("#change")
        page.locator("svg a").last.click()
        assert page.inner_text(":target b") == names[-1]
        assert requests == [report.as_uri()]

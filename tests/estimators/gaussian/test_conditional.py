"""Conditional Gaussian nodes, in networks that mix them with tables."""

import json

import numpy as np
import pandas as pd
import pytest

import dbn
from dbn.errors import InputError
from tests.support import write_shards

GRAPH = "[site][x][y|site:x]"


@pytest.mark.parametrize("files", [1, 7])
def test_equals_bnlearn(shared_data, tmp_path, files):
    folder = shared_data / "real" / "clgaussian_test"
    data = write_shards(pd.read_parquet(folder / "data.parquet"), tmp_path, files)
    model = dbn.fit(data, folder / "dag.csv", prior="none")
    nodes = model.to_dict()["nodes"]
    assert model.fit["passes"] == 1
    for name, theirs in json.loads((folder / "expected.json").read_text())["nodes"].items():
        for expected in theirs.get("configurations") or theirs.get("table") or [theirs]:
            cases = nodes[name].get("cases", [nodes[name]])
            (case,) = (each for each in cases if each.get("given") == expected.get("given"))
            if "probabilities" in expected:
                ours = dict(zip(nodes[name]["states"], case["probabilities"], strict=True))
                wanted = dict(zip(theirs["states"], expected["probabilities"], strict=True))
            else:
                ours = {
                    "1": case["intercept"],
                    "sd": case["variance"] ** 0.5,
                    **case["coefficients"],
                }
                wanted = {"1": expected["intercept"], "sd": expected["sd"]}
                wanted |= expected["coefficients"] or {}
            assert ours == pytest.approx(wanted, rel=1e-9)


@pytest.fixture
def frame():
    x, noise = np.random.default_rng(0).normal(size=(2, 40_000))
    north = np.arange(len(x)) % 4 == 0
    site = np.where(north, "north", "south")
    return pd.DataFrame({"site": site, "x": x, "y": np.where(north, 50 - x, 2 * x) + noise})


def cases_of(model):
    return {case["given"]["site"]: case for case in model.to_dict()["nodes"]["y"]["cases"]}


def test_robust_fits_each_case_apart_from_its_own_outliers(frame, tmp_path):
    clean = dbn.fit(frame, GRAPH)
    frame.loc[::21, "y"] = 1_000.0
    model = dbn.fit(write_shards(frame, tmp_path, 4), GRAPH, "robust")
    assert dbn.compare(clean, model).kl < 1e-4
    assert model.nodes["y"].details["rejected_share"] == pytest.approx(1 / 21, abs=1e-3)


@pytest.mark.parametrize("method", ["ls", "robust"])
def test_a_case_with_too_few_rows_gets_the_pooled_fit_and_a_finding(frame, method):
    frame.loc[len(frame) - 1, "site"] = "east"
    model = dbn.fit(frame, GRAPH, method)
    pooled = dbn.fit(frame, "[x][y|x]", method).nodes["y"]
    assert cases_of(model)["east"]["coefficients"]["x"] == pytest.approx(
        pooled.coefficients[0], 0.01
    )
    assert [f.details["example"] for f in model.findings if f.kind == "empty_cases"] == [
        {"site": "east"}
    ]


def test_a_method_without_cases_says_so_before_it_reads_rows(frame):
    with pytest.raises(InputError, match="conditional Gaussian nodes, such as 'y'"):
        dbn.fit(frame.assign(x=np.inf), GRAPH, "cauchy")

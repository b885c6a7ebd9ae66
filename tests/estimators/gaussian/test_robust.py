"""`robust` against R's lmrob and on damaged rows, and the check that points `ls` users to it."""

import json

import numpy as np
import pandas as pd
import pytest

import dbn
from dbn.estimators.gaussian.methods import METHODS
from dbn.model.random_networks import random_graph
from tests.support import write_shards

KNOWN_OUTLIERS = {"hbk": range(1, 11), "starsCYG": (11, 20, 30, 34), "wood": (4, 6, 8, 19)}
DAMAGE = ("noise:0.05", "overwrite:0.05", "overwrite:0.2", "cells:0.01", "sentinel:0.1")


@pytest.mark.parametrize("name", KNOWN_OUTLIERS)
def test_agrees_with_lmrob_and_rejects_the_known_outliers(shared_data, name):
    folder = shared_data / "real" / name
    frame = pd.read_parquet(folder / "data.parquet")
    theirs = json.loads((folder / "expected.json").read_text())["lmrob"]
    node = dbn.fit(frame, folder / "dag.csv", "robust").nodes[theirs["response"]]
    expected = [theirs["intercept"], *(theirs["coefficients"][p] for p in node.parents)]
    assert np.all(
        abs([node.intercept, *node.coefficients] - np.array(expected)) < node.standard_errors
    )

    errors = frame[theirs["response"]] - node.intercept - frame[[*node.parents]] @ node.coefficients
    rejected = round(node.details["rejected_share"] * len(frame))
    assert {at + 1 for at in np.argsort(-errors.abs())[:rejected]} == set(KNOWN_OUTLIERS[name])


@pytest.mark.parametrize("method", METHODS)
def test_quantised_sensors_give_a_sensible_fit(shared_data, method):
    folder = shared_data / "real" / "light_tunnel"
    frame = pd.read_parquet(folder / "data.parquet")
    plain, model = (dbn.fit(frame, folder / "dag.csv", m, continuous="*") for m in ("ls", method))
    for name, node in model.nodes.items():
        errors = frame[name] - node.intercept - frame[[*node.parents]] @ node.coefficients
        assert (errors**2).mean() < 1.5 * plain.nodes[name].variance, name
        assert 0.2 < node.variance / plain.nodes[name].variance < 5, name


@pytest.mark.parametrize("damage", [None, *DAMAGE])
@pytest.mark.parametrize("rows", [3_000, 60_000], ids=["one sample", "several passes"])
def test_is_nearly_as_close_as_least_squares_on_the_undamaged_rows(damage, rows):
    truth = random_graph(30, seed=1)
    model = dbn.fit(dbn.simulate(truth, rows, damage=damage), truth, "robust")
    ideal = dbn.fit(dbn.simulate(truth, rows), truth)
    assert dbn.compare(truth, model).kl < 1.5 * dbn.compare(truth, ideal).kl
    assert model.fit["passes"] <= 5


@pytest.fixture
def frame():
    x, noise = np.random.default_rng(0).normal(size=(2, 80_000))
    return pd.DataFrame({"x": x, "y": 1 + x + noise})


def test_a_bad_shard_is_rejected_and_named_though_it_lies_on_the_line(frame, tmp_path):
    frame.loc[30_000:39_999] = -9999.0
    model = dbn.fit(write_shards(frame, tmp_path, 8), "[x][y|x]", "robust")
    node = model.nodes["y"]
    assert (node.intercept, *node.coefficients, node.variance) == pytest.approx((1, 1, 1), abs=0.02)
    assert node.details["rejected_share"] == pytest.approx(1 / 8, abs=1e-3)
    assert node.details["rejected_files"] == {"part-0003.parquet": 1.0}
    assert "part-0003.parquet" in str(model)


def test_honest_flags_and_skewed_columns_are_not_outliers(frame):
    random = np.random.default_rng(1)
    frame["flag"], frame["size"] = random.random(len(frame)) < 0.02, random.lognormal(size=80_000)
    frame = frame.assign(y=frame["y"] + 20 * frame["flag"] + frame["size"]).astype(float)
    graph = "[x][flag][size][y|x:flag:size]"
    model = dbn.fit(frame, graph, "robust")
    assert max(node.details["rejected_share"] for node in model.nodes.values()) < 1e-4
    assert dbn.compare(dbn.fit(frame, graph), model).kl < 1e-3


def test_standard_errors_match_the_spread_of_repeated_fits():
    truth = random_graph(40, seed=2)
    fitted = dbn.fit(dbn.simulate(truth, 4_000, damage="cells:0.01"), truth, "robust").nodes
    scores = np.concatenate(
        [
            (node.coefficients - truth.nodes[name].coefficients) / node.standard_errors[1:]
            for name, node in fitted.items()
        ]
    )
    assert scores.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("bad_rows", [0, 8, 4_000])
def test_least_squares_names_the_node_that_outliers_drive(frame, bad_rows):
    frame.loc[np.random.default_rng(2).choice(len(frame), bad_rows), "y"] = 1_000.0
    findings = dbn.fit(frame, "[x][y|x]").findings
    assert [(f.kind, f.node) for f in findings] == [("outliers", "y")] * bool(bad_rows)
    assert all("--method robust" in finding.message for finding in findings)


def test_rare_rows_of_garbage_that_almost_fit_do_not_capture_the_slope(frame):
    frame["y"] -= 0.012 * frame["x"]
    garbage = np.random.default_rng(3).normal(200, 1, (40, 2))
    model = dbn.fit(
        pd.concat([frame, pd.DataFrame(garbage, columns=["x", "y"])]), "[x][y|x]", "robust"
    )
    clean = dbn.fit(frame, "[x][y|x]").nodes["y"]
    assert model.nodes["y"].coefficients == pytest.approx(clean.coefficients, abs=0.003)
    assert model.nodes["y"].standard_errors == pytest.approx(clean.standard_errors, rel=0.1)

"""`ls` against bnlearn, NIST's certified values and statsmodels."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import scipy.linalg
import statsmodels.api as sm

import dbn
from tests.support import write_shards

BNLEARN = (
    *("sachs_observational", "sachs_pooled", "light_tunnel", "marks", "gaussian_test"),
    *("hbk", "starsCYG", "wood", "stackloss"),
)
NIST = (
    *("Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"),
    *(f"Wampler{number}" for number in range(1, 6)),
)
EDGES = [("a", "y"), ("b", "y")]


def assert_equals_bnlearn(model, folder):
    nodes = model.to_dict()["nodes"]
    expected = json.loads((folder / "expected.json").read_text())["nodes"]
    for name in nodes:
        ours, theirs = nodes[name], expected[name]
        assert ours["intercept"] == pytest.approx(theirs["intercept"], rel=1e-9)
        assert ours["coefficients"] == pytest.approx(theirs["coefficients"] or {}, rel=1e-9)
        assert ours["variance"] ** 0.5 == pytest.approx(theirs["sd"], rel=1e-9)


@pytest.mark.parametrize("files", [1, 7])
@pytest.mark.parametrize("name", BNLEARN)
def test_equals_bnlearn(shared_data, tmp_path, name, files):
    folder = shared_data / "real" / name
    data = write_shards(pq.read_table(folder / "data.parquet"), tmp_path, files)
    assert_equals_bnlearn(dbn.fit(data, folder / "dag.csv", continuous="*"), folder)


def test_a_cluster_reads_shards_from_s3_and_publishes_there(shared_data, s3, s3_store, cluster):
    folder = shared_data / "real" / "sachs_pooled"
    write_shards(pq.read_table(folder / "data.parquet"), f"{s3}/sachs", 9)
    dbn.fit(f"{s3}/sachs", folder / "dag.csv", out=f"{s3}/model", scheduler=cluster)

    model = dbn.load(f"{s3}/model")
    assert_equals_bnlearn(model, folder)
    assert (len(model.nodes), model.fit["rows"], model.fit["files_read"]) == (11, 7466, 9)
    published = s3_store.ls(f"{s3}/model/runs/{model.fit['run']}")
    names = {path.rpartition("/")[2] for path in published}
    assert names == {"model.json", "parameters.parquet", "report.html"}


def correct_digits(estimate, truth):
    return -np.log10(max(np.max(np.abs(np.asarray(estimate) / truth - 1)), 1e-15))


@pytest.mark.parametrize("files", [1, 3, 10])
@pytest.mark.parametrize("name", NIST)
def test_is_within_a_digit_of_householder_qr(shared_data, tmp_path, name, files):
    folder = shared_data / "nist" / name
    certified = json.loads((folder / "certified.json").read_text())
    table, intercept = pq.read_table(folder / "data.parquet"), certified["has_intercept"]
    parents = list(certified["coefficients"])
    truth = [certified["intercept"]] * intercept + list(certified["coefficients"].values())
    design = np.column_stack([np.ones(len(table))] * intercept + [table[p] for p in parents])
    q, r = np.linalg.qr(design)
    by_qr = scipy.linalg.solve_triangular(r, q.T @ table["y"].to_numpy())

    data = write_shards(table, tmp_path, files)
    node = dbn.fit(data, folder / "dag.csv", no_intercept=not intercept).to_dict()["nodes"]["y"]
    ours = [node["intercept"]] * intercept + [node["coefficients"][p] for p in parents]
    assert correct_digits(ours, truth) >= correct_digits(by_qr, truth) - 1
    assert node["variance"] ** 0.5 == pytest.approx(certified["residual_sd"], rel=1e-6)


@pytest.fixture
def frame():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 30_000))
    return pd.DataFrame({"a": a + 5, "b": a + b, "y": 1 + 2 * a - b + noise})


@pytest.mark.parametrize("intercept", [True, False])
def test_estimates_and_standard_errors_equal_statsmodels(frame, tmp_path, intercept):
    design = sm.add_constant(frame[["a", "b"]]) if intercept else frame[["a", "b"]]
    expected = sm.OLS(frame["y"], design).fit()
    node = dbn.fit(write_shards(frame, tmp_path, 3), EDGES, no_intercept=not intercept).nodes["y"]
    estimates = np.array([node.intercept, *node.coefficients])
    np.testing.assert_allclose(estimates[not intercept :], expected.params, rtol=1e-10)
    np.testing.assert_allclose(node.standard_errors[not intercept :], expected.bse, rtol=1e-10)
    assert node.variance == pytest.approx(expected.scale, rel=1e-10)


def test_weights_count_as_repeated_rows(frame):
    frame["w"] = np.random.default_rng(1).integers(0, 4, len(frame))
    weighted = dbn.fit(frame, EDGES, weights="w").to_pandas()
    repeated = dbn.fit(frame.loc[frame.index.repeat(frame["w"])], EDGES).to_pandas()
    pd.testing.assert_frame_equal(weighted, repeated, rtol=1e-10)


@pytest.mark.parametrize("scale", [1e-100, 1e-6, 1e6, 1e100])
def test_a_parents_scale_changes_only_its_coefficient(frame, scale):
    plain = dbn.fit(frame, EDGES).nodes["y"]
    scaled = dbn.fit(frame.assign(a=frame["a"] * scale), EDGES).nodes["y"]
    np.testing.assert_allclose(scaled.coefficients * [scale, 1], plain.coefficients, rtol=1e-10)


def test_a_redundant_parent_gets_zero_and_is_named(frame):
    model = dbn.fit(frame.assign(c=frame["a"] - 3 * frame["b"]), [*EDGES, ("c", "y")])
    expected = dbn.fit(frame, EDGES).nodes["y"]
    np.testing.assert_allclose(model.nodes["y"].coefficients, [*expected.coefficients, 0])
    assert np.isnan(model.nodes["y"].standard_errors[-1])
    assert [(f.kind, f.node, f.details) for f in model.findings] == [
        ("collinear", "y", {"parents": ["c"]})
    ]


def test_an_exact_function_has_no_variance(frame):
    model = dbn.fit(frame.assign(y=frame["a"] / 3 - frame["b"]), EDGES)
    assert model.nodes["y"].variance == 0
    assert [(f.kind, f.node) for f in model.findings] == [("exact", "y")]


def test_each_node_skips_and_counts_its_own_gaps(frame):
    frame.loc[:99, "b"] = np.nan
    model = dbn.fit(frame, EDGES, missing="skip")
    assert [model.nodes[name].rows for name in "aby"] == [30_000, 29_900, 29_900]
    assert model.nodes["y"].details["skipped_rows"] == 100
    expected = dbn.fit(frame.dropna(), EDGES).nodes["y"]
    np.testing.assert_allclose(model.nodes["y"].coefficients, expected.coefficients, rtol=1e-10)

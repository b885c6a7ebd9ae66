"""The four batch methods against plain NumPy on the same batches."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import dbn
from dbn.stats.block import Layout, concatenate
from dbn.stats.lanes import LANES
from dbn.stats.sample import SamplePass
from dbn.storage.dataset import open_dataset
from tests.support import write_shards

GRAPH = "[a][b|a][y|a:b]"
LAYOUT = Layout(("a", "b", "y"))
SAMPLE_ROWS = 50_000
SEED = 3


def rows_of(count, step=None):
    a, b, noise = np.random.default_rng(0).normal(size=(3, count))
    frame = pd.DataFrame({"a": a + 5, "b": a + b, "y": 1 + 2 * a - b + noise})
    return frame if step is None else (frame / step).round() * step


def blocks_of(folder):
    """The blocks in which batches are drawn, and the sample."""
    blocks = [block for chunk in open_dataset(folder).chunks for block in chunk.blocks(LAYOUT)]
    sample = SamplePass(SAMPLE_ROWS, SEED).summarize(concatenate(blocks))
    return [sample.block] if sample.holds_everything else blocks, sample.block.values.T


def batches_of(block, size, overlap):
    """Batches by rows by columns."""
    rows = block.values.T[np.random.default_rng([SEED, block.ids[0]]).permutation(len(block))]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if overlap:
        return rows[np.arange(len(rows) - size + 1)[:, None] + np.arange(size)]
    whole, hand = len(rows) // size * size, size * (LANES if size < 10_000 else 1)
    hands = [rows[:whole][at : at + hand].reshape(size, -1, 3) for at in range(0, whole, hand)]
    left_over = [rows[-size:, None]] if whole < len(rows) else []
    return np.concatenate(hands + left_over, axis=1).swapaxes(0, 1)


def oracle(folder, frame, method, batch_size=None, overlap=False, no_intercept=False):
    """The coefficients of y, the intercept first unless there is none."""

    def design(rows):
        return np.insert(rows[..., :2], 0, 1, axis=-1)[..., int(no_intercept) :]

    width = 3 - no_intercept
    size = batch_size or width + (0 if method.startswith("cauchy") else 20)
    blocks, sample = blocks_of(folder)
    batches = np.concatenate([batches_of(block, size, overlap) for block in blocks])
    batches = batches[np.linalg.matrix_rank(design(batches)) == width]
    solutions = (np.linalg.pinv(design(batches)) @ batches[..., 2:])[..., 0]
    if method == "batch-avg":
        return solutions.mean(axis=0)
    basis = np.eye(width)
    if method == "cauchy":
        whole = design(frame.dropna().to_numpy())
        basis = np.linalg.cholesky(whole.T @ whole / len(whole)).T
    elif not no_intercept:
        basis[0, 1:] = np.nanmedian(sample[:, :2], axis=0)
    return np.linalg.solve(basis, np.median(solutions @ basis.T, axis=0))


def assert_equals_oracle(folder, frame, method, **options):
    model = dbn.fit(write_shards(frame, folder, 3), GRAPH, method, seed=SEED, **options)
    node, expected = model.nodes["y"], oracle(folder, frame, method, **options)
    found = np.array([node.intercept, *node.coefficients])
    np.testing.assert_allclose(found[-len(expected) :], expected, rtol=1e-9)

    errors = (frame["y"] - node.intercept - frame[["a", "b"]] @ node.coefficients).dropna()
    variance = (errors.abs().median() / norm.ppf(0.75)) ** 2
    if method == "batch-avg":
        variance = (errors**2).sum() / (len(errors) - len(expected))
    assert node.variance == pytest.approx(variance, rel=1e-9)
    return model


CASES = [
    *((method, {}) for method in ("batch-avg", "batch-median", "cauchy-tree", "cauchy")),
    *((method, {"no_intercept": True}) for method in ("batch-avg", "cauchy-tree", "cauchy")),
    *((method, {"overlap": True}) for method in ("cauchy-tree", "cauchy")),
    ("batch-median", {"batch_size": 7}),
]


@pytest.mark.parametrize("count", [1_001, 70_001], ids=["one sample", "several passes"])
@pytest.mark.parametrize(("method", "options"), CASES, ids=str)
def test_equals_numpy(tmp_path, method, options, count):
    assert_equals_oracle(tmp_path, rows_of(count), method, **options)


def test_large_batches_equal_numpy(tmp_path):
    assert_equals_oracle(tmp_path, rows_of(45_000), "batch-avg", batch_size=11_000)


@pytest.mark.parametrize("method", ["batch-avg", "batch-median", "cauchy"])
def test_incomplete_rows_are_left_out_of_the_batches(tmp_path, method):
    frame = rows_of(70_001)
    frame.loc[::7, "b"] = np.nan
    assert_equals_oracle(tmp_path, frame, method)


@pytest.mark.parametrize("method", ["batch-median", "cauchy-tree", "cauchy"])
def test_ties_give_the_same_medians_and_singular_batches_are_counted(tmp_path, method):
    model = assert_equals_oracle(tmp_path, rows_of(70_001, step=0.5), method)
    assert (model.nodes["y"].details["singular_batches"] > 0) == (method != "batch-median")


@pytest.mark.parametrize("method", ["batch-median", "cauchy-tree", "cauchy"])
def test_a_bracket_that_misses_costs_passes_and_nothing_else(tmp_path, monkeypatch, method):
    usual = assert_equals_oracle(tmp_path, rows_of(70_001), method)
    monkeypatch.setattr("dbn.estimators.gaussian.median._STANDARD_ERRORS", 1e-4)
    missed = assert_equals_oracle(tmp_path, rows_of(70_001), method)
    assert missed.fit["passes"] > usual.fit["passes"]
    assert missed.to_dict()["nodes"] == usual.to_dict()["nodes"]


@pytest.mark.parametrize(("method", "variance"), [("ls", "mad"), ("cauchy", "empirical")])
def test_either_variance_goes_with_any_method(method, variance):
    frame = rows_of(60_000)
    node = dbn.fit(frame, GRAPH, method, variance=variance).nodes["y"]
    errors = frame["y"] - node.intercept - frame[["a", "b"]] @ node.coefficients
    expected = {
        "mad": (errors.abs().median() / norm.ppf(0.75)) ** 2,
        "empirical": (errors**2).sum() / (len(frame) - 3),
    }
    assert node.variance == pytest.approx(expected[variance], rel=1e-9)


@pytest.mark.parametrize("method", ["batch-avg", "batch-median", "cauchy-tree", "cauchy", "robust"])
@pytest.mark.parametrize("column", ["a", "y"])
def test_files_that_are_sorted_across_one_another_give_a_right_fit(tmp_path, method, column):
    frame = rows_of(80_000)
    model = dbn.fit(write_shards(frame.sort_values(column), tmp_path, 20), GRAPH, method)
    assert dbn.compare(dbn.fit(frame, GRAPH), model).kl < 2e-3
    assert ("mixed" in [finding.kind for finding in model.findings]) == (method != "robust")


def test_files_that_are_alike_are_not_mixed(tmp_path):
    model = dbn.fit(write_shards(rows_of(80_000), tmp_path, 20), GRAPH, "batch-avg")
    assert (model.findings, model.fit["passes"]) == ((), 1)

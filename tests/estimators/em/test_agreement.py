"""EM against other tools, closed forms and the truth."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import FactorAnalysis
from sklearn.mixture import GaussianMixture

import dbn
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from tests.estimators.em.data import factors, found, frame_of, mixture, sampled
from tests.reference import reference_network
from tests.support import need


@pytest.mark.parametrize(("classes", "covariance"), [(2, "full"), (3, "full"), (2, "diag")])
def test_a_mixture_reaches_the_likelihood_of_scikit_learn(classes, covariance):
    rows = load_iris().data
    frame = frame_of(rows)
    model = dbn.fit(frame, mixture(frame, classes, covariance == "full"), prior="none")
    theirs = GaussianMixture(
        classes, covariance_type=covariance, tol=1e-9, reg_covar=1e-12, n_init=3, random_state=0
    ).fit(rows)
    assert model.fit["em"]["log_likelihood"] == pytest.approx(150 * theirs.score(rows), abs=1e-3)
    shares = sorted(model.nodes["class"].probabilities[0])
    assert shares == pytest.approx(sorted(theirs.weights_), abs=1e-3)
    assert not model.findings


@pytest.mark.parametrize("count", [1, 2])
def test_factor_analysis_reaches_the_likelihood_of_scikit_learn(count):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(1_000, count)) @ rng.normal(size=(count, 7))
    rows += rng.normal(5, rng.uniform(0.5, 1.5, 7), rows.shape)
    frame = frame_of(rows)
    model = dbn.fit(frame, factors(frame, count))
    theirs = FactorAnalysis(count, tol=1e-7, svd_method="lapack").fit(rows)
    best = len(rows) * theirs.score(rows)
    assert model.fit["em"]["log_likelihood"] == pytest.approx(best, abs=1e-3)
    # The published variances divide by the rows less the coefficients, which costs a little.
    assert dbn.score(frame, model).log_likelihood == pytest.approx(best, abs=0.05)
    if count == 1:
        factor, expected = model.nodes["factor0"], theirs.components_[0]
        assert (factor.intercept, factor.variance) == (0, 1)
        loadings = [model.nodes[name].coefficients[0] for name in frame]
        assert loadings == pytest.approx(expected * np.sign(expected[0]), abs=5e-3)


def test_asia_with_gaps_agrees_with_pyagrum(shared_data, tmp_path):
    agrum, asia = need("pyagrum"), reference_network(shared_data, "asia")
    frame = sampled(asia, 400, 0.2)
    frame.to_csv(tmp_path / "asia.csv", index=False, na_rep="?")
    template = agrum.loadBN(str(shared_data / "networks" / "asia.bif"))
    learner = agrum.BNLearner(str(tmp_path / "asia.csv"), template, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(0.5)
    learner.useEMWithDiffCriterion(1e-7, 0.0)
    theirs = template
    with warnings.catch_warnings(action="ignore"):
        for _ in range(10):  # Its EM gives up after a few steps, so it is started again.
            theirs = learner.learnParameters(theirs)
    agrum.saveBN(theirs, str(tmp_path / "theirs.bif"))

    ours, theirs = dbn.fit(frame, asia), dbn.load(tmp_path / "theirs.bif")
    assert ours.fit["em"]["log_likelihood"] == pytest.approx(
        dbn.score(frame, theirs).log_likelihood, abs=0.01
    )
    assert dbn.compare(ours, theirs).kl < 1e-5


def test_the_bias_of_skipping_rows_that_are_missing_at_random_is_removed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=15_000)
    y = 1.5 * x + rng.normal(size=len(x))
    lost = (y > 0.5) & (rng.random(len(x)) < 0.8)
    frame = pd.DataFrame({"x": np.where(lost, np.nan, x), "y": y})
    skipped, fitted = (dbn.fit(frame, [("x", "y")], missing=how).nodes for how in ("skip", None))
    assert skipped["x"].intercept < -0.25
    assert skipped["y"].coefficients[0] < 1.4
    assert fitted["x"].intercept == pytest.approx(0, abs=0.03)
    assert fitted["y"].coefficients[0] == pytest.approx(1.5, abs=0.03)

    # With gaps in one column only, the maximum has a closed form: y alone, then x given y.
    slope, intercept = np.polyfit(y[~lost], x[~lost], 1)
    spread = np.var(x[~lost] - slope * y[~lost]) + slope**2 * y.var()
    assert fitted["x"].intercept == pytest.approx(intercept + slope * y.mean(), abs=1e-3)
    assert fitted["y"].coefficients[0] == pytest.approx(slope * y.var() / spread, abs=1e-3)


def test_hidden_causes_of_noisy_ors_are_recovered():
    cause = Table((), (False, True), np.array([[0.7, 0.3]]))
    parents = [("flu",)] * 3 + [("cold",)] * 3 + [("flu", "cold")]
    nodes = {"flu": cause, "cold": cause} | {
        f"sign{at}": NoisyOr(own, (False, True), 0.05, np.full(len(own), 0.8))
        for at, own in enumerate(parents)
    }
    truth = Network(nodes, frozenset({"flu", "cold"}))
    model = dbn.fit(sampled(truth, 10_000, 0), truth)
    assert model.nodes["flu"].probabilities == pytest.approx(cause.probabilities, abs=0.03)
    assert model.nodes["sign6"].strengths == pytest.approx([0.8, 0.8], abs=0.04)
    assert not found(model, "unidentified")

import numpy as np
import pytest
from scipy import stats

from dbn.planning.calibrated import quantile
from dbn.planning.error_law import Method, discrete_terms, regression_terms

TRIALS = 20_000


def simulated_terms(method, parents, rows):
    """Plain NumPy fits of pure noise on standard normal parents, so the truth is all zeros."""
    random = np.random.default_rng(0)
    trials = TRIALS if rows < 100 else TRIALS // 10
    x = random.standard_normal((trials, rows, parents + method.intercept))
    x[:, :, : int(method.intercept)] = 1
    y = random.standard_normal((trials, rows, 1))
    width = x.shape[2]
    size = {"ls": rows, "cauchy": width}.get(method.name, width + 20)
    starts = np.arange(0, rows - size + 1, 1 if method.overlap else size)
    batches = starts[:, None] + np.arange(size)
    a, b = x[:, batches], y[:, batches]
    solutions = np.linalg.solve(a.mT @ a, a.mT @ b)
    fitted = (np.mean if method.name in ("ls", "batch-avg") else np.median)(solutions, axis=1)
    residuals = (y - x @ fitted)[..., 0]
    if method.name in ("ls", "batch-avg"):
        variance = (residuals**2).sum(axis=1) / (rows - width)
    else:
        variance = (np.median(abs(residuals), axis=1) / 0.67449) ** 2
    return (np.log(variance) + (1 + (fitted**2).sum(axis=(1, 2))) / variance - 1) / 2


@pytest.mark.parametrize(
    ("method", "parents", "rows", "tolerance"),
    [
        (Method(), 0, 20, 0.03),
        (Method(), 3, 25, 0.03),
        (Method(intercept=False), 6, 30, 0.03),
        (Method("batch-avg"), 4, 250, 0.08),
        (Method("batch-median"), 2, 506, 0.08),
        (Method("cauchy"), 3, 400, 0.12),
        (Method("cauchy", overlap=True, intercept=False), 3, 300, 0.08),
    ],
)
def test_the_law_matches_simulated_fits(method, parents, rows, tolerance):
    terms = simulated_terms(method, parents, rows)
    (mean,), (variance,) = regression_terms(method, np.array([parents * 1.0]), np.array([rows]))
    assert terms.mean() == pytest.approx(mean, rel=tolerance)
    assert 0.94 < np.mean(terms <= quantile(mean, variance, 0.05)) < 0.98


@pytest.mark.parametrize("rows", [1e6, 1e12, 1e18])
def test_many_rows_give_chi_squared(rows):
    (mean,), (variance,) = regression_terms(Method(), np.array([3.0]), np.array([rows]))
    assert 2 * rows * quantile(mean, variance, 0.05) == pytest.approx(stats.chi2.isf(0.05, 5), 1e-4)


@pytest.mark.parametrize("rows_a_case", [2, 5, 10, 20, 100])
@pytest.mark.parametrize("states", [2, 3, 6])
def test_a_large_table_with_few_rows_in_each_case_keeps_within_the_law(states, rows_a_case):
    cases, rows = 1024, 1024 * rows_a_case
    cells = np.full(cases * states, 1 / (cases * states))
    counts = np.random.default_rng(0).multinomial(rows, cells, 300).reshape(-1, cases, states) + 0.5
    terms = -np.log(states * counts / counts.sum(axis=2, keepdims=True)).mean(axis=(1, 2))
    assert np.mean(terms <= quantile(*discrete_terms(states, cases, rows), 0.05)) > 0.92

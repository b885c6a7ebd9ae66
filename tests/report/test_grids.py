from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import t as student
from statsmodels.stats.proportion import proportion_confint

import dbn
from dbn.model.network import Network
from dbn.model.table import Table
from dbn.report.grids import grids
from dbn.report.intervals import student_quantile, wilson
from tests.reference import every_kind


def grid(network, name):
    return next(grids(network, [name], 1000, 1000))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 7.5, 30, 1000, np.inf])
def test_students_quantile_agrees_with_scipy(freedom):
    assert student_quantile(freedom) == pytest.approx(student.ppf(0.975, freedom), rel=2e-4)


@pytest.mark.parametrize(("count", "rows"), [(0, 4), (1, 4), (30, 30), (700, 5000)])
def test_wilsons_interval_agrees_with_statsmodels(count, rows):
    expected = proportion_confint(count, rows, method="wilson")
    assert wilson(count / rows, rows) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize(("rows", "intercept"), [(5, True), (5, False), (3000, True)])
def test_the_printed_interval_of_a_fit_agrees_with_statsmodels(rows, intercept, scale):
    x, noise = np.random.default_rng(0).normal(size=(2, rows))
    y = scale * (3 * x + noise)
    model = dbn.fit(pd.DataFrame({"x": x, "y": y}), [("x", "y")], no_intercept=not intercept)
    low, high = sm.OLS(y, sm.add_constant(x) if intercept else x).fit().conf_int()[-1]
    printed = [float(end) for end in grid(model, "y").rows[1][-1].split(" to ")]
    assert printed == pytest.approx([low, high], abs=0.05 * (high - low), rel=0)


def test_counts_that_em_filled_in_give_no_interval():
    model = every_kind()
    assert all(grid(model, "season").beneath[0])
    model = replace(model, fit={"em": {"incomplete": ["season"]}})
    assert not any(grid(model, "season").beneath[0])
    assert model.to_pandas().query("node == 'season'").standard_error.isna().all()


def test_many_states_run_down_the_page():
    root = Table((), ("b", "a"), np.array([[0.5, 0.5]]))
    child = Table(("root",), tuple(range(10)), np.array([np.eye(10)[0], np.eye(10)[9]]))
    rows = grid(Network({"root": root, "child": child}), "child").rows
    assert rows[0] == ("b", "P(0)", "1.00000")
    assert rows[10] == ("a", "P(0)", "0.00000")
    assert rows[19] == ("", "P(9)", "1.00000")

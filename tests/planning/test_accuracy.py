import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import dbn
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.network import Finding, Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.random_networks import random_graph, random_tree
from dbn.planning.accuracy import accuracy
from tests.model.networks import gaussian, random_network, table
from tests.reference import reference_network


def fitted(network, rows=1000, method="ls", **options):
    nodes = {
        name: replace(node, case_rows=np.full(len(node.probabilities), rows))
        if node.kind == "table"
        else replace(node, rows=rows)
        for name, node in network.nodes.items()
    }
    return Network(nodes, fit={"method": method, "rows": rows, "options": options})


def test_fits_of_a_mixed_network_are_as_accurate_as_they_say():
    truth, ratios = random_network(3), []
    for seed in range(60):
        model = dbn.fit(dbn.simulate(truth, 4000, seed=seed), truth)
        ratios.append(dbn.compare(truth, model).kl / model.fit["accuracy"]["kl"])
    assert 0.85 < np.quantile(ratios, 0.95) < 1.15


@pytest.mark.parametrize("method", ["ls", "batch-avg", "batch-median", "cauchy-tree", "robust"])
def test_a_fit_claims_what_the_plan_promised(method):
    tree = random_tree(30)
    claim = accuracy(fitted(tree, method=method))
    plan = dbn.plan(tree, rows=1000, method=method)
    assert (claim["kl"], claim["tv"]) == pytest.approx((plan.kl, plan.tv), rel=1e-4)


@pytest.mark.parametrize("states", [2, 3, 4, 8, 50])
def test_few_parameters_are_claimed_as_by_the_exact_quantile(states):
    network = fitted(Network({"a": table([1 / states] * states, states=range(states))}), 10**6)
    assert 2e6 * accuracy(network)["kl"] == pytest.approx(stats.chi2.isf(0.05, states - 1), 2e-3)


def test_a_claim_holds_where_some_cases_of_a_table_are_empty(shared_data):
    truth = reference_network(shared_data, "alarm")
    for seed in range(5):
        model = dbn.fit(dbn.simulate(truth, 2000, seed=seed), truth)
        assert "empty_cases" in {finding.kind for finding in model.findings}
        assert 0.5 < dbn.compare(truth, model).kl / model.fit["accuracy"]["kl"] < 1


@pytest.mark.parametrize(
    ("damage", "options", "loosest"),
    [
        ("missing:0.2", {"missing": "skip"}, 0.8),
        ("missing:0.2", {}, 0.5),
        ("overwrite:0.3:60", {"method": "robust"}, 0.8),
    ],
)
def test_rows_that_are_incomplete_or_rejected_do_not_count(damage, options, loosest):
    truth, ratios = random_graph(60, degree=2), []
    for seed in range(5):
        model = dbn.fit(dbn.simulate(truth, 2000, seed=seed, damage=damage), truth, **options)
        ratios.append(dbn.compare(truth, model).kl / model.fit["accuracy"]["kl"])
    assert 0.85 * loosest < np.mean(ratios) < 0.97


def test_each_node_and_case_counts_its_own_rows():
    network = fitted(Network({"a": table([0.5, 0.5]), "b": gaussian()}), 10**6)

    def claim(node):
        return accuracy(replace(network, nodes=network.nodes | {"b": node}))["kl"]

    assert claim(replace(gaussian(), rows=1000)) > 500 * claim(replace(gaussian(), rows=10**6))
    cases = (replace(gaussian(), rows=10**6), replace(gaussian(), rows=4))
    assert claim(ConditionalGaussian(("a",), cases, 10**6)) is None


@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (fitted(random_graph(5), rows=6), "too few complete rows"),
        (fitted(random_tree(5), method="batch-avg", batch_size=4), "too few in a batch"),
        (fitted(random_graph(20), method="cauchy-tree"), "correlation"),
        (fitted(random_graph(5), method="new"), "not been worked out"),
        (replace(fitted(random_tree(5)), hidden=frozenset({"x1"})), "hidden"),
        (replace(fitted(random_tree(5)), findings=(Finding("outliers", "x2", ""),)), "'x2'"),
        (replace(fitted(random_tree(5)), findings=(Finding("not_converged", None, ""),)), "conv"),
        (fitted(Network({"a": table([1, 0])}), prior="none"), "never occurred"),
        (fitted(Network({"a": NoisyOr((), (0, 1), 0.0, np.empty(0))})), "never occurred"),
        (fitted(Network({"a": table([0.5, 0.5])}), prior="bdeu:500"), "outweigh"),
        (fitted(Network({"a": table([0.5, 0.5])}), prior="bounded:0.1"), "shifts"),
    ],
)
def test_no_claim_comes_with_its_reason(network, reason):
    claim = json.loads(json.dumps(accuracy(network), allow_nan=False))
    assert claim["kl"] is claim["tv"] is None
    assert reason in claim["reason"]

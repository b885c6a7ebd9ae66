import networkx
import numpy as np
import pytest
from scipy import stats

from dbn.errors import InputError
from dbn.model.damage import KINDS, Damage, sample_damaged
from dbn.model.network import Network
from dbn.model.random_networks import random_graph, random_tree
from dbn.model.sampling import columns_of, intervene, sample
from tests.model.networks import (
    chance,
    dense_gaussian,
    gaussian,
    joint_states,
    random_network,
    table,
)


@pytest.mark.parametrize("seed", range(6))
def test_rows_follow_the_joint_distribution(seed):
    network, rows = random_network(seed), 40_000
    columns = columns_of(sample(network, rows, seed))
    values = np.array([columns[name] for name in ("c0", "c1", "c2")])
    counts, expected, whitened = [], [], []
    for row in joint_states(network):
        here = np.all([columns[n] == network.states[n].index(row[n]) for n in row], axis=0)
        counts.append(here.sum())
        expected.append(rows * chance(network, row))
        mean, covariance = dense_gaussian(network, row)
        centred = values[:, here] - mean[:, None]
        whitened.append(np.linalg.solve(np.linalg.cholesky(covariance), centred))
    assert stats.chisquare(counts, expected).pvalue > 1e-3
    noise = np.hstack(whitened)
    assert noise @ noise.T / rows == pytest.approx(np.eye(3), abs=0.03)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 9, 300])
def test_impossible_states_are_never_drawn(count):
    possible = np.arange(count) % 3 == (count > 1)
    network = Network({"a": table(possible / possible.sum(), states=range(count))})
    assert set(sample(network, 5000).codes[0]) == set(np.flatnonzero(possible))


def test_seed_and_start_each_pick_a_stream():
    network = random_graph(5)
    draws = [sample(network, 9, seed, start=start).values for seed in (0, 1) for start in (0, 1)]
    assert len(np.unique(draws)) == np.size(draws)
    assert np.array_equal(draws[0], sample(network, 9).values)


def test_an_intervention_reaches_children_and_not_parents():
    network = Network({"a": gaussian(), "b": gaussian(a=1), "c": gaussian(b=2)})
    a, b, c = sample(intervene(network, {"b": "5"}), 10_000).values
    assert set(b) == {5}
    assert (a.mean(), c.mean()) == pytest.approx((0, 10), abs=0.05)


@pytest.mark.parametrize(
    ("values", "message"),
    [({"flue": 1}, "mean 'flu'"), ({"flu": "maybe"}, "False, True"), ({"x": "nan"}, "finite")],
)
def test_bad_interventions(values, message):
    with pytest.raises(InputError, match=message):
        intervene(Network({"flu": table([0.5, 0.5]), "x": gaussian()}), values)


def test_overflow_names_the_node():
    network = Network({"a": gaussian(1e300), "b": gaussian(a=1e200)})
    with pytest.raises(InputError, match="'b' are too large"):
        sample(network, 10)


def test_random_graphs_have_the_degree_and_weights_asked_for():
    nodes = random_graph(2000, degree=5, quiet=7).nodes.values()
    weights = np.concatenate([node.coefficients for node in nodes])
    assert len(weights) == pytest.approx(5000, rel=0.05)
    assert (abs(weights).min(), abs(weights).max()) == pytest.approx((0.5, 2), abs=0.01)
    assert weights.mean() == pytest.approx(0, abs=0.07)
    assert sum(node.variance < 1e-19 for node in nodes) == 7


def test_a_random_tree_is_a_polytree():
    edges = [(p, name) for name, node in random_tree(200).nodes.items() for p in node.parents]
    graph = networkx.DiGraph(edges)
    assert len(graph) == 200
    assert networkx.is_tree(graph)
    assert max(degree for _, degree in graph.in_degree) > 1


@pytest.mark.parametrize("kind", KINDS)
def test_damage_strikes_its_share_and_leaves_the_rest_alone(kind):
    network, damage = random_graph(20, seed=3), Damage.parse(f"{kind}:0.1:4")
    clean, damaged = sample(network, 5000, 1), sample_damaged(network, damage, 5000, 1)
    changed = clean.values != damaged.values
    targets = clean.layout.positions(damage.targets(network, 1))
    assert changed[targets].mean(axis=1) == pytest.approx([0.1] * 4, abs=0.015)
    assert (changed.any(axis=1).sum() > 4) == (kind in ("noise", "cauchy"))
    assert (changed.any(axis=0).mean() > 0.2) == (kind in ("cells", "missing"))
    error = np.median((damaged.values - clean.values)[targets[0], changed[targets[0]]])
    size = {"shift": 6, "sentinel": -9999, "missing": np.nan}.get(kind, 1000)
    assert error == pytest.approx(size, rel=0.01, nan_ok=True)


@pytest.mark.parametrize("text", ["rust", "noise:2", "noise:x", "noise:0.1:0", "noise:0.1:2:3"])
def test_bad_damage(text):
    with pytest.raises(InputError, match="amage"):
        Damage.parse(text)

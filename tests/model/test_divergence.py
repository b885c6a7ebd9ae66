import math
from dataclasses import replace

import numpy as np
import pytest

from dbn.errors import InputError
from dbn.model import divergence as module
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.divergence import divergence
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.random_networks import random_graph
from dbn.model.table import Table
from tests.model.networks import brute_force_kl, gaussian, random_network, table
from tests.reference import DISCRETE, GAUSSIAN, MIXED, reference_network


@pytest.fixture
def nothing_in_reach(monkeypatch):
    monkeypatch.setattr(module, "marginals", lambda network, scopes: {})


@pytest.mark.parametrize("sizes", [(0, 7), (6, 0), (4, 3)])
@pytest.mark.parametrize("seed", range(8))
def test_exact_kl_equals_brute_force_across_graphs_and_state_orders(sizes, seed):
    p, q = random_network(seed, *sizes), random_network(seed + 100, *sizes)
    found = divergence(p, q)
    assert found.samples == found.standard_error == 0
    assert found.kl == pytest.approx(brute_force_kl(p, q), rel=1e-9)
    assert sum(found.nodes.values()) == pytest.approx(found.kl)


def test_sampled_kl_errs_by_its_standard_error(nothing_in_reach):
    scores = []
    for seed in range(40):
        p, q = random_network(seed), random_network(seed + 100)
        found = divergence(p, q, samples=4000, seed=seed)
        scores.append((found.kl - brute_force_kl(p, q)) / found.standard_error)
    assert abs(np.mean(scores)) < 0.5
    assert 0.7 < np.std(scores) < 1.3


@pytest.mark.parametrize("name", [*DISCRETE, *MIXED, *GAUSSIAN])
def test_a_published_network_is_exactly_zero_from_itself(shared_data, name):
    network = reference_network(shared_data, name)
    found = divergence(network, network)
    assert (found.kl, found.samples) == (0, 0)


def test_the_junction_tree_agrees_with_sampling_on_andes(shared_data, request):
    p = reference_network(shared_data, "andes")
    blurred = {
        n: replace(t, probabilities=t.probabilities * 0.9 + 0.05) for n, t in p.nodes.items()
    }
    exact = divergence(p, Network(blurred))
    request.getfixturevalue("nothing_in_reach")
    sampled = divergence(p, Network(blurred), samples=20_000)
    assert 0 < abs(sampled.kl - exact.kl) < 4 * sampled.standard_error


def test_a_wide_noisy_or_is_sampled_and_its_parents_are_not():
    causes = {f"c{at}": table([0.98, 0.02]) for at in range(200)}
    p, q = (
        Network(causes | {"y": NoisyOr(tuple(causes), (0, 1), leak, np.ones(200))})
        for leak in (0.1, 0.5)
    )
    found = divergence(p, q, samples=20_000)
    truth = 0.98**200 * (0.1 * math.log(0.1 / 0.5) + 0.9 * math.log(0.9 / 0.5))
    assert abs(found.kl - truth) < 4 * found.standard_error < truth / 2
    assert found.nodes["c0"] == 0


def test_tiny_noise_survives_beside_huge_variance():
    """The error lies along b - a, which a covariance matrix rounds to nothing."""
    shared = {"a": gaussian(1e12), "b": gaussian(1e-20, a=1)}
    p = Network(shared | {"c": gaussian(1e-20, a=2, b=3)})
    q = Network(shared | {"c": gaussian(1e-20, a=1.5, b=3.5)})
    assert divergence(p, q).nodes == pytest.approx({"a": 0, "b": 0, "c": 0.5**2 / 2})


def test_a_reversed_edge_with_tiny_noise_is_the_same_distribution():
    p = Network({"a": gaussian(), "b": gaussian(1e-20, a=2)})
    q = Network({"b": gaussian(4), "a": gaussian(1e-20 / 4, b=0.5)})
    assert divergence(p, q).kl == pytest.approx(0, abs=1e-12)


def test_a_random_walk_20_000_deep():
    def walk(slope):
        steps = {f"x{at}": gaussian(**{f"x{at - 1}": slope}) for at in range(1, 20_000)}
        return Network({"x0": gaussian(), **steps})

    assert divergence(walk(1), walk(0.99)).kl == pytest.approx(0.01**2 * sum(range(20_000)) / 2)


def test_variances_past_the_range_of_floats_give_no_nan():
    steps = {f"x{at}": gaussian(intercept=1, **{f"x{at - 1}": 2}) for at in range(1, 2000)}
    p = Network({"x0": gaussian(), **steps})
    assert divergence(p, p).kl == 0
    assert divergence(p, Network(p.nodes | {"x1999": gaussian(x1998=1)})).kl == math.inf


def test_different_large_graphs_equal_the_dense_formula():
    p, q = random_graph(300, 3, seed=1), random_graph(300, 3, seed=2)
    assert divergence(p, q).kl == pytest.approx(brute_force_kl(p, q), rel=1e-7)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("in_p", "in_q", "kl"),
    [
        (gaussian(0, a=2), gaussian(0, a=2 + 4e-16), 0),
        (gaussian(0, a=2), gaussian(0, a=2.001), math.inf),
        (gaussian(0, a=2), gaussian(1e-3, a=2), math.inf),
        (gaussian(1e-20, a=2), gaussian(0, a=2), math.inf),
    ],
)
def test_zero_variances(in_p, in_q, kl, exact, request):
    if not exact:
        request.getfixturevalue("nothing_in_reach")
    p, q = (Network({"a": gaussian(), "b": node}) for node in (in_p, in_q))
    assert divergence(p, q, samples=500).kl == kl


def test_an_exact_relation_turned_round_is_refused():
    p = Network({"a": gaussian(), "b": gaussian(0, a=2)})
    q = Network({"b": gaussian(4), "a": gaussian(0, b=0.5)})
    with pytest.raises(InputError, match="other way round"):
        divergence(p, q)


def test_a_zero_counts_only_where_p_can_reach_it():
    p = Network({"a": table([1, 0]), "b": table([[0.5, 0.5], [0.5, 0.5]], "a")})
    harmless = Network(p.nodes | {"b": table([[0.5, 0.5], [1, 0]], "a")})
    harmful = Network(p.nodes | {"b": table([[1, 0], [0.5, 0.5]], "a")})
    assert divergence(p, harmless).kl == 0
    assert divergence(p, harmful).nodes == {"a": 0, "b": math.inf}
    assert divergence(p, harmful).tv_bound == 1


def test_sampling_finds_a_zero_behind_a_very_rare_state(nothing_in_reach):
    p = Network({"a": table([1 - 1e-12, 1e-12]), "b": table([[0.5, 0.5]] * 2, "a")})
    q = Network(p.nodes | {"b": table([[0.5, 0.5], [1, 0]], "a")})
    assert divergence(p, q, samples=1000).kl == math.inf


def test_a_state_that_q_lacks_is_blamed_on_its_own_node():
    def network(states, chances):
        cases = (gaussian(),) * len(states)
        return Network(
            {"a": table(chances, states=states), "y": ConditionalGaussian(("a",), cases)}
        )

    wide, narrow = network("uvw", [0.25, 0.25, 0.5]), network("vu", [0.5, 0.5])
    assert divergence(wide, narrow).nodes == {"a": math.inf, "y": 0}
    assert divergence(narrow, wide).kl == pytest.approx(math.log(2))


@pytest.mark.parametrize(("typed", "text"), [((False, True), ("TRUE", "FALSE")), ((1, 2), "21")])
def test_typed_states_match_their_text(typed, text):
    p = Network({"a": Table((), typed, np.array([[0.2, 0.8]]))})
    assert divergence(p, Network({"a": table([0.8, 0.2], states=text)})).kl == 0


@pytest.mark.parametrize(
    ("nodes", "message"),
    [({"a": gaussian(), "b": gaussian()}, "Only Q has"), ({"a": table([1, 0])}, "discrete in one")],
)
def test_other_nodes_are_refused(nodes, message):
    with pytest.raises(InputError, match=message):
        divergence(Network({"a": gaussian()}), Network(nodes))

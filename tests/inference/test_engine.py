import math

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from dbn.errors import InputError
from dbn.inference.engine import Engine
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from tests.inference.oracle import MIXES, block_of, brute_force, random_network, random_rows

GAP = [np.nan]
COIN = Table((), (False, True), np.array([[0.5, 0.5]]))


def line(parents=(), coefficients=(), intercept=0.0, variance=1.0):
    return Gaussian(tuple(parents), intercept, np.array(coefficients, dtype=float), variance)


def score(nodes, columns):
    network = Network(nodes)
    return Engine.of(network).score(block_of(network, columns), explain=True)


def beliefs(nodes, columns, name):
    network = Network(nodes)
    return Engine.of(network).beliefs(block_of(network, columns), [name])[name]


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("seed", range(6))
def test_likelihoods_and_posteriors_equal_brute_force(mix, seed):
    rng = np.random.default_rng(seed)
    network = random_network(mix, rng)
    columns = random_rows(network, 16, np.linspace(0, 1, 16), rng)
    engine, block = Engine.of(network), block_of(network, columns)
    scores, found = engine.score(block), engine.beliefs(block, list(network.nodes))
    for row in range(16):
        log, expected = brute_force(network, {name: columns[name][row] for name in columns})
        assert scores.row_logs[row] == pytest.approx(log, abs=1e-8)
        for name in network.nodes:
            assert found[name][:, row] == pytest.approx(expected[name], abs=1e-8)
    assert scores.node_logs.sum() == pytest.approx(scores.row_logs.sum())
    for name in network.nodes:
        assert engine.beliefs(block, [name])[name] == pytest.approx(found[name], abs=1e-9)


@pytest.mark.parametrize("mix", MIXES)
def test_a_split_of_the_rows_does_not_change_the_expected_statistics(mix):
    rng = np.random.default_rng(7)
    network = random_network(mix, rng)
    block = block_of(network, random_rows(network, 700, 0.3, rng), rng.integers(0, 4, 700) * 1.0)
    engine, centres = Engine.of(network), np.zeros(len(network.nodes))
    first, second = (block.take(rows) for rows in np.split(rng.permutation(700), [123]))
    whole = engine.expect(block, centres, ())
    merged = engine.expect(first, centres, ()).merge(engine.expect(second, centres, ()))
    assert merged.log_likelihood == pytest.approx(whole.log_likelihood)
    assert merged.counts == pytest.approx(whole.counts)
    assert merged.sums == pytest.approx(whole.sums)


def test_a_long_hidden_gaussian_chain_equals_the_kalman_filter():
    readings = np.random.default_rng(0).normal(size=10_000)
    nodes, columns = {}, {}
    mean, variance, expected = 0.0, 1.0, 0.0
    for at, reading in enumerate(readings):
        nodes[f"h{at}"] = line([f"h{at - 1}"], [0.9]) if at else line()
        nodes[f"y{at}"] = line([f"h{at}"], [1])
        columns |= {f"h{at}": GAP, f"y{at}": [reading]}
        expected -= (
            math.log(2 * math.pi * (variance + 1)) + (reading - mean) ** 2 / (variance + 1)
        ) / 2
        gain = variance / (variance + 1)
        mean, variance = 0.9 * (mean + gain * (reading - mean)), 0.81 * gain + 1
    assert score(nodes, columns).row_logs[0] == pytest.approx(expected)


def test_a_long_hidden_markov_chain_equals_the_forward_algorithm():
    readings = np.random.default_rng(0).normal(size=2_000)
    moves = np.array([[0.9, 0.1], [0.3, 0.7]])
    nodes, columns, forward, expected = {}, {}, np.array([0.5, 0.5]), 0.0
    for at, densities in enumerate(norm.pdf(readings[:, None], [0, 2])):
        nodes[f"h{at}"] = Table((f"h{at - 1}",), (False, True), moves) if at else COIN
        nodes[f"y{at}"] = ConditionalGaussian((f"h{at}",), (line(), line(intercept=2)))
        columns |= {f"h{at}": GAP, f"y{at}": [readings[at]]}
        expected += math.log(forward @ densities)
        forward = forward * densities / (forward @ densities) @ moves
    assert score(nodes, columns).row_logs[0] == pytest.approx(expected)


def test_noisy_or_with_200_hidden_parents_needs_no_table():
    strengths = np.random.default_rng(0).random(200) / 50
    nodes = {f"p{at}": COIN for at in range(200)}
    nodes["y"] = NoisyOr(tuple(nodes), (False, True), 0.01, strengths)
    columns = dict.fromkeys(nodes, GAP * 2) | {"y": [0, 1]}
    off = 0.99 * np.prod(1 - strengths / 2)
    assert score(nodes, columns).row_logs == pytest.approx(np.log([off, 1 - off]))


def test_inactive_noisy_ors_do_not_tangle_their_parents():
    causes = {f"p{at}": COIN for at in range(60)}
    effects = {
        f"y{at}": NoisyOr(tuple(causes), (False, True), 0, np.full(60, 0.1)) for at in range(60)
    }
    columns = dict.fromkeys(causes, GAP) | {name: [0] for name in effects}
    assert score(causes | effects, columns).row_logs == pytest.approx(
        60 * np.log((1 + 0.9**60) / 2)
    )


def pairs_of_coins(child):
    coins = {f"h{at:02}": COIN for at in range(40)}
    return coins, {f"{a}{b}": child((a, b)) for a in coins for b in coins if a < b}


def test_a_tangle_is_refused_by_name_unless_nothing_below_it_is_observed():
    coins, pairs = pairs_of_coins(lambda pair: Table(pair, (False, True), np.full((4, 2), 0.5)))
    with pytest.raises(InputError, match=r"unobserved nodes 'h00', 'h01'.* and 32 more"):
        score(coins | pairs, dict.fromkeys(coins, GAP) | {name: [0] for name in pairs})
    assert score(coins | pairs, dict.fromkeys(coins | pairs, GAP)).row_logs == [0]


def test_a_mixture_of_too_many_gaussians_is_refused_by_name():
    coins = {f"h{at:02}": COIN for at in range(70)}
    children = {f"y{h}": ConditionalGaussian((h, "x"), (line("x", [1]),) * 2) for h in coins}
    columns = dict.fromkeys([*coins, "x"], GAP) | {name: [0] for name in children}
    with pytest.raises(InputError, match="unobserved nodes 'h00'"):
        score(coins | children | {"x": line()}, columns)


def test_evidence_that_conflicts_by_thousands_of_nats_does_not_underflow():
    child = ConditionalGaussian(("c",), (line(), line(intercept=100)))
    found = score({"c": COIN, "x": child, "y": child}, {"c": GAP, "x": [0], "y": [101]})
    sides = [norm.logpdf([0, 101], mean).sum() for mean in (0, 100)]
    assert found.row_logs[0] == pytest.approx(logsumexp(sides) - np.log(2))


def test_an_exact_sum_fixes_its_missing_term_beside_a_huge_mean():
    nodes = {"a": line(intercept=1e9), "b": line(), "sum": line("ab", [1, 1], variance=0)}
    mean, variance = beliefs(nodes, {"a": [1e9 + 1], "b": GAP, "sum": [1e9 + 3]}, "b")
    assert mean == pytest.approx(2, abs=1e-4)
    assert 0 <= variance < 1e-5


def test_a_nearly_exact_node_between_gaps_loses_no_digits():
    nodes = {"a": line(), "b": line("a", [1], variance=1e-20), "c": line("b", [1])}
    found = score(nodes, {"a": GAP, "b": GAP, "c": [3]})
    assert found.row_logs[0] == pytest.approx(norm.logpdf(3, scale=2**0.5), rel=1e-12)


def test_impossible_evidence_is_minus_infinity_and_has_no_posterior():
    never = Table(("c",), (False, True), np.array([[1.0, 0], [1, 0]]))
    nodes, columns = {"c": COIN, "y": never}, {"c": [np.nan, 0, np.nan], "y": [1, 1, 0]}
    assert score(nodes, columns).row_logs.tolist() == [-np.inf, -np.inf, 0]
    assert beliefs(nodes, columns, "c")[0] == pytest.approx([np.nan, 1, 0.5], nan_ok=True)


def test_the_only_observed_child_of_a_gap_gets_its_marginal_and_the_blame():
    nodes = {"a": line(), "b": line("a", [1], variance=1e-4), "other": line(variance=1e12)}
    found = score(nodes, {"a": GAP, "b": [5], "other": [2e6]})
    names = Engine.of(Network(nodes)).structure.names
    by_node = dict(zip(names, found.node_logs, strict=True))
    assert by_node["a"] == 0
    assert by_node["b"] == pytest.approx(norm.logpdf(5, scale=1.0001**0.5))
    assert names[found.culprits[0]] == "b"
    assert found.surprises[0] == pytest.approx(25 / 1.0001 / 2)

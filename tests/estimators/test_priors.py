import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbn.errors import InputError
from dbn.estimators.priors import parse_prior

COUNTS = np.array([[3.0, 1.0], [0.0, 4.0], [0.0, 0.0]])


@pytest.mark.parametrize(
    ("prior", "first_state"),
    [
        ("none", [3 / 4, 0, 1 / 2]),
        ("jeffreys", [3.5 / 5, 0.5 / 5, 1 / 2]),
        ("bdeu:12", [5 / 8, 2 / 8, 1 / 2]),
        ("bounded:0.5", [3 / 4, 0.1 / 1.1, 1 / 2]),
    ],
)
def test_worked_examples(prior, first_state):
    table = parse_prior(prior).probabilities(COUNTS, nodes=5)
    assert table[:, 0] == pytest.approx(first_state)
    assert table.sum(axis=1) == pytest.approx(1)


@given(st.integers(0, 2**32), st.integers(2, 9), st.floats(1e-6, 5), st.integers(1, 50))
def test_the_shift_keeps_a_floor_and_loses_at_most_its_share(seed, states, epsilon, nodes):
    random = np.random.default_rng(seed)
    exact = random.dirichlet(np.full(states, 0.1), size=50)
    shifted = parse_prior(f"bounded:{epsilon}").probabilities(exact, nodes)
    share = min(epsilon / nodes, 0.5)
    floor = share / (1 + share) / (states - 1)
    assert shifted.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert shifted.min() >= floor * (1 - 1e-12)
    assert (exact / shifted).max() <= np.exp(epsilon / nodes) * (1 + 1e-12)
    inside = exact.min(axis=1) >= floor
    assert np.allclose(shifted[inside], exact[inside], rtol=1e-12, atol=0)


def test_the_shifted_leak_stays_positive_with_a_thousand_parents():
    leak, _ = parse_prior("bounded:0.05").shift_noisy_or(0.0, np.ones(1000), nodes=1001)
    assert leak > 0


@pytest.mark.parametrize(
    "text", ["bdeu", "bdeu:0", "bdeu:x", "bounded:-1", "bounded:inf", "bdeu:nan"]
)
def test_a_prior_needs_a_positive_number(text):
    with pytest.raises(InputError, match="needs a positive number"):
        parse_prior(text)


def test_a_misspelt_prior_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'jeffreys'"):
        parse_prior("Jefreys")

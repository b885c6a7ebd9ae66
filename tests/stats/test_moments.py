"""Moments against plain NumPy, however the rows are split."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from dbn.stats.block import Block, Layout
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.sample import SamplePass

COLUMNS = 9


def block_of(values, weights=None):
    names = tuple(f"x{at}" for at in range(len(values)))
    gaps = frozenset(name for name, own in zip(names, values, strict=True) if np.isnan(own).any())
    rows = values.shape[1]
    codes = np.empty((0, rows), np.int16)
    return Block(Layout(names), values, codes, (), np.arange(rows), gaps, weights)


def random_split(block, random):
    cuts = np.sort(random.integers(0, len(block), 4))
    parts = np.split(random.permutation(len(block)), cuts)
    return [block.take(rows) for rows in parts if len(rows)]


def assert_moments(moments, family, values, weights):
    own = values[moments.families.columns[moments.families.span(family)]]
    kept = ~np.isnan(own).any(axis=0)
    own, weights = own[:, kept], weights[kept]
    assert moments.weights[family] == pytest.approx(weights.sum())
    if weights.sum():
        means = own @ weights / weights.sum()
        centred = own - means[:, np.newaxis]
        scatter, factor = centred * weights @ centred.T, moments.factor(family)
        np.testing.assert_allclose(moments.means[moments.families.span(family)], means, atol=1e-9)
        np.testing.assert_allclose(factor.T @ factor, scatter, rtol=1e-9, atol=1e-8)
        assert not np.tril(factor, -1).any()


@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([1, 2, 40, 513, 9_000]),
    gappy=st.integers(0, 3),
    weighted=st.booleans(),
)
def test_a_split_of_the_rows_does_not_change_the_moments(seed, rows, gappy, weighted):
    random = np.random.default_rng(seed)
    values = random.normal(size=(COLUMNS, rows)).cumsum(axis=0) + random.normal(
        0, 1e3, (COLUMNS, 1)
    )
    values[:gappy][random.random((gappy, rows)) < 0.2] = np.nan
    weights = random.integers(0, 4, rows).astype(float) if weighted else np.ones(rows)
    families = Families.of(random.permutation(COLUMNS)[:width] for width in range(1, COLUMNS + 1))
    block = block_of(values, weights if weighted else None)

    parts = [Moments.of(part, families) for part in random_split(block, random)]
    for moments in (Moments.of(block, families), reduce(Moments.merge, parts)):
        for family in range(len(families)):
            assert_moments(moments, family, values, weights)


def test_each_family_may_have_weights_of_its_own():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=(4, 6_000)), random.random((3, 6_000))
    moments = Moments.of(block_of(values), Families.of([[0], [0, 1], [3, 1, 0, 2]]), weights)
    for family in range(3):
        assert_moments(moments, family, values, weights[family])


def test_nearly_collinear_columns_keep_their_digits_in_a_large_block():
    random = np.random.default_rng(0)
    x = random.normal(size=50_000)
    values = np.array([x, x + 1e-9 * random.normal(size=len(x))])
    expected = np.linalg.qr((values - values.mean(axis=1, keepdims=True)).T, mode="r")
    factor = Moments.of(block_of(values), Families.of([[0, 1]])).factor(0)
    assert factor[1, 1] == pytest.approx(abs(expected[1, 1]), rel=1e-6)


@given(seed=st.integers(0, 2**32), rows=st.sampled_from([3, 50, 5_000]))
def test_a_split_of_the_rows_does_not_change_the_sample(seed, rows):
    random = np.random.default_rng(seed)
    block, question = block_of(random.normal(size=(2, rows))), SamplePass(20, seed)
    merged = reduce(lambda a, b: a.merge(b), map(question.summarize, random_split(block, random)))
    assert merged.population == rows
    everything = SamplePass(rows, seed).summarize(block).block.ids
    np.testing.assert_array_equal(np.sort(everything), block.ids)
    np.testing.assert_array_equal(merged.block.ids, everything[:20])
    np.testing.assert_array_equal(merged.block.values, block.values[:, merged.block.ids])


def test_a_sample_of_one_row_is_always_found_and_is_uniform():
    """So small a sample often has no row below the first bound."""
    block = block_of(np.zeros((1, 50)))
    drawn = [SamplePass(1, seed).summarize(block).block.ids.item() for seed in range(3_000)]
    assert chisquare(np.bincount(drawn, minlength=50)).pvalue > 0.001

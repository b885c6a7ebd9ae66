"""Counts and patterns against plain counting, however the rows are split and coded."""

from collections import Counter
from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbn.errors import InputError
from dbn.stats import activations, bitmaps
from dbn.stats.activations import CurvePass, PatternPass
from dbn.stats.block import MISSING, Block, Layout
from dbn.stats.counts import Axes, CountPass

seeds = st.integers(0, 2**32)


def block_of(columns, weights, random):
    """Each column gets a dictionary of only its own values, in a random order."""
    states, codes = [], []
    for values in columns.values():
        met = sorted(set(values) - {None})
        states.append(tuple(met[at] for at in random.permutation(len(met))))
        code_of = {None: MISSING} | {state: code for code, state in enumerate(states[-1])}
        codes.append([code_of[value] for value in values])
    rows = len(codes[0])
    return Block(
        Layout(discrete=tuple(columns)),
        np.empty((0, rows)),
        np.array(codes, dtype=np.int16),
        tuple(states),
        np.arange(rows),
        frozenset(name for name, values in columns.items() if None in values),
        weights,
    )


def in_pieces(question, columns, weights, pieces, random):
    rows = len(next(iter(columns.values())))
    cuts = np.unique([0, rows, *random.integers(0, rows, pieces - 1)])
    blocks = [
        block_of(
            {name: values[cut] for name, values in columns.items()},
            None if weights is None else weights[cut],
            random,
        )
        for cut in map(slice, cuts[:-1], cuts[1:])
    ]
    return reduce(lambda one, other: one.merge(other), map(question.summarize, blocks))


def draw(random, states, rows, gaps):
    return [
        None if gap < gaps else states[code]
        for code, gap in zip(
            random.integers(len(states), size=rows), random.random(rows), strict=True
        )
    ]


def check_counts(seed, rows, pieces, weighted):
    random = np.random.default_rng(seed)
    states = {name: tuple(range(random.integers(1, 6))) for name in "abcdefg"}
    states["h"] = tuple(range(random.integers(1, 40)))  # Too many for bitmaps, or not.
    gaps = {"a": 0.2, "b": random.choice([0.2, 1.0])}
    columns = {name: draw(random, states[name], rows, gaps.get(name, 0)) for name in states}
    families = [random.permutation(list(states))[: random.integers(1, 5)].tolist() for _ in states]
    weights = random.integers(0, 9, rows) / 4 if weighted else None
    axes = Axes.of(Layout(discrete=tuple(states)), families, 2**24)

    tables = in_pieces(CountPass(axes), columns, weights, pieces, random).tables(states)

    for family, (counts, skipped) in zip(families, tables, strict=True):
        expected = Counter()
        for row, case in enumerate(zip(*(columns[name] for name in family), strict=True)):
            expected["skipped" if None in case else case] += weights[row] if weighted else 1
        cases = product(*(states[name] for name in family))
        assert counts.shape[1] == len(states[family[-1]])
        assert counts.ravel().tolist() == [expected[case] for case in cases]
        assert skipped == expected["skipped"]


@given(seeds, st.integers(1, 300), st.integers(1, 12), st.booleans())
def test_counts_do_not_depend_on_the_split_or_the_dictionaries(seed, rows, pieces, weighted):
    check_counts(seed, rows, pieces, weighted)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [bitmaps.TILE, bitmaps.TILE + 1, 2 * bitmaps.TILE + 1077])
def test_blocks_of_several_tiles(rows, weighted):
    check_counts(seed=rows, rows=rows, pieces=1, weighted=weighted)


def test_a_table_that_passes_the_limit_only_when_shards_merge_is_refused():
    columns = {"a": list(range(12)), "b": list(range(12))}
    question = CountPass(Axes.of(Layout(discrete=("a", "b")), [["a", "b"]], max_cells=100))
    random = np.random.default_rng(0)
    first, second = (
        question.summarize(block_of({n: v[half] for n, v in columns.items()}, None, random))
        for half in (slice(6), slice(6, 12))
    )
    with pytest.raises(InputError, match="'b' would have at least 144 cells"):
        first.merge(second)


def test_many_large_tables_are_refused_together():
    names = tuple("abcdefghi")
    axes = Axes.of(Layout(discrete=names), [[name] for name in names], max_cells=100)
    with pytest.raises(InputError, match="800 for all tables together"):
        axes.bounds(np.full(9, 100))


@given(seeds, st.integers(1, 300), st.integers(2, 12), st.sampled_from([8, 1000]))
def test_patterns_and_curves_do_not_depend_on_the_split(seed, rows, pieces, cap):
    random = np.random.default_rng(seed)
    columns = {name: draw(random, ("no", "yes"), rows, 0.02) for name in "abcdefghiy"}
    weights = random.integers(0, 9, rows) / 4
    questions = PatternPass(tuple(columns)), CurvePass(tuple(columns), random.random(10))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(activations, "MAX_PATTERNS", cap)
        (whole, split), (curve, split_curve) = (
            [in_pieces(question, columns, weights, count, random) for count in (1, pieces)]
            for question in questions
        )

    for field in ("hashes", "bits", "counts", "margins", "skipped", "complete"):
        assert np.array_equal(getattr(whole, field), getattr(split, field)), field
    for field in ("value", "slope", "information"):
        assert np.allclose(getattr(curve, field), getattr(split_curve, field), rtol=1e-12), field
    expected = Counter()
    for weight, row in zip(weights, zip(*columns.values(), strict=True), strict=True):
        if None not in row and weight:
            expected[tuple(value == "yes" for value in row)] += weight
    assert whole.complete == (len({row[:-1] for row in expected}) <= cap)
    for causes, counts in zip(whole.active().T, whole.counts.T, strict=True):
        assert counts.tolist() == [expected[(*causes[1:], on)] for on in (False, True)]

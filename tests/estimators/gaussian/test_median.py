"""Medians are NumPy's to the last bit, from any first bracket and any split of the rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbn.estimators.gaussian.median import narrow
from dbn.runtime.graphs import summarize_blocks
from dbn.stats.block import Block, Layout
from dbn.stats.passes import drive


class Columns:
    mixed_blocks = 0

    def values(self, block):
        yield block.values


def streams(random, rows):
    normal = random.normal(size=rows)
    return np.array(
        [
            normal,
            random.standard_cauchy(rows) * 1e200,
            normal.round(),
            np.arange(rows) % 2,
            np.full(rows, 7.0),
            1 + random.integers(0, 3, rows) * np.finfo(float).eps,
            np.where((normal > 0) & (np.arange(rows) > 0), np.nan, normal),
        ]
    )


@settings(max_examples=100)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(1, 3000),
    parts=st.integers(1, 5),
    bracket=st.sampled_from([(-0.1, 0.1), (50, 51), (-9, -8), (0, 0), (-np.inf, np.inf)]),
)
def test_equals_numpy(seed, rows, parts, bracket):
    values = streams(np.random.default_rng(seed), rows)
    whole = Block(Layout(), values, np.empty((0, rows), np.int16), (), np.arange(rows))
    blocks = [whole.take(own) for own in np.array_split(np.arange(rows), min(parts, rows))]
    lows, highs = (np.full(len(values), float(end)) for end in bracket)
    with pytest.MonkeyPatch.context() as patch:  # So little room that histograms must narrow.
        patch.setattr("dbn.stats.tally._ALL_BINS", 1)
        patch.setattr("dbn.stats.tally._ALL_KEPT", 1)
        found = drive(narrow(Columns(), lows, highs), lambda each: summarize_blocks(blocks, each))
    assert found.values.tolist() == np.nanmedian(values, axis=1).tolist()
    assert found.counts.tolist() == (~np.isnan(values)).sum(axis=1).tolist()

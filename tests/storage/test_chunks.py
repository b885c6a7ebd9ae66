"""How files are divided among tasks."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dbn.stats.block import Layout
from dbn.storage.dataset import open_dataset

NAMES = tuple("abcdefgh")
ROWS = 50_000


@pytest.mark.parametrize(
    ("layout", "values"),
    [(Layout(continuous=NAMES), [0.5, 1.5, 2.5]), (Layout(discrete=NAMES), ["x", "y", "z"])],
)
def test_well_compressed_files_are_divided_by_their_size_in_memory(layout, values, tmp_path):
    random = np.random.default_rng(0)
    table = pa.table({name: random.choice(values, ROWS) for name in NAMES})
    for at in range(40):
        pq.write_table(table, tmp_path / f"{at:02}.parquet", row_group_size=ROWS // 5)
    chunks = open_dataset(tmp_path).chunks_of(range(40), most_bytes=2**20)
    blocks = [list(chunk.blocks(layout)) for chunk in chunks]
    sizes = [sum(b.values.nbytes + b.codes.nbytes for b in some) for some in blocks]
    assert 2**19 < max(sizes) < 1.5 * 2**20
    assert sum(len(block) for some in blocks for block in some) == 40 * ROWS

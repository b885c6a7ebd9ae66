import pytest

import dbn
from tests.reference import gaussian_chain


@pytest.fixture
def lake(tmp_path):
    """As the example job files expect it, with 100 rows on each of three days."""
    for seed, day in enumerate(["2026-01-01", "2026-06-01", "2026-06-02"]):
        folder = tmp_path / "lake" / "events" / f"day={day}"
        dbn.simulate(gaussian_chain("ab"), 100, folder, seed=seed)
    (tmp_path / "lake" / "graph.csv").write_text("from,to\na,b\n")
    return tmp_path / "lake"

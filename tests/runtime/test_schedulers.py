"""Every method gives the same parameters, to the last bit, on every scheduler."""

import numpy as np
import pytest

import dbn
from dbn.estimators.gaussian.methods import METHODS
from tests.reference import every_kind, gaussian_chain
from tests.runtime.processes import dask_cluster

FITS = {
    **{method: ("gaussian", {"method": method}) for method in METHODS},
    "overlap": ("gaussian", {"method": "cauchy", "overlap": True}),
    "sorted rows": ("sorted", {"method": "batch-median"}),
    "mixed": ("mixed", {}),
    "mixed robust": ("mixed", {"method": "robust"}),
    "em": ("gaps", {}),
}


@pytest.fixture(scope="module")
def fit_all(tmp_path_factory):
    """Fits everything on one scheduler. The rows outnumber every sample, so passes do run."""
    folder, chain = tmp_path_factory.mktemp("lakes"), gaussian_chain("abc")
    rows = dbn.simulate(chain, 60_000)
    mixed = dbn.simulate(every_kind(), 30_000)
    gaps = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05)
    mixed_graph = [(p, n) for n, node in every_kind().nodes.items() for p in node.parents]
    mixed_graph = [edge for edge in mixed_graph if "worn" not in edge]
    lakes = {
        "gaussian": (rows, chain),
        "sorted": (rows.sort_values("a"), chain),
        "gaps": (gaps, chain),
        "mixed": (mixed.astype({"shift": str}), mixed_graph),
    }
    for name, (frame, _) in lakes.items():
        (folder / name).mkdir()
        for at, start in enumerate(range(0, len(frame), 5000)):
            frame[start : start + 5000].to_parquet(folder / name / f"{at:02}.parquet", index=False)

    def fit_all(scheduler):
        return {
            title: dbn.fit(
                folder / lake, lakes[lake][1], out=folder / "out", scheduler=scheduler, **options
            )
            for title, (lake, options) in FITS.items()
        }

    return fit_all


@pytest.fixture(scope="module")
def on_threads(fit_all):
    return fit_all("threads")


def assert_same(models, expected):
    for title, model in models.items():
        assert model.fit["scheduler"] == "cluster"
        assert model.to_dict()["nodes"] == expected[title].to_dict()["nodes"], title
        assert model.findings == expected[title].findings, title


def test_a_local_cluster(fit_all, on_threads, cluster):
    assert_same(fit_all(cluster), on_threads)


def test_a_scheduler_of_its_own_with_one_worker_and_then_three(fit_all, on_threads, tmp_path):
    with dask_cluster(tmp_path) as running:
        running.add_workers(1)
        assert_same(fit_all(running.address), on_threads)
        running.add_workers(2)
        assert_same(fit_all(running.address), on_threads)

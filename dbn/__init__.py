"""Distributed Bayesian networks: learn the parameters of a known graph from Parquet, on Dask."""

import importlib
from typing import TYPE_CHECKING, Any

from dbn.errors import DbnError, InfrastructureError, InputError
from dbn.version import __version__

if TYPE_CHECKING:
    from dbn.pipeline.compare import compare
    from dbn.pipeline.export import export
    from dbn.pipeline.fit import fit
    from dbn.pipeline.load import load
    from dbn.pipeline.model import Model
    from dbn.pipeline.plan import plan
    from dbn.pipeline.predict import predict
    from dbn.pipeline.run import run
    from dbn.pipeline.score import score
    from dbn.pipeline.simulate import simulate

__all__ = [
    "DbnError",
    "InfrastructureError",
    "InputError",
    "Model",
    "__version__",
    "compare",
    "export",
    "fit",
    "load",
    "plan",
    "predict",
    "run",
    "score",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """Import each function on first use, so that `dbn --help` loads neither Dask nor numba."""
    if name not in __all__:
        raise AttributeError(f"module 'dbn' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dbn.pipeline.{name.lower()}"), name)

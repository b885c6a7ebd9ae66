"""What a model says about the run that made it. Nothing here may hold a secret."""

import platform
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from dbn.estimators.problem import Problem
from dbn.model.network import Finding
from dbn.pipeline.options import FitOptions
from dbn.runtime.passes import Passes
from dbn.storage.dataset import Dataset
from dbn.storage.summaries import digest
from dbn.version import __version__

_LIBRARIES = ("dask", "numba", "numpy", "pyarrow")


def inputs_digest(dataset: Dataset) -> str:
    """The same exactly when the same versions of the same files are read."""
    return digest("\n".join(f"{file.location.url} {file.version}" for file in dataset.files))


def identity(problem: Problem, dataset: Dataset) -> dict[str, Any]:
    """All that a file's summary depends on besides the file, in the words of a message."""
    options = asdict(problem.settings) | {"weights": problem.layout.weights}
    compared = {*problem.layout.discrete, *(test.column for test in dataset.filters)}
    return {
        "the graph or a node's type": digest(problem.graph.nodes),
        "a column's type": digest(dataset.text_columns & compared),
        "a filter on rows": sorted(map(str, dataset.filters)),
        **{f"the option {name!r}": value for name, value in options.items()},
    }


def describe_run(options: FitOptions, passes: Passes, inputs: str) -> dict[str, Any]:
    dataset = passes.dataset
    chosen = options.model_dump(mode="json", exclude={"scheduler", "no_intercept"})
    return {
        "passes": len(passes.seconds),
        "resumed_passes": passes.resumed,
        "files_read": passes.files_read,
        **({"files_forgotten": passes.outcome.files_forgotten} if passes.outcome else {}),
        "inputs": {
            "data": list(dataset.sources),
            "files": len(dataset.files),
            "bytes": sum(file.size for file in dataset.files),
            "digest": inputs,
        },
        "options": chosen | asdict(options.settings),
        "scheduler": passes.runtime.scheduler.name,
        "versions": {"dbn": __version__, "python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in _LIBRARIES},
        "pass_seconds": [round(seconds, 3) for seconds in passes.seconds],
    }


def incremental_findings(passes: Passes) -> Iterator[Finding]:
    """Why an incremental run read more than its new files, if it did."""
    if passes.outcome and passes.outcome.rebuilt_because:
        message = f"Every file was read again, because {passes.outcome.rebuilt_because}."
        yield Finding("incremental", None, message)
    if passes.incremental and passes.full_scans:
        message = (
            f"Every file was read, in {passes.full_scans} of the {len(passes.seconds)} passes: "
            "only a fit of one pass, such as `ls` on data without gaps, can do with stored "
            "summaries alone."
        )
        yield Finding("incremental", None, message)

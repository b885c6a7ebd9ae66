"""`dbn.fit`: from data and a graph to a published model."""

import time
from dataclasses import replace
from typing import Any

from dbn.errors import InputError
from dbn.estimators.network import fit_network
from dbn.estimators.problem import Problem
from dbn.model.network import Network
from dbn.pipeline import provenance
from dbn.pipeline.columns import layout_of, open_data, settle_kinds
from dbn.pipeline.load import load_graph
from dbn.pipeline.model import Model
from dbn.pipeline.options import FitOptions
from dbn.pipeline.publish import Output, new_run_id
from dbn.planning.accuracy import accuracy
from dbn.runtime.incremental import Incremental
from dbn.runtime.passes import Passes
from dbn.runtime.session import connect
from dbn.stats.passes import drive
from dbn.storage.location import Location, Url
from dbn.storage.summaries import digest
from dbn.version import __version__


def fit(data: Any, graph: Any, method: str = "ls", out: Url | None = None, **options: Any) -> Model:
    """Learn the parameters of `graph` from `data`, and publish them to `out` if it is given.

    `data` is a Parquet file, folder or glob (a path, a URL or a list of them), a pandas, Polars or
    Dask DataFrame, or an Arrow table. `graph` is a graph or model file, (parent, child) pairs, a
    `networkx.DiGraph` or a model.

    The options are those of `dbn fit`: batch_size, overlap, variance, no_intercept, prior,
    discrete, continuous, missing, weights, filter, incremental, keep_runs, seed and scheduler.
    """
    started = time.perf_counter()
    chosen = FitOptions.parse({"method": method, **options})
    output = None if out is None else Output(Location.of(out))
    network = _learn(data, graph, chosen, output)
    record = {"run": new_run_id(), "method": chosen.method, **network.fit}
    record["accuracy"] = accuracy(replace(network, fit=record))
    record["seconds"] = round(time.perf_counter() - started, 3)
    model = Model.of(replace(network, fit=record))
    if output is not None:
        output.publish(model)
        output.tidy(record["run"], chosen.keep_runs)
    return model


def _learn(data: Any, graph: Any, options: FitOptions, output: Output | None) -> Network:
    graph = load_graph(graph)
    dataset = open_data(data, options.filter, exclude=output.owned if output else ())
    if options.weights is not None:
        dataset.require([options.weights])
    versioned = bool(dataset.files) and all(file.is_versioned for file in dataset.files)
    if options.incremental and not (output and versioned):
        raise InputError(
            "An incremental fit needs `out` to write to, and Parquet files on a store that tells "
            "when a file changes, as disks and object stores do."
        )
    if output is not None:
        output.check()
    with connect(options.scheduler) as runtime:
        graph = settle_kinds(graph, dataset, runtime, options.discrete, options.continuous)
        layout, inputs = layout_of(graph, options.weights), provenance.inputs_digest(dataset)
        problem = Problem(graph, layout, options.settings, [file.name for file in dataset.files])
        passes = Passes(runtime, dataset, layout)
        if output and versioned:
            identity = provenance.identity(problem, dataset)
            passes.checkpoints = output.checkpoints
            passes.job = digest((__version__, identity, inputs))
            passes.incremental = (
                Incremental(output.state, identity) if options.incremental else None
            )
        network = drive(fit_network(problem), passes.answer)
    return replace(
        network,
        findings=(*network.findings, *provenance.incremental_findings(passes)),
        fit={**network.fit, **provenance.describe_run(options, passes, inputs)},
    )

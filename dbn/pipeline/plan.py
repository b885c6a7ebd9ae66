"""How many rows a fit needs, what some rows buy, and what fitting a dataset would take."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import methodcaller
from typing import Any

import numpy as np

from dbn.errors import InputError, listing
from dbn.estimators.network import check_method
from dbn.estimators.problem import Problem
from dbn.model.divergence import total_variation_bound
from dbn.model.graph import Graph, is_polytree
from dbn.pipeline.arguments import number_between, whole_number
from dbn.pipeline.columns import layout_of, open_data, settle_kinds
from dbn.pipeline.load import load, load_graph
from dbn.pipeline.options import FitOptions
from dbn.pipeline.result import Result
from dbn.planning.calibrated import Forecast
from dbn.planning.certainties import Certainties
from dbn.planning.error_law import Method
from dbn.planning.guarantee import guaranteed_rows
from dbn.planning.shapes import Shape, shapes_of
from dbn.planning.work import memory_per_task, usual_passes
from dbn.report.plan import describe_plan
from dbn.runtime.session import connect
from dbn.storage.dataset import Dataset
from dbn.storage.decoding import BLOCK_BYTES

_COSTLIEST = 10


class Plan(Result):
    """`parameters`, `rows`, `kl`, `tv` and `rows_guaranteed`, and what each `assumes`."""

    def __repr__(self) -> str:
        return describe_plan(self)


def plan(
    graph: Any,
    *,
    kl: float | None = None,
    tv: float | None = None,
    rows: int | None = None,
    delta: float = 0.05,
    method: str = "ls",
    data: Any = None,
    batch_size: int | None = None,
    overlap: bool = False,
    variance: str | None = None,
    no_intercept: bool = False,
    discrete: Sequence[str] = (),
    continuous: Sequence[str] = (),
    filter: Sequence[str] = (),
    scheduler: Any = None,
) -> Plan:
    """Give one of `kl`, `tv` and `rows`; or none, to plan for the rows of `data`.

    The target is missed with probability `delta`. The other options are those of `fit`.
    """
    given = 3 - [kl, tv, rows].count(None)
    if given > 1 or (given == 0 and data is None):
        raise InputError("Give exactly one of --kl, --tv and --rows.")
    delta = number_between("delta", delta, 1e-12, 0.5)
    chosen = FitOptions.parse(
        {"method": method, "batch_size": batch_size, "overlap": overlap, "variance": variance}
        | {"no_intercept": no_intercept, "discrete": discrete, "continuous": continuous}
    )
    settings = chosen.settings
    how = Method(
        settings.method,
        settings.batch_size,
        settings.overlap,
        settings.variance,
        settings.intercept,
    )
    if not how.has_law:
        raise InputError(f"The sampling error of {how.name} has not been worked out. Plan for ls.")
    dataset = None if data is None else open_data(data, filter)
    source, graph = graph, load_graph(graph)
    graph = settle_kinds(graph, dataset, None, chosen.discrete, chosen.continuous)
    check_method(Problem(graph, layout_of(graph), settings))
    shapes = shapes_of(graph, how.intercept)
    certainties = None
    if any(shape.kind == "noisy_or" for shape in shapes):
        with suppress(InputError):  # It is only a graph.
            certainties = Certainties.of(load(source))
    forecast = Forecast(shapes, how, delta, certainties)
    work = None if dataset is None else _work(dataset, shapes, forecast, scheduler)

    if tv is not None:
        kl = 2 * number_between("tv", tv, 1e-9, 1) ** 2
    if kl is not None:
        kl = number_between("kl", kl, 1e-18, 1e9)
        rows = forecast.rows(kl)
    else:
        rows = work["rows"] if work and rows is None else whole_number("rows", rows, 1)
        kl = _kl_at(rows, forecast)
    guaranteed = guaranteed_rows(shapes, kl, delta)
    return Plan(
        nodes=len(shapes),
        parameters=sum(shape.parameters for shape in shapes),
        rows=rows,
        kl=kl,
        tv=total_variation_bound(kl),
        delta=delta,
        method=how.name,
        rows_guaranteed=guaranteed,
        costliest=_costliest(shapes, forecast, rows),
        noisy_or=_noisy_or_saving(shapes, forecast, kl),
        data=work,
        assumes={
            "rows": "; ".join(_assumptions(graph, forecast)),
            "rows_guaranteed": _GUARANTEE if guaranteed else _NO_GUARANTEE,
            "noisy_or": "each of their parents acts on them independently of the others",
            "data": "no value is missing and no filter drops rows inside a file",
        },
    )


_GUARANTEE = (
    "rows are independent, and that the fit is the best one with bounded probabilities; it holds "
    "for any distribution, as KL beyond that of the best model on this graph"
)
_NO_GUARANTEE = "the published bounds for continuous nodes give orders but no constants"


def _kl_at(rows: int, forecast: Forecast) -> float:
    kl = forecast.kl(rows)
    if math.isinf(kl):
        raise InputError(
            f"{rows:,} rows are too few for any claim on this graph. "
            f"It takes {forecast.rows(1.0):,} to reach a KL of 1."
        )
    return kl


def _costliest(shapes: Sequence[Shape], forecast: Forecast, rows: int) -> list[dict[str, Any]]:
    means, _ = forecast.terms(rows)
    shares = means / (means.sum() or 1)
    return [
        {"node": shapes[at].name, "parameters": shapes[at].parameters, "share": float(shares[at])}
        for at in np.argsort(-means, kind="stable")[:_COSTLIEST]
    ]


def _noisy_or_saving(shapes: Sequence[Shape], forecast: Forecast, kl: float) -> Any:
    """The plan if every table that could be a noisy-OR were one; None if there is none."""
    replaceable = [shape for shape in shapes if shape.as_noisy_or() != shape]
    if not replaceable:
        return None
    smaller = [shape.as_noisy_or() for shape in shapes]
    return {
        "nodes": [shape.name for shape in sorted(replaceable, key=lambda s: -s.parameters)],
        "parameters": sum(shape.parameters for shape in smaller),
        "rows": Forecast(smaller, forecast.method, forecast.delta).rows(kl),
    }


def _work(
    dataset: Dataset, shapes: Sequence[Shape], forecast: Forecast, scheduler: Any
) -> dict[str, Any]:
    if not dataset.chunks:
        raise InputError("These rows cannot be counted without reading them. Give --rows instead.")
    with connect(scheduler) as runtime:
        counts = runtime.map(methodcaller("count_rows"), dataset.chunks, "Reading footers")
    kl = forecast.kl(sum(counts))
    return {
        "files": len(dataset.files),
        "bytes": sum(file.size for file in dataset.files),
        "rows": sum(counts),
        "kl": kl if math.isfinite(kl) else None,
        "tasks": len(counts),
        "passes": usual_passes(shapes, forecast.method.name),
        "memory_per_task": memory_per_task(shapes, max(counts), BLOCK_BYTES),
    }


def _assumptions(graph: Graph, forecast: Forecast) -> Iterator[str]:
    nodes, method = graph.nodes, forecast.method
    kinds = {spec.kind for spec in nodes.values()}
    yield "the graph is right"
    yield "rows are independent and complete"
    if kinds & {"gaussian", "conditional_gaussian"}:
        yield f"continuous nodes have Gaussian noise and are fitted by {method.name}"
        gaussians = {name: spec.parents for name, spec in nodes.items() if not spec.discrete}
        if method.needs_uncorrelated_parents and not is_polytree(gaussians):
            yield "parents are uncorrelated, which this graph does not ensure: expect to need more"
    if "conditional_gaussian" in kinds:
        yield "the cases of a conditional Gaussian node are about equally common"
    if "table" in kinds:
        yield "tables have the default prior"
    if forecast.certainties:
        yield "the rows are like this model's, as to how rarely a leak acts or a cause fails"
    elif "noisy_or" in kinds:
        yield "no leak is fitted as 0 and no strength as 1 (give a model to allow for that)"
    if unknown := [name for name, spec in nodes.items() if spec.discrete and not spec.states]:
        yield f"nodes whose states the graph does not declare have two ({listing(unknown, 3)})"
    if any(spec.hidden for spec in nodes.values()):
        yield "the data identifies the hidden nodes, and KL is over the observed ones"

"""Joins a graph to data: which columns are read, and what kind of node each one makes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from dbn.errors import InputError, listing, suggestion
from dbn.model.graph import Graph, Kind, NodeSpec
from dbn.runtime.frames import is_dask_frame, open_dask_frame
from dbn.runtime.session import Runtime
from dbn.stats.block import Layout
from dbn.stats.ranges import Ranges, RangesPass
from dbn.storage.dataset import Chunk, Dataset, open_dataset
from dbn.storage.location import Location

AMBIGUOUS_SPAN = 10


def open_data(data: Any, filters: Iterable[str] = (), exclude: Sequence[Location] = ()) -> Dataset:
    if is_dask_frame(data):
        return open_dask_frame(data, filters)
    return open_dataset(data, filters, exclude)


def layout_of(graph: Graph, weights: str | None = None) -> Layout:
    nodes = graph.nodes
    return Layout(
        continuous=tuple(name for name, spec in nodes.items() if not spec.discrete),
        discrete=tuple(name for name, spec in nodes.items() if spec.discrete),
        absent=frozenset(name for name, spec in nodes.items() if spec.hidden),
        states={name: spec.states for name, spec in nodes.items() if spec.states is not None},
        weights=weights,
    )


def settle_kinds(
    graph: Graph,
    dataset: Dataset | None = None,
    runtime: Runtime | None = None,
    discrete: Sequence[str] = (),
    continuous: Sequence[str] = (),
) -> Graph:
    """Give every node its kind: as declared, else as the options say, else by its column.

    With no runtime no rows are read, so integers are taken as continuous.
    """
    is_discrete = _declared(graph, discrete, continuous)
    if dataset is not None:
        dataset.require(name for name, spec in graph.nodes.items() if not spec.hidden)
        is_discrete |= _by_column(graph, is_discrete, dataset, runtime)
    discretes = {name for name, answer in is_discrete.items() if answer}
    return Graph(
        {
            name: replace(spec, kind=_kind(name, spec, discretes))
            for name, spec in graph.nodes.items()
        }
    )


def _declared(graph: Graph, discrete: Sequence[str], continuous: Sequence[str]) -> dict[str, bool]:
    """Whether each node is discrete, where the graph or an option says.

    A name beats a pattern, so `--continuous '*' --discrete sex` means what it seems to.
    """
    declared = {n: spec.discrete for n, spec in graph.nodes.items() if spec.kind or spec.discrete}
    # A noisy-OR has only two-state parents, so a column of 0 and 1 is not ambiguous there.
    implied = {p: True for s in graph.nodes.values() if s.kind == "noisy_or" for p in s.parents}
    by_name: dict[str, bool] = {}
    by_pattern: dict[str, set[bool]] = {}
    for option, patterns in (("--discrete", discrete), ("--continuous", continuous)):
        answer = option == "--discrete"
        for pattern in patterns:
            if pattern in graph.nodes:
                if declared.get(pattern, by_name.setdefault(pattern, answer)) != answer:
                    raise InputError(
                        f"{option} names {pattern!r}, which the graph or the other option makes "
                        "the opposite. Remove one of the two."
                    )
                continue
            matches = [name for name in graph.nodes if fnmatchcase(name, pattern)]
            if not matches:
                raise InputError(
                    f"{option} {pattern!r} matches no node.{suggestion(pattern, graph.nodes)}"
                )
            for name in matches:
                by_pattern.setdefault(name, set()).add(answer)
    settled = by_name | declared
    both = [
        name for name, answers in by_pattern.items() if len(answers) > 1 and name not in settled
    ]
    if both:
        raise InputError(f"Both --discrete and --continuous match {listing(both)}. Narrow one.")
    return implied | {name: answers.pop() for name, answers in by_pattern.items()} | settled


def _by_column(
    graph: Graph, declared: Mapping[str, bool], dataset: Dataset, runtime: Runtime | None
) -> dict[str, bool]:
    kinds, categoricals = dataset.columns, dataset.categoricals
    found, integers = {}, []
    for name in (name for name, spec in graph.nodes.items() if not spec.hidden):
        kind = kinds[name]
        if kind == "other" or (kind == "date" and not declared.get(name)):
            raise InputError(
                f"{dataset.name}: column {name!r} holds values of type {dataset.types[name]}. "
                "Cast it to numbers or strings, or take the node out of the graph."
            )
        if kind == "string" and declared.get(name) is False:
            raise InputError(
                f"{dataset.name}: column {name!r} holds strings, but its node is continuous. "
                "Cast it to numbers, or make the node discrete."
            )
        if name not in declared:
            found[name] = kind in ("string", "boolean") or name in categoricals
            if kind == "integer" and not found[name]:
                integers.append(name)
    narrow = _narrow(integers, dataset, runtime) if runtime else []
    if narrow:
        raise InputError(
            f"These integer columns span {AMBIGUOUS_SPAN} values or fewer, so they may be "
            f"categories or numbers: {listing(narrow, most=200)}. Say which with --discrete NAME "
            "or --continuous NAME; both take globs such as '*'."
        )
    return found


def _narrow(integers: list[str], dataset: Dataset, runtime: Runtime) -> list[str]:
    """The first rows clear most columns. Only the others are read to the end."""

    def still_narrow(names: list[str], ranges: Ranges) -> list[str]:
        return [
            n for n, span in zip(names, ranges.spans, strict=True) if not span >= AMBIGUOUS_SPAN
        ]

    if integers and dataset.chunks:
        first = dataset.chunks_of([0])[0] if dataset.files else dataset.chunks[0]
        (ranges,) = runtime.map(partial(_first_ranges, tuple(integers)), [first], "Column types")
        integers = integers if ranges is None else still_narrow(integers, ranges)
    if integers:
        ranges = runtime.scan(dataset, Layout(tuple(integers)), RangesPass(), "Column types")
        integers = still_narrow(integers, ranges)
    return integers


def _first_ranges(names: tuple[str, ...], chunk: Chunk) -> Ranges | None:
    return next(map(RangesPass().summarize, chunk.blocks(Layout(names))), None)


def _kind(name: str, spec: NodeSpec, discretes: set[str]) -> Kind:
    continuous_parents = [parent for parent in spec.parents if parent not in discretes]
    if name not in discretes:
        # "gaussian" is read as "continuous": the parents say whether it has cases.
        return (
            "gaussian" if len(continuous_parents) == len(spec.parents) else "conditional_gaussian"
        )
    if continuous_parents:
        raise InputError(
            f"Node {name!r} is discrete, but its parent {listing(continuous_parents)} is "
            "continuous, which no kind of node allows. Reverse the edge, cut the parent into "
            "bins, or change a type with --discrete or --continuous."
        )
    return spec.kind or "table"

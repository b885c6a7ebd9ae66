"""What EM learns once: each family's complete rows, and each column's centre and spread."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbn.estimators.gaussian.regressions import Regressions
from dbn.estimators.noisy_or import fit_noisy_ors
from dbn.estimators.problem import Fitted, Problem
from dbn.inference.structure import GAUSSIAN, Structure
from dbn.model.table import MAX_CELLS
from dbn.stats.arrays import Floats
from dbn.stats.block import Layout
from dbn.stats.cases import ByCase, count_states
from dbn.stats.counts import Axes, CountPass, sizes_of
from dbn.stats.families import Families
from dbn.stats.moments import Moments, MomentsPass
from dbn.stats.passes import Bundle, Estimator, Pass, ask, together


@dataclass(frozen=True)
class Survey:
    """Arrays are laid out as the Structure says."""

    counts: Floats
    """Of the tables. A noisy-OR's complete rows have no summary that EM could add to."""
    moments: Moments
    """One family for each regression. Its columns are the nodes' numbers."""
    noisy_ors: Fitted
    rows: Floats
    """For each node, the weight of the rows in which its family is complete."""
    present: Floats
    """For each node, the weight of the rows in which it has a value."""
    means: Floats
    spreads: Floats


def refuse_large_nodes(problem: Problem) -> None:
    states = problem.layout.states
    if tables := problem.names("table"):
        axes = _axes(problem, tables)
        axes.bounds(sizes_of([states[name] for name in axes.columns]))
    for given in map(problem.graph.discrete_parents, problem.names("conditional_gaussian")):
        count_states(given, [states[parent] for parent in given])


def survey(problem: Problem, structure: Structure) -> Estimator[Survey]:
    layout, tables = problem.layout, problem.names("table")
    continuous = [name for name in structure.names if name not in layout.states]
    passes: dict[str, Pass[Any]] = {}
    if layout.discrete:
        passes["counts"] = CountPass(_axes(problem, tables, margins=layout.discrete))
    if continuous:
        passes["columns"] = MomentsPass(Families.of([layout.position[n]] for n in continuous))
    parts: dict[str, Estimator[Any]] = {
        "plain": ask(Bundle(passes)),
        "moments": _case_moments(problem, structure, continuous),
        "noisy_ors": fit_noisy_ors(problem),
    }
    found = yield from together(parts)
    moments, noisy_ors = found["moments"], found["noisy_ors"]

    counts, number = np.zeros(structure.lengths["cell"]), structure.number
    rows, present, means, spreads = np.zeros((4, len(number)))
    if layout.discrete:
        counted = [table for table, _ in found["plain"]["counts"].tables(layout.states)]
        for name, table in zip(tables, counted, strict=False):
            counts[structure.span(name, "cell")], rows[number[name]] = table.ravel(), table.sum()
        for name, margin in zip(layout.discrete, counted[len(tables) :], strict=True):
            present[number[name]] = margin.sum()
        for name, node in noisy_ors.nodes.items():
            rows[number[name]] = node.rows
    if continuous:
        columns, at = found["plain"]["columns"], structure.nodes["kind"] == GAUSSIAN
        rows[at] = np.add.reduceat(moments.weights, structure.nodes["case"][at])
        present[at], means[at] = columns.weights, columns.means
        spreads[at] = columns.factors / np.sqrt(np.where(columns.weights > 0, columns.weights, 1))
    return Survey(counts, moments, noisy_ors, rows, present, means, spreads)


def pick(families: Families, sources: Sequence[tuple[Moments, int]]) -> Moments:
    """The moments of `families`, each taken from one family of other moments."""
    means = [source.means[source.families.span(at)] for source, at in sources]
    factors = [source.factor(at).ravel() for source, at in sources]
    weights = np.array([source.weights[at] for source, at in sources])
    return Moments(families, weights, np.concatenate([[], *means]), np.concatenate([[], *factors]))


def _axes(problem: Problem, tables: Sequence[str], margins: Sequence[str] = ()) -> Axes:
    families = [(*problem.graph.nodes[name].parents, name) for name in tables]
    return Axes.of(problem.layout, [*families, *((name,) for name in margins)], MAX_CELLS)


def _case_moments(problem: Problem, structure: Structure, names: list[str]) -> Estimator[Moments]:
    """Nodes with the same discrete parents share one split of the rows."""
    graph, states = problem.graph, problem.layout.states
    members = {name: (*graph.continuous_parents(name), name) for name in names}
    groups: dict[tuple[str, ...], dict[str, int]] = {}
    for name in names:
        group = groups.setdefault(graph.discrete_parents(name), {})
        group[name] = len(group)

    passes: dict[tuple[str, ...], Pass[Any]] = {}
    no_rows = {}
    for given, group in groups.items():
        narrow = Layout(tuple(dict.fromkeys(member for name in group for member in members[name])))
        families = Regressions(problem, [*group], narrow if given else problem.layout).families
        question = MomentsPass(families)
        passes[given] = ByCase(given, narrow, {}, question) if given else question
        sizes = (len(families), families.starts[-1], families.square_starts[-1])
        no_rows[given] = Moments(families, *map(np.zeros, sizes))
    found = yield from ask(Bundle(passes))

    sources, numbered = [], []
    for name in names:
        given = graph.discrete_parents(name)
        by_case = found[given].parts if given else {(): found[given]}
        for case in itertools.product(*(states[parent] for parent in given)):
            sources.append((by_case.get(case, no_rows[given]), groups[given][name]))
            numbered.append([structure.number[member] for member in members[name]])
    return pick(Families.of(numbered), sources)

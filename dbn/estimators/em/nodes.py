"""The last M-step, which is the ordinary fit, and the rules that fix a hidden node's scale."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from dbn.estimators.em.setting import Setting
from dbn.estimators.em.steps import Point
from dbn.estimators.em.survey import pick
from dbn.estimators.gaussian.conditional import conditional_node
from dbn.estimators.gaussian.fit import fit_moments, require_all
from dbn.estimators.gaussian.regressions import Regressions, count
from dbn.estimators.priors import parse_prior
from dbn.estimators.problem import Fitted, combine
from dbn.estimators.table import table_from_counts
from dbn.inference.parameters import regressions
from dbn.inference.structure import CAUSE_CELLS, FIRES, HOLDS, LEAK_CELLS
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Node
from dbn.model.noisy_or import NoisyOr
from dbn.stats.moments import Moments

SCALE = "intercept 0 and noise variance 1, with a positive effect on its first child"


def build_nodes(setting: Setting, point: Point) -> Fitted:
    problem, structure = setting.problem, setting.structure
    tables = []
    for name in problem.names("table"):
        counts = point.counts[structure.span(name, "cell")]
        shaped = counts.reshape(-1, len(problem.layout.states[name]))
        tables.append(table_from_counts(problem, name, problem.layout.states, shaped))
    fitted = combine([*tables, _noisy_ors(setting, point), *_continuous(setting, point)])

    nodes = dict(fitted.nodes)
    for name in setting.touched:
        node = _with_complete_errors(setting, name, nodes[name])
        complete = count(setting.whole.rows[structure.number[name]])
        nodes[name] = replace(node, details={**node.details, "complete_rows": complete})
    for name in structure.names:
        if name in setting.latent and regressions(nodes[name]):
            _fix_scale(nodes, name, setting.children[name])
    return replace(fitted, nodes=nodes)


def _noisy_ors(setting: Setting, point: Point) -> Fitted:
    problem, plain = setting.problem, setting.whole.noisy_ors
    nodes = dict(plain.nodes)
    for name in setting.chained:
        cells = setting.structure.span(name, "cell")
        chances, counts = point.successor.probabilities[cells], point.counts[cells]
        holds, fires = (slice(LEAK_CELLS + at, None, CAUSE_CELLS) for at in (HOLDS, FIRES))
        strengths = np.where(counts[holds] + counts[fires] > 0, chances[fires], 0.0)
        shifted = parse_prior(problem.settings.prior).shift_noisy_or(
            float(chances[1]), strengths, len(problem.graph.nodes)
        )
        parents, rows = problem.graph.nodes[name].parents, count(counts[:LEAK_CELLS].sum())
        nodes[name] = NoisyOr(parents, problem.layout.states[name], *shifted, rows)
    return Fitted(nodes, tuple(f for f in plain.findings if f.node not in setting.chained))


def _continuous(setting: Setting, point: Point) -> Iterator[Fitted]:
    problem, structure, graph = setting.problem, setting.structure, setting.problem.graph
    moments = replace(point.moments, factors=point.moments.factors.copy())
    # What is left in a regression on its floor is the floor's own noise.
    exact = point.successor.variances <= setting.floors
    moments.factors[moments.families.square_starts[1:][exact] - 1] = 0

    def cases(name: str) -> range:
        return range(len(moments.weights))[structure.span(name, "case")]

    idle = [n for n in setting.latent if cases(n) and not moments.weights[cases(n)].any()]
    for name in idle:
        parents = graph.continuous_parents(name)
        blank = Gaussian(parents, 0.0, np.zeros(len(parents)), 1.0, rows=0)
        mixed = ConditionalGaussian(graph.nodes[name].parents, (blank,) * len(cases(name)), 0)
        yield Fitted({name: mixed if graph.discrete_parents(name) else blank})

    if plain := [name for name in problem.names("gaussian") if name not in idle]:
        task = Regressions.of(problem, plain)
        own = pick(task.families, [(moments, cases(name)[0]) for name in plain])
        yield require_all(task, fit_moments(task, own))
    states = problem.layout.states
    for name in (n for n in problem.names("conditional_gaussian") if n not in idle):
        task = Regressions.of(problem, [name])
        parts = [pick(task.families, [(moments, case)]) for case in cases(name)]
        given = itertools.product(*(states[parent] for parent in graph.discrete_parents(name)))
        fits = {case: fit_moments(task, part) for case, part in zip(given, parts, strict=True)}
        pooled = require_all(task, fit_moments(task, reduce(Moments.merge, parts)))
        yield conditional_node(problem, name, states, fits, pooled)


def _with_complete_errors(setting: Setting, name: str, node: Node) -> Node:
    """Errors from expected statistics would count the filled-in values as observed.

    Those that the complete rows alone would give err on the safe side.
    """
    numbers = iter(range(len(setting.case_nodes))[setting.structure.span(name, "case")])

    def change(case: Gaussian) -> Gaussian:
        at, moments, fit = next(numbers), setting.whole.moments, setting.complete_fit
        terms = moments.families.span(at)
        if case.standard_errors is None or fit.redundant[terms].any() or not moments.weights[at]:
            return replace(case, standard_errors=None)
        return replace(case, standard_errors=fit.unit_errors[terms] * case.variance**0.5)

    return _each_case(node, change)


def _each_case(node: Node, change: Callable[[Gaussian], Gaussian]) -> Node:
    if isinstance(node, ConditionalGaussian):
        return replace(node, cases=tuple(map(change, node.cases)))
    return change(node) if isinstance(node, Gaussian) else node


def _fix_scale(nodes: dict[str, Node], name: str, children: list[str]) -> None:
    """Put (value - origin) / unit in a hidden node's place. No likelihood changes."""
    first = regressions(nodes[name])[0]
    origin, unit = first.intercept, first.variance**0.5 or 1.0
    if children:
        child = regressions(nodes[children[0]])[0]
        unit *= -1 if child.coefficients[child.parents.index(name)] < 0 else 1

    def own(case: Gaussian) -> Gaussian:
        return replace(
            case,
            intercept=(case.intercept - origin) / unit + 0.0,
            coefficients=case.coefficients / unit,
            variance=case.variance / (first.variance or 1.0),
        )

    def below(case: Gaussian) -> Gaussian:
        at, coefficients = case.parents.index(name), case.coefficients.copy()
        intercept = float(case.intercept + coefficients[at] * origin)
        coefficients[at] *= unit
        return replace(case, intercept=intercept, coefficients=coefficients)

    scaled = _each_case(nodes[name], own)
    nodes[name] = replace(scaled, details={**scaled.details, "scale": SCALE})
    for each in children:
        nodes[each] = _each_case(nodes[each], below)

"""Conditional Gaussian nodes: any method that allows it, run on each case's rows in lockstep."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dbn.estimators.gaussian.fit import fit_regressions, require_all
from dbn.estimators.gaussian.regressions import Regressions, count
from dbn.estimators.problem import Fitted, Problem, combine
from dbn.estimators.states import refuse_identifiers, settle_states
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.network import Finding
from dbn.stats.block import Layout, States
from dbn.stats.cases import POOLED, ByCase, count_states
from dbn.stats.census import CensusPass
from dbn.stats.passes import Bundle, Estimator, ask, resume, together

# Each case has a sample of its own, so it is smaller than that of a whole network.
_CASE_SAMPLE_CELLS = 2**14


def fit_conditional_gaussians(problem: Problem) -> Estimator[Fitted]:
    """Nodes with the same discrete parents share one split of the rows."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in problem.names("conditional_gaussian"):
        groups.setdefault(problem.graph.discrete_parents(name), []).append(name)
    fitted = yield from together({key: _fit_group(problem, key, groups[key]) for key in groups})
    return combine(fitted.values())


def _fit_group(problem: Problem, given: tuple[str, ...], names: list[str]) -> Estimator[Fitted]:
    graph = problem.graph
    columns = dict.fromkeys(m for name in names for m in (*graph.continuous_parents(name), name))
    task = Regressions(problem, names, Layout(tuple(columns)), _CASE_SAMPLE_CELLS)
    count_states(given, [graph.nodes[parent].states or () for parent in given])

    # A method's first pass is the same for every case, so it can run before the cases are known.
    opening = next(fit_regressions(task))
    by_case = ByCase(given, task.layout, {POOLED: opening}, opening)
    found = yield from ask(Bundle({"census": CensusPass(), "cases": by_case}))
    census = found["census"]
    refuse_identifiers(problem, census.states, max(census.rows, census.weight))
    states = settle_states(problem, census.states)
    count_states(given, [states[parent] for parent in given])

    estimators = {}
    for case, answer in found["cases"].parts.items():
        next(estimator := fit_regressions(task))
        estimators[case] = resume(estimator, answer)
    fits = yield from _by_case(given, task.layout, together(estimators))
    pooled = require_all(task, fits.pop(POOLED))
    return combine(conditional_node(problem, name, states, fits, pooled) for name in names)


def _by_case(given: tuple[str, ...], layout: Layout, cases: Estimator[Any]) -> Estimator[Any]:
    """Put each question of estimators in lockstep to the rows of its own case."""
    answer = None
    try:
        while True:
            bundle: Any = cases.send(answer)
            answer = yield ByCase(given, layout, bundle.passes)
    except StopIteration as finished:
        return finished.value


def conditional_node(
    problem: Problem,
    name: str,
    states: Mapping[str, States],
    fits: Mapping[States, Fitted],
    pooled: Fitted,
) -> Fitted:
    """One node from the fit of each case. A case that has none takes the pooled fit."""
    given = problem.graph.discrete_parents(name)
    configurations = list(itertools.product(*(states[parent] for parent in given)))
    own: dict[States, Any] = {c: fit.nodes[name] for c, fit in fits.items() if name in fit.nodes}
    shared: Any = pooled.nodes[name]
    stand_in = replace(shared, rows=0, standard_errors=None, details={"pooled": True})
    rows = sum(case.rows for case in own.values())
    details = {}
    if "rejected_share" in shared.details and rows:
        rejected = sum(case.rows * case.details["rejected_share"] for case in own.values())
        details["rejected_share"] = rejected / rows
    cases = tuple(own.get(case, stand_in) for case in configurations)
    node = ConditionalGaussian(problem.graph.nodes[name].parents, cases, count(rows), details)
    findings = list(_first_of_each_kind(name, given, configurations, fits))
    if empty := [case for case in configurations if case not in own]:
        message = (
            f"Too few rows for {len(empty):,} of the {len(configurations):,} configurations of its "
            f"discrete parents, such as {_describe(given, empty[0])}. Those have the fit to all "
            "the rows pooled."
        )
        example = dict(zip(given, empty[0], strict=True))
        counts = {"empty": len(empty), "cases": len(configurations), "example": example}
        findings.append(Finding("empty_cases", name, message, counts))
    return Fitted({name: node}, tuple(findings))


def _first_of_each_kind(
    name: str, given: Sequence[str], cases: Sequence[States], fits: Mapping[States, Fitted]
) -> Iterator[Finding]:
    """A node may have thousands of cases, so each kind of finding is told once."""
    by_kind: dict[str, list[tuple[States, Finding]]] = {}
    for case in filter(fits.__contains__, cases):
        for finding in fits[case].findings:
            if finding.node == name:
                by_kind.setdefault(finding.kind, []).append((case, finding))
    for (case, finding), *others in by_kind.values():
        more = f" Likewise in {len(others):,} more of its cases." if others else ""
        yield replace(finding, message=f"Given {_describe(given, case)}: {finding.message}{more}")


def _describe(given: Sequence[str], case: States) -> str:
    return ", ".join(f"{parent} = {state!r}" for parent, state in zip(given, case, strict=True))

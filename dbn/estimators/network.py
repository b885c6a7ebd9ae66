"""Fits a whole network: every kind of node in the same scans, or by EM where values are missing."""

from dataclasses import replace

from dbn.errors import InputError, listing
from dbn.estimators.gaussian.conditional import fit_conditional_gaussians
from dbn.estimators.gaussian.fit import fit_gaussians
from dbn.estimators.gaussian.methods import METHODS, Ability
from dbn.estimators.gaussian.regressions import count
from dbn.estimators.noisy_or import fit_noisy_ors
from dbn.estimators.problem import Fitted, Problem, combine
from dbn.estimators.states import refuse_identifiers, settle_states
from dbn.estimators.table import fit_tables
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.graph import Graph
from dbn.model.network import Finding, Network
from dbn.stats.census import Census, CensusPass
from dbn.stats.passes import Bundle, Estimator, ask, resume, together

_BY_KIND = (fit_gaussians, fit_conditional_gaussians, fit_tables, fit_noisy_ors)


def fit_network(problem: Problem) -> Estimator[Network]:
    check_method(problem)
    hidden = problem.layout.absent
    # The first pass assumes that no value is missing, and learns whether that was so.
    complete = together({fit.__name__: fit(problem) for fit in _BY_KIND})
    questions = {"census": CensusPass()} | ({} if hidden else {"nodes": next(complete)})
    found = yield from ask(Bundle(questions))
    census = found["census"]
    if not census.weight:
        raise InputError(f"Every weight in column {problem.layout.weights!r} is 0.")
    if census.incomplete and problem.settings.missing == "em":
        from dbn.estimators.em import fit_by_em  # With the inference engine, slow to import.

        fitted = yield from fit_by_em(_with_states(problem, census), census)
    else:
        parts = yield from resume(complete, found["nodes"])
        fitted = _with_gaps(combine(parts.values()), census)
    nodes = {name: fitted.nodes[name] for name in problem.graph.nodes}
    return Network(nodes, hidden, fitted.findings, {"rows": count(census.weight), **fitted.record})


def check_method(problem: Problem) -> None:
    """Refuse, before any row is read, what the method cannot do."""
    settings, layout = problem.settings, problem.layout
    conditional = problem.names("conditional_gaussian")
    weighted = layout.weights is not None and bool(layout.continuous)
    needs: dict[Ability, tuple[bool, str]] = {
        "batch_size": (settings.batch_size is not None, "--batch-size"),
        "overlap": (settings.overlap, "--overlap"),
        "weights": (weighted, "--weights"),
        "cases": (
            bool(conditional),
            f"conditional Gaussian nodes, such as {listing(conditional, 1)}",
        ),
        "em": (
            settings.missing == "em" or bool(layout.absent),
            f"hidden nodes, such as {listing(sorted(layout.absent), 1)}"
            if layout.absent
            else "--missing em",
        ),
    }
    for ability, (needed, what) in needs.items():
        if needed and ability not in METHODS[settings.method].abilities:
            able = [name for name, method in METHODS.items() if ability in method.abilities]
            raise InputError(
                f"The method {settings.method!r} does not go with {what}. "
                f"Use --method {' or '.join(able)}."
            )
    if layout.absent and settings.missing == "skip":
        raise InputError(
            f"--missing skip would skip every row, since {listing(sorted(layout.absent))} is "
            "hidden. Leave the option out."
        )
    if weighted and settings.variance == "mad":
        raise InputError("--variance mad does not go with --weights. Use --method robust.")


def _with_states(problem: Problem, census: Census) -> Problem:
    if problem.settings.variance == "mad" and problem.layout.continuous:
        raise InputError(
            "Values are missing, and EM does not go with --variance mad. Add --missing skip."
        )
    refuse_identifiers(problem, census.states, max(census.rows, census.weight))
    states = settle_states(problem, census.states)
    nodes = {n: replace(spec, states=states.get(n)) for n, spec in problem.graph.nodes.items()}
    return replace(problem, graph=Graph(nodes), layout=replace(problem.layout, states=states))


def _with_gaps(fitted: Fitted, census: Census) -> Fitted:
    """Count the rows that each node skipped, and name the nodes that skipped most."""
    nodes = dict(fitted.nodes)
    for name, node in fitted.nodes.items():
        continuous = isinstance(node, Gaussian | ConditionalGaussian)
        if continuous and not census.incomplete.isdisjoint((name, *node.parents)):
            skipped = count(census.weight - (node.rows or 0))
            nodes[name] = replace(node, details={**node.details, "skipped_rows": skipped})
    skips = {n: rows for n, node in nodes.items() if (rows := node.details.get("skipped_rows"))}
    if not skips:
        return fitted
    worst = max(skips, key=skips.__getitem__)
    message = (
        f"Values are missing, so {len(skips):,} of the nodes skipped rows; {worst!r} skipped the "
        f"most, {skips[worst]:,.0f} ({skips[worst] / census.weight:.1%}). That biases the fit if "
        "the gaps depend on other columns; --method ls with --missing em does not."
    )
    finding = Finding("gaps", None, message, {"columns": sorted(census.incomplete)})
    return replace(fitted, nodes=nodes, findings=(*fitted.findings, finding))

"""What a fit can claim about its own error, or why it can claim nothing."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from dbn.errors import listing
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.divergence import total_variation_bound
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.planning.error_law import Method, discrete_terms, quantile, regression_terms
from dbn.stats.arrays import Floats

CONFIDENCE = 0.95

_OBSTACLES = {
    "not_converged": "The fit did not converge",
    "collapsed": "A class collapsed",
    "unidentified": "The data does not identify every parameter",
    "outliers": "Gross outliers drive the fit",
    "exact": "Any error is an infinite KL where a node is an exact function of its parents",
    "collinear": "Collinear parents leave coefficients undetermined",
    "empty_cases": "Some configurations of parents have too few rows to be estimated",
}
"""By kind of finding."""


def accuracy(network: Network) -> dict[str, Any]:
    """The KL and total variation that sampling error stays below, as JSON values."""
    method = _method(network)
    if reason := next(_obstacles(network, method), None):
        return {"kl": None, "tv": None, "reason": reason}
    names, means, variances = _terms(network, method)
    kl = quantile(means.sum(), variances.sum(), 1 - CONFIDENCE)
    if math.isinf(kl):
        short = dict.fromkeys(np.array(names, dtype=object)[~np.isfinite(variances)])
        reason = f"There are too few rows, or too few in a batch, at {listing(short, 3)}."
        return {"kl": None, "tv": None, "reason": reason}
    return {
        "kl": kl,
        "tv": total_variation_bound(kl),
        "confidence": CONFIDENCE,
        "assumes": ", ".join(_assumptions(network, method)),
    }


def _method(network: Network) -> Method:
    options = network.fit.get("options", {})
    return Method(
        network.fit.get("method", "ls"),
        options.get("batch_size"),
        options.get("overlap", False),
        options.get("variance"),
        options.get("intercept", True),
    )


def _obstacles(network: Network, method: Method) -> Iterator[str]:
    for kind, reason in _OBSTACLES.items():
        if found := [finding for finding in network.findings if finding.kind == kind]:
            names = dict.fromkeys(finding.node for finding in found if finding.node)
            yield f"{reason} ({listing(names, 3)})." if names else f"{reason}."
    if network.hidden:
        yield "With hidden nodes the error depends on how much the other nodes reveal of them."
    if method.needs_uncorrelated_parents and not _parents_are_independent(network):
        yield (
            f"The error of {method.name} grows with the correlation between parents, "
            "which only a polytree rules out."
        )
    prior = network.fit.get("options", {}).get("prior", "jeffreys")
    kind, _, size = prior.partition(":")
    if network.states and kind == "bounded":
        yield f"The prior {prior} shifts probabilities by more than sampling error may."
    if network.states and kind == "bdeu" and float(size) ** 2 > network.fit["rows"]:
        yield f"There are too few rows to outweigh the prior {prior}."
    if unseen := [name for name, node in network.nodes.items() if _rules_out_unseen(node, prior)]:
        yield (
            f"Outcomes that never occurred at {listing(unseen, 3)} get little or no probability, "
            "so KL has no bound if they can occur."
        )


def _rules_out_unseen(node: Node, prior: str) -> bool:
    if isinstance(node, NoisyOr):
        return node.leak in (0, 1) or bool((node.strengths == 1).any())
    if isinstance(node, Table) and node.case_rows is not None and prior != "jeffreys":
        return bool((node.probabilities * node.case_rows[:, None] < 0.25).any())
    return False


def _parents_are_independent(network: Network) -> bool:
    """Whether no node has two parents that are already joined by some path before it."""
    leader = {name: name for name in network.nodes}

    def group(name: str) -> str:
        while leader[name] != name:
            leader[name] = name = leader[leader[name]]
        return name

    for name in network.graph.order:
        parents = network.nodes[name].parents
        groups = {group(parent) for parent in parents}
        if len(groups) < len(parents) and name not in network.states:
            return False
        leader |= dict.fromkeys(groups, name)
    return True


def _terms(network: Network, method: Method) -> tuple[list[str], Floats, Floats]:
    """The node, mean and variance of each term: one for a discrete node, one for a regression."""
    regressions: list[tuple[str, int, float, float]] = []
    discrete: list[tuple[str, int, float]] = []
    for name, node in network.nodes.items():
        rows = node.rows or 0.0
        if isinstance(node, Gaussian | ConditionalGaussian):
            for case in node.cases if isinstance(node, ConditionalGaussian) else [node]:
                own = case.rows or 0.0
                regressions.append((name, len(case.parents), own, own / rows if own else 1.0))
        elif isinstance(node, Table):
            discrete.append((name, node.probabilities.size - len(node.probabilities), rows))
        else:
            discrete.append((name, len(node.parents) + 1, rows))
    parents, case_rows, shares = np.array([r[1:] for r in regressions]).reshape(-1, 3).T
    means, variances = regression_terms(method, parents, case_rows)
    with np.errstate(all="ignore"):
        others = discrete_terms(*np.array([d[1:] for d in discrete]).reshape(-1, 2).T)
    return (
        [term[0] for term in regressions] + [term[0] for term in discrete],
        np.concatenate([shares * means, others[0]]),
        np.concatenate([shares**2 * variances, others[1]]),
    )


def _assumptions(network: Network, method: Method) -> Iterator[str]:
    yield "the graph is right"
    yield "rows are independent"
    if len(network.states) < len(network.nodes):
        yield "the rows kept are Gaussian" if method.name == "robust" else "noise is Gaussian"
    if any(finding.kind == "gaps" for finding in network.findings):
        yield "gaps fall completely at random"

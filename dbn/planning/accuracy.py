"""What a fit can claim about its own error, or why it can claim nothing."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from dbn.errors import listing
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.divergence import total_variation_bound
from dbn.model.gaussian import Gaussian
from dbn.model.graph import is_polytree
from dbn.model.network import Finding, Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.planning.error_law import (
    Method,
    discrete_terms,
    noisy_or_cases,
    regression_terms,
    scaled_chi_squared,
)
from dbn.stats.arrays import Floats

CONFIDENCE = 0.95
_NORMAL_QUANTILE = 1.6448536

_OBSTACLES = {
    "not_converged": "The fit did not converge",
    "collapsed": "A class collapsed",
    "unidentified": "The data does not identify every parameter",
    "outliers": "Gross outliers drive the fit",
    "exact": "Any error is an infinite KL where a node is an exact function of its parents",
    "collinear": "Collinear parents leave coefficients undetermined",
    "ties": "Most residuals are exactly 0, so the noise is not Gaussian",
    "singular_batches": "Tied values made most batches singular",
    "empty_cases": "Some configurations of parents have too few rows to be estimated",
}
"""By kind of finding."""


def accuracy(network: Network) -> dict[str, Any]:
    """The KL and total variation that sampling error stays below, as JSON values."""
    method = _method(network)
    if reason := next(_obstacles(network, method), None):
        return {"kl": None, "tv": None, "reason": reason}
    names, means, variances = _terms(network, method)
    scale, freedom = scaled_chi_squared(means.sum(), variances.sum())
    kl = scale * _chi_squared_quantile(freedom)
    if math.isinf(kl):
        worst = ~(variances < np.nanmax(variances, initial=0))
        short = dict.fromkeys(names[at] for at in np.flatnonzero(worst))
        reason = f"There are too few complete rows, or too few in a batch, at {listing(short, 3)}."
        return {"kl": None, "tv": None, "reason": reason}
    *assumptions, last = _assumptions(network, method)
    return {
        "kl": kl,
        "tv": total_variation_bound(kl),
        "confidence": CONFIDENCE,
        "assumes": f"{', '.join(assumptions)} and {last}",
    }


def _chi_squared_quantile(freedom: float) -> float:
    """Wilson and Hilferty's cube, with a term that keeps it within 1% down to half a degree.

    SciPy's exact one takes longer to import than most fits take to run.
    """
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + (_NORMAL_QUANTILE + 0.028 / freedom) * math.sqrt(spread)) ** 3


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
    if not method.has_law:
        yield f"The sampling error of {method.name} has not been worked out."
    findings = [finding for finding in network.findings if not _harmless(finding, network)]
    for kind, reason in _OBSTACLES.items():
        if found := [finding for finding in findings if finding.kind == kind]:
            names = dict.fromkeys(finding.node for finding in found if finding.node)
            yield f"{reason} ({listing(names, 3)})." if names else f"{reason}."
    if network.hidden:
        yield "With hidden nodes the error depends on how much the other nodes reveal of them."
    if method.needs_uncorrelated_parents and not is_polytree(
        {name: node.parents for name, node in network.nodes.items() if isinstance(node, Gaussian)}
    ):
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


def _harmless(finding: Finding, network: Network) -> bool:
    """A table's empty case is a rare one, and the prior keeps its error within the usual term."""
    return finding.kind == "empty_cases" and isinstance(network.nodes[finding.node or ""], Table)


def _rules_out_unseen(node: Node, prior: str) -> bool:
    if isinstance(node, NoisyOr):
        return node.leak in (0, 1) or bool((node.strengths == 1).any())
    if isinstance(node, Table) and node.case_rows is not None and prior != "jeffreys":
        return bool((node.probabilities * node.case_rows[:, None] < 0.25).any())
    return False


def _terms(network: Network, method: Method) -> tuple[list[str], Floats, Floats]:
    """The node, mean and variance of each term: one for a discrete node, one for a regression."""
    continuous, discrete = [], []
    regressions: list[float] = []
    tables: list[float] = []
    for name, node in network.nodes.items():
        rows = node.rows or 0.0
        used = _rows_used(node, rows)
        if isinstance(node, Gaussian):
            continuous.append(name)
            regressions += (len(node.parents), used, 1.0)
        elif isinstance(node, ConditionalGaussian):
            for case in node.cases:
                share = case.rows / rows if case.rows else 1.0
                continuous.append(name)
                regressions += (len(case.parents), used * share if case.rows else 0.0, share)
        else:
            discrete.append(name)
            cases = (
                len(node.probabilities)
                if isinstance(node, Table)
                else noisy_or_cases(len(node.parents))
            )
            tables += (len(node.states), cases, used)
    parents, case_rows, shares = np.array(regressions, float).reshape(-1, 3).T
    means, variances = regression_terms(method, parents, case_rows)
    others = discrete_terms(*np.array(tables, float).reshape(-1, 3).T)
    return (
        continuous + discrete,
        np.concatenate([shares * means, others[0]]),
        np.concatenate([shares**2 * variances, others[1]]),
    )


def _rows_used(node: Node, rows: float) -> float:
    """EM learns at least as much as the node's complete rows alone would tell."""
    details = node.details
    return float(details.get("complete_rows", rows) * (1 - details.get("rejected_share", 0)))


def _assumptions(network: Network, method: Method) -> Iterator[str]:
    yield "the graph is right"
    yield "rows are independent"
    if len(network.states) < len(network.nodes):
        yield "the rows kept are Gaussian" if method.name == "robust" else "noise is Gaussian"
        if not method.intercept:
            yield "every intercept is 0"
    if network.states:
        yield "the model has every state that can occur"
    if network.fit.get("options", {}).get("weights"):
        yield "a weight counts repeats of its row"
    if "em" in network.fit or any(finding.kind == "gaps" for finding in network.findings):
        yield "gaps fall completely at random"

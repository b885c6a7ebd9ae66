"""Share the log-likelihood of each connected group of gaps among the observed nodes around it.

A node gets its expected log-probability given its parents. What remains, the price of the gaps
themselves, is split evenly, so the parts add up and a lone observed node gets the exact marginal.
"""

import math

from dbn.inference.structure import HOLDS, NOISY_OR, Records
from dbn.inference.workspace import GAP, OBSERVED, Model, Results, Workspace, step


@step
def _leader(variables: Records, number: int) -> int:
    while variables[number].group != number:
        variables[number].group = variables[variables[number].group].group
        number = variables[number].group
    return number


@step
def _fit_noisy_or(model: Model, work: Workspace, number: int) -> None:
    """With each parent that is a gap active at its posterior probability."""
    node, variable = model.nodes[number], work.variables[number]
    off = math.exp(work.logs[node.cell])
    for link in model.links[node.discrete : node.itself]:
        active = work.values[link.node]
        if work.status[link.node] == GAP:
            active = work.beliefs[model.nodes[link.node].belief + 1]
        off *= 1 + active * math.expm1(work.logs[node.cell + link.stride + HOLDS])
    on = work.values[number] if work.status[number] == OBSERVED else work.beliefs[node.belief + 1]
    log_off, log_on = math.log(max(off, 1e-300)), math.log(max(1 - off, 1e-300))
    variable.fit = on * log_on + (1 - on) * log_off
    variable.surprise = max(log_on, log_off) - variable.fit


@step
def attribute(model: Model, work: Workspace, results: Results, row: int, weight: float) -> None:
    variables, families = work.variables, work.families[: work.used[0].families]
    for number in families:
        variables[number].group = number
    for number in families:
        node, variable = model.nodes[number], variables[number]
        if node.kind == NOISY_OR:
            _fit_noisy_or(model, work, number)
        for link in model.links[node.discrete : node.itself]:
            if work.status[link.node] == GAP:
                variables[_leader(variables, link.node)].group = _leader(variables, number)
        # From here on, `evidence` and `unclaimed` are what is left to split.
        variable.observed = work.status[number] == OBSERVED
        variable.evidence -= variable.fit if variable.observed else 0.0
        variable.unclaimed = 0.0 if variable.observed else variable.surprise

    for number in families:
        variable, leader = variables[number], variables[_leader(variables, number)]
        if variable.group != number:
            leader.observed += variable.observed
            leader.evidence += variable.evidence
            leader.unclaimed += variable.unclaimed

    for number in families:
        if work.status[number] == OBSERVED:
            variable, leader = variables[number], variables[_leader(variables, number)]
            log = variable.fit + leader.evidence / leader.observed
            surprise = variable.surprise + leader.unclaimed / leader.observed
            if not log > -math.inf:
                log, surprise = -math.inf, math.inf
            results.node_logs[number] += weight * log
            if len(results.surprises) and surprise > results.surprises[row]:
                results.surprises[row], results.culprits[row] = surprise, number

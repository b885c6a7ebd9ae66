"""Discrete gaps: bucket elimination in logarithms, and a sweep back for the posteriors.

A message is a factor like any other, so the sweep back is one rule: a clique's posterior is its
conditional table times the mass of its message, and it hands that mass on to its own factors.
"""

import math

from dbn.inference.ordering import add_variable, earliest, join, order_pending
from dbn.inference.workspace import GAP, NONE, OBSERVED, Model, Workspace, stage, step


@step
def open_factor(work: Workspace, base: int, table: int) -> int:
    """Start a factor. `table` is the node whose fit it measures, or NONE."""
    used = work.used[0]
    factor = work.factors[used.factors]
    factor.base, factor.table = base, table
    factor.first = factor.last = used.scopes
    used.factors += 1
    return int(used.factors - 1)


@step
def attach(work: Workspace, number: int, stride: int) -> None:
    """Give the newest factor a variable. One that is observed just picks out its cells."""
    used = work.used[0]
    factor = work.factors[used.factors - 1]
    if work.status[number] == OBSERVED:
        factor.base += stride * int(work.values[number])
    else:
        work.scopes[used.scopes].variable, work.scopes[used.scopes].stride = number, stride
        used.scopes += 1
        factor.last = used.scopes


@step
def close_factor(work: Workspace, owner: int) -> None:
    """Drop the newest factor if it has no gap: its one cell is certain."""
    used = work.used[0]
    factor = work.factors[used.factors - 1]
    if factor.first == factor.last:
        work.variables[owner].evidence += work.logs[factor.base]
        work.mass[factor.base] += used.weight
        used.factors -= 1


@step
def allocate(work: Workspace, cells: int) -> int:
    base = int(work.used[0].cells)
    for cell in range(base, base + cells):
        work.logs[cell] = work.mass[cell] = 0.0
    work.used[0].cells += cells
    return base


@step
def add_table(model: Model, work: Workspace, number: int) -> None:
    node = model.nodes[number]
    open_factor(work, node.cell, number)
    for at in range(node.discrete, node.itself + 1):
        link = model.links[at]
        attach(work, link.node, 1 if at == node.itself else link.stride * node.size)


@step
def add_noisy_or(model: Model, work: Workspace, number: int) -> None:
    """A chain through the parents that may be active, built from the node back to the leak.

    A node that is off was off all along its chain, which leaves each parent a factor of its own.
    """
    node = model.nodes[number]
    off = work.status[number] == OBSERVED and work.values[number] == 0
    after = number
    for at in range(node.itself - 1, node.discrete - 1, -1):
        link = model.links[at]
        if work.status[link.node] == OBSERVED and work.values[link.node] == 0:
            continue
        before = work.variables[number].chain + at - node.discrete
        work.status[before], work.values[before] = OBSERVED if off else GAP, 0
        open_factor(work, node.cell + link.stride, NONE)
        for member, stride in ((before, 4), (link.node, 2), (after, 1)):
            attach(work, member, stride)
        close_factor(work, number)
        after = before
    open_factor(work, node.cell, NONE)
    attach(work, after, 1)
    close_factor(work, number)


@step
def _file(work: Workspace, at: int) -> None:
    factor = work.factors[at]
    variable = work.variables[earliest(work.variables, work.scopes, factor.first, factor.last)]
    factor.next, variable.bucket = variable.bucket, at


@stage
def plan(work: Workspace) -> bool:
    """Order the variables of the row's factors. False past the limit."""
    for factor in work.factors[: work.used[0].factors]:
        for at in range(factor.first, factor.last):
            add_variable(work, work.scopes[at].variable)
        if not join(work, work.scopes, factor.first, factor.last):
            return False
    if not order_pending(work):
        return False
    for at in range(work.used[0].factors):
        _file(work, at)
    return True


@step
def _map_cells(work: Workspace, number: int, at: int) -> None:
    """For each cell of a variable's clique, where a factor of its bucket has the same states."""
    factor, variable, cell_map = work.factors[at], work.variables[number], work.cell_map
    for member in work.scopes[factor.first : factor.last]:
        work.variables[member.variable].stride = member.stride
    cell_map[0], filled = factor.base, 1
    for i in range(variable.first - 1, variable.last):
        member = variable if i < variable.first else work.variables[work.neighbours[i].variable]
        for cell in range(filled * (member.size - 1)):
            cell_map[filled + cell] = cell_map[cell] + member.stride
        filled *= member.size
        member.stride = 0


@step
def eliminate(work: Workspace, number: int) -> None:
    """Sum a variable out. Its clique is left holding P(variable | neighbours)."""
    variable, logs = work.variables[number], work.logs
    message = open_factor(work, work.used[0].cells, NONE)
    cases = 1
    for at in range(variable.first, variable.last):
        neighbour = work.neighbours[at].variable
        attach(work, neighbour, cases)
        cases *= work.variables[neighbour].size
    variable.cells = cases * variable.size
    variable.message = allocate(work, cases)
    variable.clique = allocate(work, variable.cells)

    at = variable.bucket
    while at != NONE:
        _map_cells(work, number, at)
        for cell in range(variable.cells):
            logs[variable.clique + cell] += logs[work.cell_map[cell]]
        at = work.factors[at].next

    for case in range(cases):
        first = variable.clique + case * variable.size
        top, total = -math.inf, 0.0
        for cell in range(first, first + variable.size):
            top = max(top, logs[cell])
        for cell in range(first, first + variable.size):
            logs[cell] = math.exp(logs[cell] - top) if top > -math.inf else 0.0
            total += logs[cell]
        for cell in range(first, first + variable.size):
            logs[cell] /= max(total, 1.0)
        logs[variable.message + case] = top + math.log(total)
    if variable.first < variable.last:
        _file(work, message)
    close_factor(work, variable.owner)


@step
def distribute(model: Model, work: Workspace, number: int, scoring: bool) -> None:
    """Find a clique's posterior, once that of its neighbours is known, and pass it down."""
    variable, logs, mass = work.variables[number], work.logs, work.mass
    is_node = number == variable.owner
    belief = model.nodes[variable.owner].belief
    for state in range(variable.size):
        total = 0.0
        for case in range(variable.cells // variable.size):
            cell = variable.clique + case * variable.size + state
            mass[cell] = logs[cell] * mass[variable.message + case]
            total += mass[cell]
        if is_node:
            work.beliefs[belief + state] = total

    at = variable.bucket
    while at != NONE:
        _map_cells(work, number, at)
        table = work.factors[at].table
        for cell in range(variable.cells):
            share, target = mass[variable.clique + cell], work.cell_map[cell]
            mass[target] += share
            if scoring and table != NONE and share > 0:
                work.variables[table].fit += share * logs[target]
                work.variables[table].surprise += share * model.surprises[target]
        at = work.factors[at].next

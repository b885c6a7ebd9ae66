"""The order of elimination: greedily, the variable whose neighbours have the fewest joint states.

Variables that share a factor are joined by an edge. Eliminating one joins all its neighbours, and
records them as `neighbours[variable.first : variable.last]`. Both kinds of variable use this.
"""

import math

from dbn.inference.structure import Records
from dbn.inference.workspace import BUCKETS, MAX_CELLS, NONE, Workspace, step
from dbn.stats.arrays import Floats


@step
def _bucket(low: int, high: int) -> int:
    return (low * 40_503 + high) % BUCKETS


@step
def find_edge(buckets: Records, edges: Records, one: int, other: int) -> int:
    low, high = min(one, other), max(one, other)
    at = int(buckets[_bucket(low, high)])
    while at != NONE and (edges[at].low != low or edges[at].high != high):
        at = edges[at].next_in_bucket
    return at


@step
def forget_edges(work: Workspace) -> None:
    for at in range(work.used[0].edges):
        work.buckets[_bucket(work.edges[at].low, work.edges[at].high)] = NONE
    work.used[0].edges = 0


@step
def add_variable(work: Workspace, number: int) -> bool:
    """Queue a variable for elimination. False if this row has it already."""
    used, variable = work.used[0], work.variables[number]
    if variable.added == used.row:
        return False
    variable.added, variable.slot = used.row, used.pending
    variable.edges = variable.bucket = variable.rank = NONE
    variable.cost = variable.bits
    work.pending[used.pending] = number
    used.pending += 1
    return True


@step
def join(work: Workspace, members: Records, first: int, last: int) -> bool:
    """Make a clique of `members[first:last]`. False if that is past the limit."""
    used = work.used[0]
    for i in range(first, last):
        for j in range(first, i):
            one, other = members[i].variable, members[j].variable
            if find_edge(work.buckets, work.edges, one, other) != NONE:
                continue
            if used.edges == len(work.edges):
                return False
            edge = work.edges[used.edges]
            edge.low, edge.high = min(one, other), max(one, other)
            low, high = work.variables[edge.low], work.variables[edge.high]
            bucket = _bucket(edge.low, edge.high)
            edge.next_of_low, edge.next_of_high = low.edges, high.edges
            edge.next_in_bucket = work.buckets[bucket]
            low.edges = high.edges = work.buckets[bucket] = used.edges
            low.cost += high.bits
            high.cost += low.bits
            used.edges += 1
    return True


@step
def _set_cost(costs: Floats, leaf: int, cost: float) -> None:
    """`costs` is a tournament: entry i is the smaller of entries 2i and 2i + 1."""
    costs[leaf] = cost
    while leaf > 1:
        leaf //= 2
        costs[leaf] = min(costs[2 * leaf], costs[2 * leaf + 1])


@step
def order_pending(work: Workspace) -> bool:
    """Append the queued variables to `order`. False, with the rest unranked, past the limit."""
    used, costs, count = work.used[0], work.costs, work.used[0].pending
    for slot in range(count):
        costs[count + slot] = work.variables[work.pending[slot]].cost
    for at in range(count - 1, 0, -1):
        costs[at] = min(costs[2 * at], costs[2 * at + 1])

    for _ in range(count):
        leaf = 1
        while leaf < count:
            leaf = 2 * leaf + (costs[2 * leaf] != costs[leaf])
        _set_cost(costs, leaf, math.inf)
        number = work.pending[leaf - count]
        variable = work.variables[number]

        variable.first, at, cells = used.neighbours, variable.edges, float(variable.size)
        while at != NONE:
            edge = work.edges[at]
            other = edge.low + edge.high - number
            if work.variables[other].rank == NONE:
                work.neighbours[used.neighbours].variable = other
                work.neighbours[used.neighbours].edge = at
                used.neighbours += 1
                cells *= work.variables[other].size
            at = edge.next_of_low if edge.low == number else edge.next_of_high
        variable.last = used.neighbours
        used.work += cells
        if used.work > MAX_CELLS or not join(work, work.neighbours, variable.first, variable.last):
            return False

        variable.rank = used.ordered
        work.order[used.ordered] = number
        used.ordered += 1
        for at in range(variable.first, variable.last):
            neighbour = work.variables[work.neighbours[at].variable]
            neighbour.cost -= variable.bits
            _set_cost(costs, count + neighbour.slot, neighbour.cost)
    used.pending = 0
    return True


@step
def earliest(variables: Records, members: Records, first: int, last: int) -> int:
    """Which of `members[first:last]` is eliminated first."""
    best = members[first].variable
    for at in range(first + 1, last):
        if variables[members[at].variable].rank < variables[best].rank:
            best = members[at].variable
    return int(best)

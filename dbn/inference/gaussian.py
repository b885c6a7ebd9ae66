"""Continuous gaps: a sparse triangular factor of their precision, for given discrete parents.

Each family is one weighted equation in the gaps. Rotating the equations into the factor (Givens
without square roots) never forms the precision, so nearly exact nodes lose no digits.
"""

import math

import numpy as np

from dbn.inference.ordering import find_edge
from dbn.inference.structure import Records
from dbn.inference.workspace import NONE, OBSERVED, Model, Results, Workspace, step

TWO_PI = 2 * math.pi


@step
def _case(model: Model, work: Workspace, number: int) -> int:
    node, case = model.nodes[number], 0
    for link in model.links[node.discrete : node.continuous]:
        case += link.stride * int(work.values[link.node])
    return case


@step
def _rotate_in(work: Workspace, lead: int, target: float, weight: float) -> float:
    """Absorb the equation `terms . gaps = target`. Returns the weighted square left unexplained."""
    variables = work.variables
    while lead != NONE:
        variable = variables[lead]
        term, variable.term = variable.term, 0.0
        precision = variable.precision + weight * term * term
        keep, gain = 1.0, 0.0
        if precision > 0:
            keep, gain = variable.precision / precision, weight * term / precision
        variable.precision, weight = precision, weight * keep
        variable.target, target = (
            keep * variable.target + gain * target,
            target - term * variable.target,
        )
        lead = NONE
        for neighbour in work.neighbours[variable.first : variable.last]:
            other = variables[neighbour.variable]
            left = other.term - term * neighbour.slope if weight > 0 else 0.0
            neighbour.slope = keep * neighbour.slope + gain * other.term
            other.term = left
            if left != 0 and (lead == NONE or other.rank < variables[lead].rank):
                lead = neighbour.variable
    return weight * target * target


@step
def integrate(model: Model, work: Workspace, at: int) -> float:
    """The log density of a piece's families, with its continuous gaps integrated out."""
    piece, variables = work.pieces[at], work.variables
    for number in work.order[piece.first : piece.last]:
        variable = variables[number]
        variable.precision = variable.target = 0.0
        for neighbour in work.neighbours[variable.first : variable.last]:
            neighbour.slope = 0.0

    log = 0.0
    for number in work.families[piece.first_family : piece.last_family]:
        node, case = model.nodes[number], _case(model, work, number)
        width = node.itself - node.continuous + 2
        equation = node.equation + case * width
        target, lead = -model.equations[equation], NONE
        for i in range(1, width):
            member = model.links[node.continuous + i - 1].node
            if work.status[member] == OBSERVED:
                target -= model.equations[equation + i] * work.values[member]
            else:
                variables[member].term = model.equations[equation + i]
                if lead == NONE or variables[member].rank < variables[lead].rank:
                    lead = member
        left = _rotate_in(work, lead, target, model.precisions[node.case + case])
        log += model.peaks[node.case + case] - left / 2
    for number in work.order[piece.first : piece.last]:
        log += math.log(TWO_PI / variables[number].precision) / 2
    return log


@step
def _covariance(
    variables: Records, buckets: Records, edges: Records, one: int, other: int
) -> float:
    if one == other:
        return float(variables[one].variance)
    return float(edges[find_edge(buckets, edges, one, other)].covariance)


@step
def solve(model: Model, work: Workspace, at: int, share: float) -> None:
    """After `integrate`: the gaps' means, and their covariances along edges (Takahashi's rule)."""
    piece, variables = work.pieces[at], work.variables
    for rank in range(piece.last - 1, piece.first - 1, -1):
        number = work.order[rank]
        variable = variables[number]
        mean, variable.variance = variable.target, 1 / variable.precision
        for one in work.neighbours[variable.first : variable.last]:
            covariance = 0.0
            for other in work.neighbours[variable.first : variable.last]:
                covariance -= other.slope * _covariance(
                    variables, work.buckets, work.edges, one.variable, other.variable
                )
            work.edges[one.edge].covariance = covariance
            variable.variance -= one.slope * covariance
            mean -= one.slope * work.values[one.variable]
        work.values[number] = mean

        # The mixture's mean and variance so far, updated without a difference of large squares.
        belief = model.nodes[number].belief
        variable.share += share
        part, shift = share / variable.share, mean - work.beliefs[belief]
        work.beliefs[belief] += part * shift
        work.beliefs[belief + 1] = part * variable.variance + (1 - part) * (
            work.beliefs[belief + 1] + part * shift * shift
        )


@step
def expect(model: Model, work: Workspace, results: Results, number: int, share: float) -> None:
    """After `solve`: add a family's expected fit and products, at the posterior weight `share`."""
    node, case = model.nodes[number], _case(model, work, number)
    width = node.itself - node.continuous + 2
    equation, links = node.equation + case * width, node.continuous - 1
    sums, first, last = results.sums, node.sums + case * width * width, width - 1

    residual, blur = model.equations[equation], 0.0
    for i in range(1, width):
        one = model.links[links + i].node
        residual += model.equations[equation + i] * work.values[one]
        if work.status[one] == OBSERVED:
            continue
        with_residual = 0.0
        for j in range(1, width):
            other = model.links[links + j].node
            if work.status[other] != OBSERVED:
                covariance = _covariance(work.variables, work.buckets, work.edges, one, other)
                with_residual += model.equations[equation + j] * covariance
                if len(sums) and i <= j < last:
                    sums[first + i * width + j] += share * covariance
        blur += model.equations[equation + i] * with_residual
        if len(sums) and i < last:
            sums[first + i * width + last] += share * with_residual

    half_precision = model.precisions[node.case + case] / 2
    variable = work.variables[number]
    variable.fit += share * (model.peaks[node.case + case] - half_precision * (residual**2 + blur))
    variable.surprise += share * half_precision * residual**2
    if len(sums):
        point = work.point
        point[0], point[last] = 1.0, residual
        for i in range(1, last):
            parent = model.links[links + i].node
            point[i] = work.values[parent] - results.centres[parent]
        for i in range(width):
            # Unsigned indices need no check for a count from the end, so the loop vectorises.
            at, term = np.uint64(first + i * width), share * point[i]
            for k in range(np.uint64(i), np.uint64(width)):
                sums[at + k] += term * point[k]
        sums[first + last * width + last] += share * blur

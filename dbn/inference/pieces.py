"""Pieces: Gaussian families that continuous gaps tie together, solved for each discrete case.

With its continuous gaps integrated out, a piece is one more factor over its discrete gaps. So a
mixture costs the joint states of one piece's parents, and follows the treewidth between pieces.
"""

from dbn.inference.discrete import allocate, attach, open_factor
from dbn.inference.gaussian import expect, integrate, solve
from dbn.inference.ordering import add_variable, join, order_pending
from dbn.inference.workspace import (
    BARREN,
    GAP,
    MAX_CELLS,
    NONE,
    Model,
    Results,
    Workspace,
    stage,
    step,
)


@step
def visit(work: Workspace, number: int) -> bool:
    """List a node's family among the row's. False if it is there already, or is left out."""
    used, variable = work.used[0], work.variables[number]
    if variable.visited == used.row or work.status[number] == BARREN:
        return False
    variable.visited = used.row
    variable.evidence = variable.fit = variable.surprise = 0.0
    work.families[used.families] = number
    used.families += 1
    return True


@stage
def _connect(model: Model, work: Workspace, number: int) -> bool:
    """Join a family's continuous gaps, and visit the other families that they are in."""
    node, first = model.nodes[number], work.used[0].scopes
    last = first
    for link in model.links[node.continuous : node.itself + 1]:
        if work.status[link.node] == GAP:
            work.scopes[last].variable = link.node
            last += 1
            if add_variable(work, link.node):
                gap = model.nodes[link.node]
                work.variables[link.node].share = 0.0
                work.beliefs[gap.belief] = work.beliefs[gap.belief + 1] = 0.0
                for family in model.links[gap.itself : gap.end]:
                    visit(work, family.node)
    return join(work, work.scopes, first, last)


@step
def _sort_families(model: Model, work: Workspace, at: int) -> None:
    """By their earliest gap. An equation then stops where the factor is still empty."""
    piece, variables = work.pieces[at], work.variables
    for number in work.families[piece.first_family : piece.last_family]:
        node, rank = model.nodes[number], piece.last
        for link in model.links[node.continuous : node.itself + 1]:
            if work.status[link.node] == GAP:
                rank = min(rank, variables[link.node].rank)
        lead = variables[work.order[rank]]
        variables[number].next_family, lead.bucket = lead.bucket, number
    filled = piece.first_family
    for lead in work.order[piece.first : piece.last]:
        number = variables[lead].bucket
        while number != NONE:
            work.families[filled] = number
            filled += 1
            number = variables[number].next_family


@step
def _select(work: Workspace, at: int, case: int) -> None:
    factor = work.factors[work.pieces[at].factor]
    for member in work.scopes[factor.first : factor.last]:
        work.values[member.variable] = case // member.stride % work.variables[member.variable].size


@stage
def add_piece(model: Model, work: Workspace) -> bool:
    """Grow a piece from the family last visited, and make its factor. False past the limit."""
    used = work.used[0]
    at, piece = used.pieces, work.pieces[used.pieces]
    used.pieces += 1
    used.all_pieces += 1
    piece.first_family = piece.last_family = used.families - 1
    while piece.last_family < used.families:
        if not _connect(model, work, work.families[piece.last_family]):
            return False
        piece.last_family += 1
    piece.first = used.ordered
    if used.pending and not order_pending(work):
        return False
    piece.last = used.ordered
    if piece.last - piece.first > 1:
        _sort_families(model, work, at)

    piece.factor, piece.cases = open_factor(work, used.cells, NONE), 1
    for number in work.families[piece.first_family : piece.last_family]:
        node = model.nodes[number]
        for link in model.links[node.discrete : node.continuous]:
            parent = work.variables[link.node]
            if work.status[link.node] == GAP and parent.scoped != used.all_pieces:
                parent.scoped = used.all_pieces
                attach(work, link.node, piece.cases)
                piece.cases = min(piece.cases * parent.size, MAX_CELLS + 1)
    factor = work.factors[piece.factor]
    if factor.first == factor.last:
        used.factors -= 1
        piece.factor = NONE
        work.variables[work.families[piece.first_family]].evidence += integrate(model, work, at)
        return True

    used.work += piece.cases * (piece.last_family - piece.first_family)
    if used.work > MAX_CELLS:
        for member in work.scopes[factor.first : factor.last]:
            add_variable(work, member.variable)  # So that the refusal can name them.
        return False
    allocate(work, piece.cases)
    for case in range(piece.cases):
        _select(work, at, case)
        work.logs[factor.base + case] = integrate(model, work, at)
    return True


@stage
def finish_piece(model: Model, work: Workspace, results: Results, at: int) -> None:
    """Average over the cases of a piece, once the discrete posteriors have weighed them."""
    piece = work.pieces[at]
    for case in range(piece.cases):
        share = work.used[0].weight
        if piece.factor != NONE:
            share = work.mass[work.factors[piece.factor].base + case]
            if share == 0:
                continue
            _select(work, at, case)
            if piece.first < piece.last:
                integrate(model, work, at)
        solve(model, work, at, share)
        for number in work.families[piece.first_family : piece.last_family]:
            expect(model, work, results, number, share)

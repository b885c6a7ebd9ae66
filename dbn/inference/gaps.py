"""The kernel for the families that have a gap: one exact inference for each row."""

import math

from dbn.inference.attribution import attribute
from dbn.inference.discrete import add_noisy_or, add_table, distribute, eliminate, plan
from dbn.inference.ordering import forget_edges
from dbn.inference.pieces import add_piece, finish_piece, visit
from dbn.inference.structure import GAUSSIAN, NOISY_OR, TABLE
from dbn.inference.workspace import (
    BARREN,
    GAP,
    NONE,
    OBSERVED,
    TILE,
    Model,
    Results,
    Workspace,
    stage,
    step,
)
from dbn.stats.arrays import Codes, Floats, Ints, lean_kernel


@step
def _find_gaps(model: Model, work: Workspace, row: Floats, wanted: Ints) -> int:
    """Load a row, children first, and list in `gaps` those that matter."""
    count = 0
    for number in range(len(row) - 1, -1, -1):
        work.values[number], work.status[number] = row[number], OBSERVED
        if math.isnan(row[number]):
            node, matters = model.nodes[number], wanted[number] != NONE
            for link in model.links[node.itself + 1 : node.end]:
                matters |= work.status[link.node] != BARREN
            work.status[number] = GAP if matters else BARREN
            work.gaps[count] = number
            count += matters
    return count


@stage
def _start_row(model: Model, work: Workspace, weight: float) -> None:
    forget_edges(work)
    used = work.used[0]
    used.row += 1
    used.weight, used.work, used.cells = weight, 0.0, len(model.surprises)
    used.families = used.ordered = used.neighbours = used.factors = used.scopes = used.pieces = 0


@lean_kernel
def solve_rows(
    model: Model,
    work: Workspace,
    results: Results,
    values: Floats,
    codes: Codes,
    columns: Ints,
    weights: Floats,
    wanted: Ints,
    chained: Ints | None,
    discrete: bool | None,
    continuous: bool | None,
    scoring: bool | None,
) -> bool:
    """Add every family with a gap, and those of `chained`, to the results. False past the limit.

    `wanted` has, for each node, its first row in `results.beliefs`, or NONE. The last four are None
    where the network has no such node, or no score is wanted: numba then compiles no code for it.
    """
    used = work.used[0]
    tile, every_row = work.tile, False
    if chained is not None:
        every_row = len(chained) > 0
    for row in range(len(weights)):
        if row % TILE == 0:
            _load_tile(model, tile, values, codes, columns, row)
        gaps = _find_gaps(model, work, tile[row % TILE], wanted)
        if not gaps and not every_row:
            continue
        _start_row(model, work, weights[row] if len(results.centres) else 1.0)

        if chained is not None:
            for number in chained:
                if visit(work, number):
                    add_noisy_or(model, work, number)
        for gap in work.gaps[:gaps]:
            for link in model.links[model.nodes[gap].itself : model.nodes[gap].end]:
                if not visit(work, link.node):
                    continue
                kind = model.nodes[link.node].kind
                if discrete is not None and kind == TABLE:
                    add_table(model, work, link.node)
                if chained is not None and kind == NOISY_OR:
                    add_noisy_or(model, work, link.node)
                if continuous is not None and kind == GAUSSIAN and not add_piece(model, work):
                    return False

        if discrete is not None:
            first = used.ordered
            if used.factors and not plan(work):
                return False
            for rank in range(first, used.ordered):
                eliminate(work, work.order[rank])
            for rank in range(used.ordered - 1, first - 1, -1):
                distribute(model, work, work.order[rank], len(results.node_logs) > 0)
        if continuous is not None:
            for at in range(used.pieces):
                finish_piece(model, work, results, at)

        for number in work.families[: used.families]:
            results.row_logs[row] += work.variables[number].evidence
        if scoring is not None:
            attribute(model, work, results, row, weights[row])
        for gap in work.gaps[:gaps]:
            if wanted[gap] != NONE:
                node = model.nodes[gap]
                possible = node.size or work.variables[gap].share > 0
                for i in range(node.size or 2):
                    belief = work.beliefs[node.belief + i]
                    results.beliefs[wanted[gap] + i, row] = belief if possible else math.nan
    return True


@step
def _load_tile(
    model: Model, tile: Floats, values: Floats, codes: Codes, columns: Ints, start: int
) -> None:
    """Turn a few rows from columns into rows, with NaN for every kind of gap."""
    for number in range(len(columns)):
        column = columns[number]
        for i in range(min(TILE, max(values.shape[1], codes.shape[1]) - start)):
            if not model.nodes[number].size:
                tile[i, number] = values[column, start + i]
            else:
                code = codes[column, start + i]
                tile[i, number] = code if code >= 0 else math.nan

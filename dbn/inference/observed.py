"""The kernel for the families without a gap, which needs no inference and runs down columns."""

import math

import numpy as np

from dbn.inference.structure import HOLDS, NOISY_OR, TABLE
from dbn.inference.workspace import Model, Results
from dbn.stats.arrays import Codes, Floats, Ints, kernel

TILE = 512


@kernel
def score_observed(
    model: Model,
    logs: Floats,
    results: Results,
    values: Floats,
    codes: Codes,
    columns: Ints,
    weights: Floats,
    numbers: Ints,
) -> None:
    """Add the log-probabilities of the given nodes, in the rows where their family is complete."""
    terms, surprises = np.empty(TILE), np.empty(TILE)
    cases, complete = np.empty(TILE, np.int64), np.empty(TILE, np.bool_)
    for start in range(0, len(weights), TILE):
        stop = min(start + TILE, len(weights))
        count = stop - start
        for number in numbers:
            node = model.nodes[number]
            # A family with a gap gets the term NaN, which the sums below pass over.
            if node.kind == NOISY_OR:
                for i in range(count):
                    terms[i] = logs[node.cell]
                for link in model.links[node.discrete : node.itself]:
                    holds = logs[node.cell + link.stride + HOLDS]
                    active = codes[columns[link.node], start:stop]
                    for i in range(count):
                        terms[i] += math.nan if active[i] < 0 else holds if active[i] else 0.0
                own = codes[columns[number], start:stop]
                for i in range(count):
                    off, on = terms[i], math.log(-math.expm1(terms[i]))
                    terms[i] = math.nan if own[i] < 0 else on if own[i] else off
                    surprises[i] = max(on, off) - terms[i]
            elif node.kind == TABLE or node.discrete < node.continuous:
                for i in range(count):
                    cases[i], complete[i] = 0, True
                for link in model.links[node.discrete : node.continuous]:
                    states, stride = codes[columns[link.node], start:stop], link.stride
                    for i in range(count):
                        cases[i] += stride * max(states[i], 0)
                        complete[i] &= states[i] >= 0
                if node.kind == TABLE:
                    own = codes[columns[number], start:stop]
                    for i in range(count):
                        cell = node.cell + cases[i] * node.size + max(own[i], 0)
                        terms[i] = logs[cell] if complete[i] & (own[i] >= 0) else math.nan
                        surprises[i] = model.surprises[cell]
                else:
                    width = node.itself - node.continuous + 2
                    equations = model.equations[node.equation :]
                    for i in range(count):
                        terms[i] = equations[cases[i] * width] if complete[i] else math.nan
                    for j in range(1, width):
                        member = model.links[node.continuous + j - 1].node
                        column = values[columns[member], start:stop]
                        for i in range(count):
                            terms[i] += equations[cases[i] * width + j] * column[i]
                    for i in range(count):
                        surprises[i] = model.precisions[node.case + cases[i]] / 2 * terms[i] ** 2
                        terms[i] = model.peaks[node.case + cases[i]] - surprises[i]
            else:
                own_values = values[columns[number], start:stop]
                constant = model.equations[node.equation]
                for i in range(count):
                    terms[i] = own_values[i] + constant
                for j in range(node.itself - node.continuous):
                    column = values[columns[model.links[node.continuous + j].node], start:stop]
                    slope = model.equations[node.equation + 1 + j]
                    for i in range(count):
                        terms[i] += slope * column[i]
                peak, half_precision = model.peaks[node.case], model.precisions[node.case] / 2
                for i in range(count):
                    surprises[i] = half_precision * terms[i] * terms[i]
                    terms[i] = peak - surprises[i]

            total, row_logs, row_weights = 0.0, results.row_logs[start:stop], weights[start:stop]
            for i in range(count):
                term = 0.0 if math.isnan(terms[i]) else terms[i]
                row_logs[i] += term
                total += row_weights[i] * term if row_weights[i] > 0 else 0.0
            if len(results.node_logs):
                results.node_logs[number] += total
            worst, culprits = results.surprises[start:stop], results.culprits[start:stop]
            for i in range(len(worst)):
                if surprises[i] > worst[i] and not math.isnan(terms[i]):
                    worst[i], culprits[i] = surprises[i], number

"""What each row leaves unexplained in each family."""

import numpy as np

from dbn.stats.arrays import Floats, Ints, kernel
from dbn.stats.block import Block
from dbn.stats.families import Families

_TILE = 2048


def residuals(block: Block, families: Families, coefficients: Floats) -> Floats:
    """Child minus prediction, as families by rows; NaN where the family has a gap.

    `coefficients` is flat: for each family the intercept and then the parents.
    """
    out = np.empty((len(families), len(block)))
    _subtract_predictions(block.values, families.columns, families.starts, coefficients, out)
    return out


@kernel
def _subtract_predictions(
    values: Floats, columns: Ints, starts: Ints, coefficients: Floats, out: Floats
) -> None:
    for first in range(0, values.shape[1], _TILE):
        for f in range(len(out)):
            target = out[f, first : first + _TILE]
            child, intercept = values[columns[starts[f + 1] - 1], first:], coefficients[starts[f]]
            for r in range(len(target)):
                target[r] = child[r] - intercept
            for at in range(starts[f], starts[f + 1] - 1):
                parent, slope = values[columns[at], first:], coefficients[at + 1]
                for r in range(len(target)):
                    target[r] -= slope * parent[r]

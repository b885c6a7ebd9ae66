"""What 95% intervals are made of. SciPy has these, but takes longer to import than a small fit."""

import math

NORMAL_QUANTILE = 1.959963984540054
_FEW_DEGREES = (math.inf, 12.706205, 4.302653, 3.182446, 2.776445)


def student_quantile(freedom: float) -> float:
    """Fisher's series in 1 / freedom, which from 5 degrees on is right to 2 parts in 10,000."""
    if freedom < len(_FEW_DEGREES):
        return _FEW_DEGREES[max(0, int(freedom))]
    x = 1 / freedom
    return NORMAL_QUANTILE + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)))


def wilson(share: float, rows: float) -> tuple[float, float]:
    """For a proportion. Unlike the normal interval, it has a width at 0 and at 1."""
    pull = NORMAL_QUANTILE**2 / rows
    centre, reach = share + pull / 2, math.sqrt(abs(share * (1 - share)) * pull + pull * pull / 4)
    return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))

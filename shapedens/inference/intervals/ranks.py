"""Where a true quantile lies among the ordered values, whatever the density.

Of n values, the r-th lies above the p-quantile with probability 1 − I(p; r, n + 1 − r), where I is the beta
distribution function. That makes sense for a fractional rank too, which stands between two values. So each normal
deviate has a rank, and the ranks of ±1.96 are the ends of a 95% interval that wastes none of its level.
"""

import math

import numpy as np
from scipy.special import betainc, ndtri

from shapedens.base.arrays import Floats

_SPREADS = np.linspace(-9, 9, 145)


def ranks_at(deviates: Floats, p: float, size: float) -> Floats:
    """The fractional rank, from 0 to `size` + 1, for each standard normal deviate."""
    # The ranks that are tried are even in log odds, so that they crowd toward an end where the quantile is near one.
    middle = (size * p + 0.5) / (size + 1)
    odds = math.log(middle / (1 - middle)) + _SPREADS * min(1.5 / math.sqrt((size + 1) * middle * (1 - middle)), 3)
    ranks, rest = (size + 1) / (1 + np.exp(-odds)), (size + 1) / (1 + np.exp(odds))
    above, below = betainc(rest, ranks, 1 - p), betainc(ranks, rest, p)  # `betaincc` is many times slower
    reached = np.where(above < below, ndtri(above), -ndtri(below)).clip(-40, 40)
    return (size + 1) / (1 + np.exp(-np.interp(deviates, reached, odds)))

"""How the spread of the residuals changes along a curve.

It is read from |r|^⅔, which is nearly normal (Wilson and Hilferty) and which no outlier rules.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.regression.basis import Basis
from shapedens.solvers.regression.smoother import Posterior, Smoother, VariancePrior
from shapedens.solvers.regression.templates import line_or

SETTLED = 0.3  # the range of a change in the log of the spread that is not worth another round
_POWER = 2 / 3
_NORMAL = VariancePrior(0.6, 4)  # the working responses of normal residuals have about this variance
_LEAST_PENALTY = 1e-4  # some six degrees of freedom: a rougher spread would follow the curve's own misfit
_LEAST = 0.01  # times the mean size, so that a stretch of equal responses does not get all the weight


def is_uneven(basis: Basis, residuals: Floats, effect: float) -> bool:
    """Koenker's test, at 20%, against three cosines in the ranks of the predictor."""
    sizes = np.cbrt(basis.row_weights * residuals**2)
    sizes -= sizes.mean()
    scores = basis.cosines(3) @ basis.sums(sizes)
    return bool(2 * scores @ scores > 4.64 * effect * (sizes @ sizes))


def log_spread(
    basis: Basis, residuals: Floats, leverages: Floats, means: Floats, start: Floats, effect: float
) -> Posterior:
    """The log of the rows' spread, up to a constant, by Fisher's scoring from the `start` at each bin.

    A bin counts by the share of its noise that the curve has left in it. One template is a power of the curve, whose
    coefficients are the `means`.
    """
    kept, squares = np.maximum(1 - leverages / basis.counts, 1e-3), basis.row_weights * residuals**2
    sizes = np.cbrt(squares / kept[basis.bin_of_row] + (_LEAST * np.sqrt(squares).mean()) ** 2 + 1e-24)
    typical = basis.sums(sizes) / basis.counts
    scatters = kept * np.maximum(basis.sums(sizes**2) - basis.counts * typical**2, 0)
    templates = line_or(basis, np.log(np.abs(means) + _LEAST * np.abs(means).max() + 1e-300))
    smoother = Smoother(basis, kept * basis.counts, templates, _LEAST_PENALTY)
    logs = start + math.log(smoother.weights @ (typical * np.exp(-_POWER * start)) / smoother.total) / _POWER
    for _ in range(16):
        expected = np.exp(_POWER * logs)
        working = logs + (typical / expected - 1) / _POWER
        found = Posterior(
            smoother, working, float(scatters @ (_POWER * expected) ** -2), smoother.total / effect + 1, _NORMAL
        )
        if np.ptp(step := basis.matrix @ found.coefficients - logs) < SETTLED:
            break
        logs = logs + step.clip(-1, 1)
    return found

"""How noisy the responses are along a regression curve.

The *dispersion* at a place is the variance of a response of weight 1. It is a local mean of squared residuals, so it
may change along the curve. For proportions it is also in proportion to p (1 − p).
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.estimation.curves import CurveEstimate
from shapedens.solvers.regression.smoother import even_smoother

_UNDERSMOOTHING = 12  # by which the penalty is divided, so that little bias is left
_BORROWED = 2  # residuals of the overall size that each neighbourhood is given, in case its own are all near 0
_PSEUDO_TRIALS = 4  # successes, and as many failures, that keep a proportion's variance from vanishing at 0 and 1


class Noise(NamedTuple):
    """In the design's units. Arrays but the first two have an entry for each bin."""

    smoother: Floats  # one with little bias
    coefficients: Floats  # that it gives
    dispersion: Floats
    freedom: Floats  # the degrees of freedom of the dispersion


def measure_noise(estimate: CurveEstimate) -> Noise:
    design = estimate.design
    smoother = even_smoother(design, 1 / _UNDERSMOOTHING)
    coefficients = smoother @ design.moments
    influence = design.basis @ smoother @ design.basis.T
    variances = influence**2 @ design.weights  # of the fitted values, for a dispersion of 1
    residuals = design.responses - design.spline(coefficients)(design.place(estimate.sample.rows.values[:, 0]))
    squares = design.bin_sums((design.row_weights * residuals) ** 2)
    # The part of its own noise that a residual keeps, averaged over the bin.
    kept = np.maximum(1 - design.weights / design.counts * (2 * influence.diagonal() - variances), 0.01)

    ranks = np.cumsum(design.counts) - design.counts / 2
    nearness = np.exp(-(((ranks[:, None] - ranks) / (0.8 * design.size**0.6)) ** 2) / 2)
    relative = np.ones(len(ranks))
    if estimate.is_proportion:
        fitted = estimate.curve.at_places(design.places)
        relative = fitted * (1 - fitted) + 1e-9
    expected = design.weights * kept * relative
    overall = squares.sum() / expected.sum()
    borrowed = _BORROWED * expected.sum() / design.size
    dispersion = (nearness @ squares + borrowed * overall) / (nearness @ expected + borrowed)
    if estimate.is_proportion:
        trials = 1 / (variances * max(overall * design.spread**2, 1e-12))
        steadied = (fitted * trials + _PSEUDO_TRIALS) / (trials + 2 * _PSEUDO_TRIALS)
        relative = steadied * (1 - steadied)
        if not (estimate.sample.rows.values[:, 1] % 1).any():  # a 0 or a 1 has the binomial variance, and no other
            inflation = design.weights / design.totals.sizes
            return Noise(smoother, coefficients, relative / design.spread**2 * inflation, ranks * math.inf)
    counts = design.counts * kept
    freedom = np.maximum((nearness @ counts) ** 2 / (nearness**2 @ counts), 1)
    return Noise(smoother, coefficients, np.maximum(dispersion * relative, 1e-24), freedom)

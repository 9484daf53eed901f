"""Least-squares cross-validation, and the bandwidth that it chooses for the constrained estimate itself.

The loss of a fit f at a held-out point x is ∫ f² − 2 f(x). Its mean, the risk, is the integrated squared error but
for a constant. Likelihood cannot serve, since many estimators give 0 to a point beyond their support.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.progress import progress_bar
from shapedens.data.folds import Fold
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.quadrature import gauss_legendre
from shapedens.spec.constraints.base import Constraint
from shapedens.tuning.classical import sheather_jones
from shapedens.tuning.pair_sums import PairSums

FitAt: TypeAlias = Callable[[Sample, float], Univariate]

FOLDS = 10
FEWEST_POINTS = 8
_LOG_FACTORS = math.log(2) * np.arange(-3, 4) / 3  # 0.5 to 2 times the Sheather-Jones bandwidth


def held_out_losses(fold: Fold, curve: Density, integral_of_square: float) -> Floats:
    """The loss at each held-out point, of a curve fitted to the fold's training sample."""
    return integral_of_square - 2 * curve.pdf_or_pmf(fold.held_out)


def held_out_risks(folds: list[Fold], fit_at: FitAt, widths: Floats) -> Floats:
    """The risk at each bandwidth."""
    risks = np.zeros(len(widths))
    with progress_bar(len(folds) * len(widths), "Cross-validating") as bar:
        for fold in folds:
            for k, width in enumerate(widths):
                curve = fit_at(fold.training, width)
                nodes, lengths = gauss_legendre(curve.knots, 3)
                risks[k] += fold.shares @ held_out_losses(fold, curve, lengths @ curve.pdf(nodes) ** 2)
                bar.update(1)
    return risks


def cross_validated(sums: PairSums, constraint: Constraint, fit_at: FitAt) -> float:
    """Minimise a cubic through the risks around Sheather and Jones's bandwidth, which irons out a solver's jumps."""
    widths = max(sheather_jones(sums), sums.floor) * np.exp(_LOG_FACTORS)
    widths = widths[widths >= sums.floor]
    risks = sums.unit * held_out_risks(sums.sample.folds(FOLDS, constraint.bounds), fit_at, widths * sums.unit)
    fine = np.linspace(math.log(widths[0]), math.log(widths[-1]), 201)
    return math.exp(fine[np.argmin(np.polynomial.Polynomial.fit(np.log(widths), risks, 3)(fine))])

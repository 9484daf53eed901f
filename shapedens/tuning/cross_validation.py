"""Least-squares cross-validation, and the bandwidth that it chooses for the constrained estimate itself.

The loss of a fit f at a held-out point x is ∫ f² − 2 f(x). Its mean, the risk, is the integrated squared error but
for a constant. Likelihood cannot serve, since many estimators give 0 to a point beyond their support.

In a large sample, a shape does little but level the bumps that chance puts on the KDE. So there the isotonic
regression of the KDE stands in for the solver's fit, and the cost hardly grows with n.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.progress import progress_bar
from shapedens.data.folds import Fold, folds
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.gaussian_sums import cover_between
from shapedens.densities.quadrature import gauss_legendre
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.tuning.classical import sheather_jones
from shapedens.tuning.isotonic import levelled_heights
from shapedens.tuning.pair_sums import PairSums
from shapedens.tuning.shape import symmetry_factor

FitAt: TypeAlias = Callable[[Sample, float], Univariate]

FEWEST_POINTS = 8
_MOST_FITTED = 2000  # points for which the solver itself is run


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


def isotonic_risks(sums: PairSums, folds: list[Fold], max_modes: int | None, widths: Floats) -> Floats:
    """The risk at each ascending bandwidth, in `sums.unit`, of the binned KDE made monotone between its turns.

    All curves are histograms on the same bins, half the first bandwidth wide, so the error of their steps is the same
    at each bandwidth. Where √n neighbouring values span many bandwidths, f² is negligible and there are no bins.
    """
    from scipy.ndimage import gaussian_filter1d

    origin, unit = sums.origin, widths[0] * sums.unit
    quantiles = (sums.sample.rows.quantile(np.linspace(0, 1, math.isqrt(len(sums.sample)))) - origin) / unit
    lower, upper = (bound / widths[0] for bound in sums.bounds)
    middles, step = cover_between(quantiles, lower, upper, step=0.5, reach=12.0)
    held_out = np.array([_binned((fold.held_out - origin) / unit, fold.shares, middles, step) for fold in folds])
    totals, risks = held_out.sum(axis=0), np.zeros(len(widths))
    for fold, own in zip(folds, held_out, strict=True):
        share = fold.shares.sum()
        for k, width in enumerate(widths / widths[0]):
            masses = gaussian_filter1d((totals - own) / (1 - share), width / step, mode="reflect")
            if max_modes:
                masses = levelled_heights(masses.clip(1e-300), np.ones(len(masses)), 2 * max_modes)
            risks[k] += masses @ (share * masses - 2 * own)
    return risks / (step * widths[0])


def _binned(places: Floats, shares: Floats, middles: Floats, step: float) -> Floats:
    nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, places)
    return np.bincount(nearest, shares * (np.abs(places - middles[nearest]) < 0.501 * step), len(middles)).astype(float)


def cross_validated(sums: PairSums, constraint: KernelConstraint, fit_at: FitAt) -> float:
    """Minimise a cubic through the risks at ½ to 2 times Sheather and Jones's bandwidth. It irons out their jumps."""
    sample, is_large = sums.sample, len(sums.sample) > _MOST_FITTED
    widths = max(sheather_jones(sums), sums.floor) * 2 ** np.linspace(-1, 1, 7)
    widths, turns = widths[widths >= sums.floor], folds(sample, 10, constraint.bounds)
    if is_large:
        risks = isotonic_risks(sums, turns, constraint.max_modes, widths)
    else:
        risks = sums.unit * held_out_risks(turns, fit_at, widths * sums.unit)
    fine = np.linspace(math.log(widths[0]), math.log(widths[-1]), 201)
    best = math.exp(fine[np.argmin(np.polynomial.Polynomial.fit(np.log(widths), risks, 3)(fine))])
    return best * symmetry_factor(constraint) if is_large else best

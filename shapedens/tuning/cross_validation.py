"""Least-squares cross-validation of the constrained estimate itself."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.progress import progress_bar
from shapedens.data.sample import Sample, normalised
from shapedens.densities.base import Univariate, gauss_legendre
from shapedens.spec.constraints.base import Constraint
from shapedens.tuning.classical import sheather_jones
from shapedens.tuning.pair_sums import PairSums

FitAt: TypeAlias = Callable[[Sample, float], Univariate]

FOLDS = 10
FEWEST_POINTS = 8
_LOG_FACTORS = math.log(2) * np.arange(-3, 4) / 3  # 0.5 to 2 times the Sheather-Jones bandwidth


def cross_validated(sample: PairSums, _: Constraint, fit_at: FitAt) -> float:
    """Minimise the held-out estimate of ∫ (f̂ − f)² over bandwidths around Sheather and Jones's."""
    widths = max(sheather_jones(sample), sample.floor) * np.exp(_LOG_FACTORS)
    usable = widths >= sample.floor
    risks = held_out_risks(sample, fit_at, widths[usable])
    return math.exp(_lowest(np.log(widths[usable]), risks))


def held_out_risks(sample: PairSums, fit_at: FitAt, widths: Floats) -> Floats:
    """∫ f̂² − 2 mean f̂(held-out points) for each width, averaged over the folds."""
    folds, shares = fold_numbers(len(sample.points)), sample.shares
    risks = np.zeros(len(widths))
    with progress_bar((int(folds.max()) + 1) * len(widths), "Cross-validating") as bar:
        for fold in range(folds.max() + 1):
            out = folds == fold
            training = Sample(sample.values[~out], normalised(shares[~out]))
            for k, width in enumerate(widths):
                curve = fit_at(training, width * sample.unit)
                nodes, lengths = gauss_legendre(curve.knots, 3)
                square = lengths @ curve.pdf(nodes) ** 2
                risks[k] += shares[out].sum() * square - 2 * shares[out] @ curve.pdf(sample.values[out])
                bar.update(1)
    return risks * sample.unit


def fold_numbers(count: int) -> Ints:
    """A fold for each rank: scrambled, but the same on every run and from either end.

    Dealing ranks out in turn would not do. Every held-out point would keep all its neighbours, and the
    narrowest kernel would win.
    """
    half = np.random.default_rng(0).permutation((count + 1) // 2) % FOLDS
    return np.concatenate((half, half[: count // 2][::-1]))


def _lowest(places: Floats, risks: Floats) -> float:
    """The minimum of a cubic through the risks, which irons out the jumps of a local solver."""
    fine = np.linspace(places[0], places[-1], 201)
    return float(fine[np.argmin(np.polynomial.Polynomial.fit(places, risks, 3)(fine))])

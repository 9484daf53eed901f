"""A test that several groups come from one distribution, which sees shifts, spreads and skews.

Each row is placed in the pooled distribution, as a stretch of levels between 0 and 1, and scored by the mean over that
stretch of the first Legendre polynomials. The first *component* is Wilcoxon's score, the second measures spread, the
third skew. If the groups are alike, their mean scores differ by chance alone, whatever their weights, ties or
censoring. Each component adds a chi-squared to what those before it explain, and the statistic is a weighted sum of
these, as Anderson and Darling's is. (scipy's tests of k samples take neither weights nor censoring.)
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize import brentq
from scipy.special import ndtr

from shapedens.base.arrays import Floats
from shapedens.data.censoring.turnbull import turnbull
from shapedens.data.sample import Sample
from shapedens.data.sampling.totals import Totals
from shapedens.data.tally import CellTally
from shapedens.inference.empirical import covered_pieces

_DEGREES = np.arange(1, 9)
_IMPORTANCE = 1 / _DEGREES**1.25  # Anderson and Darling's is 2 / (j (j + 1)), which sees less of spread and skew
_POOLED_ROWS = 50  # a group's own covariance is averaged with the pooled one, as if that came from so many rows
_UNSURE_COST = 3  # an effective size that is itself unsure costs what lost degrees of freedom do
_RIDGE = 1e-9 * np.eye(len(_DEGREES))  # among a few distinct values, the higher components say nothing new


def likeness_pvalue(samples: Sequence[Sample]) -> float:
    cells = [sample.rows.cells for sample in samples]
    low, high, totals = zip(*cells, strict=True)
    rows = CellTally(np.concatenate(low), np.concatenate(high), Totals.joined(totals))
    scores = _scores(rows)
    pooled = (scores.T * rows.masses) @ scores / rows.masses.sum()
    means, covariances = [], []
    for group, own in zip(totals, np.split(scores, np.cumsum([len(each) for each in low[:-1]])), strict=True):
        size = group.size
        means.append(group.masses @ own / group.masses.sum())
        blend = (size**2 * group.covariance(own.T) + _POOLED_ROWS * pooled) / (size + _POOLED_ROWS) + _RIDGE
        covariances.append(blend * (1 + _UNSURE_COST * group.size_error) / size)
    novelty = np.diag(np.linalg.cholesky(pooled + _RIDGE)) ** 2  # the variance that each component adds
    importance = _IMPORTANCE * novelty
    statistic = importance @ _successive_chi_squares(np.array(means), np.array(covariances))
    return chi_squares_sf(float(statistic), importance, len(samples) - 1)


def _scores(rows: CellTally) -> Floats:
    """For each row, the mean of each orthonormal polynomial over its stretch of the pooled levels."""
    pieces = turnbull(rows)
    levels = 2 * np.r_[0, np.cumsum(pieces.masses)] - 1
    first, stop = (levels[ends] for ends in covered_pieces(rows, pieces))
    wide = np.flatnonzero(stop - first > 1e-4)
    scores = legendre.legvander((first + stop) / 2, _DEGREES[-1])
    nodes, weights = legendre.leggauss(5)
    places = first[wide] + np.outer(1 + nodes, (stop - first)[wide] / 2)
    scores[wide] = np.tensordot(weights / 2, legendre.legvander(places, _DEGREES[-1]), 1)
    return scores[:, 1:] * np.sqrt(2 * _DEGREES + 1)


def _successive_chi_squares(means: Floats, covariances: Floats) -> Floats:
    """What each component adds to Wald's statistic for equal means, given those before it."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariances))
    white = np.einsum("gij,gj->gi", whiten, means)
    totals = []
    for count in _DEGREES:
        design, target = whiten[:, :count, :count].reshape(-1, count), white[:, :count].ravel()
        totals.append(np.sum((target - design @ np.linalg.lstsq(design, target)[0]) ** 2))
    return np.diff(totals, prepend=0)


def chi_squares_sf(statistic: float, weights: Floats, df: int) -> float:
    """P(Σ weights · χ²(df) > statistic), by the saddlepoint: within a few percent of itself, however small."""
    weights, statistic = weights / weights.max(), statistic / weights.max()
    if statistic <= 1e-6 * df:
        return 1.0

    def excess(tilt: float) -> float:
        return df * np.sum(weights / (1 - 2 * tilt * weights)) - statistic

    tilt = brentq(excess, -df * len(weights) / statistic, 0.5 - df / (4 * statistic + 4 * df), xtol=1e-15)
    tilt = math.copysign(max(abs(tilt), 1e-3 / math.sqrt(df)), tilt)  # the formula is 0 / 0 at the mean
    ratios = weights / (1 - 2 * tilt * weights)
    root = math.copysign(math.sqrt(df * np.sum(2 * tilt * ratios + np.log1p(-2 * tilt * weights))), tilt)
    wald = tilt * math.sqrt(2 * df * np.sum(ratios**2))
    return float(ndtr(-root - math.log(wald / root) / root))

"""A test that several groups come from one distribution, which sees shifts, spreads and skews.

Each row is placed in the pooled distribution, as a stretch of levels between 0 and 1, and scored by the mean over that
stretch of the first Legendre polynomials. The first *component* is Wilcoxon's score, the second measures spread, the
third skew. If the groups are alike, their mean scores differ by chance alone, whatever their weights, heaps or
censoring. Each component adds a chi-squared to what those before it explain, and the statistic is a weighted sum of
these, as Anderson and Darling's is. (scipy's tests of k samples take neither weights nor censoring.)
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtr

from shapedens.base.arrays import ANYWHERE, Floats
from shapedens.base.errors import TooLittleData
from shapedens.data.censoring.entry import entry_weights
from shapedens.data.censoring.turnbull import turnbull
from shapedens.data.sample import Sample
from shapedens.data.sampling.totals import Totals
from shapedens.data.tally import CellTally
from shapedens.inference.empirical import covered_pieces, true_cells

_DEGREES = np.arange(1, 9)
_IMPORTANCE = 1 / _DEGREES**1.25  # Anderson and Darling's is 2 / (j (j + 1)), which sees less of spread and skew
_POOLED_ROWS = 50  # a group's own covariance is averaged with the pooled one, as if that came from so many rows
_UNSURE_COST = 3  # an effective size that is itself unsure costs what lost degrees of freedom do
_TO_NORMAL = np.column_stack(([0.977, 0, 0.183, 0, 0.082, 0, 0.048, 0], np.eye(len(_DEGREES))[:, 1:]))
_STEPS = 50  # of Turnbull's iteration; scores need no more
_RIDGE = 1e-9 * np.eye(len(_DEGREES))  # among a few distinct values, the higher components say nothing new


def likeness_pvalue(samples: Sequence[Sample]) -> float:
    scores, totals = _class_scores(samples), [sample.rows.classes[1] for sample in samples]
    means = np.array([each.masses @ own / each.masses.sum() for each, own in zip(totals, scores, strict=True)])
    squares = [(own.T * each.masses) @ own for each, own in zip(totals, scores, strict=True)]
    pooled = np.sum(squares, axis=0) / sum(each.masses.sum() for each in totals)
    novelty = np.diag(np.linalg.cholesky(pooled + _RIDGE)) ** 2  # the variance that each component adds
    importance = _IMPORTANCE * novelty
    if not samples[0].design.is_independent:
        return _pvalue_by_units([sample.design for sample in samples], scores, means, importance)
    covariances = []
    for group, own in zip(totals, scores, strict=True):
        size = group.size
        blend = (size**2 * group.covariance(own.T) + _POOLED_ROWS * pooled) / (size + _POOLED_ROWS) + _RIDGE
        covariances.append(blend * (1 + _UNSURE_COST * group.size_error) / size)
    statistic = importance @ _successive_chi_squares(means, np.array(covariances))
    return chi_squares_sf(float(statistic), importance, len(samples) - 1)


def _pvalue_by_units(designs: list[Any], scores: list[Floats], means: Floats, importance: Floats) -> float:
    """Each group against all the others, with Bonferroni's adjustment. A few units cannot give more covariances.

    Each component's t statistic, given those before it, is turned into a chi-squared (Roy and Bargmann's step-down).
    The first is the normal score, since the differences of paired ranks are noisier than those of the values.
    """
    scores, means, importance = [own @ _TO_NORMAL for own in scores], means @ _TO_NORMAL, importance / _DEGREES
    sizes = np.array([design.size for design in designs])

    def parts(j: int) -> tuple[Floats, Floats, Floats]:
        return means[j], designs[j].unit_errors((scores[j] - means[j]).T), designs[j].unit_shares

    whole: list[Any] = [0.0] * 3
    for j, size in enumerate(sizes):
        whole = [total + size * part for total, part in zip(whole, parts(j), strict=True)]
    pvalues = []
    for j in range(len(designs) if len(designs) > 2 else 1):
        own = parts(j)
        rest = [(total - sizes[j] * part) / (sizes.sum() - sizes[j]) for total, part in zip(whole, own, strict=True)]
        errors, freedom = own[1] - rest[1], designs[j].units.freedom_of_difference(own[2], rest[2])
        if freedom < 1:
            continue
        count = int(np.clip(freedom - 1, 1, len(_DEGREES)))
        covariance = (errors @ errors.T + _RIDGE / sizes.sum())[:count, :count]
        squares = np.linalg.solve(np.linalg.cholesky(covariance), (own[0] - rest[0])[:count]) ** 2
        degrees = freedom - np.arange(count)
        t = np.sqrt(squares * degrees / (freedom + squares.cumsum() - squares))
        statistic = importance[:count] @ ndtri(stdtr(degrees, -t).clip(1e-300)) ** 2
        pvalues.append(chi_squares_sf(float(statistic), importance[:count], 1))
    if not pvalues:
        raise TooLittleData("The groups cannot be compared: each needs rows in at least two clusters.")
    return min(len(pvalues) * min(pvalues), 1.0)


def _class_scores(samples: Sequence[Sample]) -> list[Floats]:
    """For each sample's classes of rows, the mean of each polynomial over the pooled levels that they may lie at."""
    every = [sample.rows for sample in samples]
    masses = [rows.cells.masses for rows in every] if every[0].entry is None else _masses_if_pooled(every)
    spans = [true_cells(sample, *sample.rows.cells[:2], ANYWHERE) for sample in samples]
    _, low, high, _ = map(np.concatenate, zip(*spans, strict=True))
    shares = np.concatenate([own[cell] * parts for own, (cell, _, _, parts) in zip(masses, spans, strict=True)])
    cells = CellTally(low, high, Totals.of_counts(shares))
    pooled = turnbull(cells, _STEPS)
    levels = 2 * np.r_[0, np.cumsum(pooled.masses)] - 1
    scores = _mean_polynomials(*(levels[ends] for ends in covered_pieces(cells, pooled)))
    found = []
    stops = np.cumsum([len(cell) for cell, *_ in spans])
    for rows, (cell, _, _, parts), own in zip(every, spans, np.split(scores, stops[:-1]), strict=True):
        by_cell: Any = np.column_stack([np.bincount(cell, parts * column) for column in own.T])
        by_class = by_cell[rows.classes[0]]
        if rows.entry is not None and rows.entry_weights is not None:
            by_class -= _mean_polynomials(levels[np.searchsorted(pooled.high, rows.entry, "right")], np.ones(len(rows)))
            by_class *= (np.average(1 / rows.entry_weights, weights=rows.weights) ** -1 / rows.entry_weights)[:, None]
        found.append(by_class)
    return found


def _masses_if_pooled(groups: list[Any]) -> list[Any]:
    """Of each group's cells, weighted for the delayed entry of all the groups together."""
    given = [rows.design.totals.masses / rows.entry_weights for rows in groups]
    masses = np.concatenate([own * (rows.design.nobs / own.sum()) for rows, own in zip(groups, given, strict=True)])
    entry, exits = np.concatenate([(rows.entry, rows.values) for rows in groups], axis=1)
    masses *= entry_weights(entry, exits, masses)
    parts = np.split(masses, np.cumsum([len(rows) for rows in groups[:-1]]))
    return [np.bincount(rows.classes[0], own) for rows, own in zip(groups, parts, strict=True)]


def _mean_polynomials(first: Floats, stop: Floats) -> Floats:
    """The mean of each orthonormal polynomial over some stretches of −1 to 1."""
    wide = np.flatnonzero(stop - first > 1e-4)
    scores: Any = legendre.legvander((first + stop) / 2, _DEGREES[-1])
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

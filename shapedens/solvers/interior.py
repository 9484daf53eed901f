"""Mehrotra's interior-point method for a convex problem whose rows each involve a run of variables.

    minimise  Σ ψⱼ((S d)ⱼ)   subject to   A d + values ≥ 0   and   T d = totals

Problems in kernels' masses have far more binding rows than variables, on which an active-set method cycles. Here every
iteration factorises the one banded matrix Sᵀ diag(ψ″) S + Aᵀ diag(multiplier / slack) A, and a few dozen suffice.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean
from shapedens.solvers.penalties import SQUARE, Penalty, differentiate
from shapedens.solvers.shapes.quadratic import add_multiple, dot

_MAX_ITERATIONS = 200
_GAP = 1e-4  # the duality gap at which to stop, relative to the objective
_FEASIBLE = 1e-14  # the share of the first violations that may be left


class BandedMatrix(NamedTuple):
    """Row j has entries[j, :size[j]] for the variables from low[j] on."""

    low: Ints
    size: Ints
    entries: Floats


@lean
def _multiply(rows: BandedMatrix, vector: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = dot(rows.entries[j], vector[rows.low[j] : rows.low[j] + rows.size[j]])


@lean
def _add_transposed(rows: BandedMatrix, factors: Floats, out: Floats) -> None:
    for j in range(len(factors)):
        add_multiple(factors[j], rows.entries[j], out[rows.low[j] : rows.low[j] + rows.size[j]])


@lean
def _add_squares(rows: BandedMatrix, weights: Floats, first: Ints, band: Floats) -> None:
    """Add Aᵀ diag(weights) A to a symmetric matrix whose entry (i, k) is band[i, k − first[i]], for k ≤ i."""
    for j in range(len(weights)):
        low, entries = rows.low[j], rows.entries[j]
        for i in range(low, low + rows.size[j]):
            add_multiple(weights[j] * entries[i - low], entries, band[i, low - first[i] : i + 1 - first[i]])


@lean
def _factorise(first: Ints, band: Floats) -> None:
    """Cholesky's method in place, with the diagonal inverted. It is raised a little, lest rounding lose a pivot."""
    for i in range(len(first)):
        line, diagonal = band[i], i - first[i]
        for k in range(first[i], i):
            known = dot(line, band[k, first[i] - first[k] : k - first[k]])
            line[k - first[i]] = (line[k - first[i]] - known) * band[k, k - first[k]]
        line[diagonal] = 1 / math.sqrt((1 + 1e-14) * line[diagonal] - dot(line, line[:diagonal]))


@lean
def _substitute(first: Ints, band: Floats, vector: Floats) -> None:
    for i in range(len(first)):
        vector[i] = (vector[i] - dot(band[i], vector[first[i] : i])) * band[i, i - first[i]]
    for i in range(len(first) - 1, -1, -1):
        vector[i] *= band[i, i - first[i]]
        add_multiple(-vector[i], band[i], vector[first[i] : i])


@lean
def _longest_step(slack: Floats, slack_step: Floats, multiplier: Floats, multiplier_step: Floats) -> float:
    """How far along the steps, up to 1, the slacks and multipliers stay well above 0."""
    shrinkage = 0.995
    for j in range(len(slack)):
        shrinkage = max(shrinkage, max(-slack_step[j] / slack[j], -multiplier_step[j] / multiplier[j]))
    return 0.995 / shrinkage


@compiled
def _iterate(
    penalty: Penalty, terms: BandedMatrix, rows: BandedMatrix, values: Floats, ties: Floats, totals: Floats,
    first: Ints, bands: Floats, by_variable: Floats, by_row: Floats, by_term: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Give the share of the first violations that is left, and how far the objective may be from its least."""
    d, step, responses = by_variable[0], by_variable[1], by_variable[2:]
    slack, multiplier, slack_step, multiplier_step = by_row[0], by_row[1], by_row[2], by_row[3]
    residual, aim, weight = by_row[4], by_row[5], by_row[6]
    at, slope, curvature, change, ahead, slope_ahead = (
        by_term[0],
        by_term[1],
        by_term[2],
        by_term[3],
        by_term[4],
        by_term[5],
    )
    hessian, band, left, gap, unsettled = bands[0], bands[1], 1.0, np.inf, 0.0
    at_first = dot(slack, multiplier) + 1e-6
    differentiate(penalty, at, slope, curvature)
    for iteration in range(_MAX_ITERATIONS):
        _multiply(rows, d, residual)
        products, size = dot(slack, multiplier), dot(slope, at) + 1e-30
        gap = (products + unsettled) / size
        if (
            left < _FEASIBLE and gap < _GAP
        ) or not products < 1e12 * at_first:  # the multipliers diverge if nothing is feasible
            break
        for j in range(len(values)):
            residual[j] += values[j] - slack[j]
            weight[j], aim[j] = multiplier[j] / slack[j], 0.0
        if not iteration or penalty.kind != SQUARE:
            for i in range(len(d)):
                for k in range(i + 1 - first[i]):
                    hessian[i, k] = 0.0
            _add_squares(terms, curvature, first, hessian)
        for i in range(len(d)):
            for k in range(i + 1 - first[i]):
                band[i, k] = hessian[i, k]
        _add_squares(rows, weight, first, band)
        _factorise(first, band)
        for e in range(len(ties)):  # how d answers each equality's multiplier, while the earlier equalities hold
            for i in range(len(d)):
                responses[e, i] = ties[e, i]
            _substitute(first, band, responses[e])
            for k in range(e):
                add_multiple(-dot(ties[k], responses[e]) / dot(ties[k], responses[k]), responses[k], responses[e])
        length = 0.0
        for corrector in range(2):  # Newton's step toward slack × multiplier = aim
            for j in range(len(values)):
                multiplier_step[j] = weight[j] * residual[j] - aim[j] / slack[j]
            for i in range(len(d)):
                step[i] = 0.0
            _add_transposed(terms, slope, step)
            _add_transposed(rows, multiplier_step, step)
            _substitute(first, band, step)
            for e in range(len(ties)):
                miss = dot(ties[e], d) - totals[e] - dot(ties[e], step)
                add_multiple(miss / dot(ties[e], responses[e]), responses[e], step)
            _multiply(rows, step, slack_step)
            for j in range(len(values)):
                slack_step[j] = residual[j] - slack_step[j]
                multiplier_step[j] = aim[j] / slack[j] - multiplier[j] - weight[j] * slack_step[j]
            length = _longest_step(slack, slack_step, multiplier, multiplier_step)
            if not corrector:  # aim higher the less that step would gain, but never far below the gap that is wanted
                mean = max(products * (1 - length) ** 3, min(0.1 * max(_GAP * size, unsettled), products)) / len(values)
                for j in range(len(values)):
                    aim[j] = mean - length * slack_step[j] * multiplier_step[j]
        _multiply(terms, step, change)
        expected = 0.0  # how the slope along the step is to grow, by the model
        for j in range(len(at)):
            expected += curvature[j] * change[j] * change[j]
        unsettled = expected
        for j in range(len(values)):
            expected += weight[j] * slack_step[j] * slack_step[j]
        for _ in range(30):
            for j in range(len(at)):
                ahead[j] = at[j] - length * change[j]
            differentiate(penalty, ahead, slope_ahead, curvature)
            if dot(slope, change) - dot(slope_ahead, change) <= 1.5 * expected:
                break
            length /= 2
        for j in range(len(at)):  # a corner that was just passed shows in the secant, and not in the tangent
            if abs(ahead[j] - at[j]) > 1e-6 * abs(at[j]):
                curvature[j] = max(curvature[j], (slope_ahead[j] - slope[j]) / (ahead[j] - at[j]))
            at[j], slope[j] = ahead[j], slope_ahead[j]
        add_multiple(-length, step, d)
        add_multiple(length, slack_step, slack)
        add_multiple(length, multiplier_step, multiplier)
        left *= 1 - length
    return left, gap


class Minimum(NamedTuple):
    variables: Floats
    multipliers: Floats  # of the rows
    size: float  # Σ r ψ′(r), which is between the objective and about twice that
    converged: bool


def minimise(
    penalty: Penalty,
    terms: BandedMatrix,
    rows: BandedMatrix,
    values: Floats,
    ties: Floats,
    totals: Floats,
    force: float = 0.0,
) -> Minimum | None:
    """None if the rows cannot be met. Steps jam if the multipliers must grow far beyond `force`, where they start."""
    count = ties.shape[1]
    first = np.arange(count)
    for each in (terms, rows):
        np.minimum.at(first, (each.low + each.size - 1).clip(0), each.low)
    first = np.minimum.accumulate(first[::-1])[::-1].copy()
    bands = np.zeros((2, count, (np.arange(count) - first).max() + 1))
    by_variable, by_row, by_term = (
        np.zeros((2 + len(ties), count)),
        np.empty((7, len(values))),
        np.zeros((6, len(terms.low))),
    )
    violation = max(-values.min(), np.abs(totals).max(), 1e-9 * values.max())
    by_row[0] = np.abs(values) + violation
    by_row[1] = violation * (force or violation) / by_row[0]
    left, gap = _iterate(penalty, terms, rows, values, ties, totals, first, bands, by_variable, by_row, by_term)
    if not (left < 1e-9 and math.isfinite(gap)):
        return None
    return Minimum(by_variable[0], by_row[1], by_term[0] @ by_term[1] + 1e-300, gap < 10 * _GAP)

"""Mehrotra's interior-point method for a least-squares problem whose rows each involve a run of variables.

    minimise  ½ |S d|²   subject to   A d + values ≥ 0   and   Σ d = total

Reweighting has far more binding rows than variables, on which an active-set method cycles. Here every iteration
factorises the one banded matrix SᵀS + Aᵀ diag(multiplier / slack) A, and a few dozen iterations always suffice.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean
from shapedens.solvers.shapes.quadratic import add_multiple, dot

_MAX_ITERATIONS = 80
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
def _total(vector: Floats) -> float:
    total = 0.0
    for entry in vector:
        total += entry
    return total


@lean
def _longest_step(slack: Floats, slack_step: Floats, multiplier: Floats, multiplier_step: Floats) -> float:
    """How far along the steps, up to 1, the slacks and multipliers stay well above 0."""
    shrinkage = 0.995
    for j in range(len(slack)):
        shrinkage = max(shrinkage, max(-slack_step[j] / slack[j], -multiplier_step[j] / multiplier[j]))
    return 0.995 / shrinkage


@compiled
def _iterate(
    squares: BandedMatrix, rows: BandedMatrix, values: Floats, total: float, first: Ints, bands: Floats,
    by_variable: Floats, by_row: Floats, by_square: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Give the share of the first violations that is left, and the relative gap."""
    d, step, even = by_variable[0], by_variable[1], by_variable[2]
    slack, multiplier, slack_step, multiplier_step = by_row[0], by_row[1], by_row[2], by_row[3]
    residual, aim, weight = by_row[4], by_row[5], by_row[6]
    hessian, band, left, gap = bands[0], bands[1], 1.0, np.inf
    _add_squares(squares, by_square, first, hessian)
    for _ in range(_MAX_ITERATIONS):
        _multiply(squares, d, by_square)
        _multiply(rows, d, residual)
        products = dot(slack, multiplier)
        gap = products / (dot(by_square, by_square) + 1e-30)
        if (left < _FEASIBLE and gap < _GAP) or not products < 1e6:  # the multipliers diverge if nothing is feasible
            break
        for j in range(len(values)):
            residual[j] += values[j] - slack[j]
            weight[j], aim[j] = multiplier[j] / slack[j], 0.0
        for i in range(len(d)):
            even[i] = 1.0
            for k in range(i + 1 - first[i]):
                band[i, k] = hessian[i, k]
        _add_squares(rows, weight, first, band)
        _factorise(first, band)
        _substitute(first, band, even)
        length = 0.0
        for corrector in range(2):  # Newton's step toward slack × multiplier = aim
            for j in range(len(values)):
                multiplier_step[j] = weight[j] * residual[j] - aim[j] / slack[j]
            for i in range(len(d)):
                step[i] = 0.0
            _add_transposed(squares, by_square, step)
            _add_transposed(rows, multiplier_step, step)
            _substitute(first, band, step)
            add_multiple((_total(d) - total - _total(step)) / _total(even), even, step)
            _multiply(rows, step, slack_step)
            for j in range(len(values)):
                slack_step[j] = residual[j] - slack_step[j]
                multiplier_step[j] = aim[j] / slack[j] - multiplier[j] - weight[j] * slack_step[j]
            length = _longest_step(slack, slack_step, multiplier, multiplier_step)
            if not corrector:  # aim higher the less that step would gain, but never far below the gap that is wanted
                mean = products / len(values) * max((1 - length) ** 3, min(0.1 * _GAP / gap, 1.0))
                for j in range(len(values)):
                    aim[j] = mean - length * slack_step[j] * multiplier_step[j]
        add_multiple(-length, step, d)
        add_multiple(length, slack_step, slack)
        add_multiple(length, multiplier_step, multiplier)
        left *= 1 - length
    return left, gap


def least_squares(
    squares: BandedMatrix, rows: BandedMatrix, values: Floats, total: float, count: int
) -> tuple[Floats | None, bool]:
    """The `count` variables, or None if the rows cannot be met, and whether they are at the minimum."""
    first = np.arange(count)
    for each in (squares, rows):
        np.minimum.at(first, (each.low + each.size - 1).clip(0), each.low)
    first = np.minimum.accumulate(first[::-1])[::-1].copy()
    bands = np.zeros((2, count, (np.arange(count) - first).max() + 1))
    by_variable, by_row = np.zeros((3, count)), np.empty((7, len(values)))
    violation = max(-values.min(), abs(total), 1e-9 * values.max())
    by_row[0] = np.abs(values) + violation
    by_row[1] = violation**2 / by_row[0]
    left, gap = _iterate(squares, rows, values, total, first, bands, by_variable, by_row, np.ones(len(squares.low)))
    return by_variable[0] if left < 1e-9 and math.isfinite(gap) else None, gap < 10 * _GAP

"""A quadratic program with a diagonal Hessian and rows that each involve a run of neighbouring variables.

    minimise  gᵀd + ½ dᵀ D d   subject to the rows

Given multipliers λ, the step is d = D⁻¹(Aᵀλ − g), so the dual is solved. Its matrix A D⁻¹ Aᵀ is banded when the
rows are in order of place, and only the few active rows enter it.
"""

import math

import numpy as np

from shapedens.arrays import Floats, Ints
from shapedens.jit import inner, lean
from shapedens.shapes.rows import INEQUALITY

_RIDGE = 1e-13
_BOLD_ROUNDS = 8
_MAX_ROUNDS = 150


@lean
def _dot(row: np.record, entries: Floats, vector: Floats) -> float:
    coefficients, part = entries[row.start :], vector[row.low : row.high]
    total = 0.0
    for i in range(len(part)):
        total += coefficients[i] * part[i]
    return total


@lean
def add_multiple(row: np.record, entries: Floats, factor: float, vector: Floats) -> None:
    coefficients, part = entries[row.start :], vector[row.low : row.high]
    for i in range(len(part)):
        part[i] += factor * coefficients[i]


@lean
def _overlap(row: np.record, other: np.record, entries: Floats, compliance: Floats) -> float:
    low, high = max(row.low, other.low), min(row.high, other.high)
    first, second = entries[row.start + low - row.low :], entries[other.start + low - other.low :]
    part = compliance[low : max(low, high)]
    total = 0.0
    for i in range(len(part)):
        total += first[i] * second[i] * part[i]
    return total


@lean
def _band_starts(rows: np.ndarray, first: Ints, offsets: Ints) -> None:
    """For each row, the first one that shares a variable with it, and where its band is stored."""
    offsets[0] = 0
    for j in range(len(rows)):
        first[j] = len(rows)
    earlier = len(rows)
    lowest = rows[len(rows) - 1].low
    for j in range(len(rows) - 1, -1, -1):
        lowest = min(lowest, rows[j].low)
        first[j] = lowest
    earlier = 0
    for j in range(len(rows)):
        while earlier < j and rows[earlier].high <= first[j]:
            earlier += 1
        first[j] = earlier
        offsets[j + 1] = offsets[j] + j - earlier + 1


@lean
def _solve_active(
    rows: np.ndarray, entries: Floats, compliance: Floats, active: Ints, first: Ints, offsets: Ints,
    gram: Floats, factor: Floats, reach: Ints, load: Floats, trial: Floats,
) -> None:  # fmt: skip
    """Multipliers that make the `active` rows hold with equality, by a banded Cholesky factorisation."""
    begin = 0
    for a in range(len(active)):
        j = active[a]
        while active[begin] < first[j]:
            begin += 1
        reach[a] = begin
        line = offsets[j] - begin  # factor[line + b] is entry (a, b)
        residual = load[j]
        for b in range(begin, a + 1):
            k = active[b]
            stored = offsets[j] + k - first[j]
            if math.isnan(gram[stored]):
                gram[stored] = _overlap(rows[j], rows[k], entries, compliance)
            total = gram[stored]
            other = offsets[k] - reach[b]
            mine, theirs = factor[line + begin : line + b], factor[other + begin : other + b]
            for c in range(len(mine)):
                total -= mine[c] * theirs[c]
            if b < a:
                factor[line + b] = total * factor[other + b]
                residual -= factor[line + b] * trial[b]
            else:
                ridge = _RIDGE * gram[stored] + 1e-30
                factor[line + a] = 1 / math.sqrt(max(total, 0.0) + rows[j].softness + ridge)
                trial[a] = residual * factor[line + a]
    for a in range(len(active) - 1, -1, -1):
        line = offsets[active[a]] - reach[a]
        trial[a] *= factor[line + a]
        for b in range(reach[a], a):
            trial[b] -= factor[line + b] * trial[a]


@lean
def _retreat(rows: np.ndarray, active: Ints, trial: Floats, included: Ints, bold: bool) -> bool:
    """Drop rows whose multiplier would be negative: all if `bold`, else those that reach 0 first."""
    share = 1.0
    for a in range(len(active)):
        row = rows[active[a]]
        if row.kind == INEQUALITY and trial[a] < 0:
            share = min(share, row.multiplier / (row.multiplier - trial[a]))
    for a in range(len(active)):
        row = rows[active[a]]
        negative = row.kind == INEQUALITY and trial[a] < 0
        if negative and (bold or row.multiplier / (row.multiplier - trial[a]) <= share * (1 + 1e-9)):
            included[active[a]], row.multiplier = 0, 0.0
        else:
            row.multiplier += share * (trial[a] - row.multiplier)
    return share < 1


@lean
def _admit(
    rows: np.ndarray, entries: Floats, step: Floats, included: Ints, slack: Floats, tolerance: float
) -> bool:
    """Include each row that the step violates more than it does the row's neighbours."""
    for j in range(len(rows)):
        slack[j] = 0.0 if included[j] else rows[j].value + _dot(rows[j], entries, step)
    admitted = False
    for j in range(len(rows)):
        if slack[j] < -tolerance and slack[j] <= min(slack[max(j - 1, 0)], slack[min(j + 1, len(rows) - 1)]):
            included[j], admitted = 1, True
    return admitted


@lean
def _step_for(rows: np.ndarray, entries: Floats, gradient: Floats, compliance: Floats, step: Floats) -> None:
    for i in range(len(step)):
        step[i] = -gradient[i]
    for j in range(len(rows)):
        if rows[j].multiplier != 0:
            add_multiple(rows[j], entries, rows[j].multiplier, step)
    for i in range(len(step)):
        step[i] *= compliance[i]


@inner
def solve_rows(
    rows: np.ndarray, entries: Floats, gradient: Floats, compliance: Floats, tolerance: float, step: Floats
) -> int:
    """An active-set method, started from the rows' multipliers. `compliance` is D⁻¹, and 0 fixes a variable."""
    count = len(rows)
    for i in range(len(step)):
        step[i] = -gradient[i] * compliance[i]
    if count == 0:
        return 0
    whole, real = np.empty((5, count + 1), np.int64), np.empty((3, count))
    first, offsets, reach, included, active = whole[0], whole[1], whole[2], whole[3], whole[4]
    load, trial, slack = real[0], real[1], real[2]
    _band_starts(rows, first, offsets)
    bands = np.empty((2, offsets[count]))
    for k in range(offsets[count]):
        bands[0, k] = np.nan
    for j in range(count):
        load[j] = -rows[j].value - _dot(rows[j], entries, step)
        included[j] = rows[j].kind != INEQUALITY or rows[j].multiplier > 0
    admissions = rounds = 0
    while True:
        rounds += 1
        size = 0
        for j in range(count):
            active[size] = j
            size += included[j]
        _solve_active(
            rows, entries, compliance, active[:size], first, offsets, bands[0], bands[1], reach, load, trial
        )
        if _retreat(rows, active[:size], trial, included, admissions < _BOLD_ROUNDS or rounds > _MAX_ROUNDS):
            continue
        _step_for(rows, entries, gradient, compliance, step)
        admissions += 1
        if rounds > _MAX_ROUNDS or not _admit(rows, entries, step, included, slack, tolerance):
            return rounds
